//! The walk of a block: a queue of rows, each at some split of some tree, that all go down a level
//! at a time.
//!
//! A level is five short loops: fetch the nodes, locate their keys, fetch the keys, decide, and
//! drop the rows that have arrived. The fetches are plain loads, which are faster than the
//! processor's gathers, and none waits for another, so cache misses overlap. The rest is vector
//! arithmetic.

use std::cell::Cell;
use std::ops::{Deref, DerefMut, Range};

use fearless_simd::{Level, prelude::*};

use super::block::{Block, PADDING};
use super::model::Tree;
use super::node::{MISSING_HIGH, Node};
use super::top::{Top, VECTORS};
use crate::bits::ones;
use crate::simd::dispatch_wide;

/// The most rows in the queue, and the most trees. Its arrays then fill the nearest cache.
pub(super) const BATCH: usize = 1024;
const CAPACITY: usize = BATCH + PADDING;
/// A ticket has this many bits for the position of its answer, and its tree above them.
const POSITION_BITS: u32 = 22;
/// So few rows are sooner finished one by one.
const STRAGGLERS: usize = 4;
/// Fewer rows do not repay finding the [`Top`] of a tree.
const FEWEST_ROWS_FOR_TOP: usize = 24;
/// A block is expected to visit most of a tree that has no more nodes than this for each row.
const NODES_PER_ROW: usize = 32;

/// Working memory for walking.
pub(super) struct Queue {
    level: Level,
    lanes: Lanes,
    length: usize,
    top: Top,
    /// The answers, and room for a whole vector after the last.
    leaves: Vec<u32>,
}

/// What is known of each row in the queue.
#[repr(C, align(64))]
struct Lanes {
    numbers: [u32; CAPACITY],
    /// The position in the block of the row's first key.
    starts: [u32; CAPACITY],
    tickets: [u32; CAPACITY],
    nodes: [[u32; 2]; CAPACITY],
    /// The position of the key that its node asks for, and then the high half of that key.
    keys: [u32; CAPACITY],
    arrived_numbers: [u32; CAPACITY],
    arrived_tickets: [u32; CAPACITY],
    /// For each vector of rows, a bit for those that walk on, and a bit for those that have
    /// arrived.
    masks: [[u32; 2]; CAPACITY / 4],
}

thread_local! {
    static SPARE: Cell<Option<Box<Queue>>> = const { Cell::new(None) };
}

/// The thread's queue, which is kept because clearing a new one takes longer than a short walk.
pub(super) struct LentQueue(Option<Box<Queue>>);

impl Deref for LentQueue {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl DerefMut for LentQueue {
    fn deref_mut(&mut self) -> &mut Queue {
        self.0.as_mut().expect("only dropping takes it")
    }
}

impl Drop for LentQueue {
    fn drop(&mut self) {
        // A thread that is ending has no use for it.
        let _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}

impl Queue {
    pub fn new(level: Level) -> Self {
        let lanes = Lanes {
            numbers: [0; CAPACITY],
            starts: [0; CAPACITY],
            tickets: [0; CAPACITY],
            nodes: [[0; 2]; CAPACITY],
            keys: [0; CAPACITY],
            arrived_numbers: [0; CAPACITY],
            arrived_tickets: [0; CAPACITY],
            masks: [[0; 2]; CAPACITY / 4],
        };
        Self { level, lanes, length: 0, top: Top::default(), leaves: vec![] }
    }

    pub fn lend() -> LentQueue {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        LentQueue(Some(spare.unwrap_or_else(|| Box::new(Self::new(Level::new())))))
    }

    /// The leaf of every row in the first tree, then in the second, and so on.
    pub fn walk_all(&mut self, block: &Block, trees: &[Tree]) -> &[u32] {
        let n_rows = block.rows().len();
        self.begin(block, trees, n_rows * trees.len());
        let is_long = block.feature_step > 1 && n_rows >= FEWEST_ROWS_FOR_TOP;
        for (at, tree) in trees.iter().enumerate() {
            let ticket = ticket(at, at * n_rows);
            if !(is_long && Top::suits(tree)) {
                self.push_rows(block, trees, ticket, 0..n_rows as u32);
                continue;
            }
            warm(tree, n_rows);
            self.top.set(tree, block);
            for first in (0..n_rows).step_by(BATCH) {
                let rows = first..n_rows.min(first + BATCH);
                if self.length + rows.len() > BATCH {
                    self.drain(block, trees);
                }
                dispatch_wide!(self.level, simd => self.push_below_top(simd, block, ticket, rows));
            }
        }
        self.drain(block, trees);
        &self.leaves[..n_rows * trees.len()]
    }

