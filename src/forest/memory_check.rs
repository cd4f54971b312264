//! Early refusal of a forest that plainly cannot fit in memory.

use super::settings::ForestSettings;
use crate::data::Target;
use crate::tree::Tree;
use crate::{Result, memory};

/// Checks the out-of-bag results, before any tree is grown.
pub(super) fn for_out_of_bag(settings: &ForestSettings, target: &Target) -> Result<()> {
    let [rows, width, trees] = [target.values().len(), target.outcome().width(), settings.n_trees]
        .map(|count| count as u128);
    // Each row's sums and means, the confusion matrix, and a bit for each row in each bag.
    let bytes = (2 * rows + width) * width * size_of::<f64>() as u128 + rows * trees / 8;
    memory::expect_room(if settings.out_of_bag { bytes } else { 0 }, || {
        let classes = if width > 1 { format!(" of {width} classes") } else { String::new() };
        format!("with oob_score=True, scoring {trees} trees on {rows} rows{classes}")
    })
}

/// Checks the trees, on the evidence of the first.
pub(super) fn for_trees(first: &Tree, n_trees: usize) -> Result<()> {
    let what = || format!("a forest of {n_trees} trees of about {} nodes", first.n_nodes());
    memory::expect_room(first.n_bytes() as u128 * n_trees as u128, what)
}
