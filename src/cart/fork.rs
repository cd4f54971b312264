//! What a single tree knows about a split, beyond what a forest's tree does.

use super::settings::Missing;
use crate::tree::Tree;

/// A division of one feature's values.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Values up to this one go left.
    AtMost(f64),
    /// Values above this one go left. Only surrogates ask this.
    Above(f64),
    /// The levels that go left and those that go right, ascending. Any other counts as missing.
    Levels(Box<[Vec<u32>; 2]>),
}

/// A test of a feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The feature's position in the schema.
    pub feature: usize,
    /// How its values are divided.
    pub test: Test,
}

impl Question {
    /// Whether a row goes left, if it can answer. `cell` gives the row's value of a feature.
    #[inline]
    fn sends_left(&self, cell: impl Fn(usize) -> f64) -> Option<bool> {
        let cell = Some(cell(self.feature)).filter(|cell| !cell.is_nan())?;
        match &self.test {
            Test::AtMost(threshold) => Some(cell <= *threshold),
            Test::Above(threshold) => Some(cell > *threshold),
            Test::Levels(sides) => {
                let holds = |side: &Vec<u32>| side.binary_search(&(cell as u32)).is_ok();
                sides.iter().position(holds).map(|side| side == 0)
            }
        }
    }
}

/// A question on another feature that imitates a split.
#[derive(Clone, Debug, PartialEq)]
pub struct Surrogate {
    /// What it asks.
    pub question: Question,
    /// The share of the split's weight that it sends the same way.
    pub agreement: f64,
    /// The share of the lighter side's weight by which it beats sending all to the heavier.
    pub adjusted: f64,
}

/// One split.
#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    /// What it asks. It lists only the levels that it met in training.
    pub question: Question,
    /// Where a row goes that can answer nothing.
    pub missing_left: bool,
    /// Whether that side was learned from missing values.
    pub met_missing: bool,
    /// No value that it met is nearer to its threshold than this.
    pub margin: f64,
    /// The fall in impurity among the rows on which it was chosen.
    pub gain: f64,
    /// The least `cp` that prunes it. It is never above its parent's.
    pub complexity: f64,
    /// Best first.
    pub surrogates: Vec<Surrogate>,
}

impl Fork {
    /// Whether a row goes left. `cell` gives its value of a feature, as
    /// [`Rows::read`](crate::data::Rows::read) does.
    #[inline]
    pub fn sends_left(&self, missing: Missing, cell: impl Fn(usize) -> f64) -> bool {
        let stand_ins = if missing == Missing::Surrogate { &self.surrogates[..] } else { &[] };
        (self.question.sends_left(&cell))
            .or_else(|| stand_ins.iter().find_map(|other| other.question.sends_left(&cell)))
            .unwrap_or(self.missing_left)
    }
}

/// The position of a node's fork among those of its tree, and its children, unless it is a leaf.
/// Forks are in the order of their children, which are numbered in pairs from 1.
#[inline]
pub(super) fn locate(tree: &Tree, node: usize) -> Option<(usize, [usize; 2])> {
    tree.children(node).map(|children| (children[0] / 2, children))
}
