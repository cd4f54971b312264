//! One pass over a node's rows: enough to make it a leaf, or to decide that it may be split.

use std::hint::select_unpredictable;

use fearless_simd::{Level, f64x4, f64x8, i32x8, i64x8, prelude::*};

use super::bounds::Bounds;
use super::octets::{Octet, Octets, low_halves, rounded, total};
use super::problem::{Draw, Problem};
use super::vectors::ColumnMoments;
use crate::float::low_bits;
use crate::scratch::Scratch;
use crate::simd::{dispatch, dispatch_wide};

/// Up to this many classes have a bit each in one word.
pub(crate) const MOST_CLASSES_COUNTED: usize = u32::BITS as usize;

/// The size and target of a node. It is aligned so that no store to it straddles two pages.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Summary {
    pub draws: u32,
    pub weight: f64,
    /// The mean is `pivot + offset`. Kept apart, they centre the target even under a huge offset.
    pub(super) pivot: f64,
    pub(super) offset: f64,
    pub(super) lowest: f64,
    pub(super) highest: f64,
    /// For numbers, the weighted sum of squared residuals, in units of the range.
    pub(super) squares: f64,
    /// The instruction set, which is the best available unless one is given.
    pub(super) level: Option<Level>,
    /// The classes present, ascending, with their weights.
    pub(super) classes: Scratch<(u32, f64)>,
    /// By class, and by lane, since neighbouring rows often share a class. All zero between calls.
    pub(super) class_weights: Vec<[f64; 4]>,
    /// The classes and the counts of each octet, while they are being added up.
    labels: Scratch<[[i32; 8]; 2]>,
    /// Of each of several numeric targets.
    pub columns: ColumnMoments,
}

impl Summary {
    /// Measures draws whose targets are numbers.
    #[inline(always)]
    pub fn measure_numbers(&mut self, problem: &Problem, draws: &[Draw]) {
        dispatch_wide!(self.level(), simd => self.sum_numbers(simd, problem, draws));
    }

    /// Measures draws whose targets are positions among this many classes.
    #[inline(always)]
    pub fn measure_classes(&mut self, problem: &Problem, draws: &[Draw], n_classes: usize) {
        if n_classes <= 2 {
            dispatch_wide!(self.level(), simd => self.sum_two_classes(simd, problem, draws));
        } else if n_classes <= MOST_CLASSES_COUNTED && problem.weights.is_none() {
            dispatch_wide!(self.level(), simd => self.count_classes(simd, draws));
        } else {
            dispatch!(self.level(), simd => self.sum_classes(simd, problem, draws, n_classes));
        }
    }

