//! The variance kernel for small nodes, which are most nodes of a deep tree.
//!
//! It does not sort. Each row's rank is a candidate cut with a vector lane of its own, and every
//! row in turn is added to the lanes that it lies above. That is quadratic, but it has no branches
//! and handles ties by itself. Terms are in fixed point, so sums are exact in any order.

use fearless_simd::{f32x8, i32x4, i32x8, prelude::*};

use super::levels::CHARGE_MARGIN;
use super::node::Node;
use super::problem::{Draw, Problem, Role, Splitter};
use super::quads::{for_each_quad, rounded};
use super::search::{Best, Cut, Search};
use crate::data::RowList;

const MOST_ROWS: usize = 64;
/// Features are gathered this many at a time before any is searched, so their cache misses overlap.
pub(super) const MOST_FEATURES: usize = 32;
/// Where a node has at most 255 draws and no other weights, they share an integer with the sum.
const DRAW_BITS: u32 = 8;
/// Otherwise the node's weight has 30 bits. If its lightest row keeps this many, gains are right
/// to 1e-6.
const LIGHTEST_BITS: u32 = 19;
/// The vectors that are used for 8, 16, ... rows. Each number is compiled apart.
const VECTORS: [usize; 8] = [1, 2, 3, 4, 6, 6, 8, 8];

/// One integer for each row.
type Cells = [i32; MOST_ROWS];

/// A small node in fixed point. Its rows are padded with copies that weigh nothing.
pub(super) struct Lanes {
    /// 0 where this kernel cannot serve the node.
    n_rows: usize,
    rows: RowList,
    /// Where `packed`, these also hold the draws in their low bits.
    sums: Cells,
    weights: Cells,
    draws: Cells,
    packed: bool,
    totals: Totals,
    /// Turns a lane's score into a gain.
    gain_unit: f64,
    /// For each feature in hand: its ranks, or for many levels their order by mean.
    keys: [Cells; MOST_FEATURES],
}

#[derive(Clone, Copy, Default)]
struct Totals {
    weight: i32,
    draws: i32,
    /// The mean residual that rounding has left.
    drift: f32,
}

/// The sums over the right side of the cut in each lane.
#[derive(Clone, Copy)]
struct Sides<S: Simd> {
    sum: i32x8<S>,
    weight: i32x8<S>,
    draws: i32x8<S>,
}

/// The best score in each lane so far, and the feature, missing side and row that gave it.
struct Leaders<S: Simd> {
    scores: f32x8<S>,
    tags: i32x8<S>,
}

impl Default for Lanes {
    fn default() -> Self {
        let cells = [0; MOST_ROWS];
        Self {
            n_rows: 0,
            rows: RowList::default(),
            sums: cells,
            weights: cells,
            draws: cells,
            packed: false,
            totals: Totals::default(),
            gain_unit: 0.0,
            keys: [cells; MOST_FEATURES],
        }
    }
}

impl Lanes {
    pub fn is_loaded(&self) -> bool {
        self.n_rows > 0
    }