    /// The leaf of each of `rows`. Those between each two `bounds` go down one tree.
    pub fn walk_chosen(
        &mut self,
        block: &Block,
        trees: &[Tree],
        rows: &[u32],
        bounds: &[usize],
    ) -> &[u32] {
        self.begin(block, trees, rows.len());
        for (at, own) in bounds.windows(2).enumerate() {
            self.push_rows(block, trees, ticket(at, own[0]), rows[own[0]..own[1]].iter().copied());
        }
        self.drain(block, trees);
        &self.leaves[..rows.len()]
    }

    fn begin(&mut self, block: &Block, trees: &[Tree], n_answers: usize) {
        assert!(trees.len() <= BATCH && n_answers + PADDING < 1 << POSITION_BITS);
        assert!(u32::try_from(block.high.len()).is_ok());
        self.leaves.resize(self.leaves.len().max(n_answers + PADDING), 0);
        self.length = 0;
    }

    /// Queues rows at the root, with tickets from `first` on.
    #[inline(always)]
    fn push_rows(
        &mut self,
        block: &Block,
        trees: &[Tree],
        first: u32,
        mut rows: impl ExactSizeIterator<Item = u32>,
    ) {
        let tree = &trees[tree_of(first)];
        assert_eq!(tree.feature_bits, trees[0].feature_bits, "the trees are of one model");
        if tree.n_nodes() == 1 {
            return self.leaves[position_of(first)..][..rows.len()].fill(0);
        }
        warm(tree, rows.len());
        let mut tickets = first..;
        while rows.len() > 0 {
            if self.length == BATCH {
                self.drain(block, trees);
            }
            let (lanes, end) = (&mut self.lanes, BATCH.min(self.length + rows.len()));
            for ((at, row), ticket) in (self.length..end).zip(&mut rows).zip(&mut tickets) {
                let start = row * block.row_step as u32;
                (lanes.numbers[at], lanes.starts[at], lanes.tickets[at]) = (0, start, ticket);
            }
            self.length = end;
        }
    }

    /// Passes rows through the top, and queues those that are then at a split. `ticket` is that of
    /// the block's first row.
    #[inline(always)]
    fn push_below_top<S: Simd>(&mut self, simd: S, block: &Block, ticket: u32, rows: Range<usize>) {
        let (lanes, mut length, n) = (&mut self.lanes, self.length, S::u32s::LEN);
        let (steps, end) = (S::u32s::from_fn(simd, |lane| lane as u32), rows.end as u32);
        for first in rows.step_by(VECTORS * n) {
            for (vector, states) in self.top.pass(simd, block, first).into_iter().enumerate() {
                let first = first + vector * n;
                let (numbers, rows) = (states >> 1, steps + first as u32);
                store::<S>(numbers, &mut self.leaves, position_of(ticket) + first);
                let walking = has::<S>(states, 1) & rows.simd_lt(S::u32s::splat(simd, end));
                let rows = rows.compress(walking);
                store::<S>(numbers.compress(walking), &mut lanes.numbers, length);
                store::<S>(rows, &mut lanes.starts, length);
                store::<S>(rows + ticket, &mut lanes.tickets, length);
                length += walking.to_bitmask().count_ones() as usize;
            }
        }
        self.length = length;
    }

