//! Imputation from the rows that a forest finds near.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, Axis};
use rustc_hash::FxHashMap;

use super::cells::{self, Cells};
use super::donors::{Donors, Voting};
use super::filled::Filled;
use super::rough::{RoughImputer, is_discrete};
use crate::analysis::Precision;
use crate::analysis::leaves::{LeafLists, Leaves, MOST_LEAVES};
use crate::analysis::neighbours::NeighbourIndex;
use crate::data::{Rows, Schema};
use crate::forest::Bags;
use crate::{Dataset, Error, Forest, ForestSettings, Result, Target, limits, random};

/// Fills each missing value with the proximity-weighted mean or mode of the values that training
/// observed. A column of few whole numbers gets their weighted median, which is one of them.
///
/// It starts from the rough fill, and then by turns grows a forest and fills the missing values
/// anew. The proximities are out of bag: a tree that drew a row puts it beside rows of the same
/// target, whose values would carry that target into its missing values.
///
/// ```
/// use weald::impute::ProximityImputer;
/// use weald::{Column, Dataset, ForestSettings, Table, Target};
///
/// let mut legs = [2.0, 4.0].repeat(20);
/// legs[1] = f64::NAN;
/// let coats = Column::text("coat", ["down", "fur"].repeat(20));
/// let food = Column::text("eats", ["seed", "mice"].repeat(20));
/// let rows = Dataset::new(&Table::new([coats, food, Column::numbers("legs", legs)])?)?;
/// let target = Target::labels(&["bird", "cat"].repeat(20));
///
/// let settings = ForestSettings::classification();
/// let imputer = ProximityImputer::fit(&rows, Some(&target), &settings, 5)?;
/// assert_eq!(imputer.transform(&rows)?.into_fills()[2].values[0].round(), 4.0);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Debug)]
pub struct ProximityImputer {
    pub(crate) rough: RoughImputer,
    /// That of the last round.
    pub(crate) forest: Forest,
    pub(crate) rounds: usize,
    /// The training table, rows x features.
    pub(crate) donors: Array2<f64>,
    pub(crate) voting: Voting,
    /// The donors, with their missing values filled.
    pub(crate) filled: Array2<f64>,
    // Both follow from the rest, and are made when first needed.
    row_of_identity: OnceLock<FxHashMap<u128, usize>>,
    index: OnceLock<NeighbourIndex>,
}

impl ProximityImputer {
    /// Fills the missing values of a training table, in `rounds` rounds of one forest each. Without
    /// a target, the forests are [unsupervised](Forest::fit_unsupervised) and need classification
    /// settings.
    pub fn fit(
        rows: &dyn Rows,
        target: Option<&Target>,
        settings: &ForestSettings,
        rounds: usize,
    ) -> Result<Self> {
        let weights = target.and_then(Target::weights);
        Self::fit_with(rows, target, weights, settings, rounds, Precision::default())
    }

    /// The same at a chosen precision, where each row's values count by its weight. The forests
    /// follow the weights of the target.
    pub fn fit_with(
        rows: &dyn Rows,
        target: Option<&Target>,
        weights: Option<&[f64]>,
        settings: &ForestSettings,
        rounds: usize,
        precision: Precision,
    ) -> Result<Self> {
        if rounds == 0 {
            return Err(Error::setting("rounds", rounds, "use at least one round"));
        }
        limits::ROUNDS.check("`rounds`", rounds)?;
        let (schema, donors) = (rows.schema(), cells::copy(rows)?);
        let rough = RoughImputer::fit_weighted(rows, weights)?;
        let has_few =
            |&at: &usize| is_discrete(&schema.features[at].kind, donors.column(at).iter());
        let discrete = (0..donors.ncols()).filter(has_few).collect();
        let voting = Voting { discrete, weights: weights.map(<[f64]>::to_vec) };
        let start = rough.transform(rows)?;
        let has_missing = start.fills.iter().any(|fills| !fills.rows.is_empty());
        let mut filled = cells::copy(&start)?;
        let mut round = |number: usize| {
            let seed = random::derive(settings.seed, number as u64);
            let settings = ForestSettings { seed, out_of_bag: false, ..settings.clone() };
            let table = Cells(schema, &filled);
            let forest = match target {
                Some(target) => Forest::fit(&Dataset::from_rows(&table)?, target, &settings)?,
                None => Forest::fit_unsupervised(&table, &settings)?,
            };
            let bags = forest.bags_of_real(&table)?;
            if bags.hold_every_row() {
                return Err(Error::setting(
                    "sampling.replace",
                    false,
                    "imputation works out of bag",
                ));
            } else if has_missing {
                let (leaves, index) = index_out_of_bag(&forest, &table, &bags)?;
                let near =
                    Donors { schema, cells: &donors, voting: &voting, index: &index, precision };
                near.refill(&leaves, &donors, &mut filled)?;
            }
            Ok(forest)
        };
        if has_missing {
            (1..rounds).try_for_each(|number| round(number).map(drop))?;
        }
        let forest = round(0)?;
        Ok(Self::assemble(rough, forest, rounds, donors, voting, filled))
    }

