//! Puts a node's rows in the order of one feature, merging equal ones where that is cheaper.

use super::node::Term;
use super::problem::low_bits;
use super::search::Search;
use super::sort::Sorter;
use crate::data::MISSING;
use crate::scratch::Scratch;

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
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub lowest: u32,
    pub highest: u32,
    pub has_missing: bool,
}

impl Span {
    /// Reads a node's ranks. `None` if they are all the same.
    #[inline(always)]
    pub fn gather(search: Search, ranks: &mut Scratch<u32>) -> Option<Self> {
        let ranks = ranks.take(search.draws.len());
        search.ranks().read(ranks);
        Self::of(ranks)
    }

    /// `None` if the ranks are all the same.
    #[inline(always)]
    pub fn of(ranks: &[u32]) -> Option<Self> {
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

#[inline(always)]
pub(super) fn add(cell: &mut Term, term: &Term) {
    *cell = [cell[0] + term[0], cell[1] + term[1]];
}

/// Working memory for grouping.
#[derive(Default)]
pub(super) struct Grouper {
    pub ranks: Scratch<u32>,
    cells: Scratch<Term>,
    sorter: Sorter,
    groups: Scratch<Group>,
}

impl Grouper {
    /// The node's rows by ascending rank. `None` if the feature is constant there.
    #[inline(always)]
    pub fn group(&mut self, search: Search) -> Option<&mut [Group]> {
        let span = Span::gather(search, &mut self.ranks)?;
        Some(self.group_gathered(search, span))
    }

    /// The node's rows by ascending `self.ranks`.
    #[inline(always)]
    pub fn group_gathered(&mut self, search: Search, span: Span) -> &mut [Group] {
        let n_cells = (span.bucket(span.highest, 0) as usize + 1) * search.node.n_classes;
        if search.problem.weight_tells_size() && n_cells <= 4 * search.draws.len() + 16 {
            self.merge(search, span, n_cells)
        } else {
            self.sort(search, span)
        }
    }

    #[inline(always)]
    fn merge(&mut self, Search { node, .. }: Search, span: Span, n_cells: usize) -> &mut [Group] {
        let n_classes = node.n_classes as u32;
        let class_mask = if n_classes > 1 { u32::MAX } else { 0 };
        for (rank, class) in self.ranks.iter_mut().zip(node.classes.iter()) {
            *rank = span.bucket(*rank, 0) * n_classes + (class & class_mask);
        }
        let cells = self.cells.take(n_cells);
        cells.fill([0.0; 2]);
        for (&place, term) in self.ranks.iter().zip(node.terms.iter()) {
            add(&mut cells[place as usize], term);
        }
        let (groups, mut n_groups) = (self.groups.take(n_cells), 0);
        for (cells, bucket) in cells.chunks_exact(node.n_classes).zip(0..) {
            let rank = span.end_of(bucket, 0);
            for (&[weight, sum], class) in cells.iter().zip(0..) {
                let draws = low_bits(weight).max(1) as u32;
                groups[n_groups] = Group { rank, class, draws, weight, sum };
                n_groups += usize::from(weight.to_bits() != 0);
            }
        }
        &mut groups[..n_groups]
    }

    #[inline(always)]
    fn sort(&mut self, Search { node, draws, .. }: Search, span: Span) -> &mut [Group] {
        let (ranks, terms, classes) = (&*self.ranks, &*node.terms, &*node.classes);
        let groups = self.groups.take(draws.len());
        for (group, &at) in groups.iter_mut().zip(self.sorter.order(ranks, span)) {
            let at = at as usize;
            let ([weight, sum], class) = (terms[at], classes[at]);
            *group = Group { rank: ranks[at], class, draws: draws[at].count, weight, sum };
        }
        groups
    }
}
