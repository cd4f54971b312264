//! Takes many rows through one node at a time.

use std::ops::Range;

use super::model::Tree;
use super::node;
use crate::data::{Rows, SparseRows};
use crate::simd::dispatch;

/// A run of rows, as the whole keys of each feature.
pub(crate) struct ColumnKeys {
    rows: Range<usize>,
    keys: Vec<u64>,
    /// The whole table, if the rows were left as its nonzeros. They then have no keys.
    sparse: Option<SparseRows>,
}

impl ColumnKeys {
    pub fn read(source: &dyn Rows, rows: Range<usize>) -> Self {
        let features = &source.schema().features;
        let mut keys = vec![0; rows.len() * features.len()];
        let columns = keys.chunks_mut(rows.len().max(1)).zip(features).enumerate();
        dispatch!(fearless_simd::Level::new(), _simd => for (at, (keys, feature)) in columns {
            source.read(at, rows.start, bytemuck::cast_slice_mut(keys));
            keys.iter_mut().for_each(|cell| *cell = node::key(&feature.kind, f64::from_bits(*cell)));
        });
        Self { rows, keys, sparse: None }
    }

    /// Rows that are left as their nonzeros, if the table is stored so.
    pub fn sparse(source: &dyn Rows, rows: Range<usize>) -> Option<Self> {
        Some(Self { rows, keys: Vec::new(), sparse: Some(SparseRows::of(source)?) })
    }

    /// Their place in the table.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// A feature's keys, unless the rows were left sparse.
    #[inline(always)]
    pub fn column(&self, feature: usize) -> &[u64] {
        &self.keys[feature * self.rows.len()..][..self.rows.len()]
    }

    /// Like [`column`](Self::column), but sparse rows look up only the keys of `members`.
    #[inline(always)]
    pub fn column_at<'a>(
        &'a self,
        feature: usize,
        members: &[u32],
        spare: &'a mut Vec<u64>,
    ) -> &'a [u64] {
        let Some(table) = &self.sparse else { return self.column(feature) };
        spare.resize(self.rows.len(), 0);
        for row in members.iter().map(|&row| row as usize) {
            spare[row] = table.key(self.rows.start + row, feature);
        }
        spare
    }
}

impl Tree {
    /// A bit for each of up to 64 keys, set where a node's split sends it right.
    #[inline(always)]
    pub(crate) fn right_bits(&self, node: usize, keys: &[u64]) -> u64 {
        let condition = self.condition(node);
        let mut bits = 0;
        for (at, &key) in (0u64..).zip(keys) {
            bits |= u64::from(condition.sends_right(key)) << at;
        }
        bits
    }

    /// Moves to the front the `members` whose keys a node's split sends left, and counts them.
    pub(crate) fn divide(&self, node: usize, keys: &[u64], members: &mut [u32]) -> usize {
        let condition = self.condition(node);
        let mut n_left = 0;
        for at in 0..members.len() {
            let right = condition.sends_right(keys[members[at] as usize]);
            members.swap(at, n_left);
            n_left += usize::from(!right);
        }
        n_left
    }
}
