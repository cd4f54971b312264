//! Finds surrogates: for one split as it is made, where growth must follow them, and otherwise for
//! all the splits that pruning has left.

use std::ops::Range;

use rayon::prelude::*;

use super::agreement::{FEWEST_ROWS, PrimarySplit, insert_ranked};
use super::fit::Fit;
use super::settings::Missing;
use super::sparse_surrogates::SparseSample;
use super::split::{SplitDetails, Surrogate, locate, sum_below};
use crate::data::{Ranked, Rows};
use crate::scratch::Scratch;
use crate::sort::{Keyed, Sorter};
use crate::split::Draw;
use crate::tree::Tree;
use crate::{Result, job};

/// Features searched between merges, which bound the candidates that are held.
const FEATURES_AT_ONCE: usize = 16;
const SPARSE_FEATURES_AT_ONCE: usize = 512;

/// A column's ranks at some draws, in order, each with its place among them.
fn order<'s>(sorter: &'s mut Sorter, column: &Ranked, draws: &[Draw]) -> &'s mut [Keyed] {
    sorter.sort(draws.iter().map(|draw| column.rank(draw.row)), column.n_values() as u32)
}

/// Moves a node's entries that went left to its front. Both sides stay in order.
fn divide(entries: &mut [Keyed], primary: &PrimarySplit, right: &mut Scratch<Keyed>) {
    let (right, mut n_right) = (right.take(entries.len()), 0);
    for at in 0..entries.len() {
        let entry = entries[at];
        (entries[at - n_right], right[n_right]) = (entry, entry);
        n_right += primary.side(&entry);
    }
    let n_left = entries.len() - n_right;
    entries[n_left..].copy_from_slice(&right[..n_right]);
}

/// A split of the finished tree.
struct SplitRows<'a> {
    /// Its position among the tree's splits.
    at: usize,
    feature: usize,
    places: Range<usize>,
    primary: PrimarySplit<'a>,
    /// Whether growth has not already found its surrogates.
    is_wanted: bool,
}

