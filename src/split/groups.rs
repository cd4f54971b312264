//! Puts a node's rows in the order of one feature, merging equal ones where that is cheaper.

use fearless_simd::{prelude::*, u32x8};

use super::search::Search;
use super::terms::{PADDING, Term};
use crate::data::MISSING;
use crate::float::low_bits;
use crate::scratch::Scratch;
use crate::sort::Sorter;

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
    /// Reads a node's ranks, with its padding. `None` if they are all the same.
    #[inline(always)]
    pub fn gather<S: Simd>(simd: S, search: Search, ranks: &mut Scratch<u32>) -> Option<Self> {
        let (mut least, mut highest) = (u32x8::splat(simd, u32::MAX), u32x8::splat(simd, 0));
        let mut below_lowest = least;
        let ranks = ranks.take(search.node.terms.len()).as_chunks_mut::<8>().0;
        search.ranks().for_each_octet(
            simd,
            ranks,
            #[inline(always)]
            |ranks, octet| {
                octet.store_array(ranks);
                // Subtracting one wraps the missing rank round to the top.
                (least, below_lowest, highest) =
                    (least.min(octet), below_lowest.min(octet - 1), highest.max(octet));
            },
        );
        let (has_missing, highest) = (least.simd_eq(MISSING).any_true(), highest.reduce_max());
        let lowest = below_lowest.reduce_min().wrapping_add(1);
        (lowest < highest || has_missing && highest != MISSING).then_some(Self {
            lowest,
            highest,
            has_missing,
        })
    }

    /// The bin of a rank. Bin 0 holds the missing rank, and later ones `2^shift` ranks each.
    /// But bin 1 holds only the lowest, which is often a zero that most rows share.
    #[inline(always)]
    pub fn bin(self, rank: u32, shift: u32) -> u32 {
        if rank == MISSING { 0 } else { rank.wrapping_sub(self.origin(shift)) >> shift }
    }

    #[inline(always)]
    pub fn bins<S: Simd>(self, ranks: u32x8<S>, shift: u32) -> u32x8<S> {
        ranks.simd_eq(MISSING).select(ranks, (ranks - self.origin(shift)) >> shift)
    }

    /// The rank at which bin 0 would start, were it like the others.
    #[inline(always)]
    pub fn origin(self, shift: u32) -> u32 {
        (self.lowest + 1).wrapping_sub(2 << shift)
    }

    /// The highest rank of a bin.
    #[inline(always)]
    pub fn end_of(self, bin: u32, shift: u32) -> u32 {
        if bin == 0 { MISSING } else { self.lowest + ((bin - 1) << shift) }
    }
}

#[inline(always)]
pub(super) fn add(cell: &mut Term, term: &Term) {
    *cell = [cell[0] + term[0], cell[1] + term[1]];
}

/// Adds each row's term to the cell of its place.
#[inline(always)]
pub(super) fn accumulate<P: Copy>(
    places: &[P],
    terms: &[Term],
    cells: &mut [Term],
    index: impl Fn(P) -> usize,
) {
    // Reading eight places first spares each from waiting for the address of the last sum.
    for (places, terms) in
        places.as_chunks::<PADDING>().0.iter().zip(terms.as_chunks::<PADDING>().0)
    {
        let places: [usize; PADDING] = std::array::from_fn(|at| index(places[at]));
        for at in 0..PADDING {
            add(&mut cells[places[at]], &terms[at]);
        }
    }
}

/// Sums the terms by rank, in a column of at most 255 values, and returns each rank's sum as two
/// halves. Neighbouring rows often share a rank, and each addition to a cell waits for the last, so
/// rows take turns among several cells.
#[inline(never)]
pub(super) fn sum_by_rank<'c, const TURNS: usize>(
    search: Search,
    cells: &'c mut [Term],
) -> impl Fn(usize) -> [Term; 2] + use<'c, TURNS> {
    let cells = &mut cells.as_chunks_mut::<TURNS>().0[..256];
    cells[..=search.column().n_values()].fill([[0.0; 2]; TURNS]);
    let terms = search.node.terms.as_chunks::<8>().0;
    for (ranks, terms) in search.ranks().byte_octets().zip(terms) {
        for at in 0..8 {
            add(&mut cells[ranks[at]][at % TURNS], &terms[at]);
        }
    }
    let cells = &*cells;
    #[inline(always)]
    move |rank| {
        let pairs = cells[rank].as_chunks::<2>().0;
        let [mut first, mut second] = pairs[0];
        for [a, b] in &pairs[1..] {
            add(&mut first, a);
            add(&mut second, b);
        }
        [first, second]
    }
}

impl Group {
    /// Rows whose terms were added up.
    #[inline(always)]
    fn merged(rank: u32, class: u32, [weight, sum]: Term) -> Self {
        Self { rank, class, draws: low_bits(weight).max(1) as u32, weight, sum }
    }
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
    pub fn group<S: Simd>(&mut self, simd: S, search: Search) -> Option<&mut [Group]> {
        let (n_values, node) = (search.column().n_values(), search.node);
        if n_values <= (node.n_rows / 2).min(u8::MAX.into())
            && node.n_classes == 1
            && search.problem.weight_tells_size()
        {
            let halves = sum_by_rank::<4>(search, self.cells.take(4 * 256));
            let (groups, mut n_groups) = (self.groups.take(n_values + 1), 0);
            for rank in 0..n_values + 1 {
                let [mut term, other] = halves(rank);
                add(&mut term, &other);
                groups[n_groups] = Group::merged(rank as u32, 0, term);
                n_groups += usize::from(term[0] > 0.0);
            }
            return (n_groups > 1).then_some(&mut groups[..n_groups]);
        }
        let span = Span::gather(simd, search, &mut self.ranks)?;
        Some(self.group_gathered(search, span))
    }

    /// The node's rows by ascending `self.ranks`.
    #[inline(always)]
    pub fn group_gathered(&mut self, search: Search, span: Span) -> &mut [Group] {
        let n_cells = (span.bin(span.highest, 0) as usize + 1) * search.node.n_classes;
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
            *rank = span.bin(*rank, 0) * n_classes + (class & class_mask);
        }
        let cells = self.cells.take(n_cells);
        cells.fill([0.0; 2]);
        accumulate(&self.ranks, &node.terms, cells, |place| place as usize);
        let (groups, mut n_groups) = (self.groups.take(n_cells), 0);
        for (cells, bin) in cells.chunks_exact(node.n_classes).zip(0..) {
            let rank = span.end_of(bin, 0);
            for (&term, class) in cells.iter().zip(0..) {
                groups[n_groups] = Group::merged(rank, class, term);
                n_groups += usize::from(term[0].to_bits() != 0);
            }
        }
        &mut groups[..n_groups]
    }

    #[inline(always)]
    fn sort(&mut self, Search { node, draws, .. }: Search, span: Span) -> &mut [Group] {
        let (terms, classes, groups) =
            (&*node.terms, &*node.classes, self.groups.take(draws.len()));
        let keys = self.ranks[..draws.len()].iter().map(|&rank| span.bin(rank, 0));
        for (group, item) in
            groups.iter_mut().zip(self.sorter.sort(keys, span.bin(span.highest, 0)))
        {
            let (at, rank) = (item.place as usize, span.end_of(item.key, 0));
            let ([weight, sum], class) = (terms[at], classes[at]);
            *group = Group { rank, class, draws: draws[at].count, weight, sum };
        }
        groups
    }
}
