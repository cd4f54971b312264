//! Trees as plain data, from which SQL is written.

use pyo3::prelude::*;

use super::forest::PyForest;
use super::tree::PyDecisionTree;
use crate::cart::{Missing, Surrogate};
use crate::tree::{Rule, Split, Tree};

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
