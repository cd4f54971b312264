//! The kernel for small nodes, which are most nodes of a deep tree.
//!
//! Each candidate cut has a vector lane of its own, and nothing branches on the data. Where the
//! cuts are few, because the rows or their values are, every row in turn is added to the lanes that
//! it lies above. Otherwise a sorting network orders the rows, and their terms are summed in order.
//! The sums are integers, so vectors of any width give the same split.

mod cells;
mod cuts;
mod fixed;
mod gains;
mod maxima;
mod network;
mod sorted;

use fearless_simd::{prelude::*, u32x8, u32x16};

use self::cells::{Cells, WIDEST};
use self::cuts::{CutSearch, Cuts, Feature};
pub(super) use self::fixed::suited_ranks;
use self::fixed::{Fixed, MOST_LISTS, Packing};
use self::gains::{Gains, RULED_OUT, Shape};
use self::maxima::{LaneMaxima, Winner};
use self::sorted::SortedCuts;
use super::best::Cut;
use super::constant::ConstantFeatures;
use super::levels::PENALTY_MARGIN;
use super::problem::Problem;
use super::terms::NodeTerms;
use crate::data::ListedRows;
use crate::simd::dispatch_wide;

/// Features are gathered this many at a time before any is searched, so their cache misses overlap.
pub(super) const MOST_FEATURES: usize = 32;
/// Levels are put in order by comparing every two rows.
const MOST_ROWS_FOR_LEVELS: usize = 64;

/// Working memory for the kernel.
#[derive(Default)]
pub(super) struct Lanes {
    pub node: Fixed,
    pub constant: ConstantFeatures,
    /// For each feature of a batch: its ranks, or for many levels their order by mean.
    keys: [Cells; MOST_FEATURES],
    level_ranks: Cells,
    sorted: SortedCuts,
}

impl Lanes {
    /// Whether it searches features of many levels in this node. Among many classes no order by
    /// mean serves.
    #[inline(always)]
    pub fn orders_levels(&self) -> bool {
        self.node.packing != Packing::Classes && self.node.n_rows <= MOST_ROWS_FOR_LEVELS
    }

    /// The best split on a batch of features: its feature, its gain in the units of the node's
    /// terms, and its cut.
    ///
    /// It is put together outside the vector code. A large value that is returned through memory
    /// stalls the loads that copy it, which in a small node costs as much as a feature does.
    #[inline(always)]
    pub fn search(
        &mut self,
        level: fearless_simd::Level,
        (problem, node): (&Problem, &NodeTerms),
        features: &[u32],
    ) -> Option<(u32, f64, Cut)> {
        let winner = self.winner(level, problem, node, features);
        self.split_of(winner, problem, features)
    }

    /// The same in a node that is one octet of small counts.
    #[inline(always)]
    pub fn search_octet<S: Simd>(
        &mut self,
        simd: S,
        context: (&Problem, &NodeTerms),
        features: &[u32],
    ) -> Option<(u32, f64, Cut)> {
        let features = &features[..features.len().min(MOST_FEATURES)];
        let shape = |packing, n_lists| Shape { packing, n_lists, n_rows: 8 };
        let maxima = match self.node.n_lists {
            1 => self.search_as::<S, 1>(simd, context, features, shape(Packing::WithDraws, 1)),
            2 => self.search_as::<S, 2>(simd, context, features, shape(Packing::Classes, 2)),
            n_lists => self.search_as::<S, 4>(
                simd,
                context,
                features,
                shape(Packing::Classes, n_lists.clamp(3, 4)),
            ),
        };
        self.split_of(maxima.winner(), context.0, features)
    }

    #[inline(always)]
    fn split_of(
        &self,
        winner: Winner,
        problem: &Problem,
        features: &[u32],
    ) -> Option<(u32, f64, Cut)> {
        if winner.score < 0.0 {
            return None;
        }
        let (at, cut, missing_left) = winner.parts();
        let cut = match problem.column(features[at]).has_many_levels {
            true => Cut::Levels(self.levels_above(problem, features[at], at, cut as usize)),
            false => Cut::after(cut, missing_left),
        };
        Some((features[at], f64::from(winner.score) * self.node.gain_unit, cut))
    }

    /// A feature's ranks in a node that is one octet.
    #[inline(always)]
    pub fn octet_of_ranks<S: Simd>(&self, simd: S, problem: &Problem, feature: u32) -> u32x8<S> {
        let ranks = listed(problem, &self.node).first(8).column(feature);
        u32x8::from_fn(simd, |lane| ranks.rank(lane))
    }

    #[inline(never)]
    fn winner(
        &mut self,
        level: fearless_simd::Level,
        problem: &Problem,
        node: &NodeTerms,
        features: &[u32],
    ) -> Winner {
        dispatch_wide!(level, simd => self.search_any_shape(simd, (problem, node), features).winner())
    }

