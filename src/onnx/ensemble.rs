//! Trees as the attributes of ONNX's `TreeEnsembleRegressor` operator.
//!
//! That operator compares only numbers. So a categorical feature comes to it as its level's
//! position plus one, or 0 if it is missing or new, and a split on levels is a search among those
//! codes.

use crate::cart::{DecisionTree, Missing};
use crate::tree::{Rule, Split, Tree};
use crate::{Error, Result, job};

/// About what a node and its leaf take in a protobuf message, which cannot exceed 2 GiB.
const BYTES_PER_ENTRY: usize = 40;

/// More levels than this are not tested one by one.
const LONGEST_CHAIN: usize = 16;
/// onnxruntime recurses once for each test on a path, and this many fit a stack of 8 MB.
const DEEPEST: usize = 10_000;

/// What a node does.
#[derive(Clone, Copy, Default)]
pub(crate) enum Mode {
    #[default]
    Leaf,
    AtMost,
    Equal,
    Unequal,
}

/// Nodes are numbered within their tree.
#[derive(Clone, Copy, Default)]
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

impl Node {
    fn testing(self, mode: Mode, value: f64, next: [usize; 2]) -> Self {
        Self { mode, value, next, ..self }
    }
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
            ensemble.add(number, tree)?;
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
        if model.has_surrogates() && model.settings.missing == Missing::Surrogate {
            let problem = "ONNX cannot express surrogate splits, which missing='surrogate' follows";
            return Err(Error::Data(format!("{problem}; fit with missing='learn'")));
        }
        Self::of(std::slice::from_ref(&model.tree))
    }

    /// Nodes keep their numbers, and the further nodes of splits on levels are numbered after them.
    fn add(&mut self, number: usize, tree: &Tree) -> Result<()> {
        let mut tests = LevelTests { first_id: tree.n_nodes(), nodes: Vec::new() };
        let mut depths = vec![0; tree.n_nodes()];
        for id in 0..tree.n_nodes() {
            let leaf = Node { tree: number, id, ..Node::default() };
            let Some((split, children)) = tree.split(id).zip(tree.children(id)) else {
                self.nodes.push(leaf);
                tree.leaf(id).for_each(|output, value| {
                    self.contributions.push(Contribution { tree: number, node: id, output, value });
                });
                continue;
            };
            let Split { feature, rule, missing_left } = split;
            let (base, mut depth) = (Node { feature, ..leaf }, depths[id] + 1);
            self.nodes.push(match rule {
                Rule::AtMost(threshold) => Node {
                    holds_if_missing: missing_left,
                    ..base.testing(Mode::AtMost, threshold, children)
                },
                Rule::Apart(levels) => {
                    let [left, right] = children;
                    let sides = if missing_left { [right, left] } else { [left, right] };
                    depth +=
                        if levels.len() <= LONGEST_CHAIN { levels.len().max(1) - 1 } else { 1 };
                    tests.split(base, &levels, sides)
                }
            });
            if depth > DEEPEST {
                return Err(Error::Data(format!(
                    "tree {number} is over {DEEPEST} tests deep, which would crash onnxruntime; \
                     fit with a max_depth"
                )));
            }
            children.into_iter().for_each(|child| depths[child] = depth);
        }
        self.nodes.append(&mut tests.nodes);
        Ok(())
    }
}

/// The nodes that one tree needs for its splits on levels, besides its own.
///
/// onnxruntime loads a tree by recursion, failing side first. Any number of tests may lead to a
/// node by holding, but only one by failing, and that one must be reached first.
struct LevelTests {
    first_id: usize,
    nodes: Vec<Node>,
}

impl LevelTests {
    /// The first test of a split that sends these ascending levels `apart` from the `rest`.
    fn split(&mut self, base: Node, levels: &[u32], [apart, rest]: [usize; 2]) -> Node {
        let codes: Vec<_> = levels.iter().map(|&level| f64::from(level) + 1.0).collect();
        // With no level apart, NaN is a code that no row has.
        let (&first, others) = codes.split_first().unwrap_or((&f64::NAN, &[]));
        let next = match others {
            [.., last] if codes.len() > LONGEST_CHAIN => {
                // This test reaches `rest` first, so the recursion leaves the search before that.
                let search = self.search(base, others, [apart, rest]);
                self.push(base.testing(Mode::AtMost, *last, [search, rest]))
            }
            _ => self.chain(base, others, [apart, rest]),
        };
        // onnxruntime would fuse two chains of `==` that end in leaves of equal weight, even for
        // different classes. A `!=` at the head keeps them apart.
        base.testing(Mode::Unequal, first, [next, apart])
    }

    /// A binary search among the codes, down to short chains.
    fn search(&mut self, base: Node, codes: &[f64], [apart, rest]: [usize; 2]) -> usize {
        if codes.len() <= LONGEST_CHAIN {
            // No chain may fail into `rest`, so it ends in a test that always holds.
            let unreachable = self.push(base);
            let end = self.push(base.testing(Mode::AtMost, f64::MAX, [rest, unreachable]));
            return self.chain(base, codes, [apart, end]);
        }
        let (low, high) = codes.split_at(codes.len() / 2);
        let next = [low, high].map(|half| self.search(base, half, [apart, rest]));
        self.push(base.testing(Mode::AtMost, low[low.len() - 1], next))
    }

    fn chain(&mut self, base: Node, codes: &[f64], [apart, rest]: [usize; 2]) -> usize {
        let link = |next, &code| self.push(base.testing(Mode::Equal, code, [apart, next]));
        codes.iter().rfold(rest, link)
    }

    fn push(&mut self, node: Node) -> usize {
        let id = self.first_id + self.nodes.len();
        self.nodes.push(Node { id, ..node });
        id
    }
}
