//! Moves the draws that go left to the front of their node, in order.

use fearless_simd::{i32x8, mask32x8, prelude::*, u8x16, u32x8};

use crate::data::{MISSING, Reader};
use crate::scratch::Scratch;
use crate::split::{Draw, Problem, for_each_octet};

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

impl Mover<'_> {
    /// Sends the ranks up to `at` left. Also returns the nearest ranks below and above the cut, and
    /// whether any is missing.
    #[inline(always)]
    pub fn divide_by_rank<S: Simd>(
        &mut self,
        simd: S,
        draws: &mut [Draw],
        reader: Reader,
        (at, missing_left): (u32, bool),
    ) -> (Sides, [u32; 2], bool) {
        // Counted from just past the cut and wrapping round, the nearest rank above the cut is the
        // least and the nearest below it the greatest. Missing lies between.
        let (past, n_right_ranks) = (at.wrapping_add(1), u32::MAX - at + u32::from(!missing_left));
        let [mut least, mut lowest] = [u32x8::splat(simd, u32::MAX); 2];
        let mut greatest = u32x8::splat(simd, 0);
        let sides = self.divide(
            simd,
            draws,
            #[inline(always)]
            |rows| {
                let ranks = reader.octet(rows);
                let distances = ranks - past;
                (least, greatest, lowest) =
                    (least.min(distances), greatest.max(distances), lowest.min(ranks));
                distances.simd_lt(n_right_ranks)
            },
        );
        let nearest =
            [greatest.reduce_max().wrapping_add(past), least.reduce_min().wrapping_add(past)];
        (sides, nearest, lowest.simd_eq(MISSING).any_true())
    }

    /// Decides the side of each draw, eight at a time, and then moves them.
    ///
    /// In one pass, each read would wait for the address of the last move.
    #[inline(always)]
    pub fn divide<S: Simd>(
        &mut self,
        simd: S,
        draws: &mut [Draw],
        mut goes_right: impl FnMut(u32x8<S>) -> mask32x8<S>,
    ) -> Sides {
        let (rights, mut balance) = (self.rights.take(draws.len() / 8 + 1), i32x8::splat(simd, 0));
        for_each_octet(
            simd,
            None,
            draws,
            #[inline(always)]
            |at, octet| {
                let mask = goes_right(octet.rows);
                balance += mask.select(octet.counts, -octet.counts);
                rights[at] = mask.to_bitmask() as u8;
            },
        );
        let n_left = move_apart(simd, draws, rights, self.spare.take(draws.len() + 4));
        Sides { n_left, balance: balance.reduce_sum() }
    }
}

/// For each way that four draws can fall, the bytes by which each one advances the right side.
const STEPS: [[u8; 4]; 16] = {
    let (mut steps, mut at) = ([[0; 4]; 16], 0);
    while at < 64 {
        steps[at / 4][at % 4] = ((at / 4) >> (at % 4) & 1) as u8 * size_of::<Draw>() as u8;
        at += 1;
    }
    steps
};

/// Moves the draws whose bit is set to the back, and returns the number of the others.
///
/// Stable, so that rows stay ascending and gathers run forward through memory. Each draw is written
/// to both sides and only one end advances, so there is no branch to mispredict.
#[inline(always)]
fn move_apart<S: Simd>(
    simd: S,
    draws: &mut [Draw],
    rights: &[u8],
    spare: &mut [[f64; 2]],
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return match rights {
            &[rights] => permute_apart(avx512, draws, rights),
            _ => compress_apart(avx512, draws, rights, spare),
        };
    }
    let (length, source) = (draws.len(), draws.as_mut_ptr());
    assert!(spare.len() >= length && rights.len() > length / 8);
    let (mut left, mut right) = (source, spare.as_mut_ptr());
    let mut move_one = |at: usize, step: u8| {
        // SAFETY: `at` is under `length`. Between them `left` and `right` have advanced `at` times,
        // so each points within a buffer of at least `length` draws. A draw is 16 plain bytes.
        unsafe {
            // Any operation on it keeps a draw in one vector, where a plain copy goes by the stack.
            let draw = u8x16::load_array_ref(simd, &*source.add(at).cast()) | 0;
            draw.store_array(&mut *left.cast());
            draw.store_array(&mut *right.cast());
            (left, right) = (left.add(1).byte_sub(step.into()), right.byte_add(step.into()));
        }
    };
    let steps = |quad: usize| &STEPS[usize::from(rights[quad / 2] >> (quad % 2 * 4)) % 16];
    for quad in 0..length / 4 {
        for (lane, &step) in steps(quad).iter().enumerate() {
            move_one(4 * quad + lane, step);
        }
    }
    for (lane, &step) in steps(length / 4)[..length % 4].iter().enumerate() {
        move_one(length / 4 * 4 + lane, step);
    }
    let n_right = length - (left.addr() - source.addr()) / size_of::<Draw>();
    bytemuck::cast_slice_mut(&mut draws[length - n_right..]).copy_from_slice(&spare[..n_right]);
    length - n_right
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

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The same for under eight draws, which half of all nodes have. They never leave the
    /// registers.
    #[inline(always)]
    fn permute_apart(_avx512: Avx512, draws: &mut [Draw], rights: u8) -> usize {
        use std::arch::x86_64::*;

        let (length, start) = (draws.len() % 8, draws.as_mut_ptr().cast::<f64>());
        // Padding goes right too, and so stays last.
        let (rights, is_real) = (rights | u8::MAX << length, (1u16 << (2 * length)) - 1);
        // A byte for each draw, with the numbers of its two lanes in its halves.
        let (lanes, bytes) =
            (0xFEDC_BA98_7654_3210, _pdep_u64(rights.into(), u64::MAX / 255) * 255);
        let n_left = rights.count_zeros();
        let order = _pext_u64(lanes, !bytes) | _pext_u64(lanes, bytes) << (8 * n_left);
        let order = _mm512_set1_epi64(order.cast_signed());
        let shifts = [
            _mm512_setr_epi64(0, 4, 8, 12, 16, 20, 24, 28),
            _mm512_setr_epi64(32, 36, 40, 44, 48, 52, 56, 60),
        ];
        let (starts, masks) = ([start, start.wrapping_add(8)], is_real.to_le_bytes());
        // SAFETY: the masks admit only lanes that lie in `draws`.
        unsafe {
            let first = _mm512_maskz_loadu_pd(masks[0], starts[0]);
            let second = _mm512_maskz_loadu_pd(masks[1], starts[1]);
            for half in 0..2 {
                let moved =
                    _mm512_permutex2var_pd(first, _mm512_srlv_epi64(order, shifts[half]), second);
                _mm512_mask_storeu_pd(starts[half], masks[half], moved);
            }
        }
        n_left as usize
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
