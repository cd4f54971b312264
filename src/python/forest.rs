//! The fitted forest. Other files add methods to it with `#[pymethods]` blocks of their own.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, ToPyArray};
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};

use super::data::{PyDataset, PyRows, PySchema, PyTarget};
use super::metrics::PyMetrics;
use super::run::{run, run_over_rows, run_with_progress};
use crate::forest::{Forest, ForestSettings};

/// A fitted forest.
#[pyclass(name = "Forest", module = "weald._weald", frozen)]
pub struct PyForest(pub Forest);

#[pymethods]
impl PyForest {
    /// `settings` is a dict in the shape of [`ForestSettings`].
    #[staticmethod]
    fn fit(
        dataset: &PyDataset,
        target: &PyTarget,
        settings: &Bound<PyAny>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (py, settings): (_, ForestSettings) = (settings.py(), depythonize(settings)?);
        let fit = || Forest::fit(&dataset.0, &target.0, &settings);
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(self.0.schema().clone())
    }

    #[getter]
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.settings())?)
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
    fn oob_curve<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<f64>>> {
        Some(self.0.out_of_bag()?.curve.as_ref()?.to_pyarray(py))
    }

    #[getter]
    fn oob_predictions<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray2<f64>>> {
        Some(self.0.out_of_bag()?.votes.as_ref()?.predictions().into_pyarray(py))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(run_over_rows(py, threads, &*rows.0, |rows| self.0.predict(rows))?.into_pyarray(py))
    }

    fn predict_trees<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let values = run_over_rows(py, threads, &*rows.0, |rows| self.0.predict_trees(rows))?;
        Ok(values.into_pyarray(py))
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<u32>>> {
        Ok(run_over_rows(py, threads, &*rows.0, |rows| self.0.apply(rows))?.into_pyarray(py))
    }

    fn in_bag<'py>(&self, py: Python<'py>, threads: usize) -> PyResult<Bound<'py, PyArray2<u32>>> {
        Ok(run(py, threads, || self.0.in_bag())?.into_pyarray(py))
    }

    fn error_curve<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        target: &PyTarget,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(run(py, threads, || self.0.error_curve(&*rows.0, &target.0))?.into_pyarray(py))
    }

    fn impurity_importance<'py>(
        &self,
        py: Python<'py>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(run(py, threads, || self.0.importance())?.into_pyarray(py))
    }
}
