//! Categories under absolute error. A missing value is one more level.
//!
//! Unlike their order by mean for squares, no order of the levels is sure to hold the best subset.
//! So every subset of a few levels is tried, and many levels are cut in the order of their medians.

use std::ops::Range;

use super::{MedianSearch, Side};
use crate::split::best::{BestSoFar, Cut};
use crate::split::levels::{penalise, penalty};
use crate::split::search::Search;

/// The most levels whose subsets are all tried. Each subset takes a pass over the rows.
const MOST_FOR_SUBSETS: usize = 8;

pub(super) struct Level {
    rank: u32,
    /// Its part of the rows in the order of the ranks.
    rows: Range<usize>,
    size: Side,
    /// Its lower median, and to break ties its mean, as residuals.
    centre: [f64; 2],
}

impl MedianSearch {
    /// Offers the best subset of levels, given the rows in the order of their ranks.
    pub(super) fn search_levels(&mut self, search: Search, best: &mut BestSoFar) {
        self.list_levels(search);
        let penalty = penalty(search, self.levels.len());
        let found = match self.levels.len() {
            _ if penalty >= search.node.squares => None,
            ..=MOST_FOR_SUBSETS => self.best_subset(search, best.tie),
            _ => self.best_cut_by_median(search, best.tie),
        };
        let Some((n_left, gain)) = found else { return };
        let gain = if penalty > 0.0 { penalise(search, gain, gain, penalty) } else { Some(gain) };
        let sides = self.levels.iter().enumerate().map(|(at, level)| (level.rank, at >= n_left));
        best.offer(search.feature, gain.unwrap_or(f64::MIN), || Cut::Levels(sides.collect()));
    }

    fn list_levels(&mut self, search: Search) {
        self.levels.clear();
        self.level_of_row.resize(self.order.len(), 0);
        let mut start = 0;
        for run in self.order.chunk_by(|a, b| a.key == b.key) {
            let (mut size, rows) = (Side::default(), start..start + run.len());
            for row in run {
                self.level_of_row[row.place as usize] = self.levels.len() as u32;
                size.add(Side::of_row(search, row.place));
            }
            start = rows.end;
            self.levels.push(Level { rank: run[0].key, rows, size, centre: [0.0; 2] });
        }
    }

    /// Moves the levels of the best subset to the front. Returns their number, and the gain.
    fn best_subset(&mut self, search: Search, tie: f64) -> Option<(usize, f64)> {
        let (mut found, mut to_beat) = (None, f64::MIN);
        for subset in 1..1u32 << (self.levels.len() - 1) {
            let mut sizes = [Side::default(); 2];
            for (at, level) in self.levels.iter().enumerate() {
                sizes[(subset >> at & 1) as usize].add(level.size);
            }
            let goes_right = |place: u32| subset >> self.level_of_row[place as usize] & 1 == 1;
            let gain = self.gain_of_division(search, sizes, goes_right);
            if gain > to_beat {
                (found, to_beat) = (Some((subset, gain)), gain + tie);
            }
        }
        let (subset, gain) = found?;
        let (order, level_of_row) = (&self.order, &self.level_of_row);
        let number = |level: &Level| level_of_row[order[level.rows.start].place as usize];
        self.levels.sort_by_key(|level| subset >> number(level) & 1);
        Some((self.levels.len() - subset.count_ones() as usize, gain))
    }

    /// Orders the levels by their medians of the target that varies most. Returns the number left
    /// of the best cut of that order, and its gain.
    fn best_cut_by_median(&mut self, search: Search, tie: f64) -> Option<(usize, f64)> {
        let target = self.targets.iter().max_by(|a, b| a.deviance.total_cmp(&b.deviance))?;
        let mut reached = vec![0.0; self.levels.len()];
        for (point, &[weight, residual]) in target.points.iter().zip(&target.residuals) {
            let at = self.level_of_row[point.place as usize] as usize;
            let Level { size, centre: [median, mean], .. } = &mut self.levels[at];
            if reached[at] < size.weight / 2.0 {
                *median = residual;
            }
            reached[at] += weight;
            *mean += weight / size.weight * residual;
        }
        self.levels.sort_by(|Level { centre: a, .. }, Level { centre: b, .. }| {
            a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1]))
        });
        let rows = self.levels.iter().flat_map(|level| &self.order[level.rows.clone()]);
        self.order = rows.copied().collect();
        let (n_rows_left, gain) = self.best_cut(search, tie)?;
        let first_right = self.order[n_rows_left].key;
        Some((self.levels.iter().position(|level| level.rank == first_right)?, gain))
    }
}
