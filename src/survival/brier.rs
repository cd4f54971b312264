//! The Brier score under censoring (Graf, Schmoor, Sauerbrei and Schumacher, 1999).

use ndarray::ArrayView2;

use super::curve::{Curve, Grid};
use crate::data::Target;
use crate::task::{RiskSets, Spell};
use crate::{Error, Result, job};

/// The squared error of predicted `survival` (rows x `times`), averaged over the rows and, by the
/// trapezoid rule, over the span of the ascending `times`. For one time it is the score there.
///
/// A row that was censored by a time is left out there. The others make up for it, by counting in
/// inverse proportion to their chance of not being censored, which is estimated from `censoring`.
///
/// ```
/// use weald::ndarray::array;
/// use weald::{Target, survival};
///
/// let outcomes = Target::survival(&[1.0, 4.0], &[1.0, 0.0], None)?;
/// let guess = array![[0.5, 0.5], [0.5, 0.5]];
/// assert_eq!(survival::integrated_brier(guess.view(), &[2.0, 3.0], &outcomes, &outcomes)?, 0.25);
/// # Ok::<(), weald::Error>(())
/// ```
pub fn integrated_brier(
    survival: ArrayView2<f64>,
    times: &[f64],
    target: &Target,
    censoring: &Target,
) -> Result<f64> {
    target.expect_causes().and(censoring.expect_causes())?;
    target.expect_rows(survival.nrows())?;
    if target.has_entries() || censoring.has_entries() {
        return Err(Error::Data("the Brier score is not defined for rows with an entry".into()));
    }
    let is_rising = times.is_sorted_by(|a, b| a < b) && times.iter().all(|time| time.is_finite());
    if !is_rising || times.len() != survival.ncols() {
        let remedy = "give finite times in ascending order, one for each point of the curves";
        return Err(Error::setting("times", format!("{:.60}", format!("{times:?}")), remedy));
    }
    // In this order, an event leaves the risk set before a censoring at the same time.
    let order = censoring.order_by_time();
    let reversed = |at: usize| {
        let (spell, weight) =
            (censoring.spell(order[at] as usize), censoring.weight(order[at] as usize));
        (Spell { cause: (spell.cause == 0).into(), ..spell }, weight)
    };
    let sets = RiskSets::new(1, false, order.len(), reversed);
    let inverse_chances = |times: &[f64]| {
        let mut chances = vec![0.0; times.len()];
        Grid::new(Curve::Survival, 1, times)?.trace(&sets, &mut chances);
        let inverse = |chance: f64| if chance > 0.0 { chance.recip() } else { 0.0 };
        Ok::<Vec<_>, Error>(chances.into_iter().map(inverse).collect())
    };
    let own_times: Vec<_> = (0..target.n_rows()).map(|row| target.spell(row).time).collect();
    let (if_alive, if_dead) = (inverse_chances(times)?, inverse_chances(&own_times)?);

    let (mut sums, mut total) = (vec![0.0; times.len()], 0.0);
    for (row, curve) in survival.outer_iter().enumerate() {
        job::checkpoint()?;
        let (spell, weight) = (target.spell(row), target.weight(row));
        let if_dead = if spell.cause > 0 { if_dead[row] } else { 0.0 };
        for (at, &alive) in curve.iter().enumerate() {
            sums[at] += weight
                * match spell.time > times[at] {
                    true => if_alive[at] * (1.0 - alive).powi(2),
                    false => if_dead * alive.powi(2),
                };
        }
        total += weight;
    }
    let span = times[times.len() - 1] - times[0];
    let area = |at: usize| sums[at - 1].midpoint(sums[at]) * ((times[at] - times[at - 1]) / span);
    Ok(if times.len() == 1 { sums[0] } else { (1..times.len()).map(area).sum() } / total)
}
