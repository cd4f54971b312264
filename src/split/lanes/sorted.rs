//! The sums on the right of every cut, from the rows in order.

use fearless_simd::{i32x4, i32x16, prelude::*};

use super::cells::{Cells, MOST_ROWS, WIDEST, sixteen_numbers};
use super::fixed::{Fixed, MOST_LISTS, Packing};
use super::network::Network;

/// The bits that hold a row's place, below its key.
const PLACE_BITS: u32 = MOST_ROWS.ilog2();

/// A cut after each of a node's rows, in the order that [`Network`] leaves.
#[derive(Default)]
pub(super) struct SortedCuts {
    /// The row's rank, or -1 if the next row has the same.
    pub keys: Cells,
    /// For each list, its sum over the rows that follow.
    pub rights: [Cells; MOST_LISTS],
}

impl SortedCuts {
    /// The furthest that ranks may lie above the lowest.
    pub const WIDEST_SPAN: i32 = (i32::MAX >> PLACE_BITS) - 1;

    /// Takes the ranks of a feature, and returns the number of cuts.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, node: &Fixed, ranks: &Cells, lowest: i32) -> usize {
        let n_vectors = node.n_rows.div_ceil(WIDEST);
        // A network on narrow vectors is long, so there only some sizes are compiled.
        if const { S::i32s::LEN < 8 } {
            let fill = match n_vectors {
                ..=3 => Self::fill_apart::<S, 3>,
                4..=8 => Self::fill_apart::<S, 8>,
                _ => Self::fill_apart::<S, 16>,
            };
            return fill(self, simd, node, ranks, lowest);
        }
        let fill = match n_vectors {
            ..=2 => Self::fill_apart::<S, 2>,
            3 => Self::fill_apart::<S, 3>,
            4 => Self::fill_apart::<S, 4>,
            5..=6 => Self::fill_apart::<S, 6>,
            7..=8 => Self::fill_apart::<S, 8>,
            9..=12 => Self::fill_apart::<S, 12>,
            _ => Self::fill_apart::<S, 16>,
        };
        fill(self, simd, node, ranks, lowest)
    }

    /// Each size is a function of its own, which keeps the build short.
    fn fill_apart<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        node: &Fixed,
        ranks: &Cells,
        lowest: i32,
    ) -> usize {
        simd.vectorize(
            #[inline(always)]
            || self.fill_vectors::<S, V>(simd, node, ranks, lowest),
        )
    }

    #[inline(always)]
    fn fill_vectors<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        node: &Fixed,
        ranks: &Cells,
        lowest: i32,
    ) -> usize {
        // Lanes without a row join the lowest rank, and take the terms of the first padding.
        let (zero, n_rows) = (i32x16::splat(simd, 0), node.n_rows as i32);
        let mut network = Network([zero; V]);
        for at in 0..V {
            let places = sixteen_numbers(simd) + (at * WIDEST) as i32;
            let tagged = (ranks.sixteen(simd, at) - lowest) << PLACE_BITS | places;
            network.0[at] = places.simd_lt(n_rows).select(tagged, zero + n_rows);
        }
        network.sort();
        let sorted = network.0;
        for at in 0..V {
            let next = if at + 1 < V {
                sorted[at + 1]
            } else {
                sorted[0].shift_elements_left::<1>(i32::MAX)
            };
            let keys = sorted[at] >> PLACE_BITS;
            self.keys
                .set_sixteen(at, keys.simd_lt(next >> PLACE_BITS).select(keys + lowest, zero - 1));
        }

        // Fetching each row's label once costs less than fetching its term in each list.
        let (has_labels, mut picked) = (node.packing == Packing::Classes, [zero; V]);
        for (list, rights) in self.rights.iter_mut().enumerate().take(node.n_lists) {
            if list == 0 || !has_labels {
                let cells = if has_labels { &node.labels } else { &node.lists[list] };
                for at in 0..V {
                    picked[at] = pick::<S, V>(cells, sorted[at]);
                }
            }
            let (mut sums, mut below) = ([zero; V], zero);
            for at in (0..V).rev() {
                sums[at] = below;
                below += if has_labels { node.class_terms(list, picked[at]) } else { picked[at] };
            }
            let in_later_lanes = sums_after(below);
            for (at, &sums) in sums.iter().enumerate() {
                rights.set_sixteen(at, sums + in_later_lanes);
            }
        }
        V * WIDEST
    }
}

/// The cells at the places in the low bits of `tagged`, which lie within `V` vectors.
#[inline(always)]
fn pick<S: Simd, const V: usize>(cells: &Cells, tagged: i32x16<S>) -> i32x16<S> {
    let simd = tagged.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return i32x16::simd_from(simd, permute::<V>(avx512, cells, tagged.to_array()));
    }
    let mut quads = [i32x4::splat(simd, 0); 4];
    for (quad, tagged) in quads.iter_mut().zip(tagged.as_chunks::<4>().0) {
        *quad = i32x4::from_fn(simd, |lane| cells[tagged[lane] as usize % MOST_ROWS]);
    }
    quads[0].combine(quads[1]).combine(quads[2].combine(quads[3]))
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// What [`pick`] does, from 32 cells in each instruction.
    #[inline(always)]
    fn permute<const V: usize>(avx512: Avx512, cells: &Cells, tagged: [i32; 16]) -> [i32; 16] {
        let tagged = i32x16::simd_from(avx512, tagged);
        let (pairs, mut picked) = (tagged & (MOST_ROWS as i32 - 32), tagged);
        for pair in 0..V.div_ceil(2) {
            let [first, second] =
                [cells.sixteen(avx512, 2 * pair), cells.sixteen(avx512, 2 * pair + 1)];
            let own = std::arch::x86_64::_mm512_permutex2var_epi32(
                first.into(),
                tagged.into(),
                second.into(),
            );
            let own = i32x16::simd_from(avx512, own);
            picked =
                if pair == 0 { own } else { pairs.simd_eq(32 * pair as i32).select(own, picked) };
        }
        picked.to_array()
    }
);

/// For each lane, the sum of all later ones.
#[inline(always)]
fn sums_after<S: Simd>(terms: i32x16<S>) -> i32x16<S> {
    let mut sums = terms + terms.shift_elements_left::<1>(0);
    sums += sums.shift_elements_left::<2>(0);
    sums += sums.shift_elements_left::<4>(0);
    sums + sums.shift_elements_left::<8>(0) - terms
}
