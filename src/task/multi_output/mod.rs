//! Several targets at once, all numbers or all classes.
//!
//! A split's gain is the sum of its gains on the targets, which are taken in their own units, as in
//! scikit-learn. A prediction is those of the targets, one after another. Losses are means over the
//! targets, and the risk of a single tree is their sum.

mod leaf;
mod loss;
mod rule;

use std::borrow::Cow;
use std::ops::Range;

use super::classification::check_classes;
use super::{Classification, Regression, Task};
use crate::data::{Outcome, Target};
use crate::{Criterion, Error, Result, limits, memory};

/// The task of [`Outcome::MultiNumber`], with the number of its targets.
#[derive(Clone, Copy)]
pub(crate) struct MultiRegression(pub usize);

/// The task of [`Outcome::MultiClasses`], with the labels of each target.
#[derive(Clone, Copy)]
pub(crate) struct MultiClassification<'a>(pub &'a [Vec<String>]);

impl<'a> MultiClassification<'a> {
    /// Where each target's classes lie in a prediction.
    fn ranges(self) -> impl Iterator<Item = Range<usize>> + Clone + 'a {
        self.0.iter().scan(0, |end, labels| {
            *end += labels.len();
            Some(*end - labels.len()..*end)
        })
    }

    /// Divides ascending (position in a prediction, weight) pairs among the targets. Each one's
    /// come with the position of its first class.
    fn by_target(self, mut classes: &[(u32, f64)]) -> impl Iterator<Item = (usize, &[(u32, f64)])> {
        self.ranges().map(move |range| {
            let own;
            (own, classes) =
                classes.split_at(classes.partition_point(|class| (class.0 as usize) < range.end));
            (range.start, own)
        })
    }
}

impl Target {
    /// Several targets for the same rows, all numbers or all classes. One alone stays as it is.
    /// Weights and groups are given to the result, and not to its columns.
    ///
    /// ```
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let towns = Dataset::new(&Table::new([Column::text("town", ["Rye", "Hove"].repeat(20))])?)?;
    /// let price = Target::numbers([5.0, 9.0].repeat(20))?;
    /// let rent = Target::numbers([1.0, 2.0].repeat(20))?;
    /// let both = Target::from_columns(&[price, rent])?;
    ///
    /// let forest = Forest::fit(&towns, &both, &ForestSettings::regression())?;
    /// assert_eq!(forest.predict(&towns)?.row(1).to_vec(), [9.0, 2.0]);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn from_columns(columns: &[Self]) -> Result<Self> {
        let refuse = |problem: &str| Err(Error::Data(problem.into()));
        let first = match columns {
            [] => return refuse("y has no columns; give at least one target"),
            [only] => return Ok(only.clone()),
            [first, ..] => first,
        };
        limits::TARGETS.check("y", columns.len())?;
        if columns.iter().any(|column| column.n_rows() != first.n_rows()) {
            return refuse("the columns of y differ in length");
        } else if columns.iter().any(|own| own.weights().is_some() || own.groups().is_some()) {
            return refuse(
                "a column of y has weights or groups; give them to all columns together",
            );
        }
        let labels = |column: &Self| column.outcome().labels().map(<[_]>::to_vec);
        let outcome = match columns.iter().map(labels).collect() {
            Some(lists) => Outcome::MultiClasses(lists),
            None if columns.iter().all(|column| *column.outcome() == Outcome::Number) => {
                Outcome::MultiNumber(columns.len())
            }
            None => return refuse("the columns of y must each be a number, or each be a class"),
        };
        Ok(Self::new(outcome, interleave(columns), columns.len()))
    }

    /// One of several targets, with the weights and groups of all.
    fn column(&self, at: usize, outcome: Outcome) -> Self {
        let values = self.values().iter().skip(at).step_by(self.n_columns()).copied().collect();
        self.with_values(outcome, values, 1)
    }

    /// Each of several targets that are classes.
    fn class_columns(&self) -> impl Iterator<Item = Self> {
        let lists = self.outcome().class_lists().into_iter().enumerate();
        lists.map(|(at, labels)| self.column(at, Outcome::Classes(labels.to_vec())))
    }
}

fn interleave(columns: &[Target]) -> Vec<f64> {
    let row = |row| columns.iter().map(move |column| column.values()[row]);
    (0..columns[0].n_rows()).flat_map(row).collect()
}

/// Fails unless the labels of every row, which each thread lists at the root, fit in memory.
fn check_memory(target: &Target) -> Result<()> {
    let (n_rows, width) = (target.n_rows(), target.outcome().width());
    let bytes = n_rows as u128 * (width * size_of::<f64>()) as u128;
    memory::check_available(bytes, || format!("fitting {width} outputs at once on {n_rows} rows"))
}

fn needs_one_target(n_targets: usize) -> Option<String> {
    Some(format!("it needs one target, and y has {n_targets}"))
}

impl Task<'_> for MultiRegression {
    const NOUN: &'static str = "several numbers";

    fn width(self) -> usize {
        self.0
    }

    fn n_targets(self) -> usize {
        self.0
    }

    fn check(self, criterion: Criterion) -> Result<()> {
        limits::TARGETS.check("y", self.0)?;
        Regression.check(criterion)
    }

    fn check_target(self, criterion: Criterion, target: &Target) -> Result<()> {
        check_memory(target)?;
        let check = |at| Regression.check_target(criterion, &target.column(at, Outcome::Number));
        (0..self.0).try_for_each(check)
    }

    fn monotonic_obstacle(self) -> Option<String> {
        needs_one_target(self.0)
    }

    fn recode<'t>(self, target: &'t Target) -> Option<Cow<'t, Target>> {
        (target.n_columns() == self.0).then_some(Cow::Borrowed(target))
    }
}

impl<'a> Task<'a> for MultiClassification<'a> {
    const NOUN: &'static str = "several classes at once";

    fn width(self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    fn n_targets(self) -> usize {
        self.0.len()
    }

    fn class_lists(self) -> Vec<&'a [String]> {
        self.0.iter().map(Vec::as_slice).collect()
    }

    fn check(self, criterion: Criterion) -> Result<()> {
        check_classes(criterion, self.width())
    }

    fn check_target(self, _: Criterion, target: &Target) -> Result<()> {
        check_memory(target)
    }

    fn monotonic_obstacle(self) -> Option<String> {
        needs_one_target(self.0.len())
    }

    fn recode<'t>(self, target: &'t Target) -> Option<Cow<'t, Target>> {
        (target.n_columns() == self.0.len()).then_some(())?;
        let recode = |(column, known): (Target, &Vec<String>)| {
            Classification(known).recode(&column).map(Cow::into_owned)
        };
        let columns: Vec<_> =
            target.class_columns().zip(self.0).map(recode).collect::<Option<_>>()?;
        let labels = |column: &Target| column.outcome().labels().map(<[_]>::to_vec);
        let outcome = Outcome::MultiClasses(columns.iter().map(labels).collect::<Option<_>>()?);
        Some(Cow::Owned(target.with_values(outcome, interleave(&columns), columns.len())))
    }
}