    /// Measures a node of a small branch, whose targets are numbers if there are no classes.
    #[inline(always)]
    pub fn measure_octet<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        octet: Octet<S>,
        n_classes: usize,
    ) {
        match n_classes {
            0 => self.sum_numbers(simd, problem, octet),
            1 | 2 => self.sum_two_classes(simd, problem, octet),
            _ => {
                let (classes, zero) = (low_halves(rounded(octet.targets)), i32x8::splat(simd, 0));
                let counts = low_halves(octet.counts);
                let bits = (zero + 1) << classes;
                let present = bits.iter().fold(0, |present, &bits| present | bits as u32);
                self.list_classes(
                    present,
                    #[inline(always)]
                    |class| classes.simd_eq(class as i32).select(counts, zero).reduce_sum() as u32,
                );
            }
        }
    }

    #[inline(always)]
    pub(super) fn level(&mut self) -> Level {
        *self.level.get_or_insert_with(Level::new)
    }

    #[inline(always)]
    fn sum_numbers<S: Simd>(&mut self, simd: S, problem: &Problem, draws: impl Octets<S>) {
        let (pivot, zero) = (draws.some_target(), f64x8::splat(simd, 0.0));
        let (mut counts, mut weights, mut sums, mut squares) =
            (i64x8::splat(simd, 0), zero, zero, zero);
        let is_weighted = problem.weights.is_some();
        let (mut lowest, mut highest) = (zero + pivot, zero + pivot);
        draws.for_each(
            simd,
            problem.weights,
            #[inline(always)]
            |_, octet| {
                let excess = octet.targets - pivot;
                if is_weighted {
                    counts += octet.counts;
                }
                weights += octet.weights;
                sums += octet.weights * excess;
                squares += octet.weights * excess * excess;
                (lowest, highest) = (lowest.min(octet.targets), highest.max(octet.targets));
            },
        );
        self.weight = weights.reduce_sum();
        self.draws =
            if is_weighted { counts.reduce_sum() as u32 } else { low_bits(self.weight) as u32 };
        (self.lowest, self.highest) = (lowest.reduce_min(), highest.reduce_max());
        let (sum, about_pivot) = (sums.reduce_sum(), squares.reduce_sum());
        (self.pivot, self.offset) = (pivot, sum / self.weight);
        let (squares, per_range) = (about_pivot - sum * self.offset, self.range().recip());
        self.squares = if self.is_pure() {
            0.0
        } else if squares > about_pivot / 1024.0 && (1e-200..1e200).contains(&squares) {
            squares * per_range * per_range
        } else {
            // One pass has cancelled or left the range of floats.
            let mut squares = zero;
            draws.for_each(
                simd,
                problem.weights,
                #[inline(always)]
                |_, octet| {
                    let residuals = (octet.targets - pivot - self.offset) * per_range;
                    squares += octet.weights * (residuals * residuals);
                },
            );
            squares.reduce_sum()
        };
    }

    #[inline(always)]
    fn sum_two_classes<S: Simd>(&mut self, simd: S, problem: &Problem, draws: impl Octets<S>) {
        let is_weighted = problem.weights.is_some();
        let (mut counts, [mut firsts, mut seconds]) =
            (i64x8::splat(simd, 0), [f64x8::splat(simd, 0.0); 2]);
        draws.for_each(
            simd,
            problem.weights,
            #[inline(always)]
            |_, octet| {
                let second = octet.weights * octet.targets;
                if is_weighted {
                    counts += octet.counts;
                }
                firsts += octet.weights - second;
                seconds += second;
            },
        );
        let weights = [firsts.reduce_sum(), seconds.reduce_sum()];
        let (first, last) = (usize::from(weights[0] == 0.0), usize::from(weights[1] > 0.0));
        let present = [(first as u32, weights[first]), (last as u32, weights[last])];
        self.classes.take(2).copy_from_slice(&present);
        self.classes.take(1 + last - first);
        self.weight = weights[0] + weights[1];
        self.draws =
            if is_weighted { counts.reduce_sum() as u32 } else { low_bits(self.weight) as u32 };
        self.place_classes(present);
    }

    /// Without weights, each class that is present takes a pass over vectors of integers.
    #[inline(always)]
    fn count_classes<S: Simd>(&mut self, simd: S, draws: &[Draw]) {
        let (zero, one) = (i32x8::splat(simd, 0), i32x8::splat(simd, 1));
        let (labels, mut seen) = (self.labels.take(draws.len().div_ceil(8)), zero);
        draws.for_each(
            simd,
            None,
            #[inline(always)]
            |at, octet| {
                let classes = low_halves(rounded(octet.targets));
                seen |= one << classes;
                labels[at] = [classes.to_array(), low_halves(octet.counts).to_array()];
            },
        );
        let present = seen.iter().fold(0, |present, &seen| present | seen as u32);
        let labels = std::mem::take(&mut self.labels);
        self.list_classes(
            present,
            #[inline(always)]
            |class| {
                let mut sums = zero;
                for [classes, counts] in labels.iter() {
                    sums += i32x8::load_array_ref(simd, classes).simd_eq(class as i32).to_vector()
                        & i32x8::load_array_ref(simd, counts);
                }
                sums.reduce_sum() as u32
            },
        );
        self.labels = labels;
    }

    /// Takes the classes that have a bit in `present`, and the draws of each.
    #[inline(always)]
    fn list_classes(&mut self, mut present: u32, draws_of: impl Fn(usize) -> u32) {
        let (classes, mut n_present, mut draws) = (self.classes.take(MOST_CLASSES_COUNTED), 0, 0);
        while present != 0 {
            let class = present.trailing_zeros();
            let own = draws_of(class as usize);
            classes[n_present % MOST_CLASSES_COUNTED] = (class, own.into());
            (n_present, draws, present) = (n_present + 1, draws + own, present & (present - 1));
        }
        let ends = [classes[0], classes[(n_present - 1) % MOST_CLASSES_COUNTED]];
        self.classes.take(n_present);
        (self.draws, self.weight) = (draws, draws.into());
        self.place_classes(ends);
    }

    #[inline(always)]
    fn sum_classes<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        draws: &[Draw],
        n_classes: usize,
    ) {
        self.class_weights.resize(n_classes, [0.0; 4]);
        let (class_weights, mut counts) = (&mut self.class_weights[..], i64x8::splat(simd, 0));
        draws.for_each(
            simd,
            problem.weights,
            #[inline(always)]
            |_, octet| {
                let classes = low_halves(rounded(octet.targets)).cast_unsigned();
                counts += octet.counts;
                for lane in 0..8 {
                    class_weights[classes[lane] as usize][lane % 4] += octet.weights[lane];
                }
            },
        );
        let (classes, mut n_present) = (self.classes.take(n_classes + 1), 0);
        let mut take = |class: usize| {
            let weight = total(f64x4::simd_from(simd, std::mem::take(&mut class_weights[class])));
            classes[n_present] = (class as u32, weight);
            n_present += usize::from(weight > 0.0);
        };
        if n_classes <= 2 * draws.len() {
            (0..n_classes).for_each(take);
        } else {
            draws.iter().for_each(|draw| take(draw.class()));
            classes[..n_present].sort_unstable_by_key(|&(class, _)| class);
        }
        self.weight = self.classes.take(n_present).iter().map(|&(_, weight)| weight).sum();
        self.draws = counts.reduce_sum() as u32;
        self.place_classes([self.classes[0], self.classes[n_present - 1]]);
    }

    /// Takes the first and last class as numbers, which is of use where there are no others. The
    /// pivot is the heavier, so that the tiny residual of a dominant class keeps its precision.
    #[inline(always)]
    fn place_classes(&mut self, [first, last]: [(u32, f64); 2]) {
        (self.lowest, self.highest) = (first.0.into(), last.0.into());
        let (heavier, lighter) =
            select_unpredictable(first.1 >= last.1, (first, last), (last, first));
        self.pivot = heavier.0.into();
        self.offset = (f64::from(lighter.0) - self.pivot) * lighter.1 / self.weight;
    }

    /// The classes present, ascending, with their weights. Empty for numbers.
    #[inline(always)]
    pub(crate) fn classes(&self) -> &[(u32, f64)] {
        &self.classes
    }

    /// The range of the target, kept large enough to divide by.
    #[inline(always)]
    pub(super) fn range(&self) -> f64 {
        (self.highest - self.lowest).max(f64::MIN_POSITIVE)
    }

    #[inline]
    pub fn is_pure(&self) -> bool {
        self.lowest == self.highest
    }

    /// The mean of a numeric target, or the probability of the second of two classes.
    #[inline]
    pub fn mean(&self) -> f64 {
        self.pivot + self.offset
    }

    /// Turns the class weights into a leaf's probabilities.
    #[inline]
    pub fn probabilities(&mut self, bounds: Bounds) -> &[(u32, f64)] {
        let second = bounds.clamp(self.mean());
        if second == self.mean() {
            self.classes.iter_mut().for_each(|(_, weight)| *weight /= self.weight);
        } else {
            self.classes.take(2).copy_from_slice(&[(0, 1.0 - second), (1, second)]);
        }
        &self.classes
    }

    /// The weighted sum of squared residuals of a numeric target.
    #[inline]
    pub fn sum_of_squares(&self) -> f64 {
        self.squares * self.range() * self.range()
    }
}
