//! One integer for each row of a small node, read a vector at a time.

use std::ops::{Deref, DerefMut};

use fearless_simd::{i32x16, prelude::*};

pub(super) const MOST_ROWS: usize = 256;
/// The lanes of the widest vector. Rows are padded to a multiple of it.
pub(super) const WIDEST: usize = 16;

/// A spare vector at the end keeps the first rows of several lists out of one cache set.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Cells([i32; MOST_ROWS + WIDEST]);

impl Cells {
    /// The `at`th vector.
    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S, at: usize) -> S::i32s {
        S::i32s::from_slice(simd, &self[at * S::i32s::LEN % MOST_ROWS..][..S::i32s::LEN])
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, at: usize, vector: S::i32s) {
        vector.store_slice(&mut self[at * S::i32s::LEN % MOST_ROWS..][..S::i32s::LEN]);
    }

    /// The `at`th sixteen cells, however wide the vectors are.
    #[inline(always)]
    pub fn sixteen<S: Simd>(&self, simd: S, at: usize) -> i32x16<S> {
        i32x16::load_array_ref(simd, &self.as_chunks().0[at % (MOST_ROWS / WIDEST)])
    }

    #[inline(always)]
    pub fn set_sixteen<S: Simd>(&mut self, at: usize, cells: i32x16<S>) {
        cells.store_array(&mut self.as_chunks_mut().0[at % (MOST_ROWS / WIDEST)]);
    }
}

/// For each lane, the sum of `terms` over the rows whose key `counts` for it.
#[inline(always)]
pub(super) fn sum_where<S: Simd>(
    simd: S,
    (keys, terms): (&Cells, &Cells),
    n_rows: usize,
    counts: impl Fn(i32) -> S::mask32s,
) -> S::i32s {
    // Each addition waits for the last to the same sum, so rows take turns.
    let mut sums = [S::i32s::splat(simd, 0); 2];
    for octet in 0..n_rows.min(MOST_ROWS).div_ceil(8) {
        let (keys, terms) = (&keys.as_chunks::<8>().0[octet], &terms.as_chunks::<8>().0[octet]);
        for row in 0..8 {
            let (sum, counts) = (&mut sums[row % 2], counts(keys[row]));
            // Only the widest vectors can add under a mask.
            *sum = match S::i32s::LEN {
                WIDEST => counts.select(*sum + terms[row], *sum),
                _ => *sum + (counts.to_vector() & terms[row]),
            };
        }
    }
    sums[0] + sums[1]
}

/// 0, 1, 2 and so on.
#[inline(always)]
pub(super) fn lane_numbers<S: Simd>(simd: S) -> S::i32s {
    S::i32s::from_fn(simd, |lane| lane as i32)
}

/// The same up to 15, however wide the vectors are.
#[inline(always)]
pub(super) fn sixteen_numbers<S: Simd>(simd: S) -> i32x16<S> {
    i32x16::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
}

impl Default for Cells {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Deref for Cells {
    type Target = [i32; MOST_ROWS + WIDEST];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Cells {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
