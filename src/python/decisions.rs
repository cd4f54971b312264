//! Classes that are chosen by their cost, and trees as plain data from which SQL is written.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::convert::Array1;
use super::forest::PyForest;
use super::metrics::PyMetrics;
use super::run::run_here;
use super::tree::PyDecisionTree;
use crate::Costs;
use crate::cart::{Missing, Surrogate};
use crate::data::Outcome;
use crate::task::CostMatrix;
use crate::tree::{Rule, Split, Tree};

#[pymethods]
impl PyMetrics {
    /// The position among `labels` of each row's class of least expected cost.
    #[staticmethod]
    fn least_costly<'py>(
        probabilities: PyReadonlyArray2<'py, f64>,
        labels: Vec<String>,
        costs: Vec<(String, String, f64)>,
    ) -> PyResult<Array1<'py, usize>> {
        let (py, rows) = (probabilities.py(), probabilities.as_array());
        let costs = Some(Costs::from(costs)).filter(|_| rows.ncols() == labels.len());
        let matrix = CostMatrix::of(costs.as_ref(), &Outcome::Classes(labels))
            .ok_or_else(|| PyValueError::new_err("there must be a probability for each class"))?;
        let decide = || Ok(rows.outer_iter().map(|row| matrix.decide(row)).collect::<Vec<_>>());
        Ok(run_here(py, decide)?.into_pyarray(py))
    }

    fn mean_cost(&self, labels: Vec<String>, costs: Vec<(String, String, f64)>) -> Option<f64> {
        Costs::from(costs).mean(&self.0, &Outcome::Classes(labels))
    }
}

#[derive(IntoPyObject)]
enum PlainRule {
    AtMost(f64),
    Apart(Vec<u32>),
}

/// A feature, its rule, the levels that were met on the rule's other side if those matter, and
/// whether the values up to the threshold, or the rule's levels, go left.
type Test = (usize, PlainRule, Option<Vec<u32>>, bool);

#[derive(IntoPyObject)]
enum PlainNode {
    /// Each output that may not be 0, with its value.
    Leaf(Vec<(usize, f64)>),
    /// The children, the tests to try in turn, and whether a row that none can place goes left.
    Split(((usize, usize), Vec<Test>, bool)),
}

fn test(split: &Split, other_levels: Option<Vec<u32>>, reversed: bool) -> Test {
    let (rule, goes_left) = match &split.rule {
        Rule::AtMost(threshold) => (PlainRule::AtMost(*threshold), true),
        Rule::Apart(levels) => (PlainRule::Apart(levels.clone()), !split.missing_left),
    };
    (split.feature, rule, other_levels, goes_left != reversed)
}

fn plain_nodes(tree: &Tree, tests: impl Fn(usize, &Split) -> Vec<Test>) -> Vec<PlainNode> {
    let plain = |node| match tree.split(node).zip(tree.children(node)) {
        Some((split, children)) => {
            PlainNode::Split((children.into(), tests(node, &split), split.missing_left))
        }
        None => {
            let mut values = Vec::new();
            tree.leaf(node).for_each(|output, value| values.push((output, value)));
            PlainNode::Leaf(values)
        }
    };
    (0..tree.n_nodes()).map(plain).collect()
}

#[pymethods]
impl PyForest {
    fn plain_nodes(&self, index: usize) -> Option<Vec<PlainNode>> {
        Some(plain_nodes(self.0.trees().get(index)?, |_, split| vec![test(split, None, false)]))
    }
}

#[pymethods]
impl PyDecisionTree {
    fn plain_nodes(&self, index: usize) -> Option<Vec<PlainNode>> {
        let follows_surrogates = self.0.settings().missing == Missing::Surrogate;
        let tests = |node, split: &Split| {
            let details = self.0.split_details(node).filter(|_| follows_surrogates);
            let Some(details) = details else { return vec![test(split, None, false)] };
            let of_surrogate = |Surrogate { split, other_levels, reversed, .. }: &Surrogate| {
                test(split, other_levels.clone(), *reversed)
            };
            let own = test(split, details.other_levels.clone(), false);
            std::iter::once(own).chain(details.surrogates.iter().map(of_surrogate)).collect()
        };
        (index == 0).then(|| plain_nodes(self.0.tree(), tests))
    }
}
