//! Keys held column by column, for work that takes many rows through one node at a time.

use std::ops::Range;

use super::model::Tree;
use super::node;
use crate::data::{Kind, Rows};

/// A run of rows, as one column of keys for each feature.
pub(crate) struct KeyColumns {
    keys: Vec<u64>,
    n_rows: usize,
}

impl KeyColumns {
    pub fn read(source: &dyn Rows, rows: Range<usize>) -> Self {
        let features = &source.schema().features;
        let mut keys = Vec::with_capacity(rows.len() * features.len());
        let mut cells = vec![0.0; rows.len()];
        for (at, feature) in features.iter().enumerate() {
            source.read(at, rows.start, &mut cells);
            keys.extend(Self::keys(&feature.kind, &cells));
        }
        Self { keys, n_rows: rows.len() }
    }

    /// The keys of one feature's cells.
    pub fn keys(kind: &Kind, cells: &[f64]) -> impl Iterator<Item = u64> {
        cells.iter().map(move |&cell| node::key(kind, cell))
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    #[inline(always)]
    pub fn column(&self, feature: usize) -> &[u64] {
        &self.keys[feature * self.n_rows..][..self.n_rows]
    }
}

impl Tree {
    /// A bit for each of up to 64 keys, set where a node's split sends it right.
    #[inline(always)]
    pub(crate) fn right_bits(&self, node: usize, keys: &[u64]) -> u64 {
        let node = self.nodes[node];
        let mut bits = 0;
        for (at, &key) in (0u64..).zip(keys) {
            bits |= u64::from(node.sends_right(key, &self.level_lists)) << at;
        }
        bits
    }

    /// Moves to the front the `members` whose keys a node's split sends left, and counts them.
    pub(crate) fn divide(&self, node: usize, keys: &[u64], members: &mut [u32]) -> usize {
        let node = self.nodes[node];
        let mut n_left = 0;
        for at in 0..members.len() {
            let right = node.sends_right(keys[members[at] as usize], &self.level_lists);
            members.swap(at, n_left);
            n_left += usize::from(!right);
        }
        n_left
    }

    /// The weight of the training sample at each node.
    pub(crate) fn covers(&self) -> Vec<f64> {
        let mut covers = vec![0.0; self.n_nodes()];
        let mut leaf = self.leaf_draws.len();
        for node in (0..self.n_nodes()).rev() {
            covers[node] = match self.children(node) {
                Some([left, right]) => covers[left] + covers[right],
                None => {
                    leaf -= 1;
                    self.leaf_weight(leaf)
                }
            };
        }
        covers
    }
}
