//! Error as trees are added: on the rows that each tree did not draw, or on held-out rows.

use std::ops::Range;
use std::sync::Arc;

use ndarray::aview1;
use rayon::prelude::*;

use super::bags::RowSet;
use super::importance::{Arrival, Covariances, OutOfBagResiduals};
use super::model::Forest;
use super::out_of_bag::{OutOfBag, Votes};
use crate::Result;
use crate::data::{Rows, Target};
use crate::metrics::Metrics;
use crate::task::{CostMatrix, Leaf, Loss, likeliest, with_task};
use crate::tree::{Block, Tree};

/// Errors are summed block by block, so the number of blocks must not follow the number of threads.
const BLOCKS: usize = 16;
/// The leaves that rows reach are kept for a batch of trees, of about this many rows x trees.
const BATCH_CELLS: usize = 1 << 21;
/// Rows and votes are read again for each batch, so it has at least this many trees.
const SMALLEST_BATCH: usize = 64;

impl Forest {
    /// Adds the out-of-bag results and the corrected importance, if they are asked for and a row of
    /// some weight is ever out of bag. It goes on from those of `earlier`, a forest of its first
    /// trees, if that has them all.
    pub(super) fn scored(
        mut self,
        rows: &dyn Rows,
        target: &Target,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let bags = self.settings.out_of_bag.then(|| self.bags(rows)).transpose()?;
        let Some(bags) = bags.filter(|bags| !bags.hold_every_row()) else { return Ok(self) };
        let (n_features, width) = (self.schema.features.len(), self.outcome.width());
        let earlier = earlier.and_then(|own| own.out_of_bag.as_ref().zip(own.covariances.as_ref()));
        let (mut curve, mut votes, mut covariances) = match earlier {
            Some((OutOfBag { curve: Some(curve), votes: Some(votes), .. }, covariances)) => {
                (curve.clone(), votes.clone(), covariances.clone())
            }
            _ => (Vec::new(), Votes::none(rows.n_rows(), width)?, Covariances::zero(n_features)),
        };
        let (truths, costs) = (&*target.truths(), self.settings.costs.as_ref());
        let matrix = CostMatrix::of(costs, &self.outcome);
        let residuals = OutOfBagResiduals::new(&self, &bags, truths);
        let keys_per_row = rows.nonzeros().map_or(n_features, |_| 0);
        let batch =
            (BATCH_CELLS / rows.n_rows()).max(SMALLEST_BATCH).max(2 * (keys_per_row + width));
        for trees in self.trees[curve.len()..].chunks(batch) {
            let undrawn = bags.undrawn_rows_of(curve.len()..curve.len() + trees.len())?;
            let blocks = with_task!(&self.outcome, task => {
                let (costs, undrawn) = (matrix.as_ref(), Some(&undrawn[..]));
                score_blocks(task, costs, trees, undrawn, rows, truths, &mut votes)?
            });
            curve.extend((0..trees.len()).map(|tree| error_after(tree, &blocks)));
            let arrivals = |tree| blocks.iter().map(move |block| block.arrivals_in(tree));
            residuals.add_trees(trees, arrivals, &mut covariances)?;
        }
        if curve.last().is_none_or(|error| error.is_nan()) {
            return Ok(self);
        }
        let predictions = votes.predictions();
        let metrics = Some(Metrics::of_model(&self.outcome, costs, predictions.view(), target)?);
        votes.target = Some(Arc::new(target.clone()));
        self.out_of_bag = Some(OutOfBag { metrics, curve: Some(curve), votes: Some(votes) });
        self.covariances = (covariances.weight > 0.0).then_some(covariances);
        Ok(self)
    }

    /// The error on `rows` after 1, 2, ... trees: mean squared error, or the fraction
    /// misclassified. For survival times, it is the mean Poisson deviance of the risk scores.
    pub fn error_curve(&self, rows: &dyn Rows, target: &Target) -> Result<Vec<f64>> {
        self.expect_schema(rows)?;
        let target = &*self.own_target(rows, target)?;
        let target = &*target.truths();
        let mut votes = Votes::none(rows.n_rows(), self.outcome.width())?;
        let costs = CostMatrix::of(self.settings.costs.as_ref(), &self.outcome);
        let blocks = with_task!(&self.outcome, task => {
            score_blocks(task, costs.as_ref(), &self.trees, None, rows, target, &mut votes)?
        });
        Ok((0..self.trees.len()).map(|tree| error_after(tree, &blocks)).collect())
    }
}

/// The losses of one block of rows as trees are added, and the leaves that it reached.
struct BlockScores {
    /// After each tree, the loss and the weight of the rows that have a prediction.
    losses: Vec<(f64, f64)>,
    /// Those of out-of-bag rows, tree after tree.
    arrivals: Vec<Arrival>,
    /// Where each tree's arrivals start, and then their number.
    starts: Vec<usize>,
}

impl BlockScores {
    fn arrivals_in(&self, tree: usize) -> &[Arrival] {
        &self.arrivals[self.starts[tree]..self.starts[tree + 1]]
    }
}

fn error_after(tree: usize, blocks: &[BlockScores]) -> f64 {
    let loss: f64 = blocks.iter().map(|block| block.losses[tree].0).sum();
    loss / blocks.iter().map(|block| block.losses[tree].1).sum::<f64>()
}

