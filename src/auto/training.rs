//! What all the parts of one fit are fitted on.

use std::time::{Duration, Instant};

use super::folds::Folds;
use super::objective::Objective;
use crate::data::{Dataset, Target};
use crate::random;
use crate::tree::Growth;
use crate::{Criterion, Result};

/// The moment from which no more work is started, if there is one.
#[derive(Clone, Copy)]
pub(super) struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(start: Instant, seconds: Option<f64>) -> Self {
        Self(
            seconds
                .and_then(|seconds| start.checked_add(Duration::try_from_secs_f64(seconds).ok()?)),
        )
    }

    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// The random streams of a fit.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Folds,
    Forest,
    Boosting,
    Intervals,
}

impl Purpose {
    pub fn key(self, seed: u64) -> u64 {
        random::derive(seed, self as u64)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Training<'a> {
    pub dataset: &'a Dataset,
    pub target: &'a Target,
    pub objective: &'a Objective,
    pub folds: &'a Folds,
    pub monotonic_cst: &'a [i8],
    pub seed: u64,
    pub deadline: Deadline,
}

impl Training<'_> {
    pub fn is_constrained(&self) -> bool {
        self.monotonic_cst.iter().any(|&sign| sign != 0)
    }

    /// Full growth, under the fit's constraints.
    pub fn growth(&self, criterion: Criterion) -> Growth {
        Growth { monotonic_cst: self.monotonic_cst.to_vec(), ..Growth::full(criterion) }
    }

    /// Gives `target` the fit's groups, and its weights on `rows`. Other rows get none.
    pub fn restrict(&self, target: Target, rows: &[u32]) -> Result<Target> {
        let mut weights = vec![0.0; self.objective.weights.len()];
        rows.iter().for_each(|&row| weights[row as usize] = self.objective.weights[row as usize]);
        let target = target.weighted(weights)?;
        match self.target.groups() {
            Some(groups) => target.grouped(groups),
            None => Ok(target),
        }
    }
}
