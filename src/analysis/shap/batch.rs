//! The rows that are explained together, and the way that each goes at every split.

use std::ops::Range;

use crate::DecisionTree;
use crate::data::Rows;
use crate::tree::{ColumnKeys, Tree};

/// A set of rows is one word.
pub(super) const BATCH: usize = 64;

/// What decides the way of a row.
#[derive(Clone, Copy)]
pub(crate) enum Routing<'a> {
    Splits,
    /// The splits and surrogates of this tree, which is the only one.
    Surrogates(&'a DecisionTree),
}

/// Up to [`BATCH`] rows.
pub(super) enum Batch<'a> {
    Keys(ColumnKeys),
    /// The cells of each feature.
    Cells(Vec<Vec<f64>>, &'a DecisionTree),
}

impl<'a> Batch<'a> {
    pub fn read(source: &dyn Rows, rows: Range<usize>, routing: Routing<'a>) -> Self {
        let Routing::Surrogates(tree) = routing else {
            return Self::Keys(ColumnKeys::read(source, rows));
        };
        let mut columns = vec![vec![0.0; rows.len()]; source.schema().features.len()];
        columns.iter_mut().enumerate().for_each(|(at, cells)| source.read(at, rows.start, cells));
        Self::Cells(columns, tree)
    }

    /// The rows that would go right at a split, if they came to it.
    #[inline(always)]
    pub fn going_right(&self, tree: &Tree, node: usize) -> u64 {
        let feature = tree.feature(node).expect("a split");
        match self {
            Self::Keys(columns) => tree.right_bits(node, columns.column(feature)),
            Self::Cells(columns, model) => {
                let right = tree.children(node).map(|[_, right]| right);
                let goes_right = |row: usize| model.route(node, |at| columns[at][row]) == right;
                (0..columns[feature].len()).map(|row| u64::from(goes_right(row)) << row).sum()
            }
        }
    }
}
