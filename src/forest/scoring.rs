//! Error as trees are added: on the rows that each tree did not draw, or on held-out rows.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::bags::RowSet;
use super::model::Forest;
use super::out_of_bag::{OutOfBag, Votes};
use crate::Result;
use crate::data::{Rows, Target};
use crate::metrics::Metrics;
use crate::task::{Leaf, Loss, likeliest, with_task};
use crate::tree::{Block, Tree};

/// Errors are summed block by block, so the number of blocks must not follow the number of threads.
const BLOCKS: usize = 16;

impl OutOfBag {
    /// Scores a forest on its training data, going on from the results of its first trees if
    /// `earlier` has them. `None` if no row of any weight was ever out of bag.
    pub(crate) fn of(
        forest: &Forest,
        rows: &dyn Rows,
        target: &Target,
        earlier: Option<&Self>,
    ) -> Result<Option<Self>> {
        let bags = forest.bags(rows)?;
        if bags.hold_every_row() {
            return Ok(None);
        }
        let (mut curve, mut votes) = match earlier {
            Some(Self { curve: Some(curve), votes: Some(votes), .. }) => {
                (curve.clone(), votes.clone())
            }
            _ => (Vec::new(), Votes::none(rows.n_rows(), forest.outcome.width())?),
        };
        let undrawn = bags.undrawn_rows_from(curve.len())?;
        let trees = &forest.trees[curve.len()..];
        curve.extend(with_task!(&forest.outcome, task => {
            follow(task, trees, Some(&undrawn), rows, target, &mut votes)?
        }));
        if curve.last().is_none_or(|error| error.is_nan()) {
            return Ok(None);
        }
        let metrics = Metrics::of(votes.predictions().view(), target)?;
        votes.target = Some(Arc::new(target.clone()));
        Ok(Some(Self { metrics: Some(metrics), curve: Some(curve), votes: Some(votes) }))
    }
}

impl Forest {
    /// The error on `rows` after 1, 2, ... trees: mean squared error, or the fraction misclassified.
    pub fn error_curve(&self, rows: &dyn Rows, target: &Target) -> Result<Vec<f64>> {
        self.expect_schema(rows)?;
        let target = &*self.own_target(rows, target)?;
        let mut votes = Votes::none(rows.n_rows(), self.outcome.width())?;
        with_task!(&self.outcome, task => follow(task, &self.trees, None, rows, target, &mut votes))
    }
}

/// Adds the trees to `votes` in order, each for its own rows or else for all, and gives the error
/// after each.
fn follow(
    task: impl Loss + Sync,
    trees: &[Tree],
    rows_of_tree: Option<&[RowSet]>,
    rows: &dyn Rows,
    target: &Target,
    votes: &mut Votes,
) -> Result<Vec<f64>> {
    let (width, length) = (votes.sums.ncols(), Block::length(rows, BLOCKS));
    let follow_block = |(at, (sums, counts)): (usize, (&mut [f64], &mut [u32]))| {
        let block = Block::read(rows, at * length..at * length + counts.len());
        let mut score = Score::new(task, target, width, block.rows(), sums, counts);
        let add_tree = |(at, tree): (usize, &Tree)| {
            let arrive = |row, leaf| score.add(row, tree.leaf(leaf));
            match rows_of_tree {
                Some(sets) => block.walk(tree, sets[at].within(block.rows()), arrive)?,
                None => block.walk_all(tree, arrive)?,
            }
            Ok((score.loss(), score.weight()))
        };
        trees.iter().enumerate().map(add_tree).collect::<Result<Vec<_>>>()
    };
    let blocks = votes.sums.as_slice_mut().expect("row-major sums").par_chunks_mut(length * width);
    let blocks = blocks.zip(votes.counts.par_chunks_mut(length)).with_max_len(1).enumerate();
    let blocks: Vec<_> = blocks.map(follow_block).collect::<Result<_>>()?;
    let error = |tree: usize| {
        let loss: f64 = blocks.iter().map(|block| block[tree].0).sum();
        loss / blocks.iter().map(|block| block[tree].1).sum::<f64>()
    };
    Ok((0..trees.len()).map(error).collect())
}

/// The running loss of one block of rows.
struct Score<'a, T> {
    task: T,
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
                score.note_loss(row, task.loss(sums, score.counts[row], truth));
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
        let loss = self.task.add_and_score(leaf, votes, self.counts[row], truth);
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
