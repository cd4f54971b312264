//! The time until an event, which may have several causes and which some rows never had.
//!
//! A row of the target is its time, its cause (0 if it was censored) and, with delayed entry, the
//! time at which it entered. Trees are split by a log-rank statistic, and a leaf holds one number,
//! its risk score. Survival curves are in [`crate::survival`].

mod concordance;
mod leaf;
mod loss;
mod risk_sets;
mod rule;

use std::borrow::Cow;

pub(crate) use self::concordance::concordance;
pub(crate) use self::risk_sets::{RiskSets, Spell};
use super::Task;
use crate::data::{LARGEST_TARGET, Outcome, Target, expect_length, limits, refuse};
use crate::{Criterion, Error, Result};

/// The task of [`Outcome::Survival`], with the number of its causes.
#[derive(Clone, Copy)]
pub(crate) struct Survival(pub usize);

/// The column that a target has only with delayed entry.
const ENTRY: usize = 2;
const TIME_FIRST: &str =
    "give the time first, and then 0 for a censored row, or 1, 2, ... for the cause of its event";

impl Target {
    /// Times to an event. An event of 0 means that the row was censored, and 1, 2, ... are causes.
    /// With `entries`, a row is at risk only after its entry, up to and including its time.
    ///
    /// ```
    /// use weald::Target;
    ///
    /// let (days, died) = ([310.0, 45.0, 120.0], [0.0, 1.0, 1.0]);
    /// assert_eq!(Target::survival(&days, &died, None)?.row(1), [45.0, 1.0]);
    /// assert!(Target::survival(&died, &days, None).is_err());
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn survival(times: &[f64], events: &[f64], entries: Option<&[f64]>) -> Result<Self> {
        expect_length("the event", events.len(), times.len())?;
        check_times(times, "the time")?;
        refuse(events, f64::is_nan, "the event is missing", "drop those rows")?;
        let most = limits::CAUSES.most;
        let is_no_cause = |event: f64| event.fract() != 0.0 || event < 0.0 || event > most as f64;
        let problem = format!("the event is not a whole number from 0 to {most}");
        refuse(events, is_no_cause, &problem, &format!("if the two are swapped, {TIME_FIRST}"))?;
        if let Some(entries) = entries {
            expect_length("entry", entries.len(), times.len())?;
            check_times(entries, "entry")?;
            let lengths = Vec::from_iter(times.iter().zip(entries).map(|(to, from)| to - from));
            let remedy = "a row must enter before it leaves, so check the order or drop those rows";
            refuse(&lengths, |length| length <= 0.0, "entry is at or after the time", remedy)?;
        }
        let row = |row: usize| {
            let entry = entries.map(|entries| entries[row]);
            [times[row], events[row]].into_iter().chain(entry)
        };
        // Adding zero turns -0 into 0, which then sorts with it.
        let values = (0..times.len()).flat_map(row).map(|value| value + 0.0).collect();
        let n_causes = events.iter().copied().fold(1.0, f64::max) as usize;
        Ok(Self::new(Outcome::Survival(n_causes), values, ENTRY + usize::from(entries.is_some())))
    }

    /// The number of causes. Fails unless this is a target of survival times.
    pub(crate) fn expect_causes(&self) -> Result<usize> {
        match self.outcome() {
            Outcome::Survival(n_causes) => Ok(*n_causes),
            other => Err(Error::Data(format!("y holds {}, not survival times", other.noun()))),
        }
    }

    pub(crate) fn has_entries(&self) -> bool {
        self.n_columns() > ENTRY
    }

    /// One row of a target of survival times.
    #[inline(always)]
    pub(crate) fn spell(&self, row: usize) -> Spell {
        let row = self.row(row);
        let entry = row.get(ENTRY).copied().unwrap_or(f64::NEG_INFINITY);
        Spell { entry, time: row[0], cause: row[1] as u32 }
    }

