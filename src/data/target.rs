//! What a model learns to predict, and how much each row counts.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Targets are squared and summed, which must not overflow.
pub(crate) const LARGEST_TARGET: f64 = 1e150;
/// The least range of a target. Differences that are much smaller can still be squared.
const SMALLEST_RANGE: f64 = 1e-140;

/// What a model predicts. It alone says which task a model has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Outcome {
    /// A number.
    Number,
    /// One of these classes. Their order is that of every per-class output.
    Classes(Vec<String>),
    /// This many numbers, which is two or more.
    MultiNumber(usize),
    /// One class from each of two or more lists. A prediction holds each list's probabilities in
    /// turn.
    MultiClasses(Vec<Vec<String>>),
    /// The time until an event, which has this many causes. A prediction is one risk score.
    Survival(usize),
}

/// One checked target, and optionally one weight, for each row.
///
/// ```
/// use weald::Target;
///
/// let pets = Target::labels(&["dog", "cat", "dog"]).weighted([1.0, 2.0, 1.0])?;
/// assert_eq!(pets.outcome().labels().unwrap(), ["cat", "dog"]);
/// assert_eq!(pets.values(), [1.0, 0.0, 1.0]);
/// assert!(Target::numbers([1.5, f64::NAN]).is_err());
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Target {
    outcome: Outcome,
    /// Row by row.
    values: Vec<f64>,
    n_columns: usize,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
}

impl Target {
    /// Rows of `n_columns` values each, which their task has checked.
    pub(crate) fn new(outcome: Outcome, values: Vec<f64>, n_columns: usize) -> Self {
        Self { outcome, values, n_columns, weights: None, groups: None }
    }

    /// Other values for the same rows, with their weights and groups.
    pub(crate) fn with_values(&self, outcome: Outcome, values: Vec<f64>, n_columns: usize) -> Self {
        let (weights, groups) = (self.weights.clone(), self.groups.clone());
        Self { outcome, values, n_columns, weights, groups }
    }

    /// The same values with other weights, which are not checked.
    pub(crate) fn reweighted(&self, weights: Option<Vec<f64>>) -> Self {
        Self { weights, ..self.clone() }
    }

    /// Gives each row a weight. Rows of weight 0 take no part in fitting.
    pub fn weighted(mut self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        expect_length("sample_weight", weights.len(), self.n_rows())?;
        check_weights(&weights, weights.len())?;
        self.weights = weights.iter().any(|&weight| weight != 1.0).then_some(weights);
        self.within_scale()
    }

    /// Fails if weighted sums of squares, and so errors, importance and pruning, would be wrong.
    pub(crate) fn within_scale(self) -> Result<Self> {
        let rows = || (0..self.n_rows()).filter(|&row| self.weight(row) > 0.0);
        let extreme = |column: usize, pick: fn(f64, f64) -> f64| {
            rows().map(|row| self.row(row)[column]).reduce(pick).unwrap_or(0.0)
        };
        let range = if self.outcome.class_lists().is_empty() {
            let range = |column| extreme(column, f64::max) - extreme(column, f64::min);
            (0..self.n_columns).map(range).fold(0.0, f64::max)
        } else {
            1.0
        };
        let weight: f64 = rows().map(|row| self.weight(row)).sum();
        let squares = weight * range * range;
        if range == 0.0
            || range >= SMALLEST_RANGE && (SMALLEST_RANGE.powi(2)..f64::MAX).contains(&squares)
        {
            return Ok(self);
        }
        let size = if squares > 1.0 { "large" } else { "small" };
        Err(Error::Data(match self.weights {
            None => {
                format!("y spans {range:.1e}, which is too {size} to square and sum; rescale y")
            }
            Some(_) => format!(
                "sample_weight adds up to {weight:.1e}, which makes the weighted squares of y too \
                 {size} to sum; rescale sample_weight"
            ),
        }))
    }

    /// Puts rows with equal labels in one group, which a forest draws or leaves out as a whole.
    pub fn grouped<G: Hash + Eq>(mut self, labels: &[G]) -> Result<Self> {
        expect_length("groups", labels.len(), self.n_rows())?;
        let mut numbers = FxHashMap::default();
        let number = |label| {
            let next = numbers.len() as u32;
            *numbers.entry(label).or_insert(next)
        };
        self.groups = Some(labels.iter().map(number).collect());
        Ok(self)
    }

    /// Each row's group, if there are groups. They are numbered in order of first appearance.
    pub fn groups(&self) -> Option<&[u32]> {
        self.groups.as_deref()
    }

    /// What it holds.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Each row's number, or the position of its class. With several targets, a row's values follow
    /// one another.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.values.len() / self.n_columns
    }

    /// The number of values in each row.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// One row's values.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.n_columns..][..self.n_columns]
    }

    /// Each row's weight, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// One row's weight.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn expect_rows(&self, n_rows: usize) -> Result<()> {
        match self.n_rows() {
            length if length == n_rows => Ok(()),
            length => Err(Error::Data(format!("X has {n_rows} rows, but y has {length}"))),
        }
    }
}

/// Fails unless there is a weight for each row, none is negative, and some are positive.
pub(crate) fn check_weights(weights: &[f64], n_rows: usize) -> Result<()> {
    if weights.len() != n_rows {
        let given = weights.len();
        return Err(Error::Data(format!(
            "sample_weight has {given} values, but X has {n_rows} rows"
        )));
    }
    let invalid = |weight: f64| !(0.0..=LARGEST_TARGET).contains(&weight);
    let problem = "sample_weight is negative, missing or beyond 1e150";
    refuse(weights, invalid, problem, "give those rows weight 0 to leave them out")?;
    if weights.iter().all(|&weight| weight == 0.0) {
        let message = "sample_weight is zero on every row; at least one weight must be positive";
        return Err(Error::Data(message.into()));
    }
    Ok(())
}

/// Fails unless the argument called `name` has a value for each target.
pub(crate) fn expect_length(name: &str, given: usize, n_rows: usize) -> Result<()> {
    if given == n_rows {
        return Ok(());
    }
    Err(Error::Data(format!("{name} has {given} values, but y has {n_rows}")))
}

/// Fails if any value is `bad`, and says how many are and which comes first.
pub(crate) fn refuse(
    values: &[f64],
    bad: impl Fn(f64) -> bool,
    problem: &str,
    remedy: &str,
) -> Result<()> {
    let Some(first) = values.iter().position(|&value| bad(value)) else { return Ok(()) };
    let (count, rows) = (values.iter().filter(|&&value| bad(value)).count(), values.len());
    Err(Error::Data(format!("{problem} on {count} of {rows} rows (first: row {first}); {remedy}")))
}
