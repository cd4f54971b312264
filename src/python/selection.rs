//! The fitted selection of features.

use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use pythonize::pythonize;

use super::convert::Array1;
use super::data::{PyDataset, PyTarget};
use super::run::run_with_progress;
use super::schema::PySchema;
use crate::ForestSettings;
use crate::selection::Selection;

/// How each feature fared against shuffled copies.
#[pyclass(name = "Selection", module = "weald._weald", frozen)]
pub struct PySelection(pub Selection);

#[pymethods]
impl PySelection {
    #[staticmethod]
    #[expect(clippy::too_many_arguments, reason = "they are those of `fit`, and of a run")]
    fn fit(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: ForestSettings,
        rounds: usize,
        alpha: f64,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let fit = || Selection::fit(&dataset.0, &target.0, &settings, rounds, alpha);
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(self.0.schema().clone())
    }

    #[getter]
    fn importance<'py>(&self, py: Python<'py>) -> Array1<'py> {
        self.0.importance().to_pyarray(py)
    }

    #[getter]
    fn p_values<'py>(&self, py: Python<'py>) -> Array1<'py> {
        self.0.p_values().into_pyarray(py)
    }

    #[getter]
    fn decisions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.decisions())?)
    }
}
