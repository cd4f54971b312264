//! Fills a row's missing values from those that its neighbours have.

use ndarray::Array2;
use rayon::prelude::*;

use super::rough::{has_vote, is_averaged};
use crate::Result;
use crate::analysis::centre::{mean, middle, mode};
use crate::analysis::leaves::Leaves;
use crate::analysis::neighbours::NeighbourIndex;
use crate::analysis::{EXACT_ROWS, Precision};
use crate::data::Schema;

/// In a table of over 5,000 rows, a fill comes from a sample of this many members of a row's
/// leaves.
const DONORS_PER_TREE: usize = 8;
const FEWEST_DONORS: usize = 256;

/// How the donors' values make a fill.
#[derive(Debug)]
pub(crate) struct Voting {
    /// The features of few whole numbers, ascending.
    pub discrete: Vec<usize>,
    /// Each donor's weight.
    pub weights: Option<Vec<f64>>,
}

/// The training rows, ready to be searched.
pub(super) struct Donors<'a> {
    pub schema: &'a Schema,
    /// Rows x features, as they were observed.
    pub cells: &'a Array2<f64>,
    pub voting: &'a Voting,
    pub index: &'a NeighbourIndex,
    pub precision: Precision,
}

impl Donors<'_> {
    /// Replaces the cells of `filled` that are missing in `given`. One that no neighbour has
    /// observed keeps its value.
    pub fn refill(
        &self,
        leaves: &Leaves,
        given: &Array2<f64>,
        filled: &mut Array2<f64>,
    ) -> Result<()> {
        let Self { schema, cells: donors, voting, index, precision } = *self;
        let rows =
            filled.as_slice_mut().expect("rows are contiguous").par_chunks_mut(given.ncols());
        // What is still NaN once filled belongs to a feature that has no values.
        let is_imputed =
            |row, feature: usize, cell: f64| given[[row, feature]].is_nan() && !cell.is_nan();
        let jobs = rows.enumerate().filter(|(row, cells)| {
            cells.iter().enumerate().any(|(feature, &cell)| is_imputed(*row, feature, cell))
        });
        let sample_size = (DONORS_PER_TREE * leaves.n_trees()).max(FEWEST_DONORS);
        let is_bounded = precision == Precision::Bounded && donors.nrows() > EXACT_ROWS;
        index.for_each(leaves, jobs, |row, search, cells| {
            let neighbours = if is_bounded { search.sampled(sample_size) } else { search.all() };
            let mut votes = Vec::with_capacity(neighbours.len());
            for (feature, cell) in cells.iter_mut().enumerate() {
                if !is_imputed(row, feature, *cell) {
                    continue;
                }
                let column = donors.column(feature);
                votes.clear();
                votes.extend(neighbours.iter().map(|&(donor, proximity)| {
                    let weight = voting.weights.as_ref().map_or(1.0, |all| all[donor as usize]);
                    (column[donor as usize], proximity * weight)
                }));
                votes.retain(has_vote);
                let fill = if voting.discrete.binary_search(&feature).is_ok() {
                    middle(&mut votes).map(|[lower, _]| lower)
                } else if is_averaged(&schema.features[feature].kind) {
                    mean(&votes)
                } else {
                    mode(&mut votes)
                };
                *cell = fill.unwrap_or(*cell);
            }
        })
    }
}
