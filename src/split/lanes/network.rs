//! Batcher's bitonic sorting network, on a few vectors.
//!
//! The sorted order runs down lane 0 of all the vectors, then down lane 1, and so on. Most steps of
//! the network compare near neighbours, which then share a lane and need no shuffle.

use fearless_simd::{i32x16, prelude::*, u8x64};

use super::cells::sixteen_numbers;

/// `V` is a power of two up to 16, or three times one.
pub(super) struct Network<S: Simd, const V: usize>(pub [i32x16<S>; V]);

/// A loop over the vectors that is surely unrolled. Only then do they stay in registers.
macro_rules! for_each_vector {
    ($at:ident => $step:block) => {
        for_each_vector!($at, $step, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($at:ident, $step:block, $($number:literal)*) => {
        $({
            const $at: usize = $number;
            if const { $at < V } $step
        })*
    };
}

// Every size of step is spelt out, and one that `V` has no use for does nothing.
#[allow(unconditional_panic, arithmetic_overflow, reason = "steps past `V` are never taken")]
impl<S: Simd, const V: usize> Network<S, V> {
    /// The odd factor of `V`. Runs this short are sorted outright.
    const SHORTEST: usize = V >> V.trailing_zeros();

    #[inline(always)]
    pub fn sort(&mut self) {
        self.sort_shortest();
        self.merge_runs::<1>();
        self.merge_runs::<2>();
        self.merge_runs::<4>();
        self.merge_runs::<8>();
        self.merge_lanes::<1>();
        self.merge_lanes::<2>();
        self.merge_lanes::<4>();
        self.merge_lanes::<8>();
    }

    /// Within each lane, merges pairs of sorted runs that are `N` times the shortest.
    #[inline(always)]
    fn merge_runs<const N: usize>(&mut self) {
        for_each_vector!(AT => {
            if const { N * Self::SHORTEST < V && AT % (2 * N * Self::SHORTEST) < N * Self::SHORTEST } {
                let length = 2 * N * Self::SHORTEST;
                self.order(AT, AT + length - 1 - 2 * (AT % length));
            }
        });
        if const { N * Self::SHORTEST < V } {
            self.sort_bitonic::<N>();
        }
    }

    /// Merges pairs of sorted runs that fill `N` lanes.
    #[inline(always)]
    fn merge_lanes<const N: usize>(&mut self) {
        for_each_vector!(AT => {
            if const { 2 * AT < V } {
                let (own, mirrored) = (self.0[AT], flipped(self.0[V - 1 - AT], 2 * N - 1));
                let (least, most) = (own.min(mirrored), own.max(mirrored));
                self.0[V - 1 - AT] = flipped(by_lane_bit(N, most, least), 2 * N - 1);
                self.0[AT] = by_lane_bit(N, least, most);
            }
        });
        if const { N > 4 } {
            self.order_lanes(4);
        }
        if const { N > 2 } {
            self.order_lanes(2);
        }
        if const { N > 1 } {
            self.order_lanes(1);
        }
        self.sort_bitonic::<16>();
    }

    /// Within each lane, sorts runs of `N` times the shortest, or else the whole lane. Their keys
    /// rise and then fall, or do so once rotated.
    #[inline(always)]
    fn sort_bitonic<const N: usize>(&mut self) {
        self.order_vectors::<N, 8>();
        self.order_vectors::<N, 4>();
        self.order_vectors::<N, 2>();
        self.order_vectors::<N, 1>();
        self.sort_shortest();
    }

    /// Orders the vectors that lie `APART` shortest runs apart, within each `N` such runs.
    #[inline(always)]
    fn order_vectors<const N: usize, const APART: usize>(&mut self) {
        for_each_vector!(AT => {
            if const { APART < N && APART * Self::SHORTEST < V && (AT / Self::SHORTEST) & APART == 0 } {
                self.order(AT, AT + APART * Self::SHORTEST);
            }
        });
    }

    #[inline(always)]
    fn sort_shortest(&mut self) {
        for_each_vector!(AT => {
            if const { Self::SHORTEST == 3 && AT.is_multiple_of(3) } {
                self.order(AT, AT + 2);
                self.order(AT, AT + 1);
                self.order(AT + 1, AT + 2);
            }
        });
    }

    #[inline(always)]
    fn order_lanes(&mut self, apart: usize) {
        for keys in &mut self.0 {
            let partners = flipped(*keys, apart);
            *keys = by_lane_bit(apart, keys.min(partners), keys.max(partners));
        }
    }

    #[inline(always)]
    fn order(&mut self, earlier: usize, later: usize) {
        let (a, b) = (self.0[earlier], self.0[later]);
        (self.0[earlier], self.0[later]) = (a.min(b), a.max(b));
    }
}

/// Swaps each two lanes whose numbers differ in just these bits.
#[inline(always)]
fn flipped<S: Simd>(keys: i32x16<S>, bits: usize) -> i32x16<S> {
    let (mut first, mut second) = keys.split();
    if bits & 8 != 0 {
        (first, second) = (second, first);
    }
    if bits & 4 != 0 {
        (first, second) = (first.rotate_elements_left::<4>(), second.rotate_elements_left::<4>());
    }
    let bytes = u8x64::simd_from(keys.simd, const { byte_numbers() }) ^ (4 * (bits & 3)) as u8;
    first.combine(second).swizzle_dyn_within_blocks(bytes)
}

/// Each byte's number within its block of sixteen.
const fn byte_numbers() -> [u8; 64] {
    let (mut numbers, mut at) = ([0; 64], 0);
    while at < 64 {
        (numbers[at], at) = (at as u8 % 16, at + 1);
    }
    numbers
}

/// `clear` in the lanes whose number lacks a bit, and `set` in the others.
#[inline(always)]
fn by_lane_bit<S: Simd>(bit: usize, clear: i32x16<S>, set: i32x16<S>) -> i32x16<S> {
    (sixteen_numbers(clear.simd) & bit as i32).simd_eq(0).select(clear, set)
}
