//! Where rows would end if a group of their features came from another row.
//!
//! A row and its donor go down the row's path together. The first node of each group that parts
//! them starts a detour, and nothing else is walked again: the cost follows the depth of the tree,
//! not the number of features.

use super::model::Tree;
use super::node::Node;
use super::walk::Block;
use crate::{Result, job};

/// Rows that step together, so that the processor always has independent loads in flight.
const BATCH: usize = 128;
/// Steps between the sweeps that drop finished detours.
const STEPS: usize = 3;

/// A row on its way down, with the features of `group` taken from its donor.
#[derive(Clone, Copy, Default)]
struct Cursor {
    node: u32,
    /// The row's place in the batch.
    at: u32,
    group: u32,
}

/// Walks trees with each of some disjoint groups of features replaced in turn.
pub(crate) struct Detours<'a> {
    block: &'a Block,
    /// By slot. Whatever is in no group has `n_groups`.
    groups: Vec<u32>,
    n_groups: usize,
    /// For each row of the batch and each group, whether the two need no further detour.
    settled: Vec<bool>,
    /// The first `n_detours` are real.
    detours: Vec<Cursor>,
    n_detours: usize,
}

impl<'a> Detours<'a> {
    pub fn new(block: &'a Block, groups: &[Vec<usize>]) -> Self {
        let n_groups = groups.len();
        let mut by_slot = vec![n_groups as u32; block.stride];
        for (group, features) in (0..).zip(groups) {
            features.iter().for_each(|feature| by_slot[feature + 1] = group);
        }
        let settled = (0..BATCH).flat_map(|_| (0..=n_groups).map(|at| at == n_groups)).collect();
        Self { block, groups: by_slot, n_groups, settled, detours: Vec::new(), n_detours: 0 }
    }

    /// Calls `moved(row, group, from, to)` wherever a donor's values take a row to another leaf.
    pub fn walk(
        &mut self,
        tree: &Tree,
        rows: &[u32],
        donors: &[u32],
        mut moved: impl FnMut(usize, usize, usize, usize),
    ) -> Result<()> {
        for (rows, donors) in rows.chunks(BATCH).zip(donors.chunks(BATCH)) {
            job::checkpoint()?;
            let mut starts = [[0; 2]; BATCH];
            for (start, (&row, &donor)) in starts.iter_mut().zip(rows.iter().zip(donors)) {
                *start = [row, donor].map(|row| row as usize * self.block.stride);
            }
            let arrive = |leaves: &[u32; BATCH], end: Cursor| {
                let (row, from) = (rows[end.at as usize], leaves[end.at as usize]);
                moved(row as usize, end.group as usize, from as usize, end.node as usize);
            };
            if self.block.has_missing || tree.has_level_splits {
                let sends_right = |node: Node, key| node.sends_right(key, &tree.level_lists);
                self.walk_batch(tree, &starts, rows.len(), sends_right, arrive);
            } else {
                self.walk_batch(tree, &starts, rows.len(), Node::sends_number_right, arrive);
            }
        }
        Ok(())
    }

    /// `starts` says where the keys of each row, and of its donor, begin.
    #[inline(always)]
    fn walk_batch(
        &mut self,
        tree: &Tree,
        starts: &[[usize; 2]; BATCH],
        n_rows: usize,
        sends_right: impl Fn(Node, u64) -> bool + Copy,
        mut arrive: impl FnMut(&[u32; BATCH], Cursor),
    ) {
        let leaves = self.find_detours(tree, starts, n_rows, sends_right);
        let (keys, nodes, groups) = (&self.block.keys[..], &tree.nodes[..], &self.groups[..]);
        let mut walking = &mut self.detours[..self.n_detours];
        while !walking.is_empty() {
            for _ in 0..STEPS {
                for cursor in walking.iter_mut() {
                    let node = nodes[cursor.node as usize];
                    let donated = groups[node.slot()] == cursor.group;
                    let start = starts[cursor.at as usize % BATCH][usize::from(donated)];
                    cursor.node =
                        node.left + u32::from(sends_right(node, keys[start + node.slot()]));
                }
            }
            let mut kept = 0;
            for at in 0..walking.len() {
                let arrived = nodes[walking[at].node as usize].is_leaf();
                walking.swap(at, kept);
                kept += usize::from(!arrived);
            }
            walking = &mut walking[..kept];
        }
        for &end in &self.detours[..self.n_detours] {
            self.settled[end.at as usize * (self.n_groups + 1) + end.group as usize] = false;
            arrive(&leaves, end);
        }
    }

    /// Notes the first step of every detour, and returns each row's own leaf.
    #[inline(always)]
    fn find_detours(
        &mut self,
        tree: &Tree,
        starts: &[[usize; 2]; BATCH],
        mut walking: usize,
        sends_right: impl Fn(Node, u64) -> bool,
    ) -> [u32; BATCH] {
        let (keys, nodes, groups) = (&self.block.keys[..], &tree.nodes[..], &self.groups[..]);
        let (settled, width) = (&mut self.settled[..], self.n_groups + 1);
        let mut places: [usize; BATCH] = std::array::from_fn(|at| at);
        let mut reached = [0; BATCH];
        let mut n_detours = 0;
        while walking > 0 {
            // Every step writes a detour, which is kept only if it is real.
            self.detours.resize(self.detours.len().max(n_detours + walking), Cursor::default());
            let (detours, mut kept) = (&mut self.detours[..], 0);
            for place in 0..walking {
                let at = places[place % BATCH] % BATCH;
                let node = nodes[reached[at] as usize];
                let own = sends_right(node, keys[starts[at][0] + node.slot()]);
                let donated = sends_right(node, keys[starts[at][1] + node.slot()]);
                let group = groups[node.slot()];
                let settled = &mut settled[at * width + group as usize];
                detours[n_detours] =
                    Cursor { node: node.left + u32::from(donated), at: at as u32, group };
                n_detours += usize::from((own != donated) & !*settled);
                *settled |= own != donated;
                reached[at] = node.left + u32::from(own);
                places[kept % BATCH] = at;
                kept += usize::from(!node.is_leaf());
            }
            walking = kept;
        }
        self.n_detours = n_detours;
        reached
    }
}