impl Fit<'_> {
    /// Whether most of a split's weight went left, and if `searches`, its surrogates. `draws` are
    /// its rows that went left, then from `n_left` those that went right, and from `n_placed` the
    /// rest.
    pub fn majority_and_surrogates(
        &self,
        own_feature: u32,
        draws: &[Draw],
        [n_left, n_placed]: [usize; 2],
        searches: bool,
        sorter: &mut Sorter,
    ) -> Result<(bool, Vec<Surrogate>)> {
        let (placed, unplaced) = draws.split_at(n_placed);
        let weights = self.case_weights(placed);
        let totals = totals(weights.as_deref(), 0..n_left, n_left..n_placed);
        let primary =
            PrimarySplit { middle: n_left as u32, totals, weights: weights.as_deref(), unplaced };
        let (most, mut found) = (self.settings.max_surrogates, Vec::new());
        let features =
            if searches && most > 0 { self.dataset.schema().candidates() } else { Vec::new() };
        let sparse = features.first().and_then(|_| SparseSample::of(self.dataset, placed));
        for feature in features.into_iter().filter(|&at| at != own_feature) {
            job::checkpoint()?;
            let own = (feature, &self.dataset.columns()[feature as usize]);
            let best = match sparse.as_ref().and_then(|sparse| sparse.nonzeros(own)) {
                Some(nonzeros) => {
                    let n_rows = [n_left, n_placed - n_left];
                    primary.best_sparse_surrogate(own, (&nonzeros, n_rows), &found, most)
                }
                None => primary.best_surrogate(own, order(sorter, own.1, placed), &found, most),
            };
            if let Some(surrogate) = best {
                insert_ranked(&mut found, surrogate, most);
            }
        }
        Ok((totals[0] >= totals[1], found))
    }

    /// Gives surrogates to the splits of a tree that was grown on `sample`, and left it sorted by
    /// leaf. Each feature is sorted once, and its order is then divided down the tree.
    pub fn add_surrogates_to_tree(
        &self,
        tree: &Tree,
        splits: &mut [SplitDetails],
        sample: &[Draw],
    ) -> Result<()> {
        let (columns, most) = (self.dataset.columns(), self.settings.max_surrogates);
        let weights = self.case_weights(sample);
        let nodes = self.split_rows(tree, weights.as_deref());
        if most == 0 || nodes.is_empty() {
            return Ok(());
        }
        let sparse = SparseSample::of(self.dataset, sample);
        let at_once = if sparse.is_some() { SPARSE_FEATURES_AT_ONCE } else { FEATURES_AT_ONCE };
        for features in self.dataset.schema().candidates().chunks(at_once) {
            let search = |(sorter, right): &mut (Sorter, Scratch<Keyed>), &feature: &u32| {
                let (column, mut found) = (&columns[feature as usize], Vec::new());
                if let Some(nonzeros) =
                    sparse.as_ref().and_then(|own| own.nonzeros((feature, column)))
                {
                    job::checkpoint()?;
                    return Ok(search_nonzeros(
                        (feature, column),
                        nonzeros,
                        (&nodes, splits),
                        most,
                        right,
                    ));
                }
                let entries = order(sorter, column, sample);
                for SplitRows { at, feature: own_feature, places, primary, is_wanted } in &nodes {
                    job::checkpoint()?;
                    let entries = &mut entries[places.clone()];
                    let surrogates = &splits[*at].surrogates;
                    if *is_wanted && *own_feature != feature as usize {
                        let best =
                            primary.best_surrogate((feature, column), entries, surrogates, most);
                        found.extend(best.map(|surrogate| (*at, surrogate)));
                    }
                    divide(entries, primary, right);
                }
                Ok(found)
            };
            let found: Vec<Vec<(usize, Surrogate)>> =
                features.par_iter().map_init(Default::default, search).collect::<Result<_>>()?;
            for (at, surrogate) in found.into_iter().flatten() {
                insert_ranked(&mut splits[at].surrogates, surrogate, most);
            }
        }
        Ok(())
    }

    /// The splits that have rows enough for a surrogate, each before those below it.
    fn split_rows<'w>(&self, tree: &Tree, weights: Option<&'w [f64]>) -> Vec<SplitRows<'w>> {
        let n_draws = sum_below(tree, tree.leaves().map(|(_, size)| size.draws as usize));
        let (mut nodes, mut pending) = (Vec::new(), vec![(0, 0)]);
        while let Some((node, start)) = pending.pop() {
            let end = start + n_draws[node];
            let is_large = |_: &_| end - start >= 2 * FEWEST_ROWS;
            let split = locate(tree, node).zip(tree.feature(node)).filter(is_large);
            let Some(((at, [left, right]), feature)) = split else { continue };
            let middle = start + n_draws[left];
            let totals = totals(weights, start..middle, middle..end);
            let primary = PrimarySplit { middle: middle as u32, totals, weights, unplaced: &[] };
            let is_found = self.settings.missing == Missing::Surrogate
                && self.dataset.columns()[feature].has_missing;
            // To set a lone row apart, a surrogate must misplace another, which undoes the gain.
            let is_lone = weights.is_none() && totals.contains(&1.0);
            nodes.push(SplitRows {
                at,
                feature,
                places: start..end,
                primary,
                is_wanted: !is_found && !is_lone,
            });
            pending.extend([(right, middle), (left, start)]);
        }
        nodes
    }

    fn case_weights(&self, draws: &[Draw]) -> Option<Vec<f64>> {
        let weights = self.cases.weights()?;
        Some(draws.iter().map(|draw| weights[draw.row as usize]).collect())
    }
}

/// A sparse feature's surrogates, each with the position of its split. Only branches in which it
/// has nonzeros are visited.
fn search_nonzeros(
    own: (u32, &Ranked),
    mut nonzeros: Vec<Keyed>,
    (mut nodes, splits): (&[SplitRows], &[SplitDetails]),
    most: usize,
    right: &mut Scratch<Keyed>,
) -> Vec<(usize, Surrogate)> {
    let mut sorted: Vec<_> = nonzeros.iter().map(|entry| entry.place as usize).collect();
    sorted.sort_unstable();
    let (n_before, mut found) = (|end| sorted.partition_point(|&place| place < end), Vec::new());
    while let Some(SplitRows { at, feature, places, primary, is_wanted }) = nodes.split_off_first()
    {
        let entries = &mut nonzeros[n_before(places.start)..n_before(places.end)];
        if entries.is_empty() {
            nodes = &nodes[nodes.partition_point(|below| below.places.start < places.end)..];
        } else if *is_wanted && *feature != own.0 as usize {
            let middle = primary.middle as usize;
            let n_rows = [middle - places.start, places.end - middle];
            let best = primary.best_sparse_surrogate(
                own,
                (entries, n_rows),
                &splits[*at].surrogates,
                most,
            );
            found.extend(best.map(|surrogate| (*at, surrogate)));
        }
        divide(entries, primary, right);
    }
    found
}

fn totals(weights: Option<&[f64]>, left: Range<usize>, right: Range<usize>) -> [f64; 2] {
    [left, right].map(|side| weights.map_or(side.len() as f64, |all| all[side].iter().sum()))
}