    /// Takes every row in the queue to its leaf.
    #[inline(never)]
    fn drain(&mut self, block: &Block, trees: &[Tree]) {
        let (lanes, leaves) = (&mut self.lanes, &mut self.leaves[..]);
        let (mut length, mut n_arrived) = (std::mem::take(&mut self.length), 0);
        if length > STRAGGLERS {
            let is_plain = !block.has_missing && !trees.iter().any(|tree| tree.has_level_splits);
            dispatch_wide!(self.level, simd => while length > STRAGGLERS {
                lanes.fetch(simd, block, trees, length);
                lanes.decide(simd, block, trees, length, is_plain);
                (length, n_arrived) = lanes.drop_arrived(simd, length, n_arrived);
            });
        }
        for at in 0..length {
            let (tree, mut number) = (&trees[tree_of(lanes.tickets[at])], lanes.numbers[at]);
            while step(tree, block, lanes.starts[at], &mut number) {}
            leaves[position_of(lanes.tickets[at])] = number;
        }
        // Loads wait for the addresses of earlier stores, so several come before each run of
        // stores.
        let (tickets, last_tickets) = lanes.arrived_tickets[..n_arrived].as_chunks::<4>();
        let (numbers, last_numbers) = lanes.arrived_numbers[..n_arrived].as_chunks::<4>();
        let mut answer = |(ticket, number)| leaves[position_of(ticket)] = number;
        for (&tickets, &numbers) in tickets.iter().zip(numbers) {
            tickets.into_iter().zip(numbers).for_each(&mut answer);
        }
        last_tickets.iter().copied().zip(last_numbers.iter().copied()).for_each(answer);
    }
}

impl Lanes {
    /// Fetches the node and the key of each of the first `length` rows.
    #[inline(always)]
    fn fetch<S: Simd>(&mut self, simd: S, block: &Block, trees: &[Tree], length: usize) {
        let (n, padded) = (S::u32s::LEN, length.next_multiple_of(S::u32s::LEN));
        // Copies of the last row fill its vector.
        for lane in [&mut self.numbers, &mut self.starts, &mut self.tickets] {
            store::<S>(S::u32s::splat(simd, lane[length - 1]), lane, length);
        }
        let halves = |bits: u64| [bits as u32, (bits >> 32) as u32];
        let fetches = self.nodes[..padded].chunks_exact_mut(n).zip(self.numbers.chunks_exact(n));
        for ((nodes, numbers), tickets) in fetches.zip(self.tickets.chunks_exact(n)) {
            // The queue keeps its order, so a vector's ends tell whether it has one tree.
            if tree_of(tickets[0]) == tree_of(tickets[n - 1]) {
                let all = &*trees[tree_of(tickets[0])].nodes;
                (0..n).for_each(|lane| nodes[lane] = halves(all[numbers[lane] as usize]));
                continue;
            }
            for lane in 0..n {
                nodes[lane] = halves(trees[tree_of(tickets[lane])].nodes[numbers[lane] as usize]);
            }
        }
        let features = (1 << trees[0].feature_bits) - 1;
        for at in (0..padded).step_by(n) {
            let features = (self.links_and_highs(simd, at).0 >> Node::FLAG_BITS) & features;
            let positions = load(simd, &self.starts, at) + features * block.feature_step as u32;
            store::<S>(positions, &mut self.keys, at);
        }
        let all = &block.high[..];
        for keys in self.keys[..padded].chunks_exact_mut(n) {
            (0..n).for_each(|lane| keys[lane] = all[keys[lane] as usize]);
        }
    }

    #[inline(always)]
    fn links_and_highs<S: Simd>(&self, simd: S, at: usize) -> (S::u32s, S::u32s) {
        let halves = self.nodes.as_flattened();
        load(simd, halves, 2 * at).deinterleave(load(simd, halves, 2 * at + S::u32s::LEN))
    }

    /// Moves each row to a child, as [`Node::decide`] does. A plain queue has only numbers to
    /// compare, and none is missing.
    #[inline(always)]
    fn decide<S: Simd>(
        &mut self,
        simd: S,
        block: &Block,
        trees: &[Tree],
        length: usize,
        is_plain: bool,
    ) {
        let (n, splat) = (S::u32s::LEN, |value| S::u32s::splat(simd, value));
        let distance_shift = Node::FLAG_BITS + trees[0].feature_bits;
        for at in (0..length).step_by(n) {
            let (links, highs) = self.links_and_highs(simd, at);
            let (numbers, keys) = (load(simd, &self.numbers, at), load(simd, &self.keys, at));
            let (mut right, mut is_open) = (keys.simd_gt(highs), keys.simd_eq(highs));
            if !is_plain {
                let is_mask = has::<S>(links, Node::MASK);
                let is_missing = keys.simd_eq(splat(MISSING_HIGH));
                right = is_mask.select(has::<S>(highs << (keys & 31), 1 << 31), right);
                right = is_missing.select(!has::<S>(links, Node::MISSING_LEFT), right);
                is_open = is_mask.select(keys.simd_gt(splat(31)), is_open);
                is_open = (is_open | has::<S>(links, Node::LIST)) & !is_missing;
            }
            let distances = links >> distance_shift;
            is_open |= distances.simd_eq(splat(0));
            let children = numbers + distances + right.select(splat(1), splat(0));
            store::<S>(is_open.select(numbers, children), &mut self.numbers, at);

            let flags = right.select(splat(Node::RIGHT_IS_SPLIT), splat(Node::LEFT_IS_SPLIT));
            let present = (1 << n.min(length - at)) - 1;
            let mut walking = ((links & flags).simd_ne(splat(0)) & !is_open).to_bitmask() & present;
            for lane in ones(is_open.to_bitmask() & present) {
                let (tree, start) = (tree_of(self.tickets[at + lane]), self.starts[at + lane]);
                let walks_on = step(&trees[tree], block, start, &mut self.numbers[at + lane]);
                walking |= u64::from(walks_on) << lane;
            }
            self.masks[at / n] = [walking as u32, (present & !walking) as u32];
        }
    }