    /// The rows by time. One that is censored outlives an event at the same time.
    pub(crate) fn order_by_time(&self) -> Vec<u32> {
        let key = |row: usize| {
            let Spell { time, cause, .. } = self.spell(row);
            // The bits of a time sort as it does, and its sign bit is spare.
            (time.to_bits() << 1 | u64::from(cause == 0), row as u32)
        };
        let mut keys: Vec<_> = (0..self.n_rows()).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, row)| row).collect()
    }

    /// The risk sets of some rows, which are in order of time.
    pub(crate) fn risk_sets(&self, n_causes: usize, rows: &[u32]) -> RiskSets {
        let row = |at: usize| (self.spell(rows[at] as usize), self.weight(rows[at] as usize));
        RiskSets::new(n_causes, self.has_entries(), rows.len(), row)
    }

    /// For each row, the events that it would expect under the Nelson-Aalen hazard of all rows.
    fn expected_events(&self, order: &[u32]) -> Vec<f64> {
        let risk_sets = self.risk_sets(1, order);
        let (hazard, mut expected) = (risk_sets.cumulative_hazard(None), vec![0.0; order.len()]);
        for (at, &row) in order.iter().enumerate() {
            expected[row as usize] = risk_sets.expected(&hazard, at);
        }
        expected
    }
}

fn check_times(times: &[f64], name: &str) -> Result<()> {
    let problem = format!("{name} is missing, infinite or beyond 1e150");
    refuse(times, |time| time.is_nan() || time > LARGEST_TARGET, &problem, "drop those rows")?;
    let remedy = "count from the start of follow-up, or drop those rows";
    refuse(times, |time| time < 0.0, &format!("{name} is negative"), remedy)
}

impl Task<'_> for Survival {
    const NOUN: &'static str = "survival times";

    fn width(self) -> usize {
        1
    }

    fn check(self, criterion: Criterion) -> Result<()> {
        limits::CAUSES.check("y", self.0)?;
        match criterion {
            Criterion::LogRank if self.0 > 0 => Ok(()),
            _ => Err(criterion.refusal("y holds survival times, which need 'log_rank'")),
        }
    }

    fn check_target(self, _: Criterion, target: &Target) -> Result<()> {
        let spells = || (0..target.n_rows()).map(|row| target.spell(row));
        let counts = |(row, spell): (usize, Spell)| spell.cause > 0 && target.weight(row) > 0.0;
        // Whole times that stay below the events, and look like flags or are 0 more often than
        // they.
        let is_short = |Spell { time, .. }| time.fract() == 0.0 && time < self.0 as f64;
        let n_censored = spells().filter(|spell| spell.cause == 0).count();
        let is_swapped = self.0 > 2
            && spells().all(is_short)
            && (n_censored == 0 && spells().all(|spell| spell.time <= 2.0)
                || spells().filter(|spell| spell.time == 0.0).count() > n_censored);
        Err(Error::Data(if is_swapped {
            format!("the time and the event look swapped; {TIME_FIRST}")
        } else if !spells().enumerate().any(counts) {
            "no row of any weight has an event, so there is no hazard to fit".into()
        } else if self.0 == 2 && spells().all(|spell| spell.cause > 0) {
            "no row is censored and the event goes up to 2, as in R's coding of 1 for censored and \
             2 for dead; subtract 1 from it, or if they are two causes, number them 2 and 3"
                .into()
        } else {
            return Ok(());
        }))
    }

    fn arrange(self, target: &Target, weights: Option<&[f64]>) -> Option<(Vec<u32>, Target)> {
        Some(rule::arrange(target, weights))
    }

    fn monotonic_obstacle(self) -> Option<String> {
        Some("survival curves cannot be held to one direction".into())
    }

    fn recode<'t>(self, target: &'t Target) -> Option<Cow<'t, Target>> {
        Some(Cow::Borrowed(target))
    }
}
