//! The held-out risk of each subtree in a cp table.

use std::iter::{once, repeat_n};

use rayon::prelude::*;

use super::cp_table::CpRow;
use super::fit::{Fit, Grown, Root};
use super::folds::Rounds;
use super::policy::Purpose;
use super::rates::Prior;
use super::risk;
use super::split::{locate, route};
use crate::split::Draw;
use crate::task::with_task;
use crate::tree::{Limits, Partitioner, survives};
use crate::{Result, job};

/// Rounds are run this many at a time and added in order, which bounds memory and fixes the bits.
const ROUNDS_AT_ONCE: usize = 64;

/// The weighted sums of losses and of their squares. A loss of 1 is the root's mean risk.
type Sums = [f64; 2];

struct Validation<'a> {
    fit: &'a Fit<'a>,
    /// For each table, its tree's limits, and for each of its rows, the `cp` at which the rounds'
    /// trees stand in for it.
    trees: Vec<(Limits, Vec<f64>)>,
    /// The root's risk per unit of sample weight.
    mean_risk: f64,
    /// The same, with class weights counted as weight.
    risk_per_weight: f64,
    prior: Option<Prior>,
}

/// Fills in the cross-validated errors of the table of each of `limits`, unless no round has rows
/// on both sides.
pub(super) fn score(
    fit: &Fit,
    rounds: &Rounds,
    root: Root,
    limits: &[Limits],
    tables: &mut [&mut [CpRow]],
) -> Result<()> {
    let rows = || (0..fit.cases.n_rows()).filter(|&row| fit.cases.weight(row) > 0.0);
    let [weight, class_weighted] =
        [fit.given, fit.cases].map(|target| rows().map(|row| target.weight(row)).sum::<f64>());
    // A subtree is best over a range of `cp`, and is judged at their geometric middle.
    let cps = |table: &&mut [CpRow]| {
        let middles = table.windows(2).map(|rows| (rows[0].cp * rows[1].cp).sqrt());
        once(f64::INFINITY).chain(middles).collect()
    };
    let trees = limits.iter().copied().zip(tables.iter().map(cps)).collect();
    let [mean_risk, risk_per_weight] = [weight, class_weighted]
        .map(|weight| if root.risk > 0.0 { root.risk / weight } else { 1.0 });
    let validation = Validation { fit, trees, mean_risk, risk_per_weight, prior: root.prior };

    let n_rows_in_all = tables.iter().map(|table| table.len()).sum();
    let (mut steps, mut scored) = (vec![[0.0; 2]; n_rows_in_all], 0.0);
    for first in (0..rounds.len()).step_by(ROUNDS_AT_ONCE) {
        let batch = (first..rounds.len().min(first + ROUNDS_AT_ONCE)).into_par_iter();
        let run = |round| validation.run(rounds.counts(round, fit.cases.n_rows()));
        for (weight, own) in batch.with_max_len(1).map(run).collect::<Result<Vec<_>>>()? {
            scored += weight;
            steps.iter_mut().zip(own).for_each(|(step, own)| add(step, own, 1.0));
        }
    }
    // Sample weights count cases, as in rpart, but never fewer cases than there are rows.
    let n_cases = weight.max(rows().count() as f64) * (scored / weight).min(1.0);
    let mut steps = steps.into_iter().filter(|_| scored > 0.0);
    for table in tables {
        let mut sums = [0.0; 2];
        for (row, step) in table.iter_mut().zip(&mut steps) {
            add(&mut sums, step, 1.0);
            let [mean, mean_square] = sums.map(|sum| (sum / scored).max(0.0));
            row.cv_error = Some(mean);
            row.cv_std = Some(((mean_square - mean * mean).max(0.0) / n_cases).sqrt());
        }
    }
    Ok(())
}

