//! What an ONNX graph needs to know of a model.

use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::forest::PyForest;
use super::run::run;
use super::tree::PyDecisionTree;
use crate::onnx::Ensemble;

/// The operator's attributes by name, as arrays. Modes 0 to 3 are leaf, `<=`, `==` and `!=`.
fn attributes<'py>(py: Python<'py>, ensemble: Ensemble) -> PyResult<Bound<'py, PyDict>> {
    let Ensemble { nodes, contributions } = ensemble;
    let columns = PyDict::new(py);
    put(&columns, "nodes_treeids", &nodes, |node| node.tree as u32)?;
    put(&columns, "nodes_nodeids", &nodes, |node| node.id as u32)?;
    put(&columns, "nodes_modes", &nodes, |node| node.mode as u8)?;
    put(&columns, "nodes_featureids", &nodes, |node| node.feature as u32)?;
    put(&columns, "nodes_values_as_tensor", &nodes, |node| node.value)?;
    put(&columns, "nodes_truenodeids", &nodes, |node| node.next[0] as u32)?;
    put(&columns, "nodes_falsenodeids", &nodes, |node| node.next[1] as u32)?;
    put(&columns, "nodes_missing_value_tracks_true", &nodes, |n| u8::from(n.holds_if_missing))?;
    put(&columns, "target_treeids", &contributions, |leaf| leaf.tree as u32)?;
    put(&columns, "target_nodeids", &contributions, |leaf| leaf.node as u32)?;
    put(&columns, "target_ids", &contributions, |leaf| leaf.output as u32)?;
    put(&columns, "target_weights_as_tensor", &contributions, |leaf| leaf.value)?;
    Ok(columns)
}

fn put<T, E: Element>(
    columns: &Bound<PyDict>,
    name: &str,
    items: &[T],
    field: impl Fn(&T) -> E,
) -> PyResult<()> {
    columns.py().check_signals()?;
    columns.set_item(name, PyArray1::from_iter(columns.py(), items.iter().map(field)))
}

#[pymethods]
impl PyForest {
    fn onnx_attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        attributes(py, run(py, 1, || Ensemble::of(self.0.trees()))?)
    }
}

#[pymethods]
impl PyDecisionTree {
    fn onnx_attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        attributes(py, run(py, 1, || Ensemble::of_tree(&self.0))?)
    }
}
