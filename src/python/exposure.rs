//! The exposure of counts and of survival times, from which a single tree fits rates.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::convert::Array1;
use super::data::PyTarget;
use super::run::run;
use crate::cart::survival;

#[pyfunction]
pub fn check_exposure(exposure: PyReadonlyArray1<f64>, n_rows: usize) -> PyResult<()> {
    Ok(crate::cart::check_exposure(exposure.as_slice()?, n_rows)?)
}

#[pyfunction]
pub fn survival_exposure<'py>(
    times: PyReadonlyArray1<'py, f64>,
    events: &PyTarget,
    threads: usize,
) -> PyResult<Array1<'py>> {
    let (py, times) = (times.py(), times.as_slice()?);
    Ok(run(py, threads, || survival::exposure(times, &events.0))?.into_pyarray(py))
}

#[pyfunction]
pub fn concordance(
    hazards: PyReadonlyArray1<f64>,
    times: PyReadonlyArray1<f64>,
    events: &PyTarget,
    threads: usize,
) -> PyResult<f64> {
    let (py, hazards, times) = (times.py(), hazards.as_slice()?, times.as_slice()?);
    run(py, threads, || survival::concordance(hazards, times, &events.0))
}
