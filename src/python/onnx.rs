//! What an ONNX graph needs to know of a model.

use numpy::{Element, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::data::PySchema;
use super::forest::PyForest;
use super::run::run;
use super::tree::PyDecisionTree;
use crate::cart::Missing;
use crate::data::{Kind, Levels};
use crate::onnx::Ensemble;
use crate::tree::Tree;

/// The operator's attributes by name, as arrays. Modes 0 to 3 are leaf, `<=`, `==` and `!=`.
fn attributes<'py>(py: Python<'py>, trees: &[Tree]) -> PyResult<Bound<'py, PyDict>> {
    let Ensemble { nodes, contributions } = run(py, 1, || Ensemble::of(trees))?;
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
        attributes(py, self.0.trees())
    }
}

#[pymethods]
impl PyDecisionTree {
    fn onnx_attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let has_surrogates = self.0.forks.iter().any(|fork| !fork.surrogates.is_empty());
        if has_surrogates && self.0.settings().missing == Missing::Surrogate {
            return Err(PyValueError::new_err(
                "ONNX cannot express surrogate splits, which missing='surrogate' follows; fit \
                 with missing='learn'",
            ));
        }
        attributes(py, std::slice::from_ref(self.0.tree()))
    }
}

#[derive(IntoPyObject)]
enum LevelList<'a> {
    Text(&'a [String]),
    Numbers(&'a [f64]),
}

#[pymethods]
impl PySchema {
    /// How each feature is coded ("number", "ordinal", "categorical" or "unread"), and its levels.
    fn codings(&self) -> Vec<(&str, LevelList<'_>)> {
        let coding = |kind| match kind {
            &Kind::Numeric(_) => ("number", LevelList::Text(&[])),
            Kind::Ordinal(labels) => ("ordinal", LevelList::Text(labels)),
            Kind::Categorical(Levels::Text(labels)) => ("categorical", LevelList::Text(labels)),
            Kind::Categorical(Levels::Numbers(codes)) => ("categorical", LevelList::Numbers(codes)),
            Kind::Identifier | Kind::Empty => ("unread", LevelList::Text(&[])),
        };
        self.0.features.iter().map(|feature| coding(&feature.kind)).collect()
    }
}
