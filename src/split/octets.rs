//! A node's draws, eight at a time in vector lanes.

use fearless_simd::{f64x4, f64x8, i32x8, i32x16, i64x8, mask64x8, prelude::*};

use super::problem::Draw;
use crate::float::ROUNDER;

/// The draw that each lane holds. In this order nothing has to leave its 128-bit block, which on
/// most processors is several times slower than a move within one.
const ORDER: [i64; 8] = [0, 4, 1, 5, 2, 6, 3, 7];
const LOW_HALF: i64 = u32::MAX as i64;

/// Eight draws. A lane that has none repeats another draw of the node, with no weight.
#[derive(Clone, Copy)]
pub(crate) struct Octet<S: Simd> {
    pub rows: i64x8<S>,
    pub counts: i64x8<S>,
    pub weights: f64x8<S>,
    pub targets: f64x8<S>,
}

/// A node's draws, whether they lie in memory or are already in one octet.
pub(crate) trait Octets<S: Simd>: Copy {
    fn n_octets(self) -> usize;

    /// Any one of the targets.
    fn some_target(self) -> f64;

    /// Calls `visit` with the number and contents of each octet.
    fn for_each(self, simd: S, row_weights: Option<&[f64]>, visit: impl FnMut(usize, Octet<S>));
}

impl<S: Simd> Octets<S> for &[Draw] {
    #[inline(always)]
    fn n_octets(self) -> usize {
        self.len().div_ceil(8)
    }

    #[inline(always)]
    fn some_target(self) -> f64 {
        self[0].target
    }

    /// The last octet overlaps the one before it, which is quicker than padding it.
    #[inline(always)]
    fn for_each(
        self,
        simd: S,
        row_weights: Option<&[f64]>,
        mut visit: impl FnMut(usize, Octet<S>),
    ) {
        let (whole, _) = self[..self.len() - 1].as_chunks::<8>();
        // The loop without weights is compiled apart, and so keeps its sums in registers.
        if row_weights.is_none() {
            for (at, draws) in whole.iter().enumerate() {
                visit(at, Octet::whole(simd, draws));
            }
        } else {
            for (at, draws) in whole.iter().enumerate() {
                visit(at, Octet::whole(simd, draws).weighted(row_weights));
            }
        }
        let last = match self.last_chunk() {
            Some(draws) => {
                let n_seen = 8 * (whole.len() + 1) - self.len();
                Octet::whole(simd, draws).counting(order(simd).simd_ge(n_seen as i64))
            }
            None => Octet::padded(simd, self),
        };
        visit(whole.len(), last.weighted(row_weights));
    }
}

impl<S: Simd> Octets<S> for Octet<S> {
    #[inline(always)]
    fn n_octets(self) -> usize {
        1
    }

    #[inline(always)]
    fn some_target(self) -> f64 {
        self.targets[0]
    }

    #[inline(always)]
    fn for_each(self, _: S, _: Option<&[f64]>, mut visit: impl FnMut(usize, Octet<S>)) {
        visit(0, self);
    }
}

impl<S: Simd> Octet<S> {
    #[inline(always)]
    pub fn whole(simd: S, draws: &[Draw; 8]) -> Self {
        let [first, second] = bytemuck::cast_ref::<_, [[f64; 8]; 2]>(draws);
        Self::of_halves([f64x8::load_array_ref(simd, first), f64x8::load_array_ref(simd, second)])
    }

    /// One to eight draws, and copies of the last.
    #[inline(always)]
    pub fn padded(simd: S, draws: &[Draw]) -> Self {
        let (last, draws) = (draws.len() - 1, bytemuck::cast_slice::<_, [f64; 2]>(draws));
        let mut halves = [f64x8::splat(simd, 0.0); 2];
        for (half, first) in halves.iter_mut().zip([0, 4]) {
            *half = f64x8::from_fn(simd, |lane| draws[last.min(first + lane / 2)][lane % 2]);
        }
        Self::of_halves(halves).counting(order(simd).simd_le(last as i64))
    }

