//! A node's draws, eight at a time in vector lanes.

use fearless_simd::{f64x4, f64x8, i32x8, i32x16, prelude::*, u32x8};

use super::problem::Draw;

/// Eight draws. Past the end of the node, the last one is repeated with no weight.
#[derive(Clone, Copy)]
pub(crate) struct Octet<S: Simd> {
    pub rows: u32x8<S>,
    pub counts: i32x8<S>,
    pub weights: f64x8<S>,
    pub targets: f64x8<S>,
}

/// Calls `visit` with the number and contents of each octet.
#[inline(always)]
pub(crate) fn for_each_octet<S: Simd>(
    simd: S,
    row_weights: Option<&[f64]>,
    draws: &[Draw],
    mut visit: impl FnMut(usize, Octet<S>),
) {
    let (whole, rest) = draws.as_chunks::<8>();
    for (at, draws) in whole.iter().enumerate() {
        let halves = bytemuck::cast_ref::<_, [[f64; 8]; 2]>(draws);
        let halves =
            [f64x8::load_array_ref(simd, &halves[0]), f64x8::load_array_ref(simd, &halves[1])];
        let rows = u32x8::from_fn(simd, |lane| draws[lane].row);
        visit(at, Octet::new(halves, Some(rows), 8, row_weights));
    }
    if !rest.is_empty() {
        visit(whole.len(), Octet::new(padded(simd, rest), None, rest.len(), row_weights));
    }
}

/// One to seven draws, and copies of the last, in two vectors.
#[inline(always)]
fn padded<S: Simd>(simd: S, draws: &[Draw]) -> [f64x8<S>; 2] {
    let (last, draws) = (draws.len() - 1, bytemuck::cast_slice::<_, [f64; 2]>(draws));
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let [first, second] = padded_by_mask(avx512, draws);
        return [f64x8::simd_from(simd, first), f64x8::simd_from(simd, second)];
    }
    let mut halves = [f64x8::splat(simd, 0.0); 2];
    for (half, first) in halves.iter_mut().zip([0, 4]) {
        *half = f64x8::from_fn(simd, |lane| draws[last.min(first + lane / 2)][lane % 2]);
    }
    halves
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn padded_by_mask(avx512: Avx512, draws: &[[f64; 2]]) -> [[f64; 8]; 2] {
        let padding =
            f64x8::block_splat(fearless_simd::f64x2::simd_from(avx512, draws[draws.len() - 1]));
        let (start, mask) = (draws.as_ptr().cast::<f64>(), (1u32 << (2 * draws.len() % 16)) - 1);
        let mut halves = [[0.0; 8]; 2];
        for (half, first) in halves.iter_mut().zip([0, 8]) {
            let (mask, start) = ((mask >> first) as u8, start.wrapping_add(first));
            // SAFETY: the mask admits only lanes that lie in `draws`.
            let lanes =
                unsafe { std::arch::x86_64::_mm512_mask_loadu_pd(padding.into(), mask, start) };
            *half = f64x8::simd_from(avx512, lanes).to_array();
        }
        halves
    }
);

impl<S: Simd> Octet<S> {
    #[inline(always)]
    fn new(
        [first, second]: [f64x8<S>; 2],
        rows: Option<u32x8<S>>,
        n_real: usize,
        row_weights: Option<&[f64]>,
    ) -> Self {
        let simd = first.simd;
        let (heads, targets) = first.deinterleave(second);
        let (first, second) = heads.bitcast::<i32x16<S>>().split();
        let (own_rows, counts) = first.deinterleave(second);
        let rows = rows.unwrap_or(own_rows.cast_unsigned());
        let is_real = i32x8::from_fn(simd, |lane| lane as i32).simd_lt(n_real as i32);
        let counts = is_real.select(counts, i32x8::splat(simd, 0));
        let mut weights = f64x8::from_fn(simd, |lane| counts[lane].into());
        if let Some(of_row) = row_weights {
            weights *= f64x8::from_fn(simd, |lane| of_row[rows[lane] as usize]);
        }
        Self { rows, counts, weights, targets }
    }
}

/// The sum of the lanes, in one order whatever the instruction set.
#[inline(always)]
pub(super) fn total<S: Simd>(lanes: f64x4<S>) -> f64 {
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// Each lane, rounded to the nearest integer.
#[inline(always)]
pub(super) fn rounded<S: Simd>(lanes: f64x8<S>) -> i32x8<S> {
    let bits: i32x16<S> = (lanes + crate::float::ROUNDER).bitcast();
    let (first, second) = bits.split();
    first.unzip_low(second)
}
