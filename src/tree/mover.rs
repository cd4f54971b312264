//! Moves the draws that go left to the front of their node, in order.

use fearless_simd::{f64x2, f64x4, i32x8, i64x4, mask32x8, prelude::*, u32x8};

use crate::data::MISSING;
use crate::scratch::Scratch;
use crate::split::{Draw, Octet, Problem, RankCut, low_halves_in_draw_order};

const _: () = assert!(size_of::<Draw>() == 16);

/// Working memory for moving draws.
pub(super) struct Mover<'a> {
    /// A bit for each draw that goes right, eight to a byte.
    pub rights: &'a mut Scratch<u8>,
    pub spare: &'a mut Scratch<[f64; 2]>,
}

/// How draws fell.
pub(super) struct Sides {
    pub n_left: usize,
    /// The draw count on the right, less that on the left.
    balance: i32,
}

impl Sides {
    #[inline(always)]
    pub fn left_is_heavier(&self, problem: &Problem, draws: &[Draw]) -> bool {
        let (left, right) = draws.split_at(self.n_left);
        match problem.weights {
            None => self.balance <= 0,
            Some(_) => problem.total_weight(left) >= problem.total_weight(right),
        }
    }
}

/// Tells the side of ranks, and notes those that lie nearest the cut.
///
/// Counted from just past the cut and wrapping round, the nearest rank above the cut is the least
/// and the nearest below it the greatest. Missing lies between.
pub(super) struct RankSides<S: Simd> {
    past: u32,
    n_right_ranks: u32,
    least: u32x8<S>,
    greatest: u32x8<S>,
    lowest: u32x8<S>,
}

/// The ranks that were met in dividing a node.
pub(super) struct RanksMet {
    /// Below and above the cut.
    pub nearest: [u32; 2],
    pub has_missing: bool,
}

impl<S: Simd> RankSides<S> {
    #[inline(always)]
    pub fn new(simd: S, RankCut { at, missing_left, .. }: RankCut) -> Self {
        let (none, all) = (u32x8::splat(simd, 0), u32x8::splat(simd, u32::MAX));
        let (past, n_right_ranks) = (at.wrapping_add(1), u32::MAX - at + u32::from(!missing_left));
        Self { past, n_right_ranks, least: all, greatest: none, lowest: all }
    }

    #[inline(always)]
    pub fn go_right(&mut self, ranks: u32x8<S>) -> mask32x8<S> {
        let distances = ranks - self.past;
        (self.least, self.greatest) = (self.least.min(distances), self.greatest.max(distances));
        self.lowest = self.lowest.min(ranks);
        distances.simd_lt(self.n_right_ranks)
    }

    #[inline(always)]
    pub fn met(self) -> RanksMet {
        let [below, above] = [self.greatest.reduce_max(), self.least.reduce_min()];
        RanksMet {
            nearest: [below.wrapping_add(self.past), above.wrapping_add(self.past)],
            has_missing: self.lowest.simd_eq(MISSING).any_true(),
        }
    }
}

impl Mover<'_> {
    /// Decides the side of each draw, eight at a time, and then moves them.
    ///
    /// In one pass, each read would wait for the address of the last move.
    #[inline(always)]
    pub fn divide<S: Simd>(
        &mut self,
        simd: S,
        draws: &mut [Draw],
        mut goes_right: impl FnMut([u32; 8]) -> mask32x8<S>,
    ) -> Sides {
        if draws.is_empty() {
            return Sides { n_left: 0, balance: 0 };
        }
        let (rights, zero) = (self.rights.take(draws.len() / 8 + 1), i32x8::splat(simd, 0));
        let (mut balance, (whole, rest)) = (zero, draws.as_chunks::<8>());
        for (rights, draws) in rights.iter_mut().zip(whole) {
            let mask = goes_right(std::array::from_fn(|lane| draws[lane].row));
            let counts = low_halves_in_draw_order(Octet::whole(simd, draws).counts);
            balance += mask.select(counts, -counts);
            *rights = mask.to_bitmask() as u8;
        }
        // The rest are the end of an octet that starts earlier, or with copies of the first.
        let padded;
        let last = match draws.last_chunk::<8>() {
            Some(last) => last,
            None => {
                padded = std::array::from_fn(|lane| draws[(draws.len() + lane).saturating_sub(8)]);
                &padded
            }
        };
        let (mask, n_seen) =
            (goes_right(std::array::from_fn(|lane| last[lane].row)), 8 - rest.len());
        let is_new = i32x8::from_fn(simd, |lane| lane as i32).simd_ge(n_seen as i32);
        let counts = is_new.to_vector() & low_halves_in_draw_order(Octet::whole(simd, last).counts);
        balance += mask.select(counts, -counts);
        rights[whole.len()] = (mask.to_bitmask() >> n_seen) as u8;

        let n_left = move_apart(simd, draws, rights, self.spare.take(draws.len() + 4));
        Sides { n_left, balance: balance.reduce_sum() }
    }
}

