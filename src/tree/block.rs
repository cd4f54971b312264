//! Runs of rows, as the keys that nodes compare.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::node::{self, MISSING_KEY};
use crate::data::{Rows, SparseRows};
use crate::simd::dispatch_wide;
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
/// The keys on one cache line.
const LINE: usize = 16;
/// A block that is held by column has this many spare keys at its end, for whole vectors to read.
pub(super) const PADDING: usize = 64;

/// A run of rows, as keys. That of a row's feature is at `row * row_step + feature * feature_step`.
pub(crate) struct Block {
    rows: Range<usize>,
    /// The high halves, which decide nearly every split, lie apart to take half the cache.
    pub(super) high: Vec<u32>,
    low: Vec<u32>,
    pub(super) n_features: usize,
    pub(super) row_step: usize,
    pub(super) feature_step: usize,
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
        let (threads, width) = (rayon::current_num_threads(), out.len() / n_rows);
        // Even a few wide rows are worth a thread.
        let most = if suits_rows(rows) { n_rows.div_ceil(threads) } else { n_rows };
        let length = Self::length(rows, threads).min(most);
        let parts = out.par_chunks_mut(length * width).with_max_len(1);
        parts.enumerate().try_for_each(|(part, out)| {
            let own = part * length..n_rows.min((part + 1) * length);
            if !suits_rows(rows) {
                return fill(&Self::read(rows, own), out);
            }
            let length = (WIDE_BLOCK_KEYS / rows.schema().features.len()).clamp(1, own.len());
            let mut reader = RowReader::new(rows, length);
            own.step_by(length).zip(out.chunks_mut(length * width)).try_for_each(|(first, out)| {
                fill(reader.read(first..first + out.len() / width), out)
            })
        })
    }

    /// A whole table, for work that walks it again and again.
    pub fn all(rows: &dyn Rows) -> Result<Vec<Self>> {
        let (n_rows, n_features, length) =
            (rows.n_rows(), rows.schema().features.len(), Self::length(rows, 1));
        let bytes = n_rows as u128 * ((n_features + 1) * size_of::<u64>()) as u128;
        let bytes = rows.nonzeros().map_or(bytes, |_| 0);
        memory::check_available(bytes, || format!("holding a table of {n_rows} x {n_features}"))?;
        let starts = (0..n_rows).into_par_iter().step_by(length);
        Ok(starts.map(|start| Self::read(rows, start..n_rows.min(start + length))).collect())
    }

    /// Reads rows in the layout that is faster to walk.
    pub fn read(source: &dyn Rows, rows: Range<usize>) -> Self {
        if let Some(block) = Self::sparse(source, rows.clone()) {
            return block;
        }
        if suits_rows(source) { Self::by_row(source, rows) } else { Self::by_column(source, rows) }
    }

    /// Rows that are left as their nonzeros, if the table is stored so.
    pub fn sparse(source: &dyn Rows, rows: Range<usize>) -> Option<Self> {
        let (sparse, n_features) = (Some(SparseRows::of(source)?), source.schema().features.len());
        Some(Self { rows, sparse, ..Self::blank(0..0, n_features, [1, 1]) })
    }

    /// Neighbouring rows that meet the same split find their keys on one cache line.
    pub fn by_column(source: &dyn Rows, rows: Range<usize>) -> Self {
        let features = &source.schema().features;
        // An odd number of cache lines keeps the columns from competing for the same few.
        let step = (rows.len().div_ceil(LINE) | 1) * LINE;
        let mut block = Self::blank(rows.clone(), features.len(), [1, step]);
        let stretch = if source.is_stored_by_row() { STRETCH } else { step };
        let mut cells = vec![0.0; stretch];
        dispatch_wide!(Level::new(), _simd => for first in (0..rows.len()).step_by(stretch) {
            let cells = &mut cells[..stretch.min(rows.len() - first)];
            for (at, feature) in features.iter().enumerate() {
                source.read(at, rows.start + first, cells);
                block.set_keys(at * step + first, cells, feature.kind.is_categorical());
            }
        });
        block
    }

    /// A row finds its keys together, wherever it goes.
    pub fn by_row(source: &dyn Rows, rows: Range<usize>) -> Self {
        let mut reader = RowReader::new(source, rows.len());
        reader.read(rows);
        reader.block
    }

    /// A block whose keys are yet to be set.
    fn blank(rows: Range<usize>, n_features: usize, steps: [usize; 2]) -> Self {
        let [row_step, feature_step] = steps;
        let n_keys = match feature_step {
            1 => rows.len() * row_step,
            _ => n_features * feature_step + PADDING,
        };
        let (high, low, sparse) = (vec![0; n_keys], vec![0; n_keys], None);
        Self { rows, high, low, n_features, row_step, feature_step, has_missing: false, sparse }
    }

    /// Sets the keys from `start` on to those of some numbers, or some positions of levels.
    #[inline(always)]
    fn set_keys(&mut self, start: usize, cells: &[f64], are_levels: bool) {
        let keys = self.high[start..].iter_mut().zip(&mut self.low[start..]).zip(cells);
        let halves = |key: u64| (node::high(key), key as u32);
        if are_levels {
            keys.for_each(|((high, low), &cell)| (*high, *low) = halves(node::level_key(cell)));
            return;
        }
        let mut has_missing = false;
        for ((high, low), &cell) in keys {
            let key = node::number_key(cell);
            (*high, *low) = halves(key);
            has_missing |= key == MISSING_KEY;
        }
        self.has_missing |= has_missing;
    }

    /// The whole key of a feature, in the row whose keys begin at `start`.
    #[inline]
    pub(super) fn key(&self, start: usize, feature: usize) -> u64 {
        let at = start + feature * self.feature_step;
        match &self.sparse {
            Some(table) => table.key(self.rows.start + start, feature),
            None => node::join(self.high[at], self.low[at]),
        }
    }

    /// The block's place in the table.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }
}

/// Reads blocks by row, one after another in the same memory.
struct RowReader<'a> {
    source: &'a dyn Rows,
    has_levels: bool,
    cells: Vec<f64>,
    block: Block,
}

impl<'a> RowReader<'a> {
    fn new(source: &'a dyn Rows, most_rows: usize) -> Self {
        let features = &source.schema().features;
        let has_levels = features.iter().any(|feature| feature.kind.is_categorical());
        let block = Block::blank(0..most_rows, features.len(), [features.len(), 1]);
        Self { source, has_levels, cells: vec![0.0; features.len()], block }
    }

    fn read(&mut self, rows: Range<usize>) -> &Block {
        let (block, features) = (&mut self.block, &self.source.schema().features);
        (block.rows, block.has_missing) = (rows.clone(), false);
        dispatch_wide!(Level::new(), _simd => for (at, row) in rows.enumerate() {
            self.source.read_row(row, &mut self.cells);
            let start = at * features.len();
            if self.has_levels {
                for ((at, cell), feature) in (start..).zip(self.cells.chunks(1)).zip(features) {
                    block.set_keys(at, cell, feature.kind.is_categorical());
                }
            } else {
                block.set_keys(start, &self.cells, false);
            }
        });
        block
    }
}

fn suits_rows(source: &dyn Rows) -> bool {
    source.is_stored_by_row()
        && source.schema().features.len() > WIDE
        && source.n_rows() > SMALLEST_BLOCK
}