/// Adds the trees to `votes` in order, each for its own rows or else for all.
fn score_blocks(
    task: impl Loss + Sync,
    costs: Option<&CostMatrix>,
    trees: &[Tree],
    rows_of_tree: Option<&[RowSet]>,
    rows: &dyn Rows,
    target: &Target,
    votes: &mut Votes,
) -> Result<Vec<BlockScores>> {
    let (width, length) = (votes.sums.ncols(), Block::length(rows, BLOCKS));
    let score_block = |(at, (sums, counts)): (usize, (&mut [f64], &mut [u32]))| {
        let block = Block::read(rows, at * length..at * length + counts.len());
        let mut score = Score::new(task, costs, target, width, block.rows(), sums, counts);
        let (first_row, sets) = (block.rows().start, rows_of_tree.unwrap_or_default());
        // A bootstrap leaves out just under three eighths of the rows.
        let mut arrivals = Vec::with_capacity(sets.len() * block.rows().len() * 3 / 8);
        let (mut losses, mut starts) = (Vec::with_capacity(trees.len()), vec![0]);
        let choose = |tree: usize, rows: &mut Vec<u32>| match sets.get(tree) {
            Some(set) => set.within(block.rows()).for_each(|row| rows.push(row as u32)),
            None => rows.extend(0..block.rows().len() as u32),
        };
        block.walk_chosen(trees, choose, |tree, rows, leaves| {
            let reached = rows.iter().copied().zip(leaves.iter().copied());
            for (row, leaf) in reached.clone() {
                score.add(row as usize, trees[tree].leaf(leaf as usize));
            }
            if rows_of_tree.is_some() {
                arrivals.extend(reached.map(|(row, leaf)| (first_row as u32 + row, leaf)));
            }
            losses.push((score.loss(), score.weight()));
            starts.push(arrivals.len());
        })?;
        Ok(BlockScores { losses, arrivals, starts })
    };
    let blocks = votes.sums.as_slice_mut().expect("row-major sums").par_chunks_mut(length * width);
    let blocks = blocks.zip(votes.counts.par_chunks_mut(length)).with_max_len(1).enumerate();
    blocks.map(score_block).collect()
}

fn misclassified(costs: &CostMatrix, sums: &[f64], truth: &[f64]) -> f64 {
    f64::from(costs.decide(aview1(sums)) as f64 != truth[0])
}

/// The running loss of one block of rows.
struct Score<'a, T> {
    task: T,
    /// They pick the class that is right or wrong, in place of the task.
    costs: Option<&'a CostMatrix>,
    target: &'a Target,
    /// The forest's outputs. The target may have more classes, which never lead.
    width: usize,
    first_row: usize,
    sums: &'a mut [f64],
    counts: &'a mut [u32],
    /// The position of each row's largest sum, for a loss that keeps it up to date.
    largest: Vec<usize>,
    /// Each row's weighted loss, padded for summing in lanes.
    losses: Vec<[f64; 8]>,
    /// Of the rows that have a prediction, unless more have got one since it was summed. It is
    /// summed in row order, so that it is the same wherever growth was paused.
    weight: Option<f64>,
}

impl<'a, T: Loss> Score<'a, T> {
    fn new(
        task: T,
        costs: Option<&'a CostMatrix>,
        target: &'a Target,
        width: usize,
        rows: Range<usize>,
        sums: &'a mut [f64],
        counts: &'a mut [u32],
    ) -> Self {
        let largest = sums.chunks(width).map(likeliest).collect();
        let losses = vec![[0.0; 8]; rows.len().div_ceil(8)];
        let mut score = Self {
            task,
            costs,
            target,
            width,
            first_row: rows.start,
            sums,
            counts,
            largest,
            losses,
            weight: None,
        };
        for row in 0..rows.len() {
            if score.counts[row] > 0 {
                let (sums, truth) =
                    (&score.sums[row * width..][..width], target.row(rows.start + row));
                let loss = match costs {
                    None => task.loss(sums, score.counts[row], truth),
                    Some(costs) => misclassified(costs, sums, truth),
                };
                score.note_loss(row, loss);
            }
        }
        score
    }

    #[inline(always)]
    fn add(&mut self, row: usize, leaf: Leaf) {
        if self.counts[row] == 0 {
            self.weight = None;
        }
        self.counts[row] += 1;
        let votes = (&mut self.sums[row * self.width..][..self.width], &mut self.largest[row]);
        let truth = self.target.row(self.first_row + row);
        let loss = match self.costs {
            None => self.task.add_and_score(leaf, votes, self.counts[row], truth),
            Some(costs) => {
                leaf.add_to(votes.0);
                misclassified(costs, votes.0, truth)
            }
        };
        self.note_loss(row, loss);
    }

    #[inline(always)]
    fn note_loss(&mut self, row: usize, loss: f64) {
        self.losses.as_flattened_mut()[row] = self.target.weight(self.first_row + row) * loss;
    }

    fn weight(&mut self) -> f64 {
        let predicted = self.counts.iter().zip(self.first_row..).filter(|(count, _)| **count > 0);
        *self.weight.get_or_insert_with(|| predicted.map(|(_, row)| self.target.weight(row)).sum())
    }

    fn loss(&self) -> f64 {
        let add =
            |sums: [f64; 8], losses: &[f64; 8]| std::array::from_fn(|at| sums[at] + losses[at]);
        self.losses.iter().fold([0.0; 8], add).iter().sum()
    }
}
