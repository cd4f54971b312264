//! Survival times, and the curves of a survival forest.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::convert::{Array1, Array3};
use super::data::{PyDataset, PyRows, PyTarget};
use super::forest::PyForest;
use super::proximity::precision;
use super::run::{run, run_here, run_over_rows};
use crate::data::Target;
use crate::survival::{Curve, Curves, curves_by_group, integrated_brier};

#[pymethods]
impl PyTarget {
    #[staticmethod]
    #[pyo3(signature = (times, events, entries=None))]
    fn survival(
        times: PyReadonlyArray1<f64>,
        events: PyReadonlyArray1<f64>,
        entries: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Self> {
        let entries = entries.as_ref().map(|array| array.as_slice()).transpose()?;
        Ok(Self(Target::survival(times.as_slice()?, events.as_slice()?, entries)?))
    }

    fn curves_by_group<'py>(
        &self,
        groups: PyReadonlyArray1<'py, u32>,
        wanted: Vec<u32>,
        curve: Curve,
        times: Vec<f64>,
    ) -> PyResult<Array3<'py>> {
        let (py, groups) = (groups.py(), groups.as_slice()?);
        let curves = run_here(py, || curves_by_group(&self.0, groups, &wanted, curve, &times))?;
        Ok(curves.into_pyarray(py))
    }

    fn integrated_brier(
        &self,
        survival: PyReadonlyArray2<f64>,
        times: Vec<f64>,
        censoring: &Self,
        threads: usize,
    ) -> PyResult<f64> {
        let (py, survival) = (survival.py(), survival.as_array());
        run(py, threads, || integrated_brier(survival, &times, &self.0, &censoring.0))
    }
}

/// What a forest needs to predict curves.
#[pyclass(name = "Curves", module = "weald._weald", frozen)]
pub struct PyCurves(pub Curves);

#[pymethods]
impl PyCurves {
    #[staticmethod]
    fn fit(
        py: Python,
        forest: &PyForest,
        dataset: &PyDataset,
        target: &PyTarget,
        threads: usize,
    ) -> PyResult<Self> {
        run(py, threads, || Curves::fit(&forest.0, &*dataset.0, &target.0)).map(Self)
    }

    #[getter]
    fn n_causes(&self) -> usize {
        self.0.n_causes()
    }

    fn restore_entries<'py>(&self, py: Python<'py>, target: &PyTarget) -> Option<Array1<'py>> {
        Some(self.0.restore_entries(&target.0)?.into_pyarray(py))
    }

    fn event_times<'py>(&self, py: Python<'py>) -> Array1<'py> {
        self.0.event_times().into_pyarray(py)
    }

    fn predict<'py>(
        &self,
        forest: PyRef<'py, PyForest>,
        rows: &PyRows,
        curve: Curve,
        times: Vec<f64>,
        exact: bool,
        threads: usize,
    ) -> PyResult<Array3<'py>> {
        let (py, forest) = (forest.py(), &*forest);
        let curves = run_over_rows(py, threads, &*rows.0, |rows| {
            self.0.predict_with(&forest.0, rows, curve, &times, precision(exact))
        })?;
        Ok(curves.into_pyarray(py))
    }

    fn median_times<'py>(
        &self,
        py: Python<'py>,
        forest: &PyForest,
        rows: &PyRows,
        exact: bool,
        threads: usize,
    ) -> PyResult<Array1<'py>> {
        let medians = run_over_rows(py, threads, &*rows.0, |rows| {
            self.0.median_times_with(&forest.0, rows, precision(exact))
        })?;
        Ok(medians.into_pyarray(py))
    }
}
