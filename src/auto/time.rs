//! Proxies for time: features that only track it.
//!
//! Trees carry such a feature's last value on into the future. That is right for a lasting change
//! of level, and badly wrong for a season, which other features may describe.

use std::sync::Arc;

use super::training::Training;
use crate::Result;
use crate::data::{Dataset, Kind, Rows, Schema, expect_length, refuse};

/// A feature tracks time if this fraction of the latest rows has values like no earlier row's.
const MOSTLY_NEW: f64 = 0.5;
/// Or if its values rise or fall with time at least this consistently, as a rank correlation.
const LEAST_CORRELATION: f64 = 0.8;
/// Proxies stay only if the error with them is under this fraction of that without. The future is
/// further off than the latest rows were, and they only get worse with distance.
const CLEARLY_LESS: f64 = 0.9;

pub(super) fn check(times: &[f64], n_rows: usize) -> Result<()> {
    expect_length("time", times.len(), n_rows)?;
    refuse(times, f64::is_nan, "time is missing", "drop those rows")
}

/// The features that track time and the table without them, unless they clearly lower the `error`.
pub(super) fn without_time_proxies(
    training: &Training,
    times: &[f64],
    error: impl Fn(&Training) -> Result<f64> + Sync,
) -> Result<Option<(Vec<usize>, Dataset)>> {
    let proxies = proxies(training, times);
    if proxies.is_empty() {
        return Ok(None);
    }
    let mut schema = Schema::clone(training.dataset.schema());
    proxies.iter().for_each(|&feature| schema.features[feature].kind = Kind::Identifier);
    let reduced =
        Dataset::from_rows(&Masked { dataset: training.dataset, schema: Arc::new(schema) })?;
    let (with, without) =
        rayon::join(|| error(training), || error(&Training { dataset: &reduced, ..*training }));
    Ok((with? >= CLEARLY_LESS * without?).then_some((proxies, reduced)))
}

fn proxies(&Training { dataset, folds, .. }: &Training, times: &[f64]) -> Vec<usize> {
    let (mut rows, early) = (folds.training_rows(None), folds.training_rows(Some(0)));
    rows.sort_by(|&a, &b| times[a as usize].total_cmp(&times[b as usize]));
    let tracks_time = |&feature: &usize| {
        let column = &dataset.columns()[feature];
        let mut is_known = vec![false; column.n_values() + 1];
        early.iter().for_each(|&row| is_known[column.rank(row) as usize] = true);
        if !column.categorical {
            // A number is known anywhere within the range of the earlier rows.
            let known = || (1..is_known.len()).filter(|&rank| is_known[rank]);
            if let Some((lowest, highest)) = known().next().zip(known().next_back()) {
                is_known[lowest..=highest].fill(true);
            }
        }
        let is_new = |&row: &u32| f64::from(!is_known[column.rank(row) as usize]);
        let new = folds.held_out.iter().map(is_new).sum::<f64>() / folds.held_out.len() as f64;
        let ranks = rows.iter().map(|&row| column.rank(row));
        new >= MOSTLY_NEW || (!column.categorical && trend(ranks).abs() >= LEAST_CORRELATION)
    };
    dataset.schema().candidates().into_iter().map(|at| at as usize).filter(tracks_time).collect()
}

/// The correlation of some ranks with their own order. Rank 0, which is missing, is left out.
fn trend(ranks: impl Iterator<Item = u32>) -> f64 {
    let points: Vec<_> = (0..)
        .zip(ranks)
        .filter(|point| point.1 > 0)
        .map(|(at, rank): (u32, _)| [at, rank].map(f64::from))
        .collect();
    let means = [0, 1]
        .map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let products = |a: usize, b: usize| {
        points.iter().map(|p| (p[a] - means[a]) * (p[b] - means[b])).sum::<f64>()
    };
    products(0, 1) / (products(0, 0) * products(1, 1)).sqrt()
}

/// A table in which the features that `schema` calls identifiers are empty.
struct Masked<'a> {
    dataset: &'a Dataset,
    schema: Arc<Schema>,
}

impl Rows for Masked<'_> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.dataset.n_rows()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        match self.schema.features[feature].kind {
            Kind::Identifier => out.fill(f64::NAN),
            _ => self.dataset.read(feature, start, out),
        }
    }
}