/// Moves the draws whose bit is set to the back, and returns the number of the others.
///
/// Stable, so that rows stay ascending and gathers run forward through memory. Each two draws are
/// written to both sides, those that belong there first, so there is no branch to mispredict.
#[inline(always)]
fn move_apart<S: Simd>(
    simd: S,
    draws: &mut [Draw],
    rights: &[u8],
    spare: &mut [[f64; 2]],
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return compress_apart(avx512, draws, rights, spare);
    }
    let (length, source) = (draws.len(), draws.as_mut_ptr());
    assert!(spare.len() >= length && rights.len() > length / 8);
    let (mut n_left, mut n_right, paired) = (0, 0, length / 2 * 2);
    for octet in 0..=length / 8 {
        let (rights, start) = (rights[octet], 8 * octet);
        let bits = i64x4::splat(simd, rights.into());
        let n_right_before =
            |at: usize| (u32::from(rights) & ((1 << at) - 1)).count_ones() as usize;
        let n_moved = (paired - start).min(8);
        for at in (0..8).step_by(2).take_while(|&at| at < n_moved) {
            let first_goes_right = (bits << (63 - at as u32)).simd_lt(0);
            // SAFETY: the pair lies in `draws`. The draws before it are divided between the two
            // places that it is written to, so each has room for a pair, and the left covers no
            // draw that is yet to be read. A draw is 16 plain bytes.
            unsafe {
                let first = source.add(start + at);
                let pair = f64x4::load_array_ref(simd, &*first.cast());
                let second = f64x4::block_splat(f64x2::load_array_ref(simd, &*first.add(1).cast()));
                let left = source.add(n_left + at - n_right_before(at));
                let right = spare.as_mut_ptr().add(n_right + n_right_before(at));
                first_goes_right.select(second, pair).store_array(&mut *left.cast());
                first_goes_right.select(pair, second).store_array(&mut *right.cast());
            }
        }
        n_right += n_right_before(n_moved);
        n_left = start + n_moved - n_right;
    }
    if paired < length {
        let (last, goes_right) =
            (draws[paired], usize::from(rights[paired / 8] >> (paired % 8) & 1));
        (draws[n_left], spare[n_right]) = (last, bytemuck::cast(last));
        (n_left, n_right) = (n_left + 1 - goes_right, n_right + goes_right);
    }
    bytemuck::cast_slice_mut(&mut draws[n_left..]).copy_from_slice(&spare[..n_right]);
    n_left
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// What [`move_apart`] does, for four draws in each instruction.
    #[inline(always)]
    fn compress_apart(
        _avx512: Avx512,
        draws: &mut [Draw],
        rights: &[u8],
        spare: &mut [[f64; 2]],
    ) -> usize {
        use std::arch::x86_64::*;

        let (length, source) = (draws.len(), draws.as_mut_ptr().cast::<f64>());
        assert!(spare.len() >= length + 4 && rights.len() > length / 8);
        let (first_right, mut left) = (spare.as_mut_ptr().cast::<f64>(), source);
        let mut right = first_right;
        // A draw takes two lanes, and so two bits of a mask.
        let lanes = |octet: usize| _pdep_u32(rights[octet].into(), 0x5555) * 3;
        let lowest = |n_lanes: usize| _bzhi_u32(u32::MAX, n_lanes as u32);
        // SAFETY: `left` is never past the draws that were just read, so a whole vector that is
        // written there covers only draws that have been moved. `right` has advanced at most
        // `length` draws, in a buffer with a vector to spare. Masks bound all other accesses.
        unsafe {
            for octet in 0..length / 8 {
                for half in 0..2 {
                    let goes_right = (lanes(octet) >> (8 * half)) as u8;
                    let four = _mm512_loadu_pd(source.add(16 * octet + 8 * half));
                    _mm512_storeu_pd(left, _mm512_maskz_compress_pd(!goes_right, four));
                    _mm512_storeu_pd(right, _mm512_maskz_compress_pd(goes_right, four));
                    let n_right = goes_right.count_ones() as usize;
                    (left, right) = (left.add(8 - n_right), right.add(n_right));
                }
            }
            for half in 0..2 {
                let is_real = (lowest(length % 8 * 2) >> (8 * half)) as u8;
                let goes_right = (lanes(length / 8) >> (8 * half)) as u8 & is_real;
                let goes_left = is_real & !goes_right;
                let four =
                    _mm512_maskz_loadu_pd(is_real, source.wrapping_add(length / 8 * 16 + 8 * half));
                _mm512_mask_storeu_pd(left, is_real, _mm512_maskz_compress_pd(goes_left, four));
                _mm512_storeu_pd(right, _mm512_maskz_compress_pd(goes_right, four));
                left = left.add(goes_left.count_ones() as usize);
                right = right.add(goes_right.count_ones() as usize);
            }
            let n_lanes = right.offset_from_unsigned(first_right);
            for at in (0..n_lanes).step_by(8) {
                let is_real = lowest((n_lanes - at).min(8)) as u8;
                _mm512_mask_storeu_pd(left.add(at), is_real, _mm512_loadu_pd(first_right.add(at)));
            }
            length - n_lanes / 2
        }
    }
);

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::super::partition::{PartitionMemory, Partitioner};
    use crate::random::Stream;
    use crate::scratch::Scratch;
    use crate::split::Draw;

    #[test]
    fn draws_keep_their_order_and_their_neighbours_are_untouched() {
        let mut stream = Stream::new(1);
        for level in crate::simd::narrower_levels().chain([Level::new()]) {
            for (length, chance) in (0..70).flat_map(|at| [0.0, 0.3, 0.8, 1.0].map(|p| (at, p))) {
                let draw = |row: u32| Draw { row, count: row + 1, target: f64::from(row) / 2.0 };
                let rights: Vec<_> = (0..length).map(|_| stream.fraction() < chance).collect();
                let mut draws: Vec<_> = (0..length as u32 + 8).map(draw).collect();
                let mut expected = draws.clone();
                expected[..length].sort_by_key(|draw| rights[draw.row as usize]);

                let (mut memory, mut spare) = (PartitionMemory::default(), Scratch::default());
                let n_left = Partitioner::new(level, &mut memory, &mut spare)
                    .divide(&mut draws[..length], |row| rights[row as usize]);
                assert_eq!(n_left, rights.iter().filter(|&&right| !right).count());
                assert_eq!(format!("{draws:?}"), format!("{expected:?}"), "{level:?}");
            }
        }
    }
}
