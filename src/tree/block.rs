//! Runs of rows, as the keys that nodes compare.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;

use super::node::{self, MISSING_KEY};
use crate::data::{Kind, Rows, SparseRows};
use crate::simd::dispatch;
use crate::{Result, memory};

/// A tree is fetched once per block, so blocks are as large as the shared cache allows.
const BLOCK_KEYS: usize = 1 << 19;
/// With more features than this, fetching the keys costs more than fetching the trees. A table that
/// is stored by row is then left so, in blocks the size of a core's own cache.
const WIDE: usize = 128;
const WIDE_BLOCK_KEYS: usize = 1 << 16;
/// A block of sparse rows holds no keys, but a walk notes where each row is, in a core's own cache.
const SPARSE_BLOCK_ROWS: usize = 1 << 16;
/// Rows up to this many are one block, which is filled on the calling thread.
pub(crate) const SMALLEST_BLOCK: usize = 64;
/// A table that is stored by row is read this many rows at a time, so that it is fetched once.
const STRETCH: usize = 128;
/// Blocks hold keys for a multiple of this many rows.
pub(super) const PADDING: usize = 8;

/// A run of rows, as keys. Each row has a zero in its first slot, and then a key for each feature.
pub(crate) struct Block {
    rows: Range<usize>,
    /// Invariant: has `row * row_step + slot * slot_step` for every slot, and every row or its padding.
    pub(super) keys: Vec<u64>,
    pub(super) n_slots: usize,
    pub(super) row_step: usize,
    pub(super) slot_step: usize,
    /// Whether any number is missing.
    pub(super) has_missing: bool,
    /// The whole table, if it is sparse. The block then has no keys.
    pub(super) sparse: Option<SparseRows>,
}

impl Block {
    /// The block length that gives about `parts` blocks, within the bounds that are efficient.
    pub fn length(rows: &dyn Rows, parts: usize) -> usize {
        let most = match rows.nonzeros() {
            Some(_) => SPARSE_BLOCK_ROWS,
            None => BLOCK_KEYS / (rows.schema().features.len() + 1),
        };
        let blocks = rows.n_rows().div_ceil(most.max(1)).next_multiple_of(parts).max(1);
        rows.n_rows().div_ceil(blocks).next_multiple_of(SMALLEST_BLOCK).max(SMALLEST_BLOCK)
    }

