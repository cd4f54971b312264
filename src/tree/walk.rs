//! Sends a block of rows down a tree.

use super::block::{Block, PADDING};
use super::model::Tree;
use super::node::Node;
use crate::{Result, job};

/// Rows that step together, so that the processor always has independent loads in flight.
const ABREAST: usize = PADDING;
/// Steps between the sweeps that drop arrived rows.
const STEPS: u32 = 4;
/// Rows walked to the end before the next are started, so that their keys stay in the nearest
/// caches. A byte numbers them.
const BATCH: usize = 256;
/// A block is expected to visit most of a tree that has no more nodes than this for each row.
const NODES_PER_ROW: usize = 32;

impl Block {
    /// Calls `arrive(row, leaf)` for every row. Rows are counted from the start of the block.
    #[inline(always)]
    pub fn walk_all(&self, tree: &Tree, mut arrive: impl FnMut(usize, usize)) -> Result<()> {
        self.walk_runs(tree, |first, leaves| {
            (first..).zip(leaves).for_each(|(row, &leaf)| arrive(row, leaf as usize));
        })
    }

    /// Adds a tree's prediction for each row to that row of `sums`.
    #[inline(always)]
    pub fn add_predictions(&self, tree: &Tree, sums: &mut [f64]) -> Result<()> {
        self.walk_runs(tree, |first, leaves| {
            tree.add_leaves(leaves, &mut sums[first * tree.width()..])
        })
    }

    /// Calls `arrive(first, leaves)` for runs of rows, which together are all.
    #[inline(always)]
    pub fn walk_runs(&self, tree: &Tree, mut arrive: impl FnMut(usize, &[u32])) -> Result<()> {
        if self.sparse.is_some() {
            let leaves = self.walk_sparse(tree, (0..self.rows().len() as u32).collect())?;
            arrive(0, &leaves);
            return Ok(());
        }
        self.begin(tree)?;
        let (n_rows, mut leaves) = (self.rows().len(), [0; BATCH]);
        for first in (0..n_rows).step_by(BATCH) {
            let length = BATCH.min(n_rows - first);
            // SAFETY: each place stands for a row of the block, or of its padding.
            unsafe {
                // With a constant step, the rows of a group share one register.
                match self.row_step {
                    1 => self.descend(tree, length, |place| first + place, &mut leaves),
                    step => self.descend(tree, length, |place| (first + place) * step, &mut leaves),
                }
            }
            arrive(first, &leaves[..length]);
        }
        Ok(())
    }

    /// Calls `arrive(row, leaf)` for each of `rows`, in their order.
    #[inline(always)]
    pub fn walk(
        &self,
        tree: &Tree,
        mut rows: impl Iterator<Item = usize>,
        mut arrive: impl FnMut(usize, usize),
    ) -> Result<()> {
        if self.sparse.is_some() {
            let members: Vec<_> = rows.map(|row| row as u32).collect();
            let leaves = self.walk_sparse(tree, members.clone())?;
            members.iter().for_each(|&row| arrive(row as usize, leaves[row as usize] as usize));
            return Ok(());
        }
        self.begin(tree)?;
        let (mut batch, mut leaves) = ([0; BATCH], [0; BATCH]);
        loop {
            let length = batch.iter_mut().zip(&mut rows).map(|(at, row)| *at = row as u32).count();
            assert!(batch.iter().fold(0, |last, &row| row.max(last)) < self.rows().len() as u32);
            // SAFETY: just checked.
            unsafe {
                self.descend(
                    tree,
                    length,
                    |place| batch[place % BATCH] as usize * self.row_step,
                    &mut leaves,
                )
            };
            for (&row, &leaf) in batch[..length].iter().zip(&leaves) {
                arrive(row as usize, leaf as usize);
            }
            if length < BATCH {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn begin(&self, tree: &Tree) -> Result<()> {
        if self.rows().len() * NODES_PER_ROW >= tree.nodes.len() {
            // Reading the tree in order brings it into cache far faster than the walk's jumps would.
            std::hint::black_box(tree.nodes.iter().step_by(4).fold(0, |any, node| any | node.left));
        }
        job::checkpoint()
    }

    /// Finds the leaves of the rows at the first `length` places of a batch.
    ///
    /// # Safety
    /// For those places and the rest of their last group, `start_at` gives the first key of a row.
    #[inline(always)]
    unsafe fn descend(
        &self,
        tree: &Tree,
        length: usize,
        start_at: impl Fn(usize) -> usize,
        leaves: &mut [u32; BATCH],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.has_missing || tree.has_level_splits {
                self.descend_by(tree, length, start_at, leaves, |node, key| {
                    node.sends_right(key, &tree.level_lists)
                });
            } else {
                self.descend_by(tree, length, start_at, leaves, Node::sends_number_right);
            }
        }
    }

    /// Checking each index would cost over a third of the walk's instructions.
    ///
    /// # Safety
    /// As for [`Self::descend`].
    #[inline(never)]
    unsafe fn descend_by(
        &self,
        tree: &Tree,
        length: usize,
        start_at: impl Fn(usize) -> usize,
        leaves: &mut [u32; BATCH],
        sends_right: impl Fn(Node, u64) -> bool,
    ) {
        assert!(
            (tree.last_slot as usize) < self.n_slots && self.n_slots * self.slot_step < 1 << 29
        );
        let (step, keys, nodes) = (8 * self.slot_step as u32, self.keys.as_ptr(), &tree.nodes[..]);
        let keys_at = |place: usize| keys.wrapping_add(start_at(place));
        // SAFETY: only the root, a split's children and a leaf's own number are ever asked for, and
        // a `Tree` has all those nodes.
        let node_at = |number: u32| unsafe { *nodes.get_unchecked(number as usize) };
        let advance = |mut numbers: [u32; ABREAST], keys: [*const u64; ABREAST], steps: u32| {
            for _ in 0..steps {
                for lane in 0..ABREAST {
                    let node = node_at(numbers[lane]);
                    // SAFETY: the row has every slot that the tree tests.
                    let key = unsafe { *keys[lane].byte_add(node.slot_times(step)) };
                    numbers[lane] = node.left + u32::from(sends_right(node, key));
                }
            }
            numbers
        };
        // Few rows arrive in fewer steps than they would in a balanced tree.
        let groups = &mut leaves.as_chunks_mut::<ABREAST>().0[..length.div_ceil(ABREAST)];
        for (group, leaves) in groups.iter_mut().enumerate() {
            let keys = std::array::from_fn(|lane| keys_at(ABREAST * group + lane));
            *leaves = advance([0; ABREAST], keys, nodes.len().ilog2());
        }
        let (mut places, mut walking) = ([0u8; BATCH], 0);
        for (place, &leaf) in leaves[..length].iter().enumerate() {
            places[walking % BATCH] = place as u8;
            walking += usize::from(!node_at(leaf).is_leaf());
        }
        while walking > 0 {
            // Stale places fill the last group. More steps do their rows no harm.
            for group in &places.as_chunks::<ABREAST>().0[..walking.div_ceil(ABREAST)] {
                let numbers = std::array::from_fn(|lane| leaves[usize::from(group[lane])]);
                let keys = std::array::from_fn(|lane| keys_at(group[lane].into()));
                for (&place, number) in group.iter().zip(advance(numbers, keys, STEPS)) {
                    leaves[usize::from(place)] = number;
                }
            }
            let mut kept = 0;
            for at in 0..walking {
                let place = places[at % BATCH];
                places[kept % BATCH] = place;
                kept += usize::from(!node_at(leaves[usize::from(place)]).is_leaf());
            }
            walking = kept;
        }
    }
}
