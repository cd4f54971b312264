//! Each row's nearest neighbours, without the matrix of all proximities.

use rayon::prelude::*;

use super::lsh_forest;
use super::neighbours::{LARGE_LEAF, Search};
use super::tile::Query;
use super::{EXACT_ROWS, Precision, Proximity};
use crate::data::Rows;
use crate::{Error, Forest, Result, memory};

/// For each neighbour that is wanted, this many candidates come from a row's small leaves.
const CANDIDATES_PER_NEIGHBOUR: usize = 2;
/// Sorting the listed rows for an approximate search takes about as long as this many steps of an
/// exact one, for each row and tree. If the exact one needs no more, it is used.
const SORTING_STEPS_PER_TREE: usize = 16;

/// Each row's nearest neighbours, as a matrix of compressed sparse rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Nearest {
    /// Where each row's neighbours start, and then their total number.
    pub starts: Vec<usize>,
    /// The neighbours, ascending within each row.
    pub columns: Vec<u32>,
    /// Their proximities, which are all positive.
    pub proximities: Vec<f64>,
}

impl Forest {
    /// The `top_k` largest nonzero entries in each row of [`proximity`](Self::proximity), without
    /// that matrix. Ties go to the earlier row. Without `others`, a row is not its own neighbour.
    ///
    /// With over 5,000² pairs of rows, a row of large leaves may be compared only with likely
    /// neighbours. Their proximities are exact, but a nearer row can be missed.
    pub fn nearest(
        &self,
        rows: &dyn Rows,
        others: Option<&dyn Rows>,
        kind: Proximity,
        top_k: usize,
    ) -> Result<Nearest> {
        self.nearest_with(rows, others, kind, top_k, Precision::default())
    }

    /// The [nearest](Self::nearest) neighbours, of which [`Precision::Exact`] misses none.
    pub fn nearest_with(
        &self,
        rows: &dyn Rows,
        others: Option<&dyn Rows>,
        kind: Proximity,
        top_k: usize,
        precision: Precision,
    ) -> Result<Nearest> {
        if top_k == 0 {
            return Err(Error::setting("top_k", top_k, "ask for at least one neighbour"));
        }
        let (n_rows, n_listed) = (rows.n_rows(), others.unwrap_or(rows).n_rows());
        let top_k = top_k.min(n_listed).max(1);
        let mut table = memory::zeros([n_rows, top_k], "the table of neighbours")?;
        let table = table.as_slice_mut().expect("a new array");
        let shortlist = |(row, best)| Shortlist { best, own_row: others.is_none().then_some(row) };
        let shortlists = (0..).zip(table.chunks_mut(top_k)).map(shortlist);
        let mut pending: Vec<(_, Option<Query>)> = shortlists.map(|own| (own, None)).collect();

        // One more, since a row may find itself.
        let count = top_k + 1;
        let (leaves, mut index) = self.pair(rows, others, kind, Some(count))?;
        let largest = LARGE_LEAF.max(4 * top_k);
        let is_bounded = precision == Precision::Bounded
            && n_rows.saturating_mul(n_listed) > EXACT_ROWS.pow(2)
            && index.prepare_for_leaves_above(largest)?;
        let jobs = pending.par_iter_mut().enumerate();
        index.for_each(&leaves, jobs, |_, search, (shortlist, query)| {
            if let Some(first) = search.first_perfect_matches(count) {
                shortlist.set(first);
            } else if is_bounded && search.has_leaves_above(largest) {
                shortlist.set(&mut best_in_small_leaves(search, count));
                *query = Some(search.query());
            } else {
                shortlist.set(search.all());
            }
        })?;

        let queries = pending.iter().filter_map(|(_, query)| query.as_ref());
        let n_steps: usize = queries.map(|query| query.n_members).sum();
        if n_steps > SORTING_STEPS_PER_TREE * n_listed * self.trees.len() {
            drop(leaves);
            lsh_forest::search(self, rows, others, index.table(), &mut pending)?;
        } else if n_steps > 0 {
            let jobs = pending.par_iter_mut().enumerate().filter(|(_, (_, query))| query.is_some());
            index
                .for_each(&leaves, jobs, |_, search, (shortlist, _)| shortlist.set(search.all()))?;
        }
        Ok(compress(pending.into_iter().map(|(shortlist, _)| shortlist)))
    }
}