    /// Fills `out`, which holds an equal number of cells for each row, a block at a time and in
    /// parallel. A single block stays on the calling thread.
    pub fn fill<T: Send>(
        rows: &dyn Rows,
        out: &mut [T],
        fill: impl Fn(&Self, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let n_rows = rows.n_rows();
        if out.is_empty() {
            return Ok(());
        } else if n_rows <= SMALLEST_BLOCK {
            return fill(&Self::read(rows, 0..n_rows), out);
        }
        let mut length = Self::length(rows, rayon::current_num_threads());
        if suits_rows(rows) {
            length = length.min((WIDE_BLOCK_KEYS / rows.schema().features.len()).max(8));
        }
        let parts = out.par_chunks_mut(length * (out.len() / n_rows)).with_max_len(1);
        parts.enumerate().try_for_each(|(block, out)| {
            fill(&Self::read(rows, block * length..n_rows.min((block + 1) * length)), out)
        })
    }

    /// A whole table, for work that walks it again and again.
    pub fn all(rows: &dyn Rows) -> Result<Vec<Self>> {
        let (n_rows, n_features, length) =
            (rows.n_rows(), rows.schema().features.len(), Self::length(rows, 1));
        let bytes = n_rows as u128 * ((n_features + 1) * size_of::<u64>()) as u128;
        let bytes = rows.nonzeros().map_or(bytes, |_| 0);
        memory::expect_room(bytes, || format!("holding a table of {n_rows} x {n_features}"))?;
        let starts = (0..n_rows).into_par_iter().step_by(length);
        Ok(starts.map(|start| Self::read(rows, start..n_rows.min(start + length))).collect())
    }

    /// Reads rows in the layout that is faster to walk.
    pub fn read(source: &dyn Rows, rows: Range<usize>) -> Self {
        if let Some(block) = Self::sparse(source, rows.clone()) {
            return block;
        }
        let n_keys = (rows.len() + 2 * PADDING) * (source.schema().features.len() + 1);
        // The walk counts the bytes from a row's first key to its last in 32 bits.
        match suits_rows(source) || n_keys >= 1 << 29 {
            true => Self::by_row(source, rows),
            false => Self::by_column(source, rows),
        }
    }

    /// Rows that are left as their nonzeros, if the table is stored so.
    pub fn sparse(source: &dyn Rows, rows: Range<usize>) -> Option<Self> {
        let (matrix, schema) = (Arc::clone(source.nonzeros()?), Arc::clone(source.schema()));
        let (n_slots, sparse) = (schema.features.len() + 1, Some(SparseRows { schema, matrix }));
        Some(Self {
            rows,
            keys: Vec::new(),
            n_slots,
            row_step: 1,
            slot_step: 1,
            has_missing: true,
            sparse,
        })
    }

    /// Neighbouring rows that meet the same split find their keys on one cache line.
    pub fn by_column(source: &dyn Rows, rows: Range<usize>) -> Self {
        let features = &source.schema().features;
        // An odd number of cache lines keeps the columns from competing for the same few.
        let (n_slots, slot_step) =
            (features.len() + 1, (rows.len().div_ceil(PADDING) | 1) * PADDING);
        let (mut keys, mut has_missing) = (vec![0; n_slots * slot_step], false);
        let stretch = if source.is_stored_by_row() { STRETCH } else { slot_step };
        dispatch!(Level::new(), _simd => for first in (0..rows.len()).step_by(stretch) {
            for (at, keys) in keys.chunks_exact_mut(slot_step).skip(1).enumerate() {
                let keys = &mut keys[first..rows.len().min(first + stretch)];
                source.read(at, rows.start + first, bytemuck::cast_slice_mut(keys));
                has_missing |= to_keys(&features[at].kind, keys);
            }
        });
        Self { rows, keys, n_slots, row_step: 1, slot_step, has_missing, sparse: None }
    }

    /// A row finds its keys together, wherever it goes.
    pub fn by_row(source: &dyn Rows, rows: Range<usize>) -> Self {
        let features = &source.schema().features;
        let n_slots = features.len() + 1;
        let (mut keys, mut has_missing) =
            (vec![0; rows.len().next_multiple_of(PADDING) * n_slots], false);
        let all_numbers = !features.iter().any(|feature| feature.kind.is_categorical());
        dispatch!(Level::new(), _simd => for (keys, row) in keys.chunks_mut(n_slots).zip(rows.clone()) {
            source.read_row(row, bytemuck::cast_slice_mut(&mut keys[1..]));
            if all_numbers {
                has_missing |= to_number_keys(&mut keys[1..]);
            } else {
                for (key, feature) in keys[1..].chunks_mut(1).zip(features) {
                    has_missing |= to_keys(&feature.kind, key);
                }
            }
        });
        Self { rows, keys, n_slots, row_step: n_slots, slot_step: 1, has_missing, sparse: None }
    }

    /// The block's place in the table.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// A feature's keys, in a block that was read by column.
    #[inline(always)]
    pub fn column(&self, feature: usize) -> &[u64] {
        debug_assert_eq!(self.row_step, 1);
        &self.keys[(feature + 1) * self.slot_step..][..self.rows.len()]
    }

    /// Like [`column`](Self::column), but a sparse block looks up only the keys of `members`.
    #[inline(always)]
    pub fn column_at<'a>(
        &'a self,
        feature: usize,
        members: &[u32],
        spare: &'a mut Vec<u64>,
    ) -> &'a [u64] {
        if self.sparse.is_none() {
            return self.column(feature);
        }
        spare.resize(self.rows.len(), 0);
        members
            .iter()
            .for_each(|&row| spare[row as usize] = self.sparse_key(row as usize, feature + 1));
        spare
    }

    /// The key in a slot of a row of a sparse block.
    pub(super) fn sparse_key(&self, row: usize, slot: usize) -> u64 {
        let SparseRows { schema, matrix } = self.sparse.as_ref().expect("a sparse block");
        let cell = |feature| matrix.cell(feature, (self.rows.start + row) as u32);
        slot.checked_sub(1).map_or(0, |at| node::key(&schema.features[at].kind, cell(at)))
    }
}

fn suits_rows(source: &dyn Rows) -> bool {
    source.is_stored_by_row()
        && source.schema().features.len() > WIDE
        && source.n_rows() > SMALLEST_BLOCK
}

/// Turns the bits of a feature's cells into their keys, and says whether any number was missing.
#[inline(always)]
fn to_keys(kind: &Kind, cells: &mut [u64]) -> bool {
    if !kind.is_categorical() {
        return to_number_keys(cells);
    }
    cells.iter_mut().for_each(|cell| *cell = node::level_key(f64::from_bits(*cell)));
    false
}

#[inline(always)]
fn to_number_keys(cells: &mut [u64]) -> bool {
    let mut has_missing = false;
    for cell in cells {
        *cell = node::number_key(f64::from_bits(*cell));
        has_missing |= *cell == MISSING_KEY;
    }
    has_missing
}