    /// Moves the rows that have reached a leaf to the end of those that had. Returns the numbers
    /// that are still walking, and that have arrived.
    #[inline(always)]
    fn drop_arrived<S: Simd>(&mut self, simd: S, length: usize, before: usize) -> (usize, usize) {
        let (n, mut n_walking, mut n_arrived) = (S::u32s::LEN, 0, before);
        for at in (0..length).step_by(n) {
            let (numbers, tickets) = (load(simd, &self.numbers, at), load(simd, &self.tickets, at));
            let (starts, bits) = (load(simd, &self.starts, at), self.masks[at / n]);
            let walking = S::mask32s::from_bitmask(simd, bits[0].into());
            let arrived = S::mask32s::from_bitmask(simd, bits[1].into());
            store::<S>(numbers.compress(walking), &mut self.numbers, n_walking);
            store::<S>(starts.compress(walking), &mut self.starts, n_walking);
            store::<S>(tickets.compress(walking), &mut self.tickets, n_walking);
            store::<S>(numbers.compress(arrived), &mut self.arrived_numbers, n_arrived);
            store::<S>(tickets.compress(arrived), &mut self.arrived_tickets, n_arrived);
            n_walking += bits[0].count_ones() as usize;
            n_arrived += bits[1].count_ones() as usize;
        }
        (n_walking, n_arrived)
    }
}

/// Moves one row, whose keys begin at `start`, to a child. Returns whether that is a split.
#[inline(always)]
fn step(tree: &Tree, block: &Block, start: u32, number: &mut u32) -> bool {
    let (parent, node) = (*number as usize, tree.node(*number as usize));
    let (start, feature) = (start as usize, node.feature(tree.feature_bits));
    let right = node.decide(block.high[start + feature * block.feature_step]);
    let right = right.unwrap_or_else(|| tree.sends_right(parent, block.key(start, feature)));
    *number = tree.left_child(parent, node) as u32 + u32::from(right);
    node.child_is_split(right)
}

/// Reading a tree in order brings it into cache far faster than the jumps of many rows would.
#[inline(always)]
fn warm(tree: &Tree, n_rows: usize) {
    if n_rows > STRAGGLERS && n_rows * NODES_PER_ROW >= tree.n_nodes() {
        std::hint::black_box(tree.nodes.iter().step_by(8).fold(0, |any, node| any | node));
    }
}

#[inline(always)]
fn ticket(tree: usize, position: usize) -> u32 {
    (tree << POSITION_BITS | position) as u32
}

#[inline(always)]
fn tree_of(ticket: u32) -> usize {
    (ticket >> POSITION_BITS) as usize
}

#[inline(always)]
fn position_of(ticket: u32) -> usize {
    (ticket % (1 << POSITION_BITS)) as usize
}

#[inline(always)]
fn has<S: Simd>(words: S::u32s, bit: u32) -> S::mask32s {
    (words & bit).simd_ne(0)
}

#[inline(always)]
fn load<S: Simd>(simd: S, words: &[u32], at: usize) -> S::u32s {
    S::u32s::from_slice(simd, &words[at..][..S::u32s::LEN])
}

#[inline(always)]
fn store<S: Simd>(vector: S::u32s, words: &mut [u32], at: usize) {
    vector.store_slice(&mut words[at..][..S::u32s::LEN]);
}