    #[inline(always)]
    fn of_halves(halves: [f64x8<S>; 2]) -> Self {
        let [heads, targets] = transposed(halves);
        let heads: i64x8<S> = heads.bitcast();
        let counts = heads >> 32 & LOW_HALF;
        let weights = (counts | ROUNDER.to_bits() as i64).bitcast::<f64x8<S>>() - ROUNDER;
        Self { rows: heads & LOW_HALF, counts, weights, targets }
    }

    /// Takes away the draws of all other `lanes`.
    #[inline(always)]
    fn counting(self, lanes: mask64x8<S>) -> Self {
        let weights = (self.weights.bitcast::<i64x8<S>>() & lanes.to_vector()).bitcast();
        Self { counts: self.counts & lanes.to_vector(), weights, ..self }
    }

    #[inline(always)]
    pub fn weighted(mut self, row_weights: Option<&[f64]>) -> Self {
        if let Some(of_row) = row_weights {
            self.weights *= f64x8::from_fn(self.rows.simd, |lane| of_row[self.rows[lane] as usize]);
        }
        self
    }

    /// Keeps only the draws in some `lanes`, and repeats the first of them in the others.
    #[inline(always)]
    pub fn only(&self, lanes: u8) -> Self {
        let (simd, first) = (self.rows.simd, lanes.trailing_zeros() as usize % 8);
        let lanes = mask64x8::from_bitmask(simd, lanes.into());
        Self {
            rows: lanes.select(self.rows, i64x8::splat(simd, self.rows[first])),
            targets: lanes.select(self.targets, f64x8::splat(simd, self.targets[first])),
            ..self.counting(lanes)
        }
    }
}

/// Like [`Octets::for_each`], but the last octet is padded, so that each draw keeps its position.
#[inline(always)]
pub(super) fn for_each_padded<S: Simd>(
    simd: S,
    draws: &[Draw],
    mut visit: impl FnMut(usize, Octet<S>),
) {
    let (whole, rest) = draws.as_chunks::<8>();
    for (at, draws) in whole.iter().enumerate() {
        visit(at, Octet::whole(simd, draws));
    }
    if !rest.is_empty() {
        visit(whole.len(), Octet::padded(simd, rest));
    }
}

#[inline(always)]
fn order<S: Simd>(simd: S) -> i64x8<S> {
    i64x8::simd_from(simd, ORDER)
}

/// Turns eight pairs into their first and their second parts, in [`ORDER`]. It is its own inverse.
#[inline(always)]
pub(super) fn transposed<S: Simd>([a, b]: [f64x8<S>; 2]) -> [f64x8<S>; 2] {
    let evens = mask64x8::from_bitmask(a.simd, 0b0101_0101);
    let (a_swapped, b_swapped) = (a.slide_within_blocks::<1>(a), b.slide_within_blocks::<1>(b));
    [evens.select(a, b_swapped), evens.select(a_swapped, b)]
}

/// The lanes of an octet, in the order of its draws.
#[inline(always)]
pub(super) fn in_draw_order<S: Simd>(lanes: i64x8<S>) -> i64x8<S> {
    let (first, second) = lanes.split();
    let (first, second) = first.deinterleave(second);
    first.combine(second)
}

/// The sum of the lanes, in one order whatever the instruction set.
#[inline(always)]
pub(super) fn total<S: Simd>(lanes: f64x4<S>) -> f64 {
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// Lanes whose low halves hold the nearest integers.
#[inline(always)]
pub(super) fn rounded<S: Simd>(lanes: f64x8<S>) -> i64x8<S> {
    (lanes + ROUNDER).bitcast()
}

#[inline(always)]
pub(crate) fn low_halves<S: Simd>(lanes: i64x8<S>) -> i32x8<S> {
    let (first, second) = lanes.bitcast::<i32x16<S>>().split();
    first.unzip_low(second)
}

#[inline(always)]
pub(crate) fn low_halves_in_draw_order<S: Simd>(lanes: i64x8<S>) -> i32x8<S> {
    let halves = low_halves(lanes);
    i32x8::from_fn(lanes.simd, |draw| halves[draw % 4 * 2 + draw / 4])
}
