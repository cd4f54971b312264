//! Weakest-link pruning: the exact sequence of subtrees that a rising `cp` leaves.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::split::locate;
use super::{TIE, risk};
use crate::tree::Tree;

/// Whether a split of this complexity outlives pruning at `cp`.
pub(super) fn survives(complexity: f64, cp: f64) -> bool {
    complexity > cp * (1.0 + TIE)
}

/// Splits that are pruned at one stroke.
#[derive(PartialEq)]
struct Link {
    saving: f64,
    n_splits: f64,
}

impl Link {
    fn strength(&self) -> f64 {
        self.saving / self.n_splits
    }
}

impl Ord for Link {
    fn cmp(&self, other: &Self) -> Ordering {
        self.strength().total_cmp(&other.strength())
    }
}

impl PartialOrd for Link {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Eq for Link {}

/// The complexity of each split, as a fraction of `root_risk`.
///
/// A split lasts as long as the best mean saving of any subtree that starts at it. That subtree
/// takes in the strongest links below for as long as they raise its mean. Each link is taken once
/// and the smaller heap joins the larger, so even a chain costs only `n log n`.
pub(super) fn complexities(tree: &Tree, risks: &[f64], root_risk: f64) -> Vec<f64> {
    let n_splits = tree.n_nodes() / 2;
    let mut complexities = vec![0.0; n_splits];
    let mut links: Vec<BinaryHeap<Link>> = (0..n_splits).map(|_| BinaryHeap::new()).collect();
    let position = |node| locate(tree, node).map(|(at, _)| at);
    let splits = || (0..tree.n_nodes()).filter_map(|node| Some((node, locate(tree, node)?)));
    for (node, (at, children)) in splits().rev() {
        let mut below = BinaryHeap::new();
        for child in children.into_iter().filter_map(position) {
            below.append(&mut std::mem::take(&mut links[child]));
        }
        let mut link = Link { saving: risk::saving(tree, risks, node), n_splits: 1.0 };
        while let Some(strongest) = below.peek().filter(|&strongest| *strongest > link) {
            link.saving += strongest.saving;
            link.n_splits += strongest.n_splits;
            below.pop();
        }
        complexities[at] = (link.strength() / root_risk).max(0.0);
        below.push(link);
        links[at] = below;
    }
    for (_, (at, children)) in splits() {
        for child in children.into_iter().filter_map(position) {
            complexities[child] = complexities[child].min(complexities[at]);
        }
    }
    complexities
}