    #[inline(never)]
    fn levels_above(
        &self,
        problem: &Problem,
        feature: u32,
        at: usize,
        cut: usize,
    ) -> Vec<(u32, bool)> {
        let (ranks, keys) = (listed(problem, &self.node).column(feature), &self.keys[at]);
        (0..self.node.n_rows).map(|row| (ranks.rank(row), keys[row] > keys[cut])).collect()
    }

    /// The commonest shapes are compiled apart.
    #[inline(always)]
    fn search_any_shape<S: Simd>(
        &mut self,
        simd: S,
        context: (&Problem, &NodeTerms),
        features: &[u32],
    ) -> LaneMaxima<S> {
        use Packing::{Classes, Separate, WithDraws};

        // Told the most, the compiler drops later bounds checks.
        let features = &features[..features.len().min(MOST_FEATURES)];
        let Fixed { packing, n_lists, n_rows, .. } = self.node;
        macro_rules! search {
            ($packing:expr, $lists:expr, $most_lists:expr, $n_rows:expr) => {{
                let shape = Shape { packing: $packing, n_lists: $lists, n_rows: $n_rows };
                self.search_as::<S, $most_lists>(simd, context, features, shape)
            }};
        }
        match (packing, n_lists, n_rows) {
            (WithDraws, _, 16) => search!(WithDraws, 1, 1, 16),
            (WithDraws, ..) => search!(WithDraws, 1, 1, n_rows),
            (Separate, 2, _) => search!(Separate, 2, 2, n_rows),
            (Separate, ..) => search!(Separate, 3, 3, n_rows),
            (Classes, 2, 16) => search!(Classes, 2, 2, 16),
            (Classes, 2, _) => search!(Classes, 2, 2, n_rows),
            (Classes, ..) => search!(Classes, n_lists.clamp(1, MOST_LISTS), MOST_LISTS, n_rows),
        }
    }

    #[inline(always)]
    fn search_as<S: Simd, const LISTS: usize>(
        &mut self,
        simd: S,
        (problem, terms): (&Problem, &NodeTerms),
        features: &[u32],
        shape: Shape,
    ) -> LaneMaxima<S> {
        let (orders_levels, node) = (self.orders_levels(), &self.node);
        let rows = listed(problem, node).first(shape.n_rows.next_multiple_of(8));
        let mut varying = gather(simd, rows, features, &mut self.keys, &mut self.constant);
        let (gains, maxima) = (Gains::new(simd, node, shape), LaneMaxima::new(simd));
        let mut search = CutSearch::<S, LISTS> { gains, maxima };
        let mut rights = [S::i32s::splat(simd, 0); LISTS];
        while varying != 0 {
            let at = varying.trailing_zeros() as usize;
            varying &= varying - 1;
            let (column, keys) = (problem.column(features[at]), &mut self.keys[at]);
            let (cuts, penalty) = if !column.has_many_levels {
                (Cuts::cheapest(simd, keys, column, shape), None)
            } else if shape.packing != Packing::Classes && orders_levels {
                let (n_levels, ceiling) = search.gains.order_levels(keys, &mut self.level_ranks);
                let loss = (terms.penalty(n_levels) / node.gain_unit) as f32;
                // For few rows, scoring the cuts costs less than this branch would.
                if shape.n_rows > WIDEST && search.maxima.exceed(ceiling - loss) {
                    continue;
                }
                let margin = (PENALTY_MARGIN * terms.squares / node.gain_unit) as f32;
                (Cuts::AfterRows, Some((loss, if loss > 0.0 { margin } else { RULED_OUT })))
            } else {
                continue;
            };
            let tries_missing_right = column.has_missing & !column.categorical;
            let feature = Feature { at, keys, cuts, tries_missing_right, penalty };
            search.search(feature, &mut self.sorted, &mut rights);
        }
        search.maxima
    }
}

#[inline(always)]
fn listed<'a>(problem: &Problem<'a>, node: &'a Fixed) -> ListedRows<'a> {
    problem.by_row.expect("checked when the node was loaded").at(&node.rows)
}

/// Reads the ranks of the features. Returns a bit for each, which is set if it varies.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    rows: ListedRows,
    features: &[u32],
    keys: &mut [Cells],
    constant: &mut ConstantFeatures,
) -> u32 {
    let mut varying = 0;
    for (at, (&feature, keys)) in features.iter().zip(keys).enumerate() {
        let ranks = rows.column(feature);
        let (first, mut others) = (ranks.rank(0), u32x16::splat(simd, 0));
        ranks.for_each_sixteen(
            simd,
            keys.as_chunks_mut::<WIDEST>().0,
            #[inline(always)]
            |keys, ranks| {
                ranks.cast_signed().store_array(keys);
                others |= ranks ^ first;
            },
        );
        let varies = others.simd_eq(0).any_false();
        constant.note(feature, !varies);
        varying |= u32::from(varies) << at;
    }
    varying
}
