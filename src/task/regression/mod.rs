//! One number, predicted by the mean of a leaf, or under absolute error by its median.

mod leaf;
mod loss;

use std::borrow::Cow;

use super::{SplitRule, Task};
use crate::data::{LARGEST_TARGET, Outcome, Target, refuse};
use crate::split::{Bounds, Draw, Problem, Searcher, Summary};
use crate::{Criterion, Result};

/// The task of [`Outcome::Number`].
#[derive(Clone, Copy)]
pub(crate) struct Regression;

impl Target {
    /// A regression target.
    pub fn numbers(values: impl Into<Vec<f64>>) -> Result<Self> {
        let values = values.into();
        refuse(&values, |y| y.is_nan(), "y is missing (NaN)", "drop those rows")?;
        let (problem, remedy) = ("y is infinite or beyond 1e150", "drop those rows or rescale y");
        refuse(&values, |y| y.abs() > LARGEST_TARGET, problem, remedy)?;
        Self::new(Outcome::Number, values, 1).within_scale()
    }
}

impl Task<'_> for Regression {
    const NOUN: &'static str = "numbers";

    fn width(self) -> usize {
        1
    }

    fn check(self, criterion: Criterion) -> Result<()> {
        match criterion {
            Criterion::SquaredError | Criterion::AbsoluteError | Criterion::Poisson => Ok(()),
            Criterion::Gini | Criterion::Entropy => {
                Err(criterion.refusal("y holds numbers, not classes"))
            }
            Criterion::LogRank => Err(criterion.refusal("y holds numbers, not survival times")),
        }
    }

    fn check_target(self, criterion: Criterion, target: &Target) -> Result<()> {
        let counts = target.values();
        let problem = if criterion != Criterion::Poisson {
            return Ok(());
        } else if counts.iter().any(|&count| count < 0.0) {
            "y has negative values, which no count or rate can; use squared error"
        } else if counts.iter().zip(0..).all(|(y, row)| y * target.weight(row) == 0.0) {
            "y is zero on every row, so there is no rate to fit"
        } else {
            return Ok(());
        };
        Err(criterion.refusal(problem))
    }

    fn monotonic_obstacle(self) -> Option<String> {
        None
    }

    fn recode<'t>(self, target: &'t Target) -> Option<Cow<'t, Target>> {
        Some(Cow::Borrowed(target))
    }
}

impl SplitRule for Regression {
    #[inline(always)]
    fn measure(self, problem: &Problem, draws: &[Draw], summary: &mut Summary) {
        summary.measure_numbers(problem, draws);
    }

    #[inline(always)]
    fn prepare(
        self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        bounds: Bounds,
        searcher: &mut Searcher,
    ) {
        match problem.criterion == Criterion::AbsoluteError {
            true => searcher.begin_medians(problem, summary, draws, bounds),
            false => searcher.begin_own(problem, summary, draws, bounds),
        }
    }
}
