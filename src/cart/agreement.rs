//! Finds the questions on other features that best imitate a split.
//!
//! A surrogate scores the weight that it sends the same way as the split, so rows that lack its own
//! feature count against it. It must beat sending every row to the heavier side. Two more rules are
//! rpart's, whose trees cannot be matched without them: a threshold must send at least two rows each
//! way, and a set of levels must place at least two rows rightly and two wrongly.

use super::fork::{Question, Surrogate, Test};
use crate::data::{MISSING, Ranked, Target};
use crate::split::Draw;
use crate::tree::between;
use crate::{Result, job};

/// Agreements this close are tied, and the earlier column or lower threshold wins.
const TIE: f64 = 1e-10;
const FEWEST_ROWS: u32 = 2;
const ROWS_PER_BUCKET: usize = 4;
const MOST_BUCKETS: usize = 1024;

/// A node's draws as its split divided them: left, right, and then any that it could not place.
pub(super) struct Division<'a> {
    pub draws: &'a [Draw],
    /// Of the left and the right side.
    pub weights: [f64; 2],
    columns: &'a [Ranked],
    cases: &'a Target,
    feature: u32,
    n_left: usize,
    n_known: usize,
}

impl<'a> Division<'a> {
    pub fn new(
        columns: &'a [Ranked],
        cases: &'a Target,
        feature: u32,
        draws: &'a [Draw],
        n_left: usize,
        n_known: usize,
    ) -> Self {
        let weights = [&draws[..n_left], &draws[n_left..n_known]]
            .map(|side| side.iter().map(|draw| cases.weight(draw.row as usize)).sum());
        Self { draws, weights, columns, cases, feature, n_left, n_known }
    }

    fn weight(&self, at: usize) -> f64 {
        self.cases.weight(self.draws[at].row as usize)
    }
}

/// Some rows, by the side that the split sent them to.
#[derive(Clone, Copy, Default)]
struct Tally {
    weights: [f64; 2],
    counts: [u32; 2],
}

impl Tally {
    #[inline(always)]
    fn add_row(&mut self, side: usize, weight: f64) {
        self.weights[side] += weight;
        self.counts[side] += 1;
    }

    #[inline(always)]
    fn plus(self, other: &Self) -> Self {
        Self {
            weights: [0, 1].map(|side| self.weights[side] + other.weights[side]),
            counts: [0, 1].map(|side| self.counts[side] + other.counts[side]),
        }
    }

    #[inline(always)]
    fn count(&self) -> u32 {
        self.counts[0] + self.counts[1]
    }

    /// The agreement of sending these rows to a side, and the rest of `all` to the other.
    #[inline(always)]
    fn agreement(&self, side: usize, all: &Self) -> f64 {
        self.weights[side] + (all.weights[1 - side] - self.weights[1 - side])
    }

    #[inline(always)]
    fn leaves_enough(&self, all: &Self) -> bool {
        (self.count() >= FEWEST_ROWS) & (all.count() - self.count() >= FEWEST_ROWS)
    }
}

/// Working memory for finding surrogates.
#[derive(Default)]
pub(super) struct Imitator {
    ranks: Vec<u32>,
    /// The first holds the rows that lack the feature.
    buckets: Vec<Tally>,
    is_open: Vec<bool>,
    /// The rank and place of each row in an open bucket.
    opened: Vec<(u32, u32)>,
    /// Rows of one rank, or a closed bucket, with the highest rank that they may hold.
    runs: Vec<(u32, Tally)>,
}

