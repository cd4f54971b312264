//! The kernel for categories. A missing value is one more level.
//!
//! For numbers and two classes, the best subset of levels is a cut in their order by mean. For more
//! classes no order is sure to hold it, so every subset of a few levels is tried, and many levels
//! are ordered along the first principal component of their class probabilities.

use std::ops::Range;

use super::best::{BestSoFar, Cut};
use super::groups::Group;
use super::impurity::RunningImpurity;
use super::problem::Role;
use super::search::Search;
use super::sweep::{ImpurityWork, Sweeper};

pub(super) const POWER_ITERATIONS: usize = 12;
/// A penalised split must clear its penalty by more than the error of the least precise kernel.
pub(super) const PENALTY_MARGIN: f64 = 1e-5;

/// The most levels whose subsets are all tried.
pub(super) fn most_for_subsets(role: Role) -> usize {
    match role {
        Role::Ensemble => 10,
        Role::Single => 16,
    }
}

/// What is taken off the gain of a split on this many levels.
#[inline]
pub(super) fn penalty(search: Search, n_levels: usize) -> f64 {
    match search.problem.role {
        Role::Ensemble => search.node.penalty(n_levels),
        Role::Single => 0.0,
    }
}

/// What the penalty leaves of a split's gain, if anything. Chance is known for squares, so other
/// criteria lose the fraction that the split's gain in `squares` would.
#[inline]
pub(super) fn penalise(search: Search, gain: f64, squares: f64, penalty: f64) -> Option<f64> {
    let remains = squares - penalty > PENALTY_MARGIN * search.node.squares;
    remains.then(|| gain * (1.0 - penalty / squares))
}

/// A start for power iteration that no symmetry of the data makes orthogonal to the answer.
pub(super) fn first_direction(length: usize) -> impl Iterator<Item = f64> {
    (0..length).map(|at| (at as f64 + 2.0).sqrt().fract())
}

struct Level {
    groups: Range<usize>,
    weight: f64,
    score: f64,
}

/// Working memory for searching levels.
#[derive(Default)]
pub(super) struct Levels {
    levels: Vec<Level>,
    ordered: Vec<Group>,
    by_class: Vec<f64>,
    subset_costs: Vec<f64>,
}

impl Levels {
    /// Offers the best subset of levels, given groups in rank order.
    pub fn search(
        &mut self,
        search: Search,
        groups: &[Group],
        sweeper: &mut Sweeper,
        best: &mut BestSoFar,
    ) {
        let Search { problem, node, .. } = search;
        self.levels.clear();
        let mut start = 0;
        self.levels.extend(groups.chunk_by(|a, b| a.rank == b.rank).map(|run| {
            let (weight, sum) = run.iter().fold((0.0, 0.0), |(w, s), g| (w + g.weight, s + g.sum));
            start += run.len();
            Level { groups: start - run.len()..start, weight, score: sum / weight }
        }));
        let penalty = penalty(search, self.levels.len());
        // No split gains more than giving every level a branch of its own would.
        let most = match node.is_squares && node.n_classes == 1 {
            true => self.levels.iter().map(|level| level.weight * level.score * level.score).sum(),
            false => f64::INFINITY,
        };
        if penalty >= node.squares * (1.0 - PENALTY_MARGIN) || most - penalty <= best.to_beat {
            return;
        } else if node.n_classes > 2 && self.levels.len() <= most_for_subsets(problem.role) {
            self.score_by_best_subset(search, groups, sweeper);
        } else if node.n_classes > 2 {
            self.score_by_principal_component(node.n_classes, groups);
        }
        self.levels.sort_by(|a, b| a.score.total_cmp(&b.score));
        self.ordered.clear();
        self.ordered.extend(self.levels.iter().flat_map(|level| &groups[level.groups.clone()]));

        let Some((n_left, mut gain)) =
            sweeper.best_cut(search, &self.ordered, best.to_beat, best.tie)
        else {
            return;
        };
        if penalty > 0.0 {
            let squares = match node.is_squares {
                true => gain,
                false => sweeper.gain_in_squares(search, &self.ordered, n_left),
            };
            let Some(penalised) = penalise(search, gain, squares, penalty) else { return };
            gain = penalised;
        }
        best.offer(search.feature, gain, || {
            let sides =
                self.ordered.iter().enumerate().map(|(at, group)| (group.rank, at >= n_left));
            let mut sides: Vec<_> = sides.collect();
            sides.dedup();
            Cut::Levels(sides)
        });
    }

