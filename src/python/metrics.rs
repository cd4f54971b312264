//! Measures of error.

use numpy::{PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::convert::Array2;
use super::data::PyTarget;
use super::run::run_here;
use crate::metrics::Metrics;

/// How well some predictions match a target.
#[pyclass(name = "Metrics", module = "weald._weald", frozen)]
pub struct PyMetrics(pub Metrics);

#[pymethods]
impl PyMetrics {
    #[staticmethod]
    fn of(py: Python, predictions: PyReadonlyArray2<f64>, target: &PyTarget) -> PyResult<Self> {
        let predictions = predictions.as_array();
        run_here(py, || Metrics::of_first_classes(predictions, &target.0)).map(Self)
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
        match self.0 {
            Metrics::Regression { mse, mae, r2 } => {
                [("rmse", mse.sqrt()), ("mae", mae), ("r2", r2)]
            }
            Metrics::Classification { error, log_loss, brier, .. } => {
                [("error", error), ("log_loss", log_loss), ("brier", brier)]
            }
        }
        .into_py_dict(py)
    }

    #[getter]
    fn confusion<'py>(&self, py: Python<'py>) -> Option<Array2<'py>> {
        let Metrics::Classification { confusion, .. } = &self.0 else { return None };
        Some(confusion.to_pyarray(py))
    }
}
