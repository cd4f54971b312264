//! Picks out the rows of a few bins.

use fearless_simd::{prelude::*, u8x32, u8x64, u16x16};

use super::edges::Marks;
use crate::scratch::Scratch;

/// Rows are looked up this many at a time.
pub(super) const RUN: usize = 64;

/// Lists the rows whose bin is marked, looking up a run of them with two byte shuffles.
#[inline(always)]
pub(super) fn pick<S: Simd>(
    simd: S,
    places: &[u16],
    n_rows: usize,
    marks: &Marks,
    picked: &mut Scratch<u32>,
) {
    let marks = u8x64::from_slice(simd, marks);
    let bits = u8x64::from_fn(simd, |lane| 1 << (lane % 8));
    let (list, mut n_picked) = (picked.take(places.len()), 0);
    for (run, first) in places.as_chunks::<RUN>().0.iter().zip((0..n_rows).step_by(RUN)) {
        let mut halves = [[u8x32::splat(simd, 0); 2]; 2];
        for (half, places) in run.chunks_exact(32).enumerate() {
            // Missing rows wrap round to a byte past the last mark, which reads as zero.
            let a = (u16x16::from_slice(simd, &places[..16]) >> 1) - 1;
            let b = (u16x16::from_slice(simd, &places[16..]) >> 1) - 1;
            halves[0][half] = (a >> 3).narrow(b >> 3);
            halves[1][half] = (a & 7).narrow(b & 7);
        }
        let [bytes, shifts] =
            [halves[0][0].combine(halves[0][1]), halves[1][0].combine(halves[1][1])];
        let unmarked =
            (marks.swizzle_dyn_precise(bytes) & bits.swizzle_dyn_within_blocks(shifts)).simd_eq(0);
        let mut marked = !unmarked.to_bitmask() & u64::MAX >> (first + RUN).saturating_sub(n_rows);
        while marked != 0 {
            list[n_picked] = first as u32 + marked.trailing_zeros();
            n_picked += 1;
            marked &= marked - 1;
        }
    }
    picked.take(n_picked);
}