    /// Scores the levels of the best subset 0 and the others 1, so that it is a cut in their order.
    fn score_by_best_subset(&mut self, search: Search, groups: &[Group], sweeper: &mut Sweeper) {
        let n_classes = search.node.n_classes;
        let all = (1 << self.levels.len()) - 1;
        // Each row of the table holds a subset's class weights and then its draws. A subset is a
        // subset of the lower levels plus one of the higher, so two small tables give them all.
        let (width, n_low) = (n_classes + 1, self.levels.len() / 2);
        self.by_class.clear();
        for half in [&self.levels[..n_low], &self.levels[n_low..]] {
            let start = self.by_class.len();
            self.by_class.resize(start + width, 0.0);
            for level in half {
                let end = self.by_class.len();
                self.by_class.extend_from_within(start..);
                for subset in self.by_class[end..].chunks_exact_mut(width) {
                    for group in &groups[level.groups.clone()] {
                        subset[group.class as usize] += group.weight;
                        subset[n_classes] += f64::from(group.draws);
                    }
                }
            }
        }
        let (lows, highs) = self.by_class.split_at(width << n_low);
        self.subset_costs.clear();
        for high in highs.chunks_exact(width) {
            self.subset_costs.extend(lows.chunks_exact(width).map(|low| {
                let (weights, least) = (low[..n_classes].iter(), search.problem.min_leaf_fraction);
                if low[n_classes] + high[n_classes] < search.problem.min_leaf.into()
                    || least > 0.0 && weights.chain(&high[..n_classes]).sum::<f64>() < least
                {
                    return f64::INFINITY;
                }
                sweeper.impurities.lend(search, false, UnionCost(&low[..n_classes], high))
            }));
        }
        let cost = |&subset: &usize| self.subset_costs[subset] + self.subset_costs[all ^ subset];
        let subset = (1..=all / 2).min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(0);
        for (at, level) in self.levels.iter_mut().enumerate() {
            level.score = f64::from(subset >> at & 1 == 0);
        }
    }

    /// Scores levels by power iteration on the weighted covariance of their class probabilities.
    fn score_by_principal_component(&mut self, n_classes: usize, groups: &[Group]) {
        let total: f64 = self.levels.iter().map(|level| level.weight).sum();
        self.by_class.clear();
        self.by_class.extend(first_direction(n_classes));
        for _ in 0..POWER_ITERATIONS {
            let mut mean = 0.0;
            for level in &mut self.levels {
                let along = |group: &Group| group.weight * self.by_class[group.class as usize];
                let sum: f64 = groups[level.groups.clone()].iter().map(along).sum();
                level.score = sum / level.weight;
                mean += sum / total;
            }
            self.by_class.fill(0.0);
            for level in &self.levels {
                for group in &groups[level.groups.clone()] {
                    self.by_class[group.class as usize] += group.weight * (level.score - mean);
                }
            }
            let largest = self.by_class.iter().fold(f64::MIN_POSITIVE, |most, x| most.max(x.abs()));
            self.by_class.iter_mut().for_each(|x| *x /= largest);
        }
    }
}

/// The cost of the union of two sets, given as class weights.
struct UnionCost<'a>(&'a [f64], &'a [f64]);

impl ImpurityWork for UnionCost<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<T: RunningImpurity>(self, [mut impurity, _]: [T; 2]) -> f64 {
        for ((a, b), class) in self.0.iter().zip(self.1).zip(0..) {
            impurity.add(&Group { class, weight: a + b, ..Group::default() });
        }
        impurity.cost()
    }
}
