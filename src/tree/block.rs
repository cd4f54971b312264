//! Runs of rows, as the keys that nodes compare.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::node::{self, MISSING_KEY};
use crate::Result;
use crate::data::Rows;
use crate::simd::dispatch;

/// A tree is fetched once per block, so blocks are as large as the shared cache allows.
const BLOCK_KEYS: usize = 1 << 19;
/// With more features than this, fetching the keys costs more than fetching the trees, and a block
/// is kept to the size of a core's own cache.
const WIDE: usize = 256;
const WIDE_BLOCK_KEYS: usize = 1 << 16;
/// Rows up to this many are one block, which is filled on the calling thread.
pub(crate) const SMALLEST_BLOCK: usize = 64;

/// A run of rows, as keys.
pub(crate) struct Block {
    rows: Range<usize>,
    /// Row by row: a zero, and then a key for each feature. Some padding follows the last row.
    pub(super) keys: Vec<u64>,
    pub(super) stride: usize,
    pub(super) has_missing: bool,
}

impl Block {
    /// The block length that gives about `parts` blocks, within the bounds that are efficient.
    pub fn length(rows: &dyn Rows, parts: usize) -> usize {
        let most = BLOCK_KEYS / (rows.schema().features.len() + 1);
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
        if reads_by_row(rows) && rows.schema().features.len() > WIDE {
            length = length.min((WIDE_BLOCK_KEYS / rows.schema().features.len()).max(8));
        }
        let parts = out.par_chunks_mut(length * (out.len() / n_rows)).with_max_len(1);
        parts.enumerate().try_for_each(|(block, out)| {
            fill(&Self::read(rows, block * length..n_rows.min((block + 1) * length)), out)
        })
    }

    pub fn read(source: &dyn Rows, rows: Range<usize>) -> Self {
        let stride = source.schema().features.len() + 1;
        let mut keys = vec![0; rows.len() * stride + stride.next_power_of_two()];
        let unpadded = &mut keys[..rows.len() * stride];
        let has_missing = dispatch!(Level::new(), _simd => match reads_by_row(source) {
            true => read_rows(source, rows.start, unpadded),
            false => read_columns(source, rows.start, unpadded),
        });
        Self { rows, keys, stride, has_missing }
    }

    /// The block's place in the table.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }
}

fn reads_by_row(source: &dyn Rows) -> bool {
    let features = &source.schema().features;
    source.is_stored_by_row()
        && features.len() >= 8
        && !features.iter().any(|feature| feature.kind.is_categorical())
}

/// Fills `keys` from rows of numbers, and says whether any was missing.
#[inline(always)]
fn read_rows(source: &dyn Rows, start: usize, keys: &mut [u64]) -> bool {
    let (stride, mut has_missing) = (source.schema().features.len() + 1, false);
    for (keys, row) in keys.chunks_mut(stride).zip(start..) {
        source.read_row(row, bytemuck::cast_slice_mut(&mut keys[1..]));
        has_missing |= to_number_keys(&mut keys[1..]);
    }
    has_missing
}

/// Fills `keys` a stretch of each column at a time, and says whether any number was missing.
#[inline(always)]
fn read_columns(source: &dyn Rows, start: usize, keys: &mut [u64]) -> bool {
    let (features, mut has_missing) = (&source.schema().features, false);
    let (stride, mut cells) = (features.len() + 1, [0; SMALLEST_BLOCK]);
    for (keys, start) in
        keys.chunks_mut(SMALLEST_BLOCK * stride).zip((start..).step_by(SMALLEST_BLOCK))
    {
        let cells = &mut cells[..keys.len() / stride];
        for (at, feature) in features.iter().enumerate() {
            source.read(at, start, bytemuck::cast_slice_mut(cells));
            if feature.kind.is_categorical() {
                cells.iter_mut().for_each(|cell| *cell = node::level_key(f64::from_bits(*cell)));
            } else {
                has_missing |= to_number_keys(cells);
            }
            for (row, &key) in keys.chunks_exact_mut(stride).zip(&*cells) {
                row[at + 1] = key;
            }
        }
    }
    has_missing
}

/// Turns the bits of numbers into their keys, and says whether any was missing.
#[inline(always)]
fn to_number_keys(cells: &mut [u64]) -> bool {
    let mut has_missing = false;
    for cell in cells {
        *cell = node::number_key(f64::from_bits(*cell));
        has_missing |= *cell == MISSING_KEY;
    }
    has_missing
}