/// The rows that share most of a row's small leaves, with their exact proximities.
fn best_in_small_leaves(search: &mut Search, count: usize) -> Vec<(u32, f64)> {
    let candidates = search.in_leaves_up_to(LARGE_LEAF);
    keep_nearest(candidates, CANDIDATES_PER_NEIGHBOUR * count, None);
    let mut candidates = candidates.clone();
    search.measure(&mut candidates);
    candidates
}

fn compress<'a>(shortlists: impl Iterator<Item = Shortlist<'a>>) -> Nearest {
    let mut nearest = Nearest { starts: vec![0], columns: Vec::new(), proximities: Vec::new() };
    for Shortlist { best, .. } in shortlists {
        let length = best.partition_point(|&(_, proximity)| proximity > 0.0);
        best[..length].sort_unstable_by_key(|&(row, _)| row);
        nearest.columns.extend(best[..length].iter().map(|&(row, _)| row));
        nearest.proximities.extend(best[..length].iter().map(|&(_, proximity)| proximity));
        nearest.starts.push(nearest.columns.len());
    }
    nearest
}

/// One row's nearest neighbours so far.
pub(super) struct Shortlist<'a> {
    /// (Row, proximity), the nearest first. Unused places hold zeros, which outrank no neighbour
    /// and which no row of proximity 0 outranks.
    best: &'a mut [(u32, f64)],
    own_row: Option<u32>,
}

impl Shortlist<'_> {
    /// The most neighbours that it holds.
    pub fn capacity(&self) -> usize {
        self.best.len()
    }

    /// What a row must outrank to be added.
    pub fn last(&self) -> (u32, f64) {
        self.best[self.best.len() - 1]
    }

    /// Adds a neighbour, unless it is there already or too far.
    #[inline]
    pub fn offer(&mut self, neighbour: (u32, f64)) {
        let place = self.best.partition_point(|held| rank(held) < rank(&neighbour));
        let is_new = self.best.get(place).is_some_and(|&held| held != neighbour);
        if is_new && Some(neighbour.0) != self.own_row {
            self.best.copy_within(place..self.best.len() - 1, place + 1);
            self.best[place] = neighbour;
        }
    }

    /// Replaces what it holds by the nearest of some distinct neighbours.
    fn set(&mut self, neighbours: &mut Vec<(u32, f64)>) {
        keep_nearest(neighbours, self.best.len(), self.own_row);
        neighbours.sort_unstable_by_key(rank);
        // Any neighbours that it held are among these, so none is left behind.
        self.best[..neighbours.len()].copy_from_slice(neighbours);
    }
}

/// Least for the nearest, and then for the earliest. Positive numbers are in the order of their
/// bits.
fn rank(&(row, proximity): &(u32, f64)) -> u128 {
    u128::from(!proximity.to_bits()) << 64 | u128::from(row)
}

/// Keeps the `top_k` of greatest proximity, other than `own_row`, in no particular order.
fn keep_nearest(neighbours: &mut Vec<(u32, f64)>, top_k: usize, own_row: Option<u32>) {
    // Most neighbours are far, and fall at one comparison with the last of the best so far.
    let (mut kept, mut bar) = (0, rank(&(0, 0.0)));
    for at in 0..neighbours.len() {
        let neighbour = neighbours[at];
        if rank(&neighbour) < bar && Some(neighbour.0) != own_row {
            neighbours[kept] = neighbour;
            kept += 1;
            if kept == 4 * top_k {
                bar = rank(neighbours[..kept].select_nth_unstable_by_key(top_k - 1, rank).1);
                kept = top_k;
            }
        }
    }
    if kept > top_k {
        neighbours[..kept].select_nth_unstable_by_key(top_k, rank);
    }
    neighbours.truncate(kept.min(top_k));
}
