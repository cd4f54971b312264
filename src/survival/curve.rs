//! The estimates of Kaplan and Meier, Nelson and Aalen, and Aalen and Johansen.

use ndarray::Array3;
use serde::Deserialize;

use crate::data::{Target, expect_length};
use crate::task::RiskSets;
use crate::{Error, Result, job, memory};

/// Survival that exceeds a half by less than this has reached it.
const ROUNDING: f64 = 1e-12;

/// A function of time. Each includes the events at that very time, and is flat after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Curve {
    /// The chance of no event of any cause so far (Kaplan-Meier).
    Survival,
    /// The cumulative hazard of an event of any cause (Nelson-Aalen).
    CumulativeHazard,
    /// For each cause, the chance of an event of that cause so far (Aalen-Johansen).
    Incidence,
}

/// A curve, and the times at which it is asked for.
pub(super) struct Grid {
    curve: Curve,
    /// The causes that the curve tells apart.
    pub n_causes: usize,
    /// Ascending, each with its position as it was given.
    times: Vec<(f64, usize)>,
}

impl Grid {
    pub fn new(curve: Curve, n_causes: usize, times: &[f64]) -> Result<Self> {
        if times.is_empty() {
            return Err(Error::setting("times", "[]", "give at least one"));
        } else if let Some(time) = times.iter().find(|time| time.is_nan() || **time < 0.0) {
            return Err(Error::setting("times", time, "use times of 0 or more"));
        }
        let mut times: Vec<_> = times.iter().copied().zip(0..).collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(Self { curve, n_causes: if curve == Curve::Incidence { n_causes } else { 1 }, times })
    }

    /// The numbers in one curve.
    pub fn width(&self) -> usize {
        self.times.len() * self.n_causes
    }

    /// Fills times x causes.
    pub fn trace(&self, sets: &RiskSets, out: &mut [f64]) {
        for cause in 0..self.n_causes {
            let (mut step, mut survival, mut sum) = (sets.first_step(), 1.0, 0.0);
            for &(time, at) in &self.times {
                while step > 0 && sets.time(step) <= time {
                    let hazard = sets.hazard(step, None);
                    sum += match self.curve {
                        Curve::Incidence => survival * sets.hazard(step, Some(cause)),
                        Curve::Survival | Curve::CumulativeHazard => hazard,
                    };
                    survival *= 1.0 - hazard;
                    step -= 1;
                }
                out[at * self.n_causes + cause] = match self.curve {
                    Curve::Survival => survival,
                    Curve::CumulativeHazard => sum,
                    Curve::Incidence => sum.min(1.0),
                };
            }
        }
    }
}

pub(super) fn median_time(sets: &RiskSets) -> f64 {
    let mut survival = 1.0;
    let is_past_half = |&step: &usize| {
        survival *= 1.0 - sets.hazard(step, None);
        survival <= 0.5 + ROUNDING
    };
    sets.time((1..=sets.first_step()).rev().find(is_past_half).unwrap_or(0))
}

/// The observed curve of the rows in each of the `wanted` groups, such as the leaves of a single
/// tree: groups x `times` x causes. `groups` has a label for each row of `target`.
///
/// ```
/// use weald::Target;
/// use weald::survival::{Curve, curves_by_group};
///
/// let outcomes = Target::survival(&[1.0, 2.0, 3.0], &[1.0, 0.0, 1.0], None)?;
/// let alive = curves_by_group(&outcomes, &[7, 7, 8], &[7, 8], Curve::Survival, &[2.5])?;
/// assert_eq!([alive[[0, 0, 0]], alive[[1, 0, 0]]], [0.5, 1.0]);
/// # Ok::<(), weald::Error>(())
/// ```
pub fn curves_by_group(
    target: &Target,
    groups: &[u32],
    wanted: &[u32],
    curve: Curve,
    times: &[f64],
) -> Result<Array3<f64>> {
    let grid = Grid::new(curve, target.expect_causes()?, times)?;
    expect_length("groups", groups.len(), target.n_rows())?;
    let mut rows = target.order_by_time();
    rows.sort_by_key(|&row| groups[row as usize]);
    let mut values = memory::zeros([wanted.len(), times.len(), grid.n_causes], "the curves")?;
    let curves = values.as_slice_mut().expect("a new array").chunks_mut(grid.width());
    for (&group, out) in wanted.iter().zip(curves) {
        job::checkpoint()?;
        let start = rows.partition_point(|&row| groups[row as usize] < group);
        let end = rows.partition_point(|&row| groups[row as usize] <= group);
        grid.trace(&target.risk_sets(grid.n_causes, &rows[start..end]), out);
    }
    Ok(values)
}
