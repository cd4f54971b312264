//! The kernel for any criterion: the cost of every prefix and every suffix of the ordered rows.

use super::best::{BestSoFar, Cut};
use super::criterion::{Criterion, x_ln_ratio};
use super::groups::Group;
use super::impurity::{Entropy, Gini, Poisson, RunningImpurity, Variance};
use super::medians::MedianSearch;
use super::search::Search;
use super::vectors::VectorSweeper;
use crate::data::MISSING;
use crate::scratch::Scratch;

/// Work that needs a pair of empty impurities, whichever criterion they are for.
pub(super) trait ImpurityWork {
    type Output;

    fn run<T: RunningImpurity>(self, impurities: [T; 2]) -> Self::Output;
}

/// The memory that impurities borrow.
#[derive(Default)]
pub(super) struct Impurities {
    class_weights: Vec<f64>,
    n_ln_n: Vec<f64>,
}

impl Impurities {
    /// Runs `work` with the node's own criterion, or with its squared-error counterpart.
    #[inline(always)]
    pub fn lend<W: ImpurityWork>(
        &mut self,
        search: Search,
        as_squares: bool,
        work: W,
    ) -> W::Output {
        let Search { problem, node, .. } = search;
        self.class_weights.resize(self.class_weights.len().max(4 * node.n_classes), 0.0);
        let (left, right) =
            self.class_weights[..4 * node.n_classes].split_at_mut(2 * node.n_classes);
        match problem.criterion {
            Criterion::Poisson if !as_squares => {
                work.run([(); 2].map(|()| Poisson::new(problem.shrinks_rates())))
            }
            Criterion::Entropy if !as_squares => {
                let length = if problem.weights.is_none() { node.weight as usize + 1 } else { 0 };
                let known = self.n_ln_n.len();
                self.n_ln_n.extend((known..length.min(1 << 20)).map(|n| x_ln_ratio(n as f64, 1.0)));
                let table = &self.n_ln_n[..length.min(self.n_ln_n.len())];
                work.run([left, right].map(|side| Entropy::new(side.as_chunks_mut().0, table)))
            }
            Criterion::LogRank => unreachable!("its nodes are relabelled"),
            Criterion::AbsoluteError => unreachable!("it has a kernel of its own"),
            Criterion::SquaredError | Criterion::Poisson => {
                work.run([(); 2].map(|()| Variance::default()))
            }
            Criterion::Gini | Criterion::Entropy if node.n_classes <= 2 => {
                work.run([(); 2].map(|()| Variance::default()))
            }
            Criterion::Gini | Criterion::Entropy => {
                work.run([left, right].map(|side| Gini::new(&mut side[..node.n_classes])))
            }
        }
    }
}

/// Notes the cost of the groups up to each one, and from each one on.
struct Costs<'a> {
    groups: &'a [Group],
    up_to: &'a mut [f64],
    from: &'a mut [f64],
}

impl ImpurityWork for Costs<'_> {
    type Output = ();

    #[inline(always)]
    fn run<T: RunningImpurity>(self, [mut left, mut right]: [T; 2]) {
        // The two directions share a loop, so that their chains of additions overlap.
        let forward = self.groups.iter().zip(self.up_to);
        let backward = self.groups.iter().zip(self.from).rev();
        for ((first, up_to), (last, from)) in forward.zip(backward) {
            left.add(first);
            right.add(last);
            (*up_to, *from) = (left.cost(), right.cost());
        }
    }
}

/// Working memory for sweeping.
#[derive(Default)]
pub(super) struct Sweeper {
    pub impurities: Impurities,
    pub vectors: VectorSweeper,
    pub medians: MedianSearch,
    up_to: Scratch<f64>,
    from: Scratch<f64>,
}

impl Sweeper {
    /// Offers the best threshold on groups in rank order, trying missing values on either side.
    pub fn search(&mut self, search: Search, groups: &mut [Group], best: &mut BestSoFar) {
        let n_missing = groups.iter().take_while(|group| group.rank == MISSING).count();
        for missing_left in [true, false] {
            if let Some((n_left, gain)) = self.best_cut(search, groups, best.to_beat, best.tie) {
                best.offer(search.feature, gain, || {
                    Cut::after(groups[n_left - 1].rank, missing_left)
                });
            }
            if n_missing == 0 {
                return;
            }
            groups.rotate_left(n_missing);
        }
    }

    /// The number of groups left of the best cut between two ranks, and its gain, if above
    /// `to_beat`.
    pub fn best_cut(
        &mut self,
        search: Search,
        groups: &[Group],
        mut to_beat: f64,
        tie: f64,
    ) -> Option<(usize, f64)> {
        let least = (search.problem.min_leaf, search.problem.min_leaf_fraction);
        let first = groups_to_reach(least, groups.iter())?;
        let last = groups.len() - groups_to_reach(least, groups.iter().rev())?;
        self.note_costs(search, false, groups);
        let direction = search.problem.direction(search.feature);
        let mut means = (direction != 0).then(|| SideMeans::new(groups));
        let mut found = None;
        for n_left in first..=last {
            let gain = self.gain(n_left);
            if (gain > to_beat) & (groups[n_left - 1].rank != groups[n_left].rank)
                && means.as_mut().is_none_or(|means| {
                    // Missing against the rest is stated with the rest on the left, so a constraint
                    // must hold that way round.
                    groups[n_left - 1].rank != MISSING && means.obey(search, n_left, direction)
                })
            {
                (found, to_beat) = (Some((n_left, gain)), gain + tie);
            }
        }
        found
    }

    /// The gain of one cut in the units of the node's `squares`.
    pub fn gain_in_squares(&mut self, search: Search, groups: &[Group], n_left: usize) -> f64 {
        self.note_costs(search, true, groups);
        self.gain(n_left)
    }

    fn note_costs(&mut self, search: Search, as_squares: bool, groups: &[Group]) {
        let (up_to, from) = (self.up_to.take(groups.len()), self.from.take(groups.len()));
        self.impurities.lend(search, as_squares, Costs { groups, up_to, from });
    }

    #[inline(always)]
    fn gain(&self, n_left: usize) -> f64 {
        self.from[0] - self.up_to[n_left - 1] - self.from[n_left]
    }
}

fn groups_to_reach<'a>(
    (least_draws, least_weight): (u32, f64),
    mut groups: impl Iterator<Item = &'a Group>,
) -> Option<usize> {
    let (mut draws, mut weight) = (0, 0.0);
    let last = groups.position(|group| {
        (draws, weight) = (draws + group.draws, weight + group.weight);
        draws >= least_draws && weight >= least_weight
    });
    Some(last? + 1)
}

/// The means on the two sides of a cut that moves from left to right.
struct SideMeans<'a> {
    groups: &'a [Group],
    n_left: usize,
    left: [f64; 2],
    total: [f64; 2],
}

impl<'a> SideMeans<'a> {
    fn new(groups: &'a [Group]) -> Self {
        Self { groups, n_left: 0, left: [0.0; 2], total: Self::add([0.0; 2], groups) }
    }

    fn add(start: [f64; 2], groups: &[Group]) -> [f64; 2] {
        groups.iter().fold(start, |[weight, sum], group| [weight + group.weight, sum + group.sum])
    }

    fn obey(&mut self, Search { node, .. }: Search, n_left: usize, direction: i8) -> bool {
        self.left = Self::add(self.left, &self.groups[self.n_left..n_left]);
        self.n_left = n_left;
        let right = [self.total[0] - self.left[0], self.total[1] - self.left[1]];
        node.bounds.allow([node.mean(self.left), node.mean(right)], direction)
    }
}
