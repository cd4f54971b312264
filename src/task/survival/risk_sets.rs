//! Who is at risk at each time of an event, from which every estimate of survival follows.

use std::hint::select_unpredictable;
use std::mem::replace;

use crate::data::limits;

/// Every cause fits in this many bits.
pub(super) const CAUSE_BITS: u32 = limits::CAUSES.most.ilog2() + 1;

/// One row's stay under observation. It is at risk at `t` if `entry < t <= time`.
#[derive(Clone, Copy)]
pub(crate) struct Spell {
    pub entry: f64,
    pub time: f64,
    /// 0 if it was censored.
    pub cause: u32,
}

/// A time at which some row had an event, with weights of rows.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Step {
    time: f64,
    at_risk: f64,
    events: f64,
}

/// The risk sets of some weighted rows. Steps run from the latest time to the earliest.
pub(crate) struct RiskSets {
    /// Step 0 is at infinity, and has no events.
    steps: Vec<Step>,
    /// Steps x causes. Empty for one cause.
    events_by_cause: Vec<f64>,
    n_causes: usize,
    /// For each row, the first step at which it is at risk.
    starts: Vec<u32>,
    /// For each row, the first step at which it has not yet entered. Empty without entries.
    ends: Vec<u32>,
}

impl RiskSets {
    /// `row` gives each of `n_rows` with its weight, in order of time. A censored row is at risk
    /// for an event at its own time only if it comes after it.
    #[inline(always)]
    pub fn new(
        n_causes: usize,
        has_entries: bool,
        n_rows: usize,
        row: impl Fn(usize) -> (Spell, f64),
    ) -> Self {
        let (mut steps, mut starts) = (bytemuck::zeroed_vec::<Step>(n_rows + 2), vec![0; n_rows]);
        steps[0].time = f64::INFINITY;
        let (mut last, mut last_time) = (0, f64::INFINITY.to_bits());
        let (mut at_risk, mut events) = (0.0, 0.0);
        // Events and censorings alternate at random, so no branch depends on them. A censored row
        // writes to the next step, which an event then overwrites.
        for (at, start) in starts.iter_mut().enumerate().rev() {
            let (Spell { time, cause, .. }, weight) = row(at);
            let event_time = select_unpredictable(cause > 0, time.to_bits(), last_time);
            last += u32::from(event_time != last_time);
            last_time = event_time;
            at_risk += weight;
            events += weight * event_flag(cause);
            *start = last + u32::from(cause == 0);
            steps[*start as usize] = Step { time, at_risk, events };
        }
        steps.truncate(last as usize + 1);
        // So far each step has the events of all later ones too.
        let mut later = 0.0;
        for step in &mut steps {
            step.events -= replace(&mut later, step.events);
        }
        let mut sets =
            Self { steps, events_by_cause: Vec::new(), n_causes, starts, ends: Vec::new() };
        if has_entries {
            sets.remove_before_entry((0..n_rows).map(&row));
        }
        if n_causes > 1 {
            sets.count_causes((0..n_rows).map(&row));
        }
        sets
    }

    fn remove_before_entry(&mut self, rows: impl Iterator<Item = (Spell, f64)>) {
        let mut entering = vec![0.0; self.steps.len() + 1];
        self.ends.extend(rows.map(|(spell, weight)| {
            let end = self.steps.partition_point(|step| step.time > spell.entry);
            entering[end] += weight;
            end as u32
        }));
        let mut absent = 0.0;
        for (step, entering) in self.steps.iter_mut().zip(entering) {
            absent += entering;
            step.at_risk = (step.at_risk - absent).max(step.events);
        }
    }

    fn count_causes(&mut self, rows: impl Iterator<Item = (Spell, f64)>) {
        self.events_by_cause.resize(self.steps.len() * self.n_causes, 0.0);
        for ((spell, weight), &step) in rows.zip(&self.starts).filter(|row| row.0.0.cause > 0) {
            let cause = spell.cause as usize - 1;
            self.events_by_cause[step as usize * self.n_causes + cause] += weight;
        }
    }

    /// The events at a step: of one cause, counted from 0, or of any.
    #[inline(always)]
    fn events(&self, step: usize, cause: Option<usize>) -> f64 {
        match cause.filter(|_| self.n_causes > 1) {
            Some(cause) => self.events_by_cause[step * self.n_causes + cause],
            None => self.steps[step].events,
        }
    }

    /// The fraction of those at risk at a step that have their event there.
    #[inline(always)]
    pub fn hazard(&self, step: usize, cause: Option<usize>) -> f64 {
        self.events(step, cause) / self.steps[step].at_risk.max(f64::MIN_POSITIVE)
    }

    /// The earliest step. Later ones have lower numbers, and step 0 is at infinity.
    pub fn first_step(&self) -> usize {
        self.steps.len() - 1
    }

    #[inline(always)]
    pub fn time(&self, step: usize) -> f64 {
        self.steps[step].time
    }

    /// The weight of all events of one cause, or of any.
    pub fn total_events(&self, cause: Option<usize>) -> f64 {
        (0..self.steps.len()).map(|step| self.events(step, cause)).sum()
    }

    /// The Nelson-Aalen estimate at each step, and then 0.
    #[inline(always)]
    pub fn cumulative_hazard(&self, cause: Option<usize>) -> Vec<f64> {
        let (mut sums, mut sum) = (vec![0.0; self.steps.len() + 1], 0.0);
        for step in (0..self.steps.len()).rev() {
            sum += self.hazard(step, cause);
            sums[step] = sum;
        }
        sums
    }

    /// How much of a [cumulative hazard](Self::cumulative_hazard) a row was at risk for.
    #[inline(always)]
    pub fn expected(&self, hazard: &[f64], row: usize) -> f64 {
        let at_entry = self.ends.get(row).map_or(0.0, |&end| hazard[end as usize]);
        hazard[self.starts[row] as usize] - at_entry
    }
}

/// 1 for an event and 0 for none. On x86, a float made from a comparison compiles to a branch.
#[inline(always)]
pub(super) fn event_flag(cause: u32) -> f64 {
    f64::from((cause + (1 << CAUSE_BITS) - 1) >> CAUSE_BITS)
}
