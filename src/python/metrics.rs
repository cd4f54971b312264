//! Measures of error, and what errors cost.

use numpy::{IntoPyArray, PyReadonlyArray2, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::convert::{Array1, Array2};
use super::data::PyTarget;
use super::run::run_here;
use crate::Costs;
use crate::data::Outcome;
use crate::metrics::Metrics;
use crate::task::CostMatrix;

/// How well some predictions match a target.
#[pyclass(name = "Metrics", module = "weald._weald", frozen)]
pub struct PyMetrics(pub Metrics);

#[pymethods]
impl PyMetrics {
    /// Classes that the model never met follow its own, and have no column. With several targets,
    /// `widths` says how many columns each has.
    #[staticmethod]
    #[pyo3(signature = (predictions, target, widths=None, costs=None))]
    fn of(
        py: Python,
        predictions: PyReadonlyArray2<f64>,
        target: &PyTarget,
        widths: Option<Vec<usize>>,
        costs: Option<Vec<(String, String, f64)>>,
    ) -> PyResult<Self> {
        let (predictions, found) = (predictions.as_array(), target.0.outcome());
        let widths = widths.unwrap_or_else(|| vec![predictions.ncols()]);
        let known = found.with_first_classes(&widths);
        let outcome = known.as_ref().unwrap_or(found);
        let costs = costs.map(Costs::from);
        run_here(py, || Metrics::of_model(outcome, costs.as_ref(), predictions, &target.0))
            .map(Self)
    }

    #[getter]
    fn error(&self) -> f64 {
        self.0.error()
    }

    #[getter]
    fn score(&self) -> f64 {
        self.0.score()
    }

    #[getter]
    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.figures().into_py_dict(py)
    }

    #[getter]
    fn by_target(&self) -> Vec<Self> {
        self.0.by_target().iter().cloned().map(Self).collect()
    }

    #[getter]
    fn confusion<'py>(&self, py: Python<'py>) -> Option<Array2<'py>> {
        let Metrics::Classification { confusion, .. } = &self.0 else { return None };
        Some(confusion.to_pyarray(py))
    }

    /// The position among `labels` of each row's class of least expected cost.
    #[staticmethod]
    fn least_costly<'py>(
        probabilities: PyReadonlyArray2<'py, f64>,
        labels: Vec<String>,
        costs: Vec<(String, String, f64)>,
    ) -> PyResult<Array1<'py, usize>> {
        let (py, rows) = (probabilities.py(), probabilities.as_array());
        let costs = Some(Costs::from(costs)).filter(|_| rows.ncols() == labels.len());
        let matrix = CostMatrix::of(costs.as_ref(), &Outcome::Classes(labels))
            .ok_or_else(|| PyValueError::new_err("there must be a probability for each class"))?;
        let decide = || Ok(rows.outer_iter().map(|row| matrix.decide(row)).collect::<Vec<_>>());
        Ok(run_here(py, decide)?.into_pyarray(py))
    }

    fn mean_cost(&self, labels: Vec<String>, costs: Vec<(String, String, f64)>) -> Option<f64> {
        Costs::from(costs).mean(&self.0, &Outcome::Classes(labels))
    }
}
