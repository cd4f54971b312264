//! Pickling of native objects, through serde.

use pyo3::PyTypeInfo;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What `__reduce__` returns: a class, and the one argument of its constructor.
pub type Reduced<'py> = (Bound<'py, PyType>, (Bound<'py, PyBytes>,));

pub fn reduce<'py, Class: PyTypeInfo>(
    py: Python<'py>,
    state: &impl Serialize,
) -> PyResult<Reduced<'py>> {
    let bytes = postcard::to_stdvec(state).map_err(|e| PyValueError::new_err(e.to_string()))?;
    Ok((py.get_type::<Class>(), (PyBytes::new(py, &bytes),)))
}

pub fn restore<T: DeserializeOwned>(state: &[u8]) -> PyResult<T> {
    let damaged = |cause| PyValueError::new_err(format!("cannot read this model: {cause}"));
    postcard::from_bytes(state).map_err(damaged)
}