    pub(crate) fn assemble(
        rough: RoughImputer,
        forest: Forest,
        rounds: usize,
        donors: Array2<f64>,
        voting: Voting,
        filled: Array2<f64>,
    ) -> Self {
        let (row_of_identity, index) = Default::default();
        Self { rough, forest, rounds, donors, voting, filled, row_of_identity, index }
    }

    /// The features, by which [`TableRows`](crate::data::TableRows) reads a later table.
    pub fn schema(&self) -> &Arc<Schema> {
        self.rough.schema()
    }

    /// Fills the missing values in `rows`, each row on its own, through the forest of the last
    /// round.
    ///
    /// A row that equals a training row gets the fill that was found for that one out of bag, so
    /// that transforming the training table again, in any order, leaks nothing.
    pub fn transform<'a>(&self, rows: &'a dyn Rows) -> Result<Filled<'a>> {
        self.transform_with(rows, Precision::default())
    }

    /// The same, at a chosen precision.
    pub fn transform_with<'a>(
        &self,
        rows: &'a dyn Rows,
        precision: Precision,
    ) -> Result<Filled<'a>> {
        let mut result = self.rough.transform(rows)?;
        let (given, mut filled) = (cells::copy(rows)?, cells::copy(&result)?);
        let mut has_missing = vec![false; rows.n_rows()];
        result.fills.iter().flat_map(|f| &f.rows).for_each(|&row| has_missing[row as usize] = true);
        let known = self.row_of_identity.get_or_init(|| {
            cells::identities(&self.donors).rev().zip((0..self.donors.nrows()).rev()).collect()
        });
        let mut new = Vec::new();
        for (row, identity) in cells::identities(&given).enumerate().filter(|r| has_missing[r.0]) {
            match known.get(&identity) {
                Some(&donor) => filled.row_mut(row).assign(&self.filled.row(donor)),
                None => new.push(row),
            }
        }
        for part in new.chunks(MOST_LEAVES.div_ceil(self.forest.trees.len())) {
            let [given, mut guess] = [&given, &filled].map(|cells| cells.select(Axis(0), part));
            let Self { donors, voting, .. } = self;
            let near = Donors {
                schema: self.schema(),
                cells: donors,
                voting,
                index: self.index()?,
                precision,
            };
            for _ in 0..self.rounds {
                let leaves = Leaves::of(&self.forest, &Cells(self.schema(), &guess))?;
                near.refill(&leaves, &given, &mut guess)?;
            }
            part.iter()
                .zip(guess.rows())
                .for_each(|(&row, cells)| filled.row_mut(row).assign(&cells));
        }
        for (fills, column) in result.fills.iter_mut().zip(filled.columns()) {
            fills.values = fills.rows.iter().map(|&row| column[row as usize]).collect();
        }
        Ok(result)
    }

    fn index(&self) -> Result<&NeighbourIndex> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let table = Cells(self.schema(), &self.filled);
        let (_, index) = index_out_of_bag(&self.forest, &table, &self.forest.own_bags()?)?;
        Ok(self.index.get_or_init(|| index))
    }
}

/// The leaves of the training rows, each in the trees that did not draw it, and their index.
fn index_out_of_bag(
    forest: &Forest,
    rows: &dyn Rows,
    bags: &Bags,
) -> Result<(Leaves, NeighbourIndex)> {
    let leaves = Leaves::out_of_bag(forest, rows, bags)?;
    let index = NeighbourIndex::over_common_trees(LeafLists::new(forest, &leaves)?, &leaves);
    Ok((leaves, index))
}
