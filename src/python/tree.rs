//! The fitted single tree. Other files add the methods of their topics.

use std::collections::BTreeSet;

use ndarray::Axis;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pythonize::pythonize;

use super::convert::{Array1, Array2};
use super::data::{PyDataset, PyRows, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_here, run_over_rows};
use crate::cart::{DecisionTree, FEW_LEVELS, Folds, Pruning, TreeSettings};
use crate::{Result, job};

/// A fitted single tree.
#[pyclass(name = "DecisionTree", module = "weald._weald", frozen)]
pub struct PyDecisionTree(pub DecisionTree);

#[pymethods]
impl PyDecisionTree {
    #[staticmethod]
    fn fit(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        exposure: Option<PyReadonlyArray1<f64>>,
        folds: Folds,
        settings: TreeSettings,
        threads: usize,
    ) -> PyResult<Self> {
        let exposure = exposure.as_ref().map(|array| array.as_slice()).transpose()?;
        let fit = || DecisionTree::fit_with(&dataset.0, &target.0, exposure, &folds, &settings);
        run(py, threads, fit).map(Self)
    }

    #[staticmethod]
    fn from_forest(py: Python, forest: &PyForest, index: usize, threads: usize) -> PyResult<Self> {
        run(py, threads, || forest.0.tree(index)).map(Self)
    }

    #[getter]
    fn n_nodes(&self) -> usize {
        self.0.tree().n_nodes()
    }

    #[getter]
    fn cp_table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.cp_table())?)
    }

    fn prune(&self, py: Python, pruning: Pruning, threads: usize) -> PyResult<Self> {
        run(py, threads, || self.0.prune(pruning)).map(Self)
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Array1<'py, u32>> {
        Ok(run_over_rows(py, threads, &*rows.0, |rows| self.0.apply(rows))?.into_pyarray(py))
    }

    fn impurity_importance<'py>(&self, py: Python<'py>, threads: usize) -> PyResult<Array1<'py>> {
        Ok(run(py, threads, || Ok(self.0.importance()))?.into_pyarray(py))
    }

    fn surrogate_importance<'py>(&self, py: Python<'py>) -> PyResult<Array1<'py>> {
        Ok(run_here(py, || self.0.surrogate_importance())?.into_pyarray(py))
    }

    /// The rows, weights, risks and values of some nodes.
    fn stats<'py>(&self, py: Python<'py>, nodes: Vec<usize>) -> PyResult<Bound<'py, PyTuple>> {
        if let Some(node) = nodes.iter().find(|&&node| node >= self.n_nodes()) {
            return Err(PyIndexError::new_err(format!("there is no node {node}")));
        }
        let stats = run_here(py, || Ok(self.0.stats()))?;
        let draws: Vec<_> = nodes.iter().map(|&node| stats.draws[node]).collect();
        let [weights, risks] = [stats.weights, stats.deviances]
            .map(|all| nodes.iter().map(|&node| all[node]).collect::<Vec<_>>().into_pyarray(py));
        let values = stats.values.select(Axis(0), &nodes).into_pyarray(py);
        (draws.into_pyarray(py), weights, risks, values).into_pyobject(py)
    }

    /// Nodes x classes, for a weighted classifier.
    fn class_counts<'py>(&self, py: Python<'py>) -> PyResult<Option<Array2<'py>>> {
        Ok(run_here(py, || Ok(self.0.class_counts()))?.map(|counts| counts.into_pyarray(py)))
    }

    /// The positions of the features that are split on.
    fn features_used(&self) -> BTreeSet<usize> {
        (0..self.n_nodes()).filter_map(|node| self.0.tree().feature(node)).collect()
    }

    fn outline<'py>(
        &self,
        py: Python<'py>,
        max_depth: Option<usize>,
        max_splits: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let [max_depth, max_splits] = [max_depth, max_splits].map(|x| x.unwrap_or(usize::MAX));
        Ok(pythonize(py, &run(py, 1, || self.0.outline_within(max_depth, max_splits))?)?)
    }

    fn surrogates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &run(py, 1, || self.0.surrogates())?)?)
    }

    /// Each leaf, its rule, and where that sends missing values.
    fn rules(&self, py: Python, all_levels: bool) -> PyResult<Vec<(usize, String, String)>> {
        run(py, 1, || {
            let rules = if all_levels { self.0.rules_within(usize::MAX) } else { self.0.rules() };
            let both = rules?.into_iter().zip(self.0.missing_rules(most_levels(all_levels))?);
            Ok(both.map(|((leaf, rule), (_, missing))| (leaf, rule, missing)).collect())
        })
    }

    fn events<'py>(&self, py: Python<'py>) -> PyResult<Option<Array1<'py>>> {
        Ok(run_here(py, || Ok(self.0.events()))?.map(|events| events.into_pyarray(py)))
    }

    fn nodes_in<'py>(&self, py: Python<'py>, pruned: &Self) -> Array1<'py, u32> {
        self.0.nodes_in(&pruned.0).into_pyarray(py)
    }

    #[pyo3(signature = (max_depth, with_events=false, all_levels=false))]
    fn to_text(
        &self,
        py: Python,
        max_depth: Option<usize>,
        with_events: bool,
        all_levels: bool,
    ) -> PyResult<String> {
        let events = || with_events.then(|| self.0.events()).flatten();
        let lines = || {
            self.0.lines_with(max_depth.unwrap_or(usize::MAX), most_levels(all_levels), events())
        };
        let unless_stopped = |line| job::checkpoint().map(|()| line);
        run(py, 1, || Ok(lines().map(unless_stopped).collect::<Result<Vec<_>>>()?.join("\n")))
    }
}

fn most_levels(all_levels: bool) -> usize {
    if all_levels { usize::MAX } else { FEW_LEVELS }
}
