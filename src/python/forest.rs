//! The fitted forest. Other files add the methods of their topics.

use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;

use super::convert::{Array1, Array2, Array3};
use super::data::{PyDataset, PyRows, PyTarget};
use super::metrics::PyMetrics;
use super::run::{run, run_over_rows, run_with_progress};
use crate::forest::{Forest, ForestSettings};

/// A fitted forest.
#[pyclass(name = "Forest", module = "weald._weald", frozen)]
pub struct PyForest(pub Forest);

#[pymethods]
impl PyForest {
    #[staticmethod]
    fn fit(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: ForestSettings,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let fit = || Forest::fit(&dataset.0, &target.0, &settings);
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    #[getter]
    fn n_trees(&self) -> usize {
        self.0.trees().len()
    }

    #[getter]
    fn n_nodes(&self) -> usize {
        self.0.trees().iter().map(|tree| tree.n_nodes()).sum()
    }

    #[getter]
    fn n_training_rows(&self) -> usize {
        self.0.n_training_rows()
    }

    #[getter]
    fn max_features(&self) -> usize {
        self.0.settings().features_per_split(self.0.schema())
    }

    #[getter]
    fn oob_metrics(&self) -> Option<PyMetrics> {
        self.0.out_of_bag()?.metrics.clone().map(PyMetrics)
    }

    #[getter]
    fn oob_curve<'py>(&self, py: Python<'py>) -> Option<Array1<'py>> {
        Some(self.0.out_of_bag()?.curve.as_ref()?.to_pyarray(py))
    }

    #[getter]
    fn oob_predictions<'py>(&self, py: Python<'py>) -> Option<Array2<'py>> {
        Some(self.0.out_of_bag()?.votes.as_ref()?.predictions().into_pyarray(py))
    }

    fn predict_trees<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Array3<'py>> {
        let values = run_over_rows(py, threads, &*rows.0, |rows| self.0.predict_trees(rows))?;
        Ok(values.into_pyarray(py))
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Array2<'py, u32>> {
        Ok(run_over_rows(py, threads, &*rows.0, |rows| self.0.apply(rows))?.into_pyarray(py))
    }

    fn in_bag<'py>(&self, py: Python<'py>, threads: usize) -> PyResult<Array2<'py, u32>> {
        Ok(run(py, threads, || self.0.in_bag())?.into_pyarray(py))
    }

    fn is_training_table(&self, py: Python, rows: &PyRows, threads: usize) -> PyResult<bool> {
        run(py, threads, || Ok(self.0.is_training_table(&*rows.0)))
    }

    fn error_curve<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        target: &PyTarget,
        threads: usize,
    ) -> PyResult<Array1<'py>> {
        Ok(run(py, threads, || self.0.error_curve(&*rows.0, &target.0))?.into_pyarray(py))
    }

    #[getter]
    fn corrected_importance<'py>(&self, py: Python<'py>) -> Option<Array1<'py>> {
        Some(self.0.corrected_importance()?.into_pyarray(py))
    }

    fn impurity_importance<'py>(&self, py: Python<'py>, threads: usize) -> PyResult<Array1<'py>> {
        Ok(run(py, threads, || self.0.importance())?.into_pyarray(py))
    }
}