impl Imitator {
    /// The best surrogates among `features`, best first.
    pub fn search(
        &mut self,
        division: &Division,
        features: &[u32],
        most: usize,
    ) -> Result<Vec<Surrogate>> {
        let Division { weights: [left, right], n_left, n_known, .. } = *division;
        let (total, majority) = (left + right, left.max(right));
        let mut found: Vec<Surrogate> = Vec::new();
        // To set a lone row apart, a surrogate must misplace another, which undoes the gain.
        let is_lone = n_left.min(n_known - n_left) == 1 && division.cases.weights().is_none();
        if most == 0 || is_lone || n_known < 2 * FEWEST_ROWS as usize {
            return Ok(found);
        }
        for &feature in features.iter().filter(|&&feature| feature != division.feature) {
            job::checkpoint()?;
            let bar = found.get(most - 1).map_or(majority, |last| last.agreement * total);
            let column = &division.columns[feature as usize];
            if let Some((weight, test)) = self.imitate(division, column, bar + TIE * total) {
                let question = Question { feature: feature as usize, test };
                let adjusted = (weight - majority) / (total - majority);
                admit(
                    &mut found,
                    Surrogate { question, agreement: weight / total, adjusted },
                    most,
                );
            }
        }
        Ok(found)
    }

    /// The best of what separate searches found, given in the order of their features.
    pub fn merge(searches: Vec<Vec<Surrogate>>, most: usize) -> Vec<Surrogate> {
        let mut found = Vec::new();
        searches.into_iter().flatten().for_each(|surrogate| admit(&mut found, surrogate, most));
        found
    }

    /// One feature's best test and the weight that it agrees on, if that is above `bar`.
    fn imitate(&mut self, division: &Division, column: &Ranked, bar: f64) -> Option<(f64, Test)> {
        let all = self.group(division, column, bar)?;
        if column.categorical {
            self.best_levels(column, &all).filter(|best| best.0 > bar)
        } else {
            self.best_threshold(division, column, &all, bar)
        }
    }

    /// Fills `runs` in rank order, and returns their total, unless the feature cannot pass `bar`.
    ///
    /// Sorting every feature at every node would cost more than growing the tree. So rows are
    /// tallied in buckets of ranks, and only a bucket that may hold the best cut is sorted.
    fn group(&mut self, division: &Division, column: &Ranked, bar: f64) -> Option<Tally> {
        let Division { draws, n_left, n_known, .. } = *division;
        self.ranks.clear();
        self.ranks.extend(draws[..n_known].iter().map(|draw| column.rank(draw.row)));
        // Subtracting one wraps the missing rank round to the top.
        let floor = self.ranks.iter().fold(u32::MAX, |low, rank| low.min(rank.wrapping_sub(1)));
        let span = self.ranks.iter().fold(0, |high, &rank| rank.max(high)).saturating_sub(floor);
        if span < 2 {
            return None;
        }
        let wanted = (n_known / ROWS_PER_BUCKET).clamp(4, MOST_BUCKETS) as u32;
        let shift = span.div_ceil(wanted).next_power_of_two().ilog2();
        let bucket =
            |rank: u32| ((rank + ((1 << shift) - 1)).saturating_sub(floor) >> shift) as usize;
        self.buckets.clear();
        self.buckets.resize(bucket(floor + span) + 1, Tally::default());
        for (side, places) in [0..n_left, n_left..n_known].into_iter().enumerate() {
            for (at, &rank) in places.clone().zip(&self.ranks[places]) {
                self.buckets[bucket(rank)].add_row(side, division.weight(at));
            }
        }
        let all = self.buckets[1..].iter().fold(Tally::default(), Tally::plus);
        if !self.open_buckets(&all, bar, column.categorical) {
            return None;
        }

        self.opened.clear();
        if shift > 0 {
            let places = self.ranks.iter().copied().zip(0..);
            self.opened.extend(places.filter(|&(rank, _)| self.is_open[bucket(rank)]));
            self.opened.sort_unstable_by_key(|&(rank, at)| u64::from(rank) << 32 | u64::from(at));
        }
        self.runs.clear();
        let mut opened = &self.opened[..];
        for (at, tally) in self.buckets.iter().enumerate().skip(1) {
            if shift > 0 && self.is_open[at] {
                let rows = opened.split_off(..tally.count() as usize)?;
                self.runs.extend(rows.chunk_by(|a, b| a.0 == b.0).map(|run| {
                    let mut tally = Tally::default();
                    for at in run.iter().map(|row| row.1 as usize) {
                        tally.add_row(usize::from(at >= n_left), division.weight(at));
                    }
                    (run[0].0, tally)
                }));
            } else if tally.count() > 0 {
                self.runs.push((floor + ((at as u32) << shift), *tally));
            }
        }
        Some(all)
    }