impl Validation<'_> {
    /// Returns the weight that was scored, and how the sums change at each row of each table.
    fn run(&self, counts: [Vec<u32>; 2]) -> Result<(f64, Vec<Sums>)> {
        job::checkpoint()?;
        let [mut sample, held_out] = counts.map(|counts| self.fit.draws(counts));
        if sample.is_empty() || held_out.is_empty() {
            return Ok((0.0, Vec::new()));
        }
        let prior = self.prior.and_then(|whole| self.fit.root(&sample).prior.or(Some(whole)));
        let root =
            Root { risk: self.risk_per_weight * self.fit.weight(self.fit.cases, &sample), prior };
        let cp = self.trees.iter().filter_map(|tree| tree.1.last().copied()).reduce(f64::min);
        let grown = self.fit.grow(&mut sample, cp, root, Purpose::Score)?;
        let (weight, mut steps) = (self.fit.weight(self.fit.given, &held_out), Vec::new());
        let copies = repeat_n((grown, held_out), self.trees.len());
        for ((grown, mut held_out), (limits, cps)) in copies.zip(&self.trees) {
            let grown = self.fit.truncate(grown, *limits, root);
            steps.extend(self.steps(grown, cps, prior, &mut held_out)?);
        }
        Ok((weight, steps))
    }

    /// A node is a leaf from the table row that first splits its parent to the one that first
    /// splits it. So one walk scores every subtree, however long the table is.
    fn steps(
        &self,
        grown: Grown,
        cps: &[f64],
        prior: Option<Prior>,
        draws: &mut [Draw],
    ) -> Result<Vec<Sums>> {
        let Fit { dataset, target, settings, .. } = self.fit;
        let columns = dataset.columns();
        let stats = risk::of_nodes(grown.stats, target.outcome(), settings, prior);
        let costs = risk::pruning_costs(settings, target.outcome());
        let mut steps = vec![[0.0; 2]; cps.len() + 1];
        let (memory, spare) = (&mut Default::default(), &mut Default::default());
        let mut partitioner = Partitioner::new(fearless_simd::Level::new(), memory, spare);
        let mut pending = vec![(0, draws, 0)];
        while let Some((node, draws, from)) = pending.pop() {
            job::checkpoint()?;
            let split = locate(&grown.tree, node);
            let complexity = split.map_or(0.0, |(at, _)| grown.splits[at].complexity);
            let until = cps.partition_point(|&cp| !survives(complexity, cp));
            if from < until {
                let value = stats.value(node);
                let sums = if let Some(costs) = &costs {
                    let losses = costs.column(costs.decide(value.into()), value.len());
                    self.sum_losses(draws, |truth| losses[truth[0] as usize])
                } else {
                    with_task!(target.outcome(), task => {
                        self.sum_losses(draws, task.risk_of_row(settings.growth.criterion, &settings.risk, value))
                    })
                };
                add(&mut steps[from], sums, 1.0);
                add(&mut steps[until], sums, -1.0);
            }
            if let Some((_, children)) = split.filter(|_| until < cps.len()) {
                let n_left = partitioner.divide(draws, |row| {
                    let cell = |feature: usize| columns[feature].cell(row);
                    route((&grown.tree, &grown.splits), settings.missing, node, cell)
                        == Some(children[1])
                });
                let sides: [_; 2] = draws.split_at_mut(n_left).into();
                let sides = children.into_iter().zip(sides).filter(|(_, side)| !side.is_empty());
                pending.extend(sides.map(|(child, side)| (child, side, until)));
            }
        }
        steps.pop();
        Ok(steps)
    }

    /// `loss` gives the risk, for each unit of weight, of a row of the target.
    fn sum_losses(&self, draws: &[Draw], loss: impl Fn(&[f64]) -> f64) -> Sums {
        let (Fit { target, given, cases, priors, .. }, mut sums) = (self.fit, [0.0; 2]);
        let weighted = if priors.is_some() { cases } else { target };
        for draw in draws {
            let row = draw.row as usize;
            // Exposure and class weights scale the loss of a case, and add no cases.
            let scale = weighted.weight(row) / given.weight(row);
            let loss = scale * loss(target.row(row)) / self.mean_risk;
            add(&mut sums, [loss, loss * loss], f64::from(draw.count) * given.weight(row));
        }
        sums
    }
}

fn add(sums: &mut Sums, more: Sums, times: f64) {
    *sums = [sums[0] + times * more[0], sums[1] + times * more[1]];
}
