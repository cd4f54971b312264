//! The targets in a forest's leaves.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::convert::Array2;
use super::data::{PyDataset, PyRows, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_over_rows};
use crate::quantiles::Quantiles;

/// What a forest needs to predict quantiles.
#[pyclass(name = "Quantiles", module = "weald._weald", frozen)]
pub struct PyQuantiles(pub Quantiles);

#[pymethods]
impl PyQuantiles {
    #[staticmethod]
    fn fit(
        py: Python,
        forest: &PyForest,
        dataset: &PyDataset,
        target: &PyTarget,
        threads: usize,
    ) -> PyResult<Self> {
        run(py, threads, || Quantiles::fit(&forest.0, &*dataset.0, &target.0)).map(Self)
    }

    #[getter]
    fn is_calibrated(&self) -> bool {
        self.0.is_calibrated()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        forest: &PyForest,
        rows: &PyRows,
        levels: Vec<f64>,
        threads: usize,
    ) -> PyResult<Array2<'py>> {
        let quantiles =
            run_over_rows(py, threads, &*rows.0, |rows| self.0.predict(&forest.0, rows, &levels))?;
        Ok(quantiles.into_pyarray(py))
    }

    fn intervals<'py>(
        &self,
        py: Python<'py>,
        forest: &PyForest,
        rows: &PyRows,
        coverage: f64,
        threads: usize,
    ) -> PyResult<Array2<'py>> {
        let ends = run_over_rows(py, threads, &*rows.0, |rows| {
            self.0.intervals(&forest.0, rows, coverage)
        })?;
        Ok(ends.into_pyarray(py))
    }
}
