//! The kernel for sparse tables: a sweep over a feature's nonzeros, and over its zeros as one
//! group.
//!
//! The zeros' totals are the node's less the nonzeros', so no row at zero is read. Subtraction
//! would lose zeros that weigh very little beside the nonzeros. The kernel then declines, and the
//! feature is expanded for the dense kernels, which only ever add.

mod nonzeros;

pub(super) use self::nonzeros::{NodeNonzeros, Nonzero};
use super::best::BestSoFar;
use super::criterion::Criterion;
use super::groups::{Group, Span};
use super::levels::Levels;
use super::problem::{Draw, Splitter};
use super::random::RandomCut;
use super::search::Search;
use super::sweep::Sweeper;
use super::terms::NodeTerms;
use crate::data::{MISSING, SparseRanks};
use crate::random::Stream;
use crate::sort::Keyed;

/// What a subtraction leaves must be at least this fraction of the whole, so it keeps 12 digits.
const LEAST_REMAINDER: f64 = 1e-4;
/// A histogram is faster than a sweep over more nonzeros than this, if they are also on more than
/// one of the node's rows in so many.
const MOST_SWEPT: usize = 256;
const ROWS_PER_SWEPT: usize = 4;

/// Working memory for the kernel.
#[derive(Default)]
pub(super) struct SparseSweeper {
    /// The node's rows of each class, as one group.
    totals: Vec<Group>,
    zeros: Vec<Group>,
    groups: Vec<Group>,
    /// Where labels are vectors: the node's sum, the zeros' and then each nonzero's, and their
    /// order.
    total_vector: Vec<[f64; 4]>,
    vectors: Vec<[f64; 4]>,
    order: Vec<Keyed>,
}

impl SparseSweeper {
    /// Sums up a node whose rows are listed.
    pub fn begin(&mut self, node: &NodeTerms, draws: &[Draw]) {
        self.totals.clear();
        self.totals
            .extend((0..node.n_classes as u32).map(|class| Group { class, ..Group::default() }));
        let rows = draws.iter().zip(&*node.terms);
        let rows = rows.map(|(draw, &[weight, sum])| Group {
            draws: draw.count,
            weight,
            sum,
            ..Group::default()
        });
        match node.n_classes {
            0 => {
                self.total_vector.clear();
                self.total_vector.resize(node.vectors.n_quads() + 1, [0.0; 4]);
                for place in 0..draws.len() {
                    add_times(&mut self.total_vector, node.vectors.row(place), 1.0);
                }
            }
            1 => self.totals[0] = rows.fold(Group::default(), plus),
            _ => rows.zip(&*node.classes).for_each(|(row, &class)| {
                self.totals[class as usize] = plus(self.totals[class as usize], row);
            }),
        }
    }

    /// Offers the best split on a feature that has these `nonzeros` in the node, in order of rank.
    /// Returns false if it leaves the feature to the dense kernels.
    #[inline]
    pub fn search(
        &mut self,
        search: Search,
        (table, nonzeros): (&SparseRanks, &[Nonzero]),
        (sweeper, levels): (&mut Sweeper, &mut Levels),
        stream: &mut Stream,
        best: &mut BestSoFar,
    ) -> bool {
        let is_random = search.problem.splitter == Splitter::Random;
        let has_many_levels = table.has_many_levels && search.has_many_levels();
        let is_full = nonzeros.len() > MOST_SWEPT.max(search.draws.len() / ROWS_PER_SWEPT);
        let has_vectors = search.node.n_classes == 0;
        if is_full || (has_many_levels && (is_random || has_vectors)) {
            return false;
        }
        let zero = table.zero_rank(search.feature);
        let sides = nonzeros.split_at(nonzeros.partition_point(|own| own.rank < zero)).into();
        if has_vectors {
            return self.search_vectors(search, (zero, sides), sweeper, stream, best);
        }
        let Some(groups) = self.group(search, zero, sides) else { return false };
        let Some(span) = span_of(groups, |group| group.rank) else { return true };
        if is_random {
            let cut = RandomCut::new(search.column(), span, stream);
            divide(groups, |group| &mut group.rank, cut);
            if let Some((_, gain)) = sweeper.best_cut(search, groups, f64::MIN, 0.0) {
                best.offer(search.feature, gain, || cut.cut());
            }
        } else if has_many_levels {
            levels.search(search, groups, sweeper, best);
        } else {
            sweeper.search(search, groups, best);
        }
        true
    }

