//! Finds surrogates: for one split as it is made, where growth must follow them, and otherwise for
//! all the splits that pruning has left.

use std::ops::Range;

use rayon::prelude::*;

use super::agreement::{FEWEST_ROWS, Partition, admit};
use super::fit::Fit;
use super::fork::{Fork, Surrogate, locate};
use super::settings::Missing;
use crate::data::{Ranked, Rows};
use crate::scratch::Scratch;
use crate::sort::{Keyed, Sorter};
use crate::split::Draw;
use crate::tree::{NodeStats, Tree};
use crate::{Result, job};

/// Features searched between merges, which bound the candidates that are held.
const FEATURES_AT_ONCE: usize = 16;

/// A column's ranks at some draws, in order, each with its place among them.
fn order<'s>(sorter: &'s mut Sorter, column: &Ranked, draws: &[Draw]) -> &'s mut [Keyed] {
    let reader = column.reader();
    sorter.sort(draws.iter().map(|draw| reader.rank(draw.row)), column.n_values() as u32)
}

/// Moves a node's entries that went left to its front. Both sides stay in order.
fn divide(entries: &mut [Keyed], division: &Partition, right: &mut Scratch<Keyed>) {
    let (right, mut n_right) = (right.take(entries.len()), 0);
    for at in 0..entries.len() {
        let entry = entries[at];
        (entries[at - n_right], right[n_right]) = (entry, entry);
        n_right += division.side(&entry);
    }
    let n_left = entries.len() - n_right;
    entries[n_left..].copy_from_slice(&right[..n_right]);
}

/// A split of the finished tree.
struct Stop<'a> {
    fork: usize,
    places: Range<usize>,
    division: Partition<'a>,
    /// Whether growth has not already found its surrogates.
    is_wanted: bool,
}

impl Fit<'_> {
    /// Gives a fork its majority side and, if `searches`, its surrogates. `draws` are its rows that
    /// went left, then from `n_left` those that went right, and from `n_placed` the rest.
    pub fn imitate_split(
        &self,
        fork: &mut Fork,
        draws: &[Draw],
        [n_left, n_placed]: [usize; 2],
        searches: bool,
        sorter: &mut Sorter,
    ) -> Result<()> {
        let (placed, unplaced) = draws.split_at(n_placed);
        let weights = self.case_weights(placed);
        let totals = totals(weights.as_deref(), 0..n_left, n_left..n_placed);
        let division =
            Partition { middle: n_left as u32, totals, weights: weights.as_deref(), unplaced };
        fork.missing_left = totals[0] >= totals[1];
        let most = self.settings.max_surrogates;
        let features =
            if searches && most > 0 { self.dataset.schema().candidates() } else { Vec::new() };
        for feature in features.into_iter().filter(|&at| at as usize != fork.question.feature) {
            job::checkpoint()?;
            let column = &self.dataset.columns()[feature as usize];
            let entries = order(sorter, column, placed);
            if let Some(surrogate) =
                division.imitate((feature, column), entries, &fork.surrogates, most)
            {
                admit(&mut fork.surrogates, surrogate, most);
            }
        }
        Ok(())
    }

    /// Gives surrogates to the forks of a tree that was grown on `sample`, and left it sorted by
    /// leaf. Each feature is sorted once, and its order is then divided down the tree.
    pub fn imitate_tree(
        &self,
        (tree, stats): (&Tree, &NodeStats),
        forks: &mut [Fork],
        sample: &[Draw],
    ) -> Result<()> {
        let (columns, most) = (self.dataset.columns(), self.settings.max_surrogates);
        let weights = self.case_weights(sample);
        let stops = self.stops(tree, stats, forks, weights.as_deref());
        if most == 0 || stops.is_empty() {
            return Ok(());
        }
        for features in self.dataset.schema().candidates().chunks(FEATURES_AT_ONCE) {
            let search = |(sorter, right): &mut (Sorter, Scratch<Keyed>), &feature: &u32| {
                let (column, mut found) = (&columns[feature as usize], Vec::new());
                let entries = order(sorter, column, sample);
                for Stop { fork, places, division, is_wanted } in &stops {
                    job::checkpoint()?;
                    let entries = &mut entries[places.clone()];
                    let Fork { question, surrogates, .. } = &forks[*fork];
                    if *is_wanted && question.feature != feature as usize {
                        let best = division.imitate((feature, column), entries, surrogates, most);
                        found.extend(best.map(|surrogate| (*fork, surrogate)));
                    }
                    divide(entries, division, right);
                }
                Ok(found)
            };
            let found: Vec<Vec<(usize, Surrogate)>> =
                features.par_iter().map_init(Default::default, search).collect::<Result<_>>()?;
            for (fork, surrogate) in found.into_iter().flatten() {
                admit(&mut forks[fork].surrogates, surrogate, most);
            }
        }
        Ok(())
    }

    /// The splits that have rows enough for a surrogate, each before those below it.
    fn stops<'w>(
        &self,
        tree: &Tree,
        stats: &NodeStats,
        forks: &[Fork],
        weights: Option<&'w [f64]>,
    ) -> Vec<Stop<'w>> {
        let (mut stops, mut pending) = (Vec::new(), vec![(0, 0)]);
        while let Some((node, start)) = pending.pop() {
            let end = start + stats.draws[node] as usize;
            let is_large = |_: &_| end - start >= 2 * FEWEST_ROWS;
            let Some((fork, [left, right])) = locate(tree, node).filter(is_large) else { continue };
            let middle = start + stats.draws[left] as usize;
            let totals = totals(weights, start..middle, middle..end);
            let division = Partition { middle: middle as u32, totals, weights, unplaced: &[] };
            let is_found = self.settings.missing == Missing::Surrogate
                && self.dataset.columns()[forks[fork].question.feature].has_missing;
            // To set a lone row apart, a surrogate must misplace another, which undoes the gain.
            let is_lone = weights.is_none() && totals.contains(&1.0);
            stops.push(Stop {
                fork,
                places: start..end,
                division,
                is_wanted: !is_found && !is_lone,
            });
            pending.extend([(right, middle), (left, start)]);
        }
        stops
    }

    fn case_weights(&self, draws: &[Draw]) -> Option<Vec<f64>> {
        let weights = self.cases.weights()?;
        Some(draws.iter().map(|draw| weights[draw.row as usize]).collect())
    }
}

fn totals(weights: Option<&[f64]>, left: Range<usize>, right: Range<usize>) -> [f64; 2] {
    [left, right].map(|side| weights.map_or(side.len() as f64, |all| all[side].iter().sum()))
}
