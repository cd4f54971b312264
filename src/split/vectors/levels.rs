//! Splits on categories. As for many classes, every subset of a few levels is tried, and many
//! levels are ordered along the first principal component of their means.

use super::sweep::CutScorer;
use super::{add, score};
use crate::sort::Keyed;
use crate::split::best::{BestSoFar, Cut};
use crate::split::groups::Span;
use crate::split::levels::{
    POWER_ITERATIONS, first_direction, most_for_subsets, penalise, penalty,
};
use crate::split::search::Search;

/// Working memory for searching levels.
#[derive(Default)]
pub(super) struct VectorLevels {
    ranks: Vec<u32>,
    /// The sums of each level's rows.
    table: Vec<[f64; 4]>,
    /// What the levels are ordered by.
    positions: Vec<f64>,
    order: Vec<Keyed>,
    subsets: Vec<[f64; 4]>,
    direction: Vec<f64>,
}

impl VectorLevels {
    /// Offers the best subset of levels, given the rows in rank order.
    pub fn search(
        &mut self,
        search: Search,
        span: Span,
        rows: &[Keyed],
        cuts: &mut CutScorer,
        best: &mut BestSoFar,
    ) {
        let (node, stride) = (search.node, search.node.vectors.stride);
        self.ranks.clear();
        self.table.clear();
        for level in rows.chunk_by(|a, b| a.key == b.key) {
            self.ranks.push(span.end_of(level[0].key, 0));
            let start = self.table.len();
            self.table.resize(start + stride, [0.0; 4]);
            for row in level {
                add(&mut self.table[start..], node.vectors.row(row.place as usize));
            }
        }
        let (n_levels, penalty) = (self.ranks.len(), penalty(search, self.ranks.len()));
        // No split gains more than giving every level a branch of its own would.
        let alone = |level: &[[f64; 4]]| {
            level[1..].as_flattened().iter().map(|sum| sum * sum).sum::<f64>() / level[0][0]
        };
        let most = || self.table.chunks_exact(stride).map(alone).sum::<f64>();
        if penalty >= node.squares || node.is_squares && most() - penalty <= best.to_beat {
            return;
        } else if n_levels <= most_for_subsets(search.problem.role) {
            self.position_by_best_subset(search, cuts);
        } else {
            self.position_by_principal_component(search);
        }
        self.order.clear();
        self.order.extend((0..n_levels as u32).map(|level| Keyed { key: level, place: level }));
        let position = |level: &Keyed| self.positions[level.place as usize];
        self.order.sort_by(|a, b| position(a).total_cmp(&position(b)));

        let mut gain = cuts.score(search, &self.table, &self.order);
        if gain <= best.to_beat {
            return;
        }
        let n_left = 1 + cuts.first_reaching(gain - best.tie);
        if penalty > 0.0 {
            let squares =
                if node.is_squares { gain } else { self.gain_in_squares(search, n_left, cuts) };
            let Some(penalised) = penalise(search, gain, squares, penalty) else { return };
            gain = penalised;
        }
        let side = |(at, level): (usize, &Keyed)| (self.ranks[level.place as usize], at >= n_left);
        best.offer(search.feature, gain, || {
            Cut::Levels(self.order.iter().enumerate().map(side).collect())
        });
    }

    fn gain_in_squares(&self, search: Search, n_left: usize, cuts: &mut CutScorer) -> f64 {
        let stride = search.node.vectors.stride;
        let sides = cuts.empty_sides(stride);
        for (at, level) in self.order.iter().enumerate() {
            add(sides[usize::from(at >= n_left)], &self.table[level.place as usize * stride..]);
        }
        sides.iter().map(|side| search.node.squared_score(side)).sum()
    }

    /// Puts the levels of the best subset at 0 and the others at 1, so that it is a cut in their
    /// order.
    fn position_by_best_subset(&mut self, search: Search, cuts: &mut CutScorer) {
        let (stride, n_levels) = (search.node.vectors.stride, self.ranks.len());
        // A subset is a subset of the lower levels plus one of the higher, so two small tables give
        // them all.
        let (n_low, all) = (n_levels / 2, (1usize << n_levels) - 1);
        self.subsets.clear();
        for half in <[_; 2]>::from(self.table.split_at(n_low * stride)) {
            let start = self.subsets.len();
            self.subsets.resize(start + stride, [0.0; 4]);
            for level in half.chunks_exact(stride) {
                let end = self.subsets.len();
                self.subsets.extend_from_within(start..);
                self.subsets[end..].chunks_exact_mut(stride).for_each(|subset| add(subset, level));
            }
        }
        let ((lows, highs), [side, _]) =
            (self.subsets.split_at(stride << n_low), cuts.empty_sides(stride));
        let mut score_of = |subset: usize| {
            side.copy_from_slice(&lows[subset % (1 << n_low) * stride..][..stride]);
            add(side, &highs[(subset >> n_low) * stride..]);
            score(search, side)
        };
        let gains = (1..=all / 2).map(|subset| (subset, score_of(subset) + score_of(all ^ subset)));
        let subset = gains.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(subset, _)| subset);
        self.positions.clear();
        self.positions.extend((0..n_levels).map(|level| f64::from(subset >> level & 1 == 0)));
    }

    /// Positions levels by power iteration on the weighted covariance of their means.
    fn position_by_principal_component(&mut self, Search { node, .. }: Search) {
        let levels = || {
            let levels = self.table.chunks_exact(node.vectors.stride);
            levels.map(|level| (level[0][0].max(f64::MIN_POSITIVE), level[1..].as_flattened()))
        };
        self.direction.clear();
        self.direction.extend(first_direction(4 * node.vectors.n_quads()));
        for _ in 0..POWER_ITERATIONS {
            let mut mean = 0.0;
            self.positions.clear();
            for (weight, sums) in levels() {
                let along: f64 = sums.iter().zip(&self.direction).map(|(sum, x)| sum * x).sum();
                self.positions.push(along / weight);
                mean += along / node.weight;
            }
            self.direction.fill(0.0);
            for ((_, sums), position) in levels().zip(&self.positions) {
                self.direction
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(x, sum)| *x += sum * (position - mean));
            }
            let largest =
                self.direction.iter().fold(f64::MIN_POSITIVE, |most, x| most.max(x.abs()));
            self.direction.iter_mut().for_each(|x| *x /= largest);
        }
    }
}
