//! Sends a block of rows down a tree.

use super::block::Block;
use super::model::Tree;
use super::node::Node;
use crate::{Result, job};

/// Rows that step together, so that the processor always has independent loads in flight.
const ABREAST: usize = 8;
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
    pub fn walk_all(&self, tree: &Tree, arrive: impl FnMut(usize, usize)) -> Result<()> {
        self.walk(tree, 0..self.rows().len(), arrive)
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
        if self.rows().len() * NODES_PER_ROW >= tree.nodes.len() {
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
