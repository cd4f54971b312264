//! One class, predicted by the fraction of a leaf that each class makes up.

mod costs;
mod leaf;
mod loss;
mod risk;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub(crate) use self::costs::CostMatrix;
pub use self::costs::Costs;
pub(super) use self::leaf::{read_probabilities, write_probabilities};
pub use self::loss::likeliest;
pub use self::risk::Risk;
use super::{SplitRule, Task};
use crate::data::{Outcome, Target, refuse};
use crate::split::{Draw, Problem, Summary};
use crate::{Criterion, Result, limits};

/// The task of [`Outcome::Classes`], with its labels.
#[derive(Clone, Copy)]
pub(crate) struct Classification<'a>(pub &'a [String]);

impl Target {
    /// A classification target. Its classes are the distinct labels, sorted.
    pub fn labels<S: AsRef<str>>(cells: &[S]) -> Self {
        let mut labels: Vec<&str> = cells.iter().map(S::as_ref).collect();
        labels.sort_unstable();
        labels.dedup();
        let class = |cell: &S| labels.partition_point(|&label| label < cell.as_ref()) as f64;
        let values = cells.iter().map(class).collect();
        Self::new(Outcome::Classes(labels.into_iter().map(String::from).collect()), values, 1)
    }

    /// A classification target, from each row's position in `labels`.
    pub fn classes(codes: &[u32], labels: Vec<String>) -> Result<Self> {
        limits::CLASSES.check("y", labels.len())?;
        let values: Vec<f64> = codes.iter().map(|&code| code.into()).collect();
        let unknown = |code| code >= labels.len() as f64;
        refuse(&values, unknown, "y is not one of the classes", "drop those rows")?;
        Ok(Self::new(Outcome::Classes(labels), values, 1))
    }
}

/// Fails unless `criterion` is one for classes, and there are not too many of them.
pub(super) fn check_classes(criterion: Criterion, n_classes: usize) -> Result<()> {
    match criterion {
        Criterion::Gini | Criterion::Entropy => limits::CLASSES.check("y", n_classes),
        Criterion::LogRank
        | Criterion::SquaredError
        | Criterion::AbsoluteError
        | Criterion::Poisson => Err(criterion.refusal("y holds classes")),
    }
}

impl<'a> Task<'a> for Classification<'a> {
    const NOUN: &'static str = "classes";

    fn width(self) -> usize {
        self.0.len()
    }

    fn class_lists(self) -> Vec<&'a [String]> {
        vec![self.0]
    }

    fn check(self, criterion: Criterion) -> Result<()> {
        check_classes(criterion, self.width())
    }

    fn monotonic_obstacle(self) -> Option<String> {
        (self.width() > 2).then(|| format!("it needs two classes, and y has {}", self.width()))
    }

    fn recode<'t>(self, target: &'t Target) -> Option<Cow<'t, Target>> {
        let (found, known) = (target.outcome().labels()?, self.0);
        if found.starts_with(known) {
            return Some(Cow::Borrowed(target));
        }
        let positions: FxHashMap<_, _> = known.iter().zip(0..).collect();
        if !found.iter().any(|label| positions.contains_key(label)) {
            return None;
        }
        let mut labels = known.to_vec();
        let position = |label: &String| {
            positions.get(label).copied().unwrap_or_else(|| {
                labels.push(label.clone());
                labels.len() - 1
            })
        };
        let positions: Vec<_> = found.iter().map(position).collect();
        let values =
            target.values().iter().map(|&class| positions[class as usize] as f64).collect();
        Some(Cow::Owned(target.with_values(Outcome::Classes(labels), values, 1)))
    }
}

impl SplitRule for Classification<'_> {
    #[inline(always)]
    fn measure(self, problem: &Problem, draws: &[Draw], summary: &mut Summary) {
        summary.measure_classes(problem, draws, self.0.len());
    }
}
