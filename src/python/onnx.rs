//! Export to ONNX.

use prost::Message;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::run::run;
use crate::onnx::{Exportable, Tensor, export};

/// `classes` is a serialised tensor, which keeps the type that the labels have in Python.
pub fn to_onnx(
    py: Python,
    model: &dyn Exportable,
    name: &str,
    classes: Option<&[u8]>,
) -> PyResult<Vec<u8>> {
    let classes = classes.map(Tensor::decode).transpose();
    let classes = classes.map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    run(py, 1, || export(name, model, classes))
}