    /// The node's rows by ascending rank, given the nonzeros below the rank `zero` and those above.
    #[inline]
    fn group(&mut self, search: Search, zero: u32, sides: [&[Nonzero]; 2]) -> Option<&mut [Group]> {
        let Search { problem, node, draws, .. } = search;
        let (terms, classes) = (&*node.terms, &*node.classes);
        let class_mask = if node.n_classes > 1 { u32::MAX } else { 0 };
        let group = |&Nonzero { rank, place }: &Nonzero| {
            let (place, [weight, sum]) = (place as usize, terms[place as usize]);
            Group {
                rank,
                class: classes[place] & class_mask,
                draws: draws[place].count,
                weight,
                sum,
            }
        };
        self.groups.clear();
        sides.iter().for_each(|side| self.groups.extend(side.iter().map(group)));
        self.zeros.clone_from(&self.totals);
        if let [zeros] = &mut self.zeros[..] {
            *zeros = minus(*zeros, self.groups.iter().copied().fold(Group::default(), plus));
        } else {
            for &group in &self.groups {
                self.zeros[group.class as usize] = minus(self.zeros[group.class as usize], group);
            }
        }
        let n_nonzeros = self.groups.len();
        for (zeros, total) in self.zeros.iter().zip(&self.totals).filter(|(own, _)| own.draws > 0) {
            // A side without events must sum to exactly zero.
            let may_lack_events =
                problem.criterion == Criterion::Poisson && cancels(zeros.sum, total.sum);
            if may_lack_events || cancels(zeros.weight, total.weight) {
                return None;
            }
            self.groups.push(Group { rank: zero, ..*zeros });
        }
        let n_zeros = self.groups.len() - n_nonzeros;
        self.groups[sides[0].len()..].rotate_right(n_zeros);
        Some(&mut self.groups)
    }

    fn search_vectors(
        &mut self,
        search: Search,
        (zero, sides): (u32, [&[Nonzero]; 2]),
        sweeper: &mut Sweeper,
        stream: &mut Stream,
        best: &mut BestSoFar,
    ) -> bool {
        let (total, stride) = (&self.total_vector, self.total_vector.len());
        self.vectors.clone_from(total);
        self.order.clear();
        for (own, place) in sides.into_iter().flatten().zip(1..) {
            let row = search.node.vectors.row(own.place as usize);
            add_times(&mut self.vectors[..stride], row, -1.0);
            self.vectors.extend_from_slice(row);
            self.order.push(Keyed { key: own.rank, place });
        }
        if self.order.len() < search.draws.len() {
            let mut sums = self.vectors[1..].as_flattened().iter().zip(total[1..].as_flattened());
            let may_lack_events = search.problem.criterion == Criterion::Poisson
                && sums.any(|(&own, &whole)| cancels(own, whole));
            if may_lack_events || cancels(self.vectors[0][0], total[0][0]) {
                return false;
            }
            self.order.insert(sides[0].len(), Keyed { key: zero, place: 0 });
        }
        let Some(span) = span_of(&self.order, |item| item.key) else { return true };
        if search.problem.splitter == Splitter::Random {
            let cut = RandomCut::new(search.column(), span, stream);
            divide(&mut self.order, |item| &mut item.key, cut);
            let gain = sweeper.vectors.best_gain(search, &self.vectors, &self.order);
            best.offer(search.feature, gain, || cut.cut());
        } else {
            sweeper.vectors.search_sums(search, &self.vectors, &mut self.order, best);
        }
        true
    }
}

#[inline(always)]
fn cancels(remainder: f64, whole: f64) -> bool {
    remainder < LEAST_REMAINDER * whole
}

#[inline(always)]
fn plus(own: Group, Group { draws, weight, sum, .. }: Group) -> Group {
    Group { draws: own.draws + draws, weight: own.weight + weight, sum: own.sum + sum, ..own }
}

#[inline(always)]
fn minus(own: Group, Group { draws, weight, sum, .. }: Group) -> Group {
    Group { draws: own.draws - draws, weight: own.weight - weight, sum: own.sum - sum, ..own }
}

#[inline(always)]
fn add_times(sums: &mut [[f64; 4]], more: &[[f64; 4]], sign: f64) {
    let pairs = sums.as_flattened_mut().iter_mut().zip(more.as_flattened());
    pairs.for_each(|(sum, more)| *sum += sign * more);
}

/// The span of items in order of rank. `None` if they all have the same.
#[inline(always)]
fn span_of<T>(items: &[T], rank: impl Fn(&T) -> u32) -> Option<Span> {
    let (first, highest) = (rank(items.first()?), rank(items.last()?));
    let lowest = items.iter().map(rank).find(|&rank| rank != MISSING)?;
    (first != highest).then_some(Span { lowest, highest, has_missing: first == MISSING })
}

/// Gives items in order of rank the rank 1 if they go left, and else 2, and puts them in that
/// order.
fn divide<T>(items: &mut [T], rank: impl Fn(&mut T) -> &mut u32, cut: RandomCut) {
    let mut n_missing_right = 0;
    for rank in items.iter_mut().map(rank) {
        let goes_right = cut.sends_right(*rank);
        n_missing_right += usize::from(goes_right && *rank == MISSING);
        *rank = 1 + u32::from(goes_right);
    }
    items.rotate_left(n_missing_right);
}
