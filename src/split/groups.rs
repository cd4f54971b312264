//! Puts a node's rows in the order of one feature, merging equal ones where that is cheaper.

use super::node::Term;
use super::problem::Draw;
use super::search::Search;
use crate::data::{MISSING, Ranked};

/// Below this, comparison sorting beats the set-up of a radix pass.
const FEWEST_FOR_RADIX: usize = 48;
const MOST_RADIX_BITS: u32 = 11;

/// Rows of one rank and one class.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Group {
    pub rank: u32,
    pub class: u32,
    /// Where rows of real weight were merged, only known to be at least 1.
    pub draws: u32,
    pub weight: f64,
    pub sum: f64,
}

/// The lowest and highest rank in a node, missing aside.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub lowest: u32,
    pub highest: u32,
    pub has_missing: bool,
}

impl Span {
    /// Reads a node's ranks. `None` if they are all the same.
    #[inline(always)]
    pub fn gather(column: &Ranked, draws: &[Draw], ranks: &mut Vec<u32>) -> Option<Self> {
        ranks.clear();
        ranks.extend(draws.iter().map(|draw| column.rank(draw.row)));
        // Subtracting one wraps the missing rank round to the top.
        let (mut least, mut below_lowest, mut highest) = (u32::MAX, u32::MAX, 0);
        for &rank in ranks.iter() {
            least = least.min(rank);
            below_lowest = below_lowest.min(rank.wrapping_sub(1));
            highest = highest.max(rank);
        }
        (least < highest).then(|| Self {
            lowest: below_lowest + 1,
            highest,
            has_missing: least == MISSING,
        })
    }

    /// The bucket of a rank, where each holds `2^shift` ranks and bucket 0 holds the missing one.
    #[inline(always)]
    pub fn bucket(self, rank: u32, shift: u32) -> u32 {
        (rank + (1 << shift)).saturating_sub(self.lowest) >> shift
    }

    /// The highest rank of a bucket.
    #[inline(always)]
    pub fn end_of(self, bucket: u32, shift: u32) -> u32 {
        if bucket == 0 { MISSING } else { self.lowest + (bucket << shift) - 1 }
    }
}

/// Adds each row's term to the cell that it is paired with.
#[inline(always)]
pub(super) fn accumulate(cells: &mut [Term], terms: &[Term], places: impl Iterator<Item = u32>) {
    for (term, place) in terms.iter().zip(places) {
        let cell = &mut cells[place as usize];
        *cell = [cell[0] + term[0], cell[1] + term[1]];
    }
}

/// Working memory for grouping.
#[derive(Default)]
pub(super) struct Grouper {
    pub ranks: Vec<u32>,
    cells: Vec<Term>,
    /// A row's bucket in the high half, and its place in the node in the low half.
    keys: Vec<u64>,
    spare_keys: Vec<u64>,
    starts: Vec<u32>,
    groups: Vec<Group>,
}

impl Grouper {
    /// The node's rows by ascending rank. `None` if the feature is constant there.
    #[inline(always)]
    pub fn group(&mut self, search: Search) -> Option<&mut [Group]> {
        let span = Span::gather(search.column(), search.draws, &mut self.ranks)?;
        Some(self.group_gathered(search, span))
    }

    /// The node's rows by ascending `self.ranks`.
    #[inline(always)]
    pub fn group_gathered(&mut self, search: Search, span: Span) -> &mut [Group] {
        let n_cells = (span.bucket(span.highest, 0) as usize + 1) * search.node.n_classes;
        if search.problem.weight_tells_size() && n_cells <= 2 * search.draws.len() + 16 {
            self.merge(search, span, n_cells)
        } else {
            self.sort(search, span)
        }
    }

    #[inline(always)]
    fn merge(&mut self, Search { node, .. }: Search, span: Span, n_cells: usize) -> &mut [Group] {
        let n_classes = node.n_classes as u32;
        let class_mask = if n_classes > 1 { u32::MAX } else { 0 };
        for (rank, class) in self.ranks.iter_mut().zip(&node.classes) {
            *rank = span.bucket(*rank, 0) * n_classes + (class & class_mask);
        }
        self.cells.clear();
        self.cells.resize(n_cells, [0.0; 2]);
        accumulate(&mut self.cells, &node.terms, self.ranks.iter().copied());
        self.groups.resize(self.groups.len().max(n_cells), Group::default());
        let mut n_groups = 0;
        for (cells, bucket) in self.cells.chunks_exact(node.n_classes).zip(0..) {
            let rank = span.end_of(bucket, 0);
            for (&[weight, sum], class) in cells.iter().zip(0..) {
                self.groups[n_groups] =
                    Group { rank, class, draws: (weight as u32).max(1), weight, sum };
                n_groups += usize::from(weight > 0.0);
            }
        }
        &mut self.groups[..n_groups]
    }

    #[inline(always)]
    fn sort(&mut self, Search { node, draws, .. }: Search, span: Span) -> &mut [Group] {
        self.keys.clear();
        let key = |(&rank, at): (&u32, u32)| u64::from(span.bucket(rank, 0)) << 32 | u64::from(at);
        self.keys.extend(self.ranks.iter().zip(0..).map(key));
        if draws.len() < FEWEST_FOR_RADIX {
            self.keys.sort_unstable();
        } else {
            self.radix_sort(span.bucket(span.highest, 0).ilog2() + 1);
        }
        self.groups.resize(self.groups.len().max(draws.len()), Group::default());
        for (group, &key) in self.groups.iter_mut().zip(&self.keys) {
            let at = key as u32 as usize;
            let ([weight, sum], class) = (node.terms[at], node.classes[at]);
            *group = Group { rank: self.ranks[at], class, draws: draws[at].count, weight, sum };
        }
        &mut self.groups[..draws.len()]
    }

    /// Sorts keys on the lowest `bits` of their high half.
    fn radix_sort(&mut self, bits: u32) {
        let passes = bits.div_ceil((self.keys.len().ilog2() + 2).min(MOST_RADIX_BITS));
        let digit_bits = bits.div_ceil(passes);
        self.spare_keys.resize(self.keys.len(), 0);
        for pass in 0..passes {
            let digit =
                |key: u64| (key >> (32 + pass * digit_bits)) as usize & ((1 << digit_bits) - 1);
            self.starts.clear();
            self.starts.resize(1 << digit_bits, 0);
            self.keys.iter().for_each(|&key| self.starts[digit(key)] += 1);
            self.starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &key in &self.keys {
                let start = &mut self.starts[digit(key)];
                self.spare_keys[*start as usize] = key;
                *start += 1;
            }
            std::mem::swap(&mut self.keys, &mut self.spare_keys);
        }
    }
}
