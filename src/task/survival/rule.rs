//! The fast log-rank rule of Sverdrup, Yang and LeBlanc (arXiv 2510.03665).
//!
//! In a node, let d be a row's event flag, and g the part of the node's Nelson-Aalen hazard that it
//! was at risk for. With O and E the weighted sums of d and g on a side, a split scores
//! (O - E)² x (1 / E_left + 1 / E_right). That is the gain in squared error of the labels
//! (d - g) / g with weights g, so the usual kernels find the best split.
//!
//! With several causes, (O - E)² becomes the sum over causes of each one's own, divided by its
//! fraction of the node's events. The weights stay those of all causes together.
//!
//! Rows are put in order of time once. Splits keep that order, so no node sorts.

use super::risk_sets::{CAUSE_BITS, event_flag};
use super::{RiskSets, Spell, Survival};
use crate::Criterion;
use crate::data::Target;
use crate::float::ROUNDER;
use crate::split::{Bounds, Draw, Problem, Searcher, Summary};
use crate::task::SplitRule;

/// The kernels need positive weights. So a row that was at risk for no event gets this fraction of
/// the mean weight, which is too little to change a gain.
const NEGLIGIBLE: f64 = 1e-12;

/// The rows in order of time, and a target for them with these columns: what a draw carries, the
/// events expected under the hazard of all rows, and the rank of any entry. It has `weights`.
pub(super) fn arrange(target: &Target, weights: Option<&[f64]>) -> (Vec<u32>, Target) {
    let order = target.order_by_time();
    let rows = || order.iter().map(|&row| row as usize);
    let expected = target.expected_events(&order);
    let mut times: Vec<_> = rows().map(|row| target.spell(row).time).collect();
    times.dedup();
    let rank = |time: f64| times.partition_point(|&other| other <= time) as u64;
    let columns = |row: usize| {
        let Spell { entry, time, cause } = target.spell(row);
        let carried = rank(time) << CAUSE_BITS | u64::from(cause);
        let entry = target.has_entries().then(|| rank(entry) as f64);
        [carried as f64, expected[row]].into_iter().chain(entry)
    };
    let values = rows().flat_map(columns).collect();
    let weights = weights.map(|weights| rows().map(|row| weights[row]).collect());
    let arranged = Target::new(target.outcome().clone(), values, target.n_columns());
    (order, arranged.reweighted(weights))
}

/// The rank of a draw's time, with its cause in the bits below that.
#[inline(always)]
fn carried(draw: &Draw) -> i64 {
    ((draw.target + ROUNDER).to_bits() - ROUNDER.to_bits()).cast_signed()
}

#[inline(always)]
pub(super) fn cause(draw: &Draw) -> u32 {
    carried(draw) as u32 % (1 << CAUSE_BITS)
}

/// A draw's events less those expected: of one cause, counted from 0, or of any.
#[inline(always)]
fn residual(draw: &Draw, of: Option<usize>, expected: f64) -> f64 {
    of.map_or(event_flag(cause(draw)), |of| f64::from(cause(draw) as usize == of + 1)) - expected
}

impl SplitRule for Survival {
    /// A node is pure if all its rows end at one time and in one way.
    #[inline(always)]
    fn measure(self, problem: &Problem, draws: &[Draw], summary: &mut Summary) {
        summary.measure_numbers(problem, draws);
    }

    #[inline(never)]
    fn prepare(
        self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        _: Bounds,
        searcher: &mut Searcher,
    ) {
        let (target, has_entries) = (problem.target, problem.target.has_entries());
        let sets = RiskSets::new(
            self.0,
            has_entries,
            draws.len(),
            #[inline(always)]
            |at| {
                let draw = &draws[at];
                let entry = if has_entries { target.spell(draw.row as usize).entry } else { 0.0 };
                let time = (carried(draw) >> CAUSE_BITS) as f64;
                (Spell { entry, time, cause: cause(draw) }, problem.weight(draw))
            },
        );
        let (hazard, events) = (sets.cumulative_hazard(None), sets.total_events(None));
        let least = (NEGLIGIBLE * events / summary.weight).max(f64::MIN_POSITIVE.sqrt());
        let (mut at, mut squares, per_weight) = (0, 0.0, summary.weight.recip());
        let relabel = |draw: &Draw| {
            let expected = sets.expected(&hazard, at);
            let (residual, scale) = (residual(draw, None, expected), expected.max(least));
            let weight = problem.weights.map_or(1.0, |weights| weights[draw.row as usize]);
            at += 1;
            squares += (problem.weight(draw) * per_weight * residual).powi(2);
            (residual / scale, (weight * scale).max(f64::MIN_POSITIVE))
        };

        // Each cause that occurs, with its cumulative hazard and the factor on its residuals.
        let of_cause = |cause| {
            let own = sets.total_events(Some(cause));
            (own > 0.0).then(|| (cause, sets.cumulative_hazard(Some(cause)), (events / own).sqrt()))
        };
        let causes = if self.0 > 1 { (0..self.0).filter_map(of_cause).collect() } else { vec![] };
        if causes.len() < 2 {
            let measure = |problem: &Problem, draws: &[Draw], summary: &mut Summary| {
                summary.measure_numbers(problem, draws);
            };
            searcher.begin_relabelled(problem, draws, Criterion::SquaredError, relabel, measure);
        } else {
            let (mut at, mut by_cause) = (0, 0.0);
            let label = |draw: &Draw, labels: &mut [[f64; 4]]| {
                let scale = sets.expected(&hazard, at).max(least);
                labels[labels.len() - 1] = [0.0; 4];
                for (label, (cause, own, factor)) in
                    labels.as_flattened_mut().iter_mut().zip(&causes)
                {
                    let residual = factor * residual(draw, Some(*cause), sets.expected(own, at));
                    by_cause += (problem.weight(draw) * per_weight * residual).powi(2);
                    *label = residual / scale;
                }
                at += 1;
            };
            searcher.begin_reweighted_vectors(problem, draws, relabel, causes.len(), label);
            squares = by_cause;
        }
        // An early event has a huge label, so the labels' own squares would overstate chance.
        searcher.set_chance_gain(squares / (events * per_weight).max(least) * summary.weight);
    }
}
