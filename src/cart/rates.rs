//! Counts with exposure, and the shrinkage of their rates.

use super::split::leaves;
use crate::data::{Target, expect_length, refuse};
use crate::tree::Tree;
use crate::{Criterion, Error, Result};

/// A gamma prior on Poisson rates, worth one event at the overall rate. Without it a leaf that had
/// no event would predict a rate of zero, and have infinite deviance on any new event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prior {
    pub rate: f64,
}

impl Prior {
    /// The shrunken rate of a node, and what that adds to its deviance.
    pub(super) fn shrink(self, rate: f64, exposure: f64) -> (f64, f64) {
        let shrunken = (rate * exposure + 1.0) / (exposure + self.rate.recip());
        (shrunken, exposure * Criterion::Poisson.divergence(&[rate], &[shrunken]))
    }
}

/// What a tree of shrunken rates needs to derive the rates of its other nodes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shrinkage {
    pub prior: Prior,
    /// Each leaf's rate and deviance before shrinking, in node order.
    pub observed: Vec<[f64; 2]>,
}

impl Shrinkage {
    /// `tree` holds the rates as observed.
    pub fn new(prior: Prior, tree: &Tree) -> Self {
        let stats = tree.stats(Criterion::Poisson);
        let observed = leaves(tree).map(|leaf| [stats.value(leaf)[0], stats.deviances[leaf]]);
        Self { prior, observed: observed.collect() }
    }

    /// A tree of shrunken rates, with its rates as observed.
    pub fn observed_tree(&self, tree: &Tree) -> Tree {
        let mut stats = tree.stats(Criterion::Poisson);
        for (leaf, &[rate, deviance]) in leaves(tree).zip(&self.observed) {
            (stats.values[[leaf, 0]], stats.deviances[leaf]) = (rate, deviance);
        }
        tree.cut(&stats, |_, _| true)
    }
}

/// Counts with exposure have the deviance of rates that are weighted by it.
pub(super) fn rates(counts: &Target, exposure: &[f64], criterion: Criterion) -> Result<Target> {
    if criterion != Criterion::Poisson {
        let problem = "exposure applies only to counts";
        return Err(Error::Data(format!("{problem}; fit it with criterion='poisson'")));
    } else if counts.n_columns() > 1 {
        return Err(Error::Data("exposure needs one column of counts, and y has several".into()));
    }
    check_exposure(exposure, counts.n_rows())?;
    let rates: Vec<_> = counts.values().iter().zip(exposure).map(|(y, time)| y / time).collect();
    let weigh = |(row, time): (usize, &f64)| counts.weight(row) * time;
    Target::numbers(rates)?.weighted(exposure.iter().enumerate().map(weigh).collect::<Vec<_>>())
}

pub(crate) fn check_exposure(exposure: &[f64], n_rows: usize) -> Result<()> {
    expect_length("exposure", exposure.len(), n_rows)?;
    let is_invalid = |time: f64| !(time > 0.0 && time.is_finite());
    refuse(exposure, is_invalid, "exposure is missing, infinite or not above 0", "drop those rows")
}
