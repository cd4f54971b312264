//! Sends blocks of rows down trees.

use std::ops::Range;

use rayon::prelude::*;

use super::model::Tree;
use super::node::{self, MISSING_KEY, Node};
use crate::data::Rows;
use crate::{Result, job};

/// Rows that step together, so that the processor always has independent loads in flight.
const ABREAST: usize = 8;
/// Steps between the sweeps that drop arrived rows.
const STEPS: u32 = 4;
/// Rows walked to the end before the next are started, so that their keys stay in the nearest
/// caches. A byte numbers them.
const BATCH: usize = 256;
/// A tree is fetched once per block, so blocks are as large as the shared cache allows.
const BLOCK_KEYS: usize = 1 << 19;
/// A block is expected to visit most of a tree that has no more nodes than this for each row.
const NODES_PER_ROW: usize = 32;
const SMALLEST_BLOCK: usize = 64;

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
        let length = Self::length(rows, rayon::current_num_threads());
        let parts = out.par_chunks_mut(length * (out.len() / n_rows)).with_max_len(1);
        parts.enumerate().try_for_each(|(block, out)| {
            fill(&Self::read(rows, block * length..n_rows.min((block + 1) * length)), out)
        })
    }

    pub fn read(source: &dyn Rows, rows: Range<usize>) -> Self {
        let features = &source.schema().features;
        let stride = features.len() + 1;
        let mut keys = vec![0; rows.len() * stride + stride.next_power_of_two()];
        let mut has_missing = false;
        let mut cells = [0.0; SMALLEST_BLOCK];
        let starts = rows.clone().step_by(SMALLEST_BLOCK);
        for (keys, start) in
            keys[..rows.len() * stride].chunks_mut(SMALLEST_BLOCK * stride).zip(starts)
        {
            let cells = &mut cells[..keys.len() / stride];
            for (at, feature) in features.iter().enumerate() {
                source.read(at, start, cells);
                let column = keys[at + 1..].iter_mut().step_by(stride).zip(&*cells);
                if feature.kind.is_categorical() {
                    column.for_each(|(key, &cell)| *key = node::level_key(cell));
                } else {
                    column.for_each(|(key, &cell)| {
                        *key = node::number_key(cell);
                        has_missing |= *key == MISSING_KEY;
                    });
                }
            }
        }
        Self { rows, keys, stride, has_missing }
    }

    /// The block's place in the table.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Calls `arrive(row, leaf)` for every row. Rows are counted from the start of the block.
    #[inline(always)]
    pub fn walk_all(&self, tree: &Tree, arrive: impl FnMut(usize, usize)) -> Result<()> {
        self.walk(tree, 0..self.rows.len(), arrive)
    }

    /// Calls `arrive(row, leaf)` for each of `rows`, in their order.
    #[inline(always)]
    pub fn walk(
        &self,
        tree: &Tree,
        mut rows: impl Iterator<Item = usize>,
        mut arrive: impl FnMut(usize, usize),
    ) -> Result<()> {
        job::checkpoint()?;
        if self.rows.len() * NODES_PER_ROW >= tree.nodes.len() {
            // Reading the tree in order brings it into cache far faster than the walk's jumps would.
            std::hint::black_box(tree.nodes.iter().step_by(4).fold(0, |any, node| any | node.left));
        }
        let (mut batch, mut leaves) = ([0; BATCH], [0; BATCH]);
        loop {
            let length = batch.iter_mut().zip(&mut rows).map(|(at, row)| *at = row as u32).count();
            self.descend(tree, &batch[..length], &mut leaves);
            for (&row, &leaf) in batch[..length].iter().zip(&leaves) {
                arrive(row as usize, leaf as usize);
            }
            if length < BATCH {
                return Ok(());
            }
        }
    }

    fn descend(&self, tree: &Tree, rows: &[u32], leaves: &mut [u32; BATCH]) {
        if self.has_missing || tree.has_level_splits {
            self.descend_by(tree, rows, leaves, |node, key| {
                node.sends_right(key, &tree.level_lists)
            });
        } else {
            self.descend_by(tree, rows, leaves, Node::sends_number_right);
        }
    }

    /// Checking each index would cost over a third of the walk's instructions.
    #[inline(always)]
    fn descend_by(
        &self,
        tree: &Tree,
        rows: &[u32],
        leaves: &mut [u32; BATCH],
        sends_right: impl Fn(Node, u64) -> bool,
    ) {
        // Masked by this, even the slots of a tree for some wider table stay within a row's slice.
        let slots = (self.stride.next_power_of_two() - 1) & Node::SLOT as usize;
        let mut keys_of = [self.keys[..=slots].as_ptr(); BATCH];
        for (keys, &row) in keys_of.iter_mut().zip(rows) {
            *keys = self.keys[row as usize * self.stride..][..=slots].as_ptr();
        }
        // SAFETY: `leaves` only ever holds the root, a split's children or a leaf's own number, and
        // a `Tree` has all those nodes.
        let node_at = |number: u32| unsafe { *tree.nodes.get_unchecked(number as usize) };
        leaves.fill(0);
        let (mut places, mut walking): ([u8; BATCH], _) =
            (std::array::from_fn(|at| at as u8), rows.len());
        // Few rows arrive in fewer steps than they would in a balanced tree.
        let mut steps = tree.nodes.len().ilog2();
        while walking > 0 {
            // Stale places fill the last group. More steps do their rows no harm.
            for group in &places.as_chunks::<ABREAST>().0[..walking.div_ceil(ABREAST)] {
                let (mut numbers, mut keys) = ([0; ABREAST], [keys_of[0]; ABREAST]);
                for (lane, &place) in group.iter().enumerate() {
                    (numbers[lane], keys[lane]) =
                        (leaves[usize::from(place)], keys_of[usize::from(place)]);
                }
                for _ in 0..steps {
                    for lane in 0..ABREAST {
                        let node = node_at(numbers[lane]);
                        // SAFETY: the pointer is to a slice of `slots + 1` keys.
                        let key = unsafe { *keys[lane].add(node.test as usize & slots) };
                        numbers[lane] = node.left + u32::from(sends_right(node, key));
                    }
                }
                for (&place, number) in group.iter().zip(numbers) {
                    leaves[usize::from(place)] = number;
                }
            }
            let mut kept = 0;
            for at in 0..walking {
                let place = places[at];
                places[kept % BATCH] = place;
                kept += usize::from(!node_at(leaves[usize::from(place)]).is_leaf());
            }
            (walking, steps) = (kept, STEPS);
        }
    }
}
