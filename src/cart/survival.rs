//! Survival times as Poisson counts, after LeBlanc and Crowley (1992).
//!
//! Once time is measured in the cumulative hazard of all rows together, a row's event is a count of
//! 0 or 1 over that exposure. A Poisson tree on these predicts hazards relative to the whole table.
//!
//! ```
//! use weald::cart::{Folds, survival};
//! use weald::{Column, Criterion, Dataset, DecisionTree, Table, Target, TreeSettings};
//!
//! let table = Table::new([Column::text("arm", ["drug", "placebo"].repeat(20))])?;
//! let (times, events) = ([9.0, 2.0].repeat(20), Target::numbers([0.0, 1.0].repeat(20))?);
//! let exposure = survival::exposure(&times, &events)?;
//! let (dataset, settings) = (Dataset::new(&table)?, TreeSettings::new(Criterion::Poisson));
//! let tree =
//!     DecisionTree::fit_with(&dataset, &events, Some(&exposure), &Folds::Random(0), &settings)?;
//!
//! let hazards = tree.predict(&tree.rows(&table)?)?;
//! assert!(hazards[[0, 0]] < 1.0 && hazards[[1, 0]] > 1.0);
//! # Ok::<(), weald::Error>(())
//! ```

use super::model::DecisionTree;
use crate::data::{Target, refuse};
use crate::float::interpolate;
use crate::{Error, Result, task};

/// More event times than this are thinned to their quantiles, as in rpart.
const MOST_INTERVALS: usize = 1000;

/// Each row's exposure: the cumulative hazard at its time, where the hazard is constant between
/// event times. `events` is 1 for an event and 0 for a censored row. As in rpart, every row of
/// positive weight counts once towards the hazard.
pub fn exposure(times: &[f64], events: &Target) -> Result<Vec<f64>> {
    let rows = by_time(times, events)?;
    let had_event = |row: &&usize| events.values()[**row] == 1.0;
    let mut ends: Vec<_> = rows.iter().filter(had_event).map(|&row| times[row]).collect();
    ends.dedup();
    if ends.len() > MOST_INTERVALS {
        let step = |at: usize| (at * (ends.len() - 1)) as f64 / MOST_INTERVALS as f64;
        ends = (0..=MOST_INTERVALS).map(|at| interpolate(&ends, step(at))).collect();
    }
    let (Some(last), Some(&longest)) = (ends.last_mut(), rows.last()) else {
        return Err(Error::Data("no row has an event, so there is no hazard to fit".into()));
    };
    *last = times[longest];

    // For each interval: its start, the cumulative hazard there, and the hazard within it.
    let mut intervals = Vec::with_capacity(ends.len());
    let (mut at_risk, mut start, mut cumulative) = (&rows[..], 0.0, 0.0);
    for &end in &ends {
        let leaving;
        (leaving, at_risk) = at_risk.split_at(at_risk.partition_point(|&row| times[row] <= end));
        let lived = leaving.iter().map(|&row| times[row] - start).sum::<f64>()
            + at_risk.len() as f64 * (end - start);
        let hazard = leaving.iter().filter(had_event).count() as f64 / lived;
        intervals.push((start, cumulative, hazard));
        (start, cumulative) = (end, cumulative + hazard * (end - start));
    }
    let at_time = |&time: &f64| {
        let (start, cumulative, hazard) = intervals[intervals.partition_point(|i| i.0 < time) - 1];
        cumulative + hazard * (time - start)
    };
    Ok(times.iter().map(at_time).collect())
}

/// Harrell's concordance: among pairs in which one row is known to have outlived the other's event,
/// the weighted fraction in which it has the lower hazard. Equal hazards count half. NaN if there
/// is no such pair.
pub fn concordance(hazards: &[f64], times: &[f64], events: &Target) -> Result<f64> {
    events.expect_rows(hazards.len())?;
    check(times, events)?;
    let outcomes = Target::survival(times, events.values(), None)?;
    Ok(task::concordance(hazards, &outcomes.reweighted(events.weights().map(<[_]>::to_vec))))
}

impl DecisionTree {
    /// For a tree of rates or hazards, the weighted number of events in each node.
    pub fn events(&self) -> Option<Vec<f64>> {
        let stats = self.shrinkage.is_some().then(|| self.grown_stats())?;
        let events = |(node, weight): (usize, &f64)| {
            // A rate times its exposure gives back a whole count only up to rounding.
            let events = stats.value(node)[0] * weight;
            if (events - events.round()).abs() < 1e-9 * events { events.round() } else { events }
        };
        Some(stats.weights.iter().enumerate().map(events).collect())
    }

    /// For each node, the node of `pruned` that it became or was merged into.
    #[cfg(feature = "python")]
    pub(crate) fn nodes_in(&self, pruned: &Self) -> Vec<u32> {
        let mut nodes = vec![0; self.tree.n_nodes()];
        for node in 0..nodes.len() {
            let Some([left, right]) = self.tree.children(node) else { continue };
            let own = nodes[node] as usize;
            [nodes[left], nodes[right]] =
                pruned.tree.children(own).unwrap_or([own; 2]).map(|child| child as u32);
        }
        nodes
    }
}

/// The rows that have weight, by time. One that is censored outlives an event at the same time.
fn by_time(times: &[f64], events: &Target) -> Result<Vec<usize>> {
    check(times, events)?;
    let flags = events.values();
    let mut rows: Vec<_> = (0..times.len()).filter(|&row| events.weight(row) > 0.0).collect();
    rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]).then(flags[b].total_cmp(&flags[a])));
    Ok(rows)
}

fn check(times: &[f64], events: &Target) -> Result<()> {
    let (flags, given) = (events.values(), times.len());
    if given != flags.len() {
        return Err(Error::Data(format!("there are {given} times for {} events", flags.len())));
    }
    let is_invalid = |time: f64| !(time > 0.0 && time.is_finite());
    refuse(times, is_invalid, "the time is missing, infinite or not above 0", "drop those rows")?;
    let remedy = "give the time first, and then 1 for an event or 0 for a censored row";
    refuse(flags, |flag| flag != 0.0 && flag != 1.0, "the event is neither 0 nor 1", remedy)
}
