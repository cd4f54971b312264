//! Imputers in a file.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize};

use super::donors::Voting;
use super::{ProximityImputer, RoughImputer};
use crate::codec::{Floats, SaveOptions, SavedSchema, ensure, matrix};
use crate::data::{Feature, Kind, Schema, check_weights};
use crate::forest::{Origin, SavedForest};
use crate::{Result, limits};

/// Transforming draws the bags again, so a file must not make that endless.
const MOST_DRAWS_PER_ROW: usize = 100;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedRoughImputer<'a> {
    schema: SavedSchema<'a>,
    typical_values: Floats,
}

impl<'a> SavedRoughImputer<'a> {
    pub fn encode(
        RoughImputer { schema, values }: &'a RoughImputer,
        _: SaveOptions,
    ) -> Result<Self> {
        Ok(Self { schema: SavedSchema::encode(schema), typical_values: Floats(values.clone()) })
    }

    pub fn decode(self) -> Result<RoughImputer> {
        let (schema, Floats(values)) = (self.schema.decode()?, self.typical_values);
        ensure(is_row(&values, &schema), "the typical values")?;
        Ok(RoughImputer { schema, values })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedProximityImputer<'a> {
    #[serde(borrow)]
    forest: SavedForest<'a>,
    typical_values: Floats,
    rounds: usize,
    #[serde(serialize_with = "matrix::serialize", deserialize_with = "owned_matrix")]
    donors: Cow<'a, Array2<f64>>,
    /// One for each NaN among the donors.
    fills: Floats,
    #[serde(default)]
    discrete: Vec<usize>,
    weights: Option<Floats>,
}

impl<'a> SavedProximityImputer<'a> {
    pub fn encode(imputer: &'a ProximityImputer, _: SaveOptions) -> Result<Self> {
        let ProximityImputer { rough, forest, rounds, donors, voting, filled, .. } = imputer;
        let missing = donors.iter().zip(filled).filter(|(cell, _)| cell.is_nan());
        Ok(Self {
            forest: SavedForest::encode(forest, SaveOptions::default())?,
            typical_values: Floats(rough.values.clone()),
            rounds: *rounds,
            donors: Cow::Borrowed(donors),
            fills: missing.map(|(_, &fill)| fill).collect(),
            discrete: voting.discrete.clone(),
            weights: voting.weights.clone().map(Floats),
        })
    }

    pub fn decode(self) -> Result<ProximityImputer> {
        let Self {
            forest,
            typical_values: Floats(values),
            rounds,
            donors,
            fills,
            discrete,
            weights,
        } = self;
        let voting = Voting { discrete, weights: weights.map(|Floats(weights)| weights) };
        ensure((1..=limits::ROUNDS.most).contains(&rounds), "the number of rounds")?;
        let (forest, donors) = (forest.decode()?, donors.into_owned());
        ensure(donors.iter().filter(|cell| cell.is_nan()).count() == fills.0.len(), "the fills")?;
        let mut filled = donors.clone();
        let missing = filled.iter_mut().filter(|cell| cell.is_nan());
        missing.zip(fills.0).for_each(|(cell, fill)| *cell = fill);

        // An unsupervised forest was also grown on as many shuffled rows.
        let (schema, n_rows) = (forest.schema.clone(), forest.n_training_rows());
        let is_sound = [1, 2].map(|copies| donors.nrows().saturating_mul(copies)).contains(&n_rows)
            && is_row(&values, &schema)
            && voting.weights.iter().all(|weights| check_weights(weights, donors.nrows()).is_ok())
            && filled.outer_iter().all(|row| row.as_slice().is_some_and(|r| is_row(r, &schema)))
            && matches!(&forest.origin, Origin::Table(_, plan)
                if plan.sizes.iter().sum::<usize>() / n_rows <= MOST_DRAWS_PER_ROW);
        ensure(is_sound, "the donors")?;
        let rough = RoughImputer { schema, values };
        Ok(ProximityImputer::assemble(rough, forest, rounds, donors, voting, filled))
    }
}

fn owned_matrix<'de, 'a, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Cow<'a, Array2<f64>>, D::Error> {
    matrix::deserialize(deserializer).map(Cow::Owned)
}

/// Whether there is a cell for each feature, and each is one that the feature can hold.
fn is_row(cells: &[f64], schema: &Schema) -> bool {
    let can_hold = |(Feature { kind, .. }, &cell): (&Feature, &f64)| {
        let is_level = cell.fract() == 0.0 && (0.0..kind.n_levels() as f64).contains(&cell);
        cell.is_nan() || is_level || matches!(kind, Kind::Numeric(_))
    };
    cells.len() == schema.features.len() && schema.features.iter().zip(cells).all(can_hold)
}
