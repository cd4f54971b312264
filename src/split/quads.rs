//! A node's draws, four at a time in vector lanes.

use fearless_simd::{f64x4, i32x4, prelude::*, u32x4};

use super::problem::Draw;

/// Four draws. Past the end of the node, the last one is repeated with no weight.
#[derive(Clone, Copy)]
pub(crate) struct Quad<S: Simd> {
    pub rows: u32x4<S>,
    pub counts: i32x4<S>,
    pub weights: f64x4<S>,
    pub targets: f64x4<S>,
}

/// Calls `visit` with the number and contents of each quad.
#[inline(always)]
pub(crate) fn for_each_quad<S: Simd>(
    simd: S,
    row_weights: Option<&[f64]>,
    draws: &[Draw],
    mut visit: impl FnMut(usize, Quad<S>),
) {
    let (whole, rest) = draws.as_chunks::<4>();
    // Apart, the loop that most fits take keeps its registers.
    if row_weights.is_none() {
        for (at, [a, b, c, d]) in whole.iter().enumerate() {
            visit(at, Quad::new(simd, [a, b, c, d], 4, None));
        }
    } else {
        for (at, [a, b, c, d]) in whole.iter().enumerate() {
            visit(at, Quad::new(simd, [a, b, c, d], 4, row_weights));
        }
    }
    if let [first, ..] = rest {
        let (second, last) = (&rest[rest.len() / 2], &rest[rest.len() - 1]);
        visit(
            whole.len(),
            Quad::new(simd, [first, second, last, last], rest.len() as i32, row_weights),
        );
    }
}

impl<S: Simd> Quad<S> {
    #[inline(always)]
    fn new(simd: S, [a, b, c, d]: [&Draw; 4], n_real: i32, row_weights: Option<&[f64]>) -> Self {
        let is_real = i32x4::simd_from(simd, [0, 1, 2, 3]).simd_lt(n_real).to_vector();
        let counts =
            u32x4::simd_from(simd, [a.count, b.count, c.count, d.count]).cast_signed() & is_real;
        let [i, j, k, l] = counts.to_array();
        let mut weights = f64x4::simd_from(simd, [i.into(), j.into(), k.into(), l.into()]);
        if let Some(of_row) = row_weights {
            let [i, j, k, l] = [a.row as usize, b.row as usize, c.row as usize, d.row as usize];
            weights *= f64x4::simd_from(simd, [of_row[i], of_row[j], of_row[k], of_row[l]]);
        }
        let rows = u32x4::simd_from(simd, [a.row, b.row, c.row, d.row]);
        Self {
            rows,
            counts,
            weights,
            targets: f64x4::simd_from(simd, [a.target, b.target, c.target, d.target]),
        }
    }
}

/// The sum of the lanes, in one order whatever the instruction set.
#[inline(always)]
pub(super) fn total<S: Simd>(lanes: f64x4<S>) -> f64 {
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// Each lane, rounded to the nearest integer.
#[inline(always)]
pub(super) fn rounded<S: Simd>(lanes: f64x4<S>) -> i32x4<S> {
    let bits: fearless_simd::i32x8<S> = (lanes + crate::float::ROUNDER).bitcast();
    let (first, second) = bits.split();
    first.unzip_low(second)
}
