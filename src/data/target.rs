//! What a model learns to predict, and how much each row counts.

use std::borrow::Cow;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, limits};

/// Targets are squared and summed, which must not overflow.
const LARGEST_TARGET: f64 = 1e150;
/// The squares of differences far below this range must still not underflow.
const SMALLEST_RANGE: f64 = 1e-140;

/// The kind of thing that a model predicts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// A number.
    Number,
    /// One of these classes. Their order is that of every per-class output.
    Classes(Vec<String>),
}

impl Outcome {
    /// The numbers in one prediction: a mean, or a probability for each class.
    pub fn width(&self) -> usize {
        self.labels().map_or(1, <[_]>::len)
    }

    /// The classes, unless it is a number.
    pub fn labels(&self) -> Option<&[String]> {
        match self {
            Self::Number => None,
            Self::Classes(labels) => Some(labels),
        }
    }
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
    values: Vec<f64>,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
}

impl Target {
    /// A regression target.
    pub fn numbers(values: impl Into<Vec<f64>>) -> Result<Self> {
        let values = values.into();
        refuse(&values, |y| y.is_nan(), "y is missing (NaN)", "drop those rows")?;
        let too_large = |y: f64| y.abs() > LARGEST_TARGET;
        refuse(
            &values,
            too_large,
            "y is infinite or beyond 1e150",
            "drop those rows or rescale y",
        )?;
        Self { outcome: Outcome::Number, values, weights: None, groups: None }.within_scale()
    }

    /// A classification target. Its classes are the distinct labels, sorted.
    pub fn labels<S: AsRef<str>>(cells: &[S]) -> Self {
        let mut labels: Vec<&str> = cells.iter().map(S::as_ref).collect();
        labels.sort_unstable();
        labels.dedup();
        let class = |cell: &S| labels.partition_point(|&label| label < cell.as_ref()) as f64;
        let values = cells.iter().map(class).collect();
        let outcome = Outcome::Classes(labels.into_iter().map(String::from).collect());
        Self { outcome, values, weights: None, groups: None }
    }

    /// A classification target, from each row's position in `labels`.
    pub fn classes(codes: &[u32], labels: Vec<String>) -> Result<Self> {
        limits::CLASSES.check("y", labels.len())?;
        let values: Vec<f64> = codes.iter().map(|&code| code.into()).collect();
        let unknown = |code| code >= labels.len() as f64;
        refuse(&values, unknown, "y is not one of the classes", "drop those rows")?;
        Ok(Self { outcome: Outcome::Classes(labels), values, weights: None, groups: None })
    }

    /// Gives each row a weight. Rows of weight 0 take no part in fitting.
    pub fn weighted(mut self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        expect_length("sample_weight", weights.len(), self.values.len())?;
        let invalid = |weight: f64| !(0.0..=LARGEST_TARGET).contains(&weight);
        let problem = "sample_weight is negative, missing or beyond 1e150";
        refuse(&weights, invalid, problem, "give those rows weight 0 to leave them out")?;
        if weights.iter().all(|&weight| weight == 0.0) {
            let message =
                "sample_weight is zero on every row; at least one weight must be positive";
            return Err(Error::Data(message.into()));
        }
        self.weights = weights.iter().any(|&weight| weight != 1.0).then_some(weights);
        self.within_scale()
    }

    /// Fails if weighted sums of squares, and so errors, importance and pruning, would be wrong.
    fn within_scale(self) -> Result<Self> {
        let rows = || (0..self.values.len()).filter(|&row| self.weight(row) > 0.0);
        let extreme = |pick: fn(f64, f64) -> f64| {
            rows().map(|row| self.values[row]).reduce(pick).unwrap_or(0.0)
        };
        let range = if self.outcome == Outcome::Number {
            extreme(f64::max) - extreme(f64::min)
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
        expect_length("groups", labels.len(), self.values.len())?;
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

    /// Whether it holds numbers or classes.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Each row's number, or the position of its class.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Each row's weight, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// One row's weight.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The same targets as a model of `known` codes them. Classes that it never met follow its own.
    pub(crate) fn coded_as(&self, known: &Outcome) -> Result<Cow<'_, Self>> {
        let refuse = || {
            let found = &self.outcome;
            Err(Error::Data(format!("y holds {found:?}, but the model predicts {known:?}")))
        };
        let (found, known) = match (self.outcome.labels(), known.labels()) {
            (None, None) => return Ok(Cow::Borrowed(self)),
            (Some(found), Some(known)) if found.starts_with(known) => {
                return Ok(Cow::Borrowed(self));
            }
            (Some(found), Some(known)) => (found, known),
            _ => return refuse(),
        };
        let positions: FxHashMap<_, _> = known.iter().zip(0..).collect();
        if !found.iter().any(|label| positions.contains_key(label)) {
            return refuse();
        }
        let mut labels = known.to_vec();
        let position = |label: &String| {
            positions.get(label).copied().unwrap_or_else(|| {
                labels.push(label.clone());
                labels.len() - 1
            })
        };
        let positions: Vec<_> = found.iter().map(position).collect();
        let values = self.values.iter().map(|&class| positions[class as usize] as f64).collect();
        Ok(Cow::Owned(Self { outcome: Outcome::Classes(labels), values, ..self.clone() }))
    }

    pub(crate) fn expect_rows(&self, n_rows: usize) -> Result<()> {
        match self.values.len() {
            length if length == n_rows => Ok(()),
            length => Err(Error::Data(format!("X has {n_rows} rows, but y has {length}"))),
        }
    }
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