    /// Opens each bucket in which a cut could pass `bar` and equal the best cut between buckets.
    /// Returns whether there is one. At best a cut takes in only the rows that agree.
    fn open_buckets(&mut self, all: &Tally, mut bar: f64, categorical: bool) -> bool {
        let (mut below, tie) = (Tally::default(), TIE * (all.weights[0] + all.weights[1]));
        for bucket in &self.buckets[1..] {
            below = below.plus(bucket);
            let best = below.agreement(0, all).max(below.agreement(1, all)) - tie;
            bar = if below.leaves_enough(all) & (best > bar) { best } else { bar };
        }
        below = Tally::default();
        self.is_open.clear();
        self.is_open.push(false);
        self.is_open.extend(self.buckets[1..].iter().map(|bucket| {
            let may_pass = |side| below.agreement(side, all) + bucket.weights[side] > bar;
            let is_open = categorical | may_pass(0) | may_pass(1);
            below = below.plus(bucket);
            is_open
        }));
        self.is_open.contains(&true)
    }

    fn best_threshold(
        &self,
        division: &Division,
        column: &Ranked,
        all: &Tally,
        mut bar: f64,
    ) -> Option<(f64, Test)> {
        let (mut below, mut best) = (Tally::default(), None);
        for (rank, run) in &self.runs {
            below = below.plus(run);
            for side in [0, 1] {
                let weight = below.agreement(side, all);
                if weight > bar && below.leaves_enough(all) {
                    (best, bar) = (Some((weight, *rank, side)), weight * (1.0 + TIE));
                }
            }
        }
        let (weight, at, side) = best?;
        // The threshold lies before the next value of any row, placed by the split or not.
        let unplaced = division.draws[division.n_known..].iter().map(|draw| column.rank(draw.row));
        let lower = |low: u32, &rank: &u32| low.max(if rank <= at { rank } else { MISSING });
        let low = self.ranks.iter().fold(MISSING, lower);
        let higher = |high: u32, rank: u32| high.min(if rank > low { rank } else { u32::MAX });
        let high = self.ranks.iter().copied().chain(unplaced).fold(u32::MAX, higher);
        let threshold = between(column, low, high);
        Some((weight, if side == 0 { Test::AtMost(threshold) } else { Test::Above(threshold) }))
    }

    /// Each level goes where most of its weight went, or on a tie where most of all did.
    fn best_levels(&self, column: &Ranked, all: &Tally) -> Option<(f64, Test)> {
        let heavier = |tally: &Tally| {
            let [left, right] = tally.weights;
            (left != right).then_some(usize::from(right > left))
        };
        let (mut levels, mut weight, mut misplaced) = ([Vec::new(), Vec::new()], 0.0, 0);
        for (rank, run) in &self.runs {
            let side = heavier(run).or(heavier(all)).unwrap_or(1);
            levels[side].push(column.value(*rank) as u32);
            weight += run.weights[side];
            misplaced += run.counts[1 - side];
        }
        let is_credible = misplaced.min(all.count() - misplaced) >= FEWEST_ROWS;
        is_credible.then(|| (weight, Test::Levels(Box::new(levels))))
    }
}

/// Puts a surrogate after those that it does not beat, and keeps the first `most`.
fn admit(found: &mut Vec<Surrogate>, surrogate: Surrogate, most: usize) {
    let place = found.partition_point(|other| other.agreement + TIE >= surrogate.agreement);
    found.insert(place, surrogate);
    found.truncate(most);
}
