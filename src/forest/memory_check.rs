//! Early refusal of a forest that plainly cannot fit in memory.

use super::settings::ForestSettings;
use crate::data::Target;
use crate::tree::Tree;
use crate::{Result, memory};

/// Checks the out-of-bag results, before any tree is grown.
pub(super) fn for_out_of_bag(settings: &ForestSettings, target: &Target) -> Result<()> {
    let [rows, width, trees] =
        [target.n_rows(), target.outcome().width(), settings.n_trees].map(|count| count as u128);
    // Each row's sums and means, the confusion matrices, and a bit for each row in each bag.
    let lists = target.outcome().class_lists();
    let confusions: u128 = lists.iter().map(|labels| (labels.len() as u128).pow(2)).sum();
    let bytes = (2 * rows * width + confusions) * size_of::<f64>() as u128 + rows * trees / 8;
    memory::check_available(if settings.out_of_bag { bytes } else { 0 }, || {
        let noun = if lists.is_empty() { "targets" } else { "classes" };
        let classes = if width > 1 { format!(" of {width} {noun}") } else { String::new() };
        format!("with `out_of_bag = true`, scoring {trees} trees on {rows} rows{classes}")
    })
}

/// Checks the trees, on the evidence of the first.
pub(super) fn for_trees(first: &Tree, n_trees: usize) -> Result<()> {
    let what = || format!("a forest of {n_trees} trees of about {} nodes", first.n_nodes());
    memory::check_available(first.n_bytes() as u128 * n_trees as u128, what)
}