    /// Takes on a node, if this kernel is exact enough for it.
    #[inline(always)]
    pub fn load<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        node: &Node,
        draws: &[Draw],
    ) -> bool {
        self.n_rows = 0;
        if draws.len() > MOST_ROWS
            || !node.is_variance
            || problem.role == Role::Alone
            || problem.splitter == Splitter::Random
            || !problem.monotonic.is_empty()
        {
            return false;
        }
        let scaling = node.scaling;
        let packed = problem.weights.is_none() && node.weight < f64::from(1 << DRAW_BITS);
        // Residuals sum to zero, so by Cauchy-Schwarz no subset's sum exceeds this.
        let largest_sum = (node.weight * node.squares).sqrt() / 2.0;
        let (sum_scale, weight_scale) = match packed {
            true => (f64::from((1 << (31 - DRAW_BITS)) - 2 * MOST_ROWS as i32) / largest_sum, 1.0),
            false => (f64::from(1 << 30) / largest_sum, f64::from(1 << 30) / node.weight),
        };
        let zero = i32x4::splat(simd, 0);
        let ([mut total_weight, mut total_draws, mut total_sum], mut too_light) = ([zero; 3], zero);
        let padded = 8 * VECTORS[(draws.len() - 1) / 8];
        self.rows.fill(
            padded,
            #[inline(always)]
            |rows| {
                // Padding takes up at most the last sixteen lanes, or the last eight of a small node.
                for first in [padded.max(16) - 16, padded - 8] {
                    rows[first..][..8].fill(draws[0].row);
                    self.weights[first..][..8].fill(0);
                }
                for_each_quad(
                    simd,
                    problem,
                    draws,
                    #[inline(always)]
                    |at, quad| {
                        let [weights, sums] = scaling.terms(quad);
                        let (weights, sums) =
                            (rounded(weights * weight_scale), rounded(sums * sum_scale));
                        let at = 4 * at % MOST_ROWS;
                        quad.rows.store_slice(&mut rows[at..][..4]);
                        (if packed { (sums << DRAW_BITS) + weights } else { sums })
                            .store_slice(&mut self.sums[at..][..4]);
                        weights.store_slice(&mut self.weights[at..][..4]);
                        quad.counts.store_slice(&mut self.draws[at..][..4]);
                        total_weight += weights;
                        total_draws += quad.counts;
                        total_sum += sums;
                        too_light |= weights.simd_lt(1 << LIGHTEST_BITS).to_vector() & quad.counts;
                    },
                );
            },
        );
        if !packed && too_light.simd_eq(0).any_false() {
            return false;
        }
        let (weight, draws_in_all) = (total_weight.reduce_sum(), total_draws.reduce_sum());
        self.totals = Totals {
            weight,
            draws: draws_in_all,
            drift: total_sum.reduce_sum() as f32 / weight as f32,
        };
        self.gain_unit = f64::from(weight) * weight_scale / (sum_scale * sum_scale);
        (self.n_rows, self.packed) = (draws.len(), packed);
        true
    }

    /// Offers the best split on any of `features`.
    #[inline(always)]
    pub fn search<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        node: &Node,
        features: &[u32],
        best: &mut Best,
    ) {
        let search = Search { problem, node, draws: &[], feature: 0 };
        let leaders = match VECTORS[(self.n_rows - 1) / 8] {
            1 => self.search_in::<S, 1>(simd, search, features),
            2 => self.search_in::<S, 2>(simd, search, features),
            3 => self.search_in::<S, 3>(simd, search, features),
            4 => self.search_in::<S, 4>(simd, search, features),
            6 => self.search_in::<S, 6>(simd, search, features),
            _ => self.search_in::<S, 8>(simd, search, features),
        };
        let score = leaders.scores.reduce_max();
        if score < 0.0 {
            return;
        }
        let unbeaten = leaders.scores.simd_eq(score);
        let tag = unbeaten.select(leaders.tags, i32x8::splat(simd, i32::MAX)).reduce_min() as usize;
        let (at, missing_left, row) =
            (tag / (2 * MOST_ROWS), tag & MOST_ROWS == 0, tag % MOST_ROWS);
        let (search, keys) = (Search { feature: features[at], ..search }, &self.keys[at]);
        best.offer(search.feature, f64::from(score) * self.gain_unit, || {
            if !search.has_many_levels() {
                return Cut::after(keys[row] as u32, missing_left);
            }
            let side = |at: usize| {
                (search.column().reader().at(&self.rows).rank(at), keys[at] > keys[row])
            };
            Cut::Levels((0..self.n_rows).map(side).collect())
        });
    }

    /// Searches a node that fits in `V` vectors.
    #[inline(always)]
    fn search_in<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        search: Search,
        features: &[u32],
    ) -> Leaders<S> {
        let (mut varying, mut n_varying) = ([0u8; MOST_FEATURES], 0);
        for (at, (&feature, keys)) in features.iter().zip(&mut self.keys).enumerate() {
            let column = search.problem.column(feature).reader().at(&self.rows).first(8 * V);
            let first = column.rank(0) as i32;
            let mut differences = i32x8::splat(simd, 0);
            for vector in 0..V {
                let ranks = i32x8::from_fn(simd, |lane| column.rank(8 * vector + lane) as i32);
                ranks.store_slice(&mut keys[8 * vector..][..8]);
                differences |= ranks ^ first;
            }
            varying[n_varying % MOST_FEATURES] = at as u8;
            n_varying += usize::from(differences.simd_eq(0).any_false());
        }
        let mut leaders = Leaders { scores: f32x8::splat(simd, -1.0), tags: i32x8::splat(simd, 0) };
        for &at in &varying[..n_varying] {
            let (at, first_tag) = (usize::from(at), i32::from(at) * 2 * MOST_ROWS as i32);
            let search = Search { feature: features[at], ..search };
            let (mut charge, mut least) = (0.0, -1.0);
            if search.has_many_levels() {
                let n_levels = self.order_levels::<S, V>(simd, at);
                charge = (search.node.chance_gain(n_levels) / self.gain_unit) as f32;
                if n_levels > 2 {
                    least = (CHARGE_MARGIN * search.node.squares / self.gain_unit) as f32;
                }
            }
            let keys = &self.keys[at];
            let cuts = vectors::<S, V>(simd, keys);
            let mut sides = self.sum_where::<S, V>(simd, search.problem, keys, &cuts, false);
            self.score(search.problem, &sides, (charge, least), first_tag, &mut leaders);
            if search.column().has_missing && !search.column().categorical {
                let blank = [i32x8::splat(simd, 0)];
                let [missing] = self.sum_where::<S, 1>(simd, search.problem, keys, &blank, true);
                for side in &mut sides {
                    side.sum += missing.sum;
                    side.weight += missing.weight;
                    side.draws += missing.draws;
                }
                self.score(
                    search.problem,
                    &sides,
                    (charge, least),
                    first_tag + MOST_ROWS as i32,
                    &mut leaders,
                );
            }
        }
        leaders
    }

    /// For each lane of `cuts`, sums the rows whose key is above it, or else equal to it.
    #[inline(always)]
    fn sum_where<S: Simd, const V: usize>(
        &self,
        simd: S,
        problem: &Problem,
        keys: &Cells,
        cuts: &[i32x8<S>; V],
        equal: bool,
    ) -> [Sides<S>; V] {
        let n_rows = self.n_rows.next_multiple_of(4).min(MOST_ROWS);
        let sums = masked_sums(simd, &keys[..n_rows], &self.sums, cuts, equal);
        let zero = i32x8::splat(simd, 0);
        let mut sides = [Sides { sum: zero, weight: zero, draws: zero }; V];
        if self.packed {
            for (side, both) in sides.iter_mut().zip(sums) {
                let draws = both & ((1 << DRAW_BITS) - 1);
                *side = Sides { sum: both >> DRAW_BITS, weight: draws, draws };
            }
            return sides;
        }
        let weights = masked_sums(simd, &keys[..n_rows], &self.weights, cuts, equal);
        let draws = match problem.min_leaf {
            1 => weights,
            _ => masked_sums(simd, &keys[..n_rows], &self.draws, cuts, equal),
        };
        for (at, side) in sides.iter_mut().enumerate() {
            *side = Sides { sum: sums[at], weight: weights[at], draws: draws[at] };
        }
        sides
    }

    /// Scores each lane's cut less `charge`, and keeps those that are allowed, above `least` and best.
    #[inline(always)]
    fn score<S: Simd, const V: usize>(
        &self,
        problem: &Problem,
        sides: &[Sides<S>; V],
        (charge, least): (f32, f32),
        first_tag: i32,
        leaders: &mut Leaders<S>,
    ) {
        let simd = leaders.tags.simd;
        let too_few = problem.min_leaf as i32 - 1;
        let size = if too_few == 0 { self.totals.weight } else { self.totals.draws };
        let mut tags = i32x8::from_fn(simd, |lane| lane as i32) + first_tag;
        for side in sides {
            let right: f32x8<S> = side.weight.to_float();
            let left: f32x8<S> = (i32x8::splat(simd, self.totals.weight) - side.weight).to_float();
            let excess = side.sum.to_float::<f32x8<S>>() - right * self.totals.drift;
            let scores = excess * excess / (left * right) - charge;
            let allowed = side.draws.simd_gt(too_few) & side.draws.simd_lt(size - too_few);
            let leads = allowed & scores.simd_gt(leaders.scores.max(least));
            leaders.scores = leads.select(scores, leaders.scores);
            leaders.tags = leads.select(tags, leaders.tags);
            tags += 8;
        }
    }

    /// Replaces a feature's ranks by keys that order its levels by mean, and counts the levels.
    #[inline(always)]
    fn order_levels<S: Simd, const V: usize>(&mut self, simd: S, at: usize) -> usize {
        let ranks = vectors::<S, V>(simd, &self.keys[at]);
        let n_rows = self.n_rows.next_multiple_of(4).min(MOST_ROWS);
        let mut sums = masked_sums(simd, &self.keys[at][..n_rows], &self.sums, &ranks, true);
        let mut weights = sums;
        if self.packed {
            for (sum, weight) in sums.iter_mut().zip(&mut weights) {
                (*sum, *weight) = (*sum >> DRAW_BITS, *sum & ((1 << DRAW_BITS) - 1));
            }
        } else {
            weights = masked_sums(simd, &self.keys[at][..n_rows], &self.weights, &ranks, true);
        }
        // Each row holds a share of its level's weight, so the shares add up to the level count.
        let mut shares = f32x8::splat(simd, 0.0);
        for (vector, own) in vectors::<S, V>(simd, &self.weights).into_iter().enumerate() {
            let weight: f32x8<S> = weights[vector].to_float();
            shares += own.to_float::<f32x8<S>>() / weight;
            let bits: i32x8<S> = (sums[vector].to_float::<f32x8<S>>() / weight).bitcast();
            (bits ^ ((bits >> 31) & i32::MAX)).store_slice(&mut self.keys[at][8 * vector..][..8]);
        }
        (shares.reduce_sum() + 0.5) as usize
    }
}

/// For each lane of `cuts`, sums the terms whose key is above it, or else equal to it.
#[inline(always)]
fn masked_sums<S: Simd, const V: usize>(
    simd: S,
    keys: &[i32],
    terms: &Cells,
    cuts: &[i32x8<S>; V],
    equal: bool,
) -> [i32x8<S>; V] {
    let mut sums = [i32x8::splat(simd, 0); V];
    for (keys, terms) in keys.as_chunks::<4>().0.iter().zip(terms.as_chunks::<4>().0) {
        for (&key, &term) in keys.iter().zip(terms) {
            for (sum, cut) in sums.iter_mut().zip(cuts) {
                let counts = if equal { cut.simd_eq(key) } else { cut.simd_lt(key) };
                *sum += counts.to_vector() & term;
            }
        }
    }
    sums
}

#[inline(always)]
fn vectors<S: Simd, const V: usize>(simd: S, cells: &Cells) -> [i32x8<S>; V] {
    let mut vectors = [i32x8::splat(simd, 0); V];
    for (vector, cells) in vectors.iter_mut().zip(cells.chunks_exact(8)) {
        *vector = i32x8::from_slice(simd, cells);
    }
    vectors
}
