//! Export to ONNX.

use prost::Message;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::forest::PyForest;
use super::run::run;
use super::tree::PyDecisionTree;
use crate::onnx::{Ensemble, Tensor, export};
use crate::{Predictor, Result};

/// `classes` is a serialised tensor, which keeps the type that the labels have in Python.
fn to_onnx(
    py: Python,
    model: &dyn Predictor,
    ensemble: impl FnOnce() -> Result<Ensemble> + Send,
    name: &str,
    classes: Option<&[u8]>,
) -> PyResult<Vec<u8>> {
    let classes = classes.map(Tensor::decode).transpose();
    let classes = classes.map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    run(py, 1, || export(name, model.schema(), model.outcome(), ensemble()?, classes))
}

#[pymethods]
impl PyForest {
    fn to_onnx(&self, py: Python, name: &str, classes: Option<&[u8]>) -> PyResult<Vec<u8>> {
        to_onnx(py, &self.0, || Ensemble::of(self.0.trees()), name, classes)
    }
}

#[pymethods]
impl PyDecisionTree {
    fn to_onnx(&self, py: Python, name: &str, classes: Option<&[u8]>) -> PyResult<Vec<u8>> {
        to_onnx(py, &self.0, || Ensemble::of_tree(&self.0), name, classes)
    }
}
