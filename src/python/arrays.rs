//! Trees as scikit-learn describes them: arrays of nodes, decision paths and pruning paths.

use std::collections::BTreeSet;

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::convert::Array1;
use super::forest::PyForest;
use super::run::{run, run_here};
use super::tree::PyDecisionTree;
use crate::data::Schema;
use crate::tree::{NodeStats, Paths, Rule, Tree};

type PathArrays<'py> = (Array1<'py, usize>, Array1<'py, usize>, Vec<usize>);

#[pymethods]
impl PyForest {
    fn node_arrays<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyDict>> {
        let (tree, growth) = (self.0.trees().get(index), &self.0.settings().growth);
        let tree =
            tree.ok_or_else(|| PyIndexError::new_err(format!("there is no tree {index}")))?;
        let stats =
            run_here(py, || tree.check_memory_for_stats().map(|()| tree.stats(growth.criterion)))?;
        node_arrays(py, tree, stats, growth.impurity_unit(self.0.outcome()))
    }

    fn non_numeric_splits(&self) -> BTreeSet<usize> {
        non_numeric_splits(self.0.schema(), self.0.trees())
    }

    fn paths<'py>(&self, leaves: PyReadonlyArray2<'py, u32>) -> PyResult<PathArrays<'py>> {
        paths(self.0.trees(), &leaves)
    }
}

#[pymethods]
impl PyDecisionTree {
    fn node_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        // Impurities are those that the tree was grown on, and values those that it predicts.
        let stats = || Ok(NodeStats { values: self.0.stats().values, ..self.0.grown_stats() });
        let unit = self.0.settings().growth.impurity_unit(self.0.outcome());
        node_arrays(py, self.0.tree(), run_here(py, stats)?, unit)
    }

    fn non_numeric_splits(&self) -> BTreeSet<usize> {
        non_numeric_splits(self.0.schema(), std::slice::from_ref(self.0.tree()))
    }

    fn paths<'py>(&self, leaves: PyReadonlyArray2<'py, u32>) -> PyResult<PathArrays<'py>> {
        paths(std::slice::from_ref(self.0.tree()), &leaves)
    }

    /// Each subtree's `ccp_alpha`, and the impurity of its leaves.
    fn pruning_path(&self, py: Python) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let path = run_here(py, || Ok(self.0.pruning_path()))?;
        Ok(path.into_iter().map(|step| (step.ccp_alpha, step.impurity)).unzip())
    }

    #[getter]
    fn depth(&self) -> u32 {
        depth(self.0.tree())
    }

    #[getter]
    fn max_features(&self) -> usize {
        self.0.settings().growth.features_per_split(self.0.schema())
    }

    #[getter]
    fn has_surrogates(&self) -> bool {
        self.0.has_surrogates()
    }
}

/// A leaf has -1 for its children and feature. Only a split at a threshold has one that is not NaN.
pub(super) fn node_arrays<'py>(
    py: Python<'py>,
    tree: &Tree,
    stats: NodeStats,
    impurity_unit: f64,
) -> PyResult<Bound<'py, PyDict>> {
    let n_nodes = tree.n_nodes();
    let [mut left, mut right, mut features] = [(); 3].map(|()| vec![-1; n_nodes]);
    let (mut thresholds, mut missing_left) = (vec![f64::NAN; n_nodes], vec![false; n_nodes]);
    for node in 0..n_nodes {
        let Some((children, split)) = tree.children(node).zip(tree.split(node)) else { continue };
        [left[node], right[node]] = children.map(usize::cast_signed);
        (features[node], missing_left[node]) = (split.feature.cast_signed(), split.missing_left);
        if let Rule::AtMost(threshold) = split.rule {
            thresholds[node] = threshold;
        }
    }
    let sizes = stats.deviances.iter().zip(&stats.weights);
    let impurities: Vec<_> = sizes.map(|(sum, weight)| sum / weight / impurity_unit).collect();
    let arrays = PyDict::new(py);
    arrays.set_item("left", left.into_pyarray(py))?;
    arrays.set_item("right", right.into_pyarray(py))?;
    arrays.set_item("feature", features.into_pyarray(py))?;
    arrays.set_item("threshold", thresholds.into_pyarray(py))?;
    arrays.set_item("missing_left", missing_left.into_pyarray(py))?;
    arrays.set_item("impurity", impurities.into_pyarray(py))?;
    arrays.set_item("draws", stats.draws.into_pyarray(py))?;
    arrays.set_item("weight", stats.weights.into_pyarray(py))?;
    arrays.set_item("value", stats.values.into_pyarray(py))?;
    arrays.set_item("depth", depth(tree))?;
    Ok(arrays)
}

fn depth(tree: &Tree) -> u32 {
    tree.depths().into_iter().max().unwrap_or(0)
}

/// The features that are split on, and are neither plain numbers nor truth values.
pub(super) fn non_numeric_splits(schema: &Schema, trees: &[Tree]) -> BTreeSet<usize> {
    let used = trees.iter().flat_map(|tree| (0..tree.n_nodes()).filter_map(|at| tree.feature(at)));
    let mut found = BTreeSet::new();
    found.extend(used.filter(|&feature| !schema.features[feature].kind.is_plain_number()));
    found
}

fn paths<'py>(trees: &[Tree], leaves: &PyReadonlyArray2<'py, u32>) -> PyResult<PathArrays<'py>> {
    let (py, leaves) = (leaves.py(), leaves.as_array());
    let Paths { starts, nodes, roots } = run(py, 1, || Paths::to_leaves(trees, leaves))?;
    Ok((starts.into_pyarray(py), nodes.into_pyarray(py), roots))
}
