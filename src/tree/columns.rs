//! Takes many rows through one node at a time.

use super::model::Tree;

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
}
