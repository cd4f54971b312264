//! Imputers in the file.

use super::common::read_schema;
use super::forest;
use super::wire::{Wire, ensure};
use crate::data::{Feature, Kind, Schema};
use crate::forest::Origin;
use crate::impute::{ProximityImputer, RoughImputer};
use crate::{Result, limits};

/// Transforming draws the bags again, so a file must not make that endless.
const MOST_DRAWS_PER_ROW: usize = 100;

pub(super) fn write_rough(RoughImputer { schema, values }: &RoughImputer, out: &mut Vec<u8>) {
    schema.write(out);
    values.write(out);
}

pub(super) fn read_rough(input: &mut &[u8]) -> Result<RoughImputer> {
    let (schema, values) = (read_schema(input)?, Vec::read(input)?);
    ensure(is_row(&values, &schema), "the typical values")?;
    Ok(RoughImputer { schema, values })
}

pub(super) fn write_proximity(imputer: &ProximityImputer, out: &mut Vec<u8>) -> Result<()> {
    let ProximityImputer { rough, forest, rounds, donors, filled, .. } = imputer;
    forest::write(forest, false, out)?;
    rough.values.write(out);
    rounds.write(out);
    donors.write(out);
    let gaps = donors.iter().zip(filled).filter(|(cell, _)| cell.is_nan());
    gaps.for_each(|(_, fill)| fill.write(out));
    Ok(())
}

pub(super) fn read_proximity(input: &mut &[u8]) -> Result<ProximityImputer> {
    let forest = forest::read(input)?;
    let (schema, values) = (forest.schema.clone(), Vec::read(input)?);
    let (rounds, donors): (_, ndarray::Array2<f64>) = Wire::read(input)?;
    ensure((1..=limits::ROUNDS.most).contains(&rounds), "the number of rounds")?;
    let mut filled = donors.clone();
    for gap in filled.iter_mut().filter(|cell| cell.is_nan()) {
        *gap = f64::read(input)?;
    }
    // An unsupervised forest was also grown on as many shuffled rows.
    let n_rows = forest.n_training_rows();
    let is_sound = [1, 2].map(|copies| donors.nrows().saturating_mul(copies)).contains(&n_rows)
        && is_row(&values, &schema)
        && filled.rows().into_iter().all(|row| row.as_slice().is_some_and(|r| is_row(r, &schema)))
        && matches!(&forest.origin, Origin::Table(_, sampler)
            if sampler.sizes.iter().sum::<usize>() / n_rows <= MOST_DRAWS_PER_ROW);
    ensure(is_sound, "the donors")?;
    Ok(ProximityImputer::assemble(RoughImputer { schema, values }, forest, rounds, donors, filled))
}

/// Whether there is a cell for each feature, and each is one that the feature can hold.
fn is_row(cells: &[f64], schema: &Schema) -> bool {
    let can_hold = |(Feature { kind, .. }, &cell): (&Feature, &f64)| {
        let is_level = cell.fract() == 0.0 && (0.0..kind.n_levels() as f64).contains(&cell);
        cell.is_nan() || is_level || matches!(kind, Kind::Numeric(_))
    };
    cells.len() == schema.features.len() && schema.features.iter().zip(cells).all(can_hold)
}
