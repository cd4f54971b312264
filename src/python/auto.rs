//! The fitted AutoForest.

use numpy::{IntoPyArray, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pythonize::pythonize;

use super::convert::{Array1, Array2};
use super::data::{PyDataset, PyRows, PyTarget};
use super::metrics::PyMetrics;
use super::run::{run_over_rows, run_with_progress};
use crate::auto::{AutoForest, AutoForestSettings};

/// A fitted AutoForest.
#[pyclass(name = "AutoForest", module = "weald._weald", frozen)]
pub struct PyAutoForest(pub AutoForest);

#[pymethods]
impl PyAutoForest {
    #[staticmethod]
    fn fit(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        times: Option<PyReadonlyArray1<f64>>,
        settings: AutoForestSettings,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let times = times.as_ref().map(|array| array.as_slice()).transpose()?;
        let fit = || match times {
            Some(times) => AutoForest::fit_in_time(&dataset.0, &target.0, times, &settings),
            None => AutoForest::fit(&dataset.0, &target.0, &settings),
        };
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    #[getter]
    fn n_nodes(&self) -> usize {
        self.0.trees().map(|tree| tree.n_nodes()).sum()
    }

    #[getter]
    fn link<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.link())?)
    }

    #[getter]
    fn components<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.components())?)
    }

    #[getter]
    fn validation<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.validation())?)
    }

    #[getter]
    fn oob_metrics(&self) -> PyMetrics {
        PyMetrics(self.0.validation().metrics.clone())
    }

    #[getter]
    fn corrected_importance<'py>(&self, py: Python<'py>) -> Array1<'py> {
        self.0.importance().to_pyarray(py)
    }

    fn intervals<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        coverage: f64,
        threads: usize,
    ) -> PyResult<Array2<'py>> {
        let ends =
            run_over_rows(py, threads, &*rows.0, |rows| self.0.predict_interval(rows, coverage))?;
        Ok(ends.into_pyarray(py))
    }
}
