//! Moves the draws that go left to the front of their node, in order.

use fearless_simd::{i32x4, mask32x4, prelude::*, u8x16, u32x4};

use crate::scratch::Scratch;
use crate::split::{Draw, Problem, for_each_quad};

const _: () = assert!(size_of::<Draw>() == 16);

/// Working memory for moving draws.
pub(super) struct Mover<'a> {
    /// A bit for each draw that goes right, four to a byte.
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
    /// Decides the side of each draw, four at a time, and then moves them.
    ///
    /// In one pass, each read would wait for the address of the last move.
    #[inline(always)]
    pub fn divide<S: Simd>(
        &mut self,
        simd: S,
        draws: &mut [Draw],
        mut goes_right: impl FnMut(u32x4<S>) -> mask32x4<S>,
    ) -> Sides {
        let (rights, mut balance) = (self.rights.take(draws.len() / 4 + 1), i32x4::splat(simd, 0));
        for_each_quad(
            simd,
            None,
            draws,
            #[inline(always)]
            |at, quad| {
                let mask = goes_right(quad.rows);
                balance += mask.select(quad.counts, -quad.counts);
                rights[at] = mask.to_bitmask() as u8;
            },
        );
        let n_left = move_apart(simd, draws, rights, self.spare.take(draws.len()));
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
    let (length, source) = (draws.len(), draws.as_mut_ptr());
    assert!(spare.len() >= length && rights.len() > length / 4);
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
    let steps = |quad: usize| &STEPS[usize::from(rights[quad]) % 16];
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
