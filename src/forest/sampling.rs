//! Which rows each tree is grown on: the settings.

use serde::{Deserialize, Serialize};

use super::class_weight::ClassWeight;
use crate::{Error, Result};

/// How each tree's rows are drawn. Rows of weight 0 are never drawn, and count towards no size.
/// Other rows are drawn in proportion to their weight, up to a cap, which can leave fewer draws.
///
/// Where the target is [grouped](crate::Target::grouped), whole groups are drawn, and sizes count
/// groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// Whether a row can be drawn more than once.
    pub replace: bool,
    /// The number of draws.
    pub size: SampleSize,
    /// How the draws are divided among the classes.
    #[serde(default)]
    pub strata: Strata,
    /// Thins the sample: a draw is kept with probability (its class's weight / the largest).
    /// Weighting the criterion instead would do little, since weights cancel in pure leaves.
    pub class_weight: Option<ClassWeight>,
}

impl Default for Sampling {
    /// The bootstrap.
    fn default() -> Self {
        let size = SampleSize::Fraction(1.0);
        Self { replace: true, size, strata: Strata::Uniform, class_weight: None }
    }
}

/// How a tree's draws are divided among the classes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strata {
    /// By chance.
    #[default]
    Uniform,
    /// In proportion to their sizes, with at least one draw each.
    Stratified,
    /// Equally. A [`SampleSize::Fraction`] is then a fraction of the smallest class, for each
    /// class.
    Balanced,
    /// This many draws from each class, in their order.
    Counts(Vec<usize>),
    /// Stratified on a table of up to 500 rows or groups whose classes allow it, and else uniform.
    /// A uniform bag holds too few of the class of a row that it leaves out, which on a small table
    /// makes the out-of-bag error too high.
    Auto,
}

impl Sampling {
    /// The draws from each stratum, given how many rows or groups each one holds.
    pub(super) fn sizes(&self, available: &[usize]) -> Result<Vec<usize>> {
        let occupied = || available.iter().copied().filter(|&units| units > 0);
        let whole = match self.strata {
            Strata::Balanced => occupied().min().unwrap_or(0),
            _ => occupied().sum(),
        };
        let (asked, size) = match self.size {
            SampleSize::Fraction(fraction) => {
                (fraction, (fraction * whole as f64).round() as usize)
            }
            SampleSize::Count(count) => (count as f64, count),
        };
        if asked.is_nan() || asked <= 0.0 {
            return Err(Error::setting("sampling.size", asked, "draw at least one row"));
        }
        let sizes = match (&self.strata, self.size) {
            (Strata::Auto | Strata::Uniform | Strata::Stratified, _) => apportion(size, available),
            (Strata::Balanced, SampleSize::Fraction(_)) => vec![size.max(1); available.len()],
            (Strata::Balanced, _) => vec![(size / occupied().count()).max(1); available.len()],
            (Strata::Counts(counts), _) if counts.len() != available.len() => {
                let remedy = format!("give a count for each of the {} classes", available.len());
                return Err(Error::setting("sampling.strata", format!("{counts:?}"), remedy));
            }
            (Strata::Counts(counts), SampleSize::Fraction(1.0)) => counts.clone(),
            (Strata::Counts(_), _) => {
                let remedy =
                    "`sampling.strata` already gives each class's draws, so leave it unset";
                return Err(Error::setting("sampling.size", asked, remedy));
            }
        };
        let if_occupied = |(size, &units)| if units > 0 { size } else { 0 };
        Ok(sizes.into_iter().zip(available).map(if_occupied).collect())
    }

    /// The error for sizes that cannot be drawn, which blames the setting that gave them.
    pub(super) fn refuse_sizes(&self, remedy: impl std::fmt::Display) -> Error {
        match (&self.strata, self.size) {
            (Strata::Counts(counts), _) => {
                Error::setting("sampling.strata", format!("{counts:?}"), remedy)
            }
            (_, SampleSize::Fraction(fraction)) => {
                Error::setting("sampling.size", fraction, remedy)
            }
            (_, SampleSize::Count(count)) => Error::setting("sampling.size", count, remedy),
        }
    }
}

/// Divides `total` in proportion to `parts` by largest remainder, and then gives each at least one.
pub(super) fn apportion(total: usize, parts: &[usize]) -> Vec<usize> {
    let whole = parts.iter().sum::<usize>() as u128;
    let quota = |at: usize| total as u128 * parts[at] as u128;
    let mut sizes: Vec<_> = (0..parts.len()).map(|at| (quota(at) / whole) as usize).collect();
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(quota(at) % whole));
    order[..total - sizes.iter().sum::<usize>()].iter().for_each(|&at| sizes[at] += 1);
    sizes.into_iter().map(|size| size.max(1)).collect()
}

/// The number of draws for one tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SampleSize {
    /// This fraction of the rows, rounded, and at least one.
    Fraction(f64),
    /// This many.
    Count(usize),
}
