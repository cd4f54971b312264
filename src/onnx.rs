//! Trees as the attributes of ONNX's `TreeEnsembleRegressor` operator.
//!
//! That operator compares only numbers. So a categorical feature comes to it as its level's position
//! plus one, or 0 if it is missing or new, and a split on levels is a chain of tests for equality.

use crate::cart::{DecisionTree, Missing};
use crate::tree::{Rule, Split, Tree};
use crate::{Error, Result, job};

/// About what a node and its leaf take in a protobuf message, which cannot exceed 2 GiB.
const BYTES_PER_ENTRY: usize = 40;

/// What a node does.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Leaf,
    AtMost,
    Equal,
    Unequal,
}

/// Nodes are numbered within their tree.
pub(crate) struct Node {
    pub tree: usize,
    pub id: usize,
    pub mode: Mode,
    pub feature: usize,
    pub value: f64,
    /// Where a row goes if the test holds, and if it does not.
    pub next: [usize; 2],
    pub holds_if_missing: bool,
}

/// What a leaf adds to one output.
pub(crate) struct Contribution {
    pub tree: usize,
    pub node: usize,
    pub output: usize,
    pub value: f64,
}

#[derive(Default)]
pub(crate) struct Ensemble {
    pub nodes: Vec<Node>,
    pub contributions: Vec<Contribution>,
}

impl Ensemble {
    pub fn of(trees: &[Tree]) -> Result<Self> {
        let mut ensemble = Self::default();
        for (number, tree) in trees.iter().enumerate() {
            job::checkpoint()?;
            ensemble.add(number, tree);
            let entries = ensemble.nodes.len() + ensemble.contributions.len() / 2;
            if entries * BYTES_PER_ENTRY > i32::MAX as usize {
                return Err(Error::Data(format!(
                    "an ONNX model holds at most 2 GiB, which {} of these {} trees already fill; \
                     use fewer trees, or a larger min_samples_leaf",
                    number + 1,
                    trees.len()
                )));
            }
        }
        Ok(ensemble)
    }

    pub fn of_tree(model: &DecisionTree) -> Result<Self> {
        let has_surrogates = model.forks.iter().any(|fork| !fork.surrogates.is_empty());
        if has_surrogates && model.settings.missing == Missing::Surrogate {
            let problem = "ONNX cannot express surrogate splits, which missing='surrogate' follows";
            return Err(Error::Data(format!("{problem}; fit with missing='learn'")));
        }
        Self::of(std::slice::from_ref(&model.tree))
    }

    /// Nodes keep their numbers, and the further links of chains are numbered after them.
    fn add(&mut self, number: usize, tree: &Tree) {
        let mut links = Vec::new();
        for id in 0..tree.n_nodes() {
            let node = |id, mode, feature, value, next| Node {
                tree: number,
                id,
                mode,
                feature,
                value,
                next,
                holds_if_missing: false,
            };
            let Some((split, [left, right])) = tree.split(id).zip(tree.children(id)) else {
                self.nodes.push(node(id, Mode::Leaf, 0, 0.0, [0; 2]));
                tree.leaf(id).for_each(|output, value| {
                    self.contributions.push(Contribution { tree: number, node: id, output, value });
                });
                continue;
            };
            let Split { feature, rule, missing_left } = split;
            match rule {
                Rule::AtMost(threshold) => self.nodes.push(Node {
                    holds_if_missing: missing_left,
                    ..node(id, Mode::AtMost, feature, threshold, [left, right])
                }),
                Rule::Apart(levels) => {
                    let [apart, mut rest] =
                        if missing_left { [right, left] } else { [left, right] };
                    // With no level apart, NaN is a code that no row has.
                    let mut codes = levels.iter().map(|&level| f64::from(level) + 1.0);
                    let first = codes.next().unwrap_or(f64::NAN);
                    for code in codes.rev() {
                        let link = tree.n_nodes() + links.len();
                        links.push(node(link, Mode::Equal, feature, code, [apart, rest]));
                        rest = link;
                    }
                    // onnxruntime would fuse two chains of `==` that end in leaves of equal weight,
                    // even for different classes. A `!=` at the head keeps them apart.
                    self.nodes.push(node(id, Mode::Unequal, feature, first, [rest, apart]));
                }
            }
        }
        self.nodes.append(&mut links);
    }
}
