//! Error as trees are added: on the rows that each tree did not draw, or on held-out rows.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::model::Forest;
use crate::data::{Outcome, Rows, Target};
use crate::metrics::Metrics;
use crate::tree::Block;
use crate::{Result, job, memory};

/// Errors are summed block by block, so the number of blocks must not follow the number of threads.
const BLOCKS: usize = 16;

/// How a forest does on training rows, each scored only by the trees that did not draw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutOfBag {
    /// The errors, over rows that were out of bag at least once.
    pub metrics: Metrics,
    /// The error after 1, 2, ... trees.
    pub curve: Vec<f64>,
    /// What each row was predicted to be.
    pub votes: Votes,
}

/// The trees' predictions for each row, added up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Votes {
    /// Rows x outputs.
    pub sums: Array2<f64>,
    /// The number of trees that predicted each row.
    pub counts: Vec<u32>,
}

impl Votes {
    /// The mean prediction of each row, or NaN for one that no tree predicted.
    pub fn predictions(&self) -> Array2<f64> {
        let mut means = self.sums.clone();
        for (mut row, &count) in means.outer_iter_mut().zip(&self.counts) {
            row /= f64::from(count);
        }
        means
    }
}

/// A set of training rows, one bit each.
pub(crate) struct RowSet(Vec<u64>);

impl RowSet {
    /// The members within a block, counted from its start, which is a multiple of 64.
    pub fn within(&self, block: Range<usize>) -> impl Iterator<Item = usize> {
        let words = self.0[block.start / 64..block.end.div_ceil(64)].iter().enumerate();
        words.flat_map(|(at, &word)| {
            let rest = |&bits: &u64| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
            let remainders = std::iter::successors((word != 0).then_some(word), rest);
            remainders.map(move |bits| at * 64 + bits.trailing_zeros() as usize)
        })
    }
}

impl OutOfBag {
    /// Scores a forest on its training data. `None` if no row of any weight was ever out of bag.
    pub(crate) fn of(forest: &Forest, rows: &dyn Rows, target: &Target) -> Result<Option<Self>> {
        if forest.sampler.draws_all() {
            return Ok(None);
        }
        let (votes, curve) = forest.follow(rows, target, Some(&forest.undrawn_rows()?))?;
        if curve.last().is_none_or(|error| error.is_nan()) {
            return Ok(None);
        }
        Ok(Some(Self { metrics: Metrics::of(votes.predictions().view(), target)?, curve, votes }))
    }
}

impl Forest {
    /// The error on `rows` after 1, 2, ... trees: mean squared error, or the share misclassified.
    pub fn error_curve(&self, rows: &dyn Rows, target: &Target) -> Result<Vec<f64>> {
        self.expect_schema(rows)?;
        self.expect_target(rows, target)?;
        Ok(self.follow(rows, target, None)?.1)
    }

    /// For each tree, the training rows that it did not draw.
    pub(crate) fn undrawn_rows(&self) -> Result<Vec<RowSet>> {
        let word =
            |counts: &[u32]| counts.iter().rfold(0, |bits, &n| bits << 1 | u64::from(n == 0));
        let undrawn = |counts: &mut Vec<u32>, &key: &u64| {
            job::checkpoint()?;
            self.sampler.draw_counts(key, counts);
            Ok(RowSet(counts.chunks(64).map(word).collect()))
        };
        self.keys.par_iter().map_init(Vec::new, undrawn).collect()
    }

    /// Adds the trees in order, each for its own rows or else for all, and notes the error after each.
    fn follow(
        &self,
        rows: &dyn Rows,
        target: &Target,
        rows_of_tree: Option<&[RowSet]>,
    ) -> Result<(Votes, Vec<f64>)> {
        let (n_rows, width, length) =
            (rows.n_rows(), self.outcome.width(), Block::length(rows, BLOCKS));
        let mut sums = memory::zeros([n_rows, width], "the predictions")?;
        let mut counts = vec![0; n_rows];
        let follow_block = |(at, (sums, counts)): (usize, (&mut [f64], &mut [u32]))| {
            let block = Block::read(rows, at * length..at * length + counts.len());
            let mut score = Score::new(target, block.rows(), sums, counts);
            let add_tree = |(at, tree): (usize, &crate::tree::Tree)| {
                let arrive = |row, leaf| score.add(row, tree.leaf(leaf));
                match rows_of_tree {
                    Some(sets) => block.walk(tree, sets[at].within(block.rows()), arrive)?,
                    None => block.walk_all(tree, arrive)?,
                }
                Ok((score.loss(), score.weight))
            };
            self.trees.iter().enumerate().map(add_tree).collect::<Result<Vec<_>>>()
        };
        let blocks = sums.as_slice_mut().expect("a new array").par_chunks_mut(length * width);
        let blocks = blocks.zip(counts.par_chunks_mut(length)).with_max_len(1).enumerate();
        let blocks: Vec<_> = blocks.map(follow_block).collect::<Result<_>>()?;
        let error = |tree: usize| {
            let loss: f64 = blocks.iter().map(|block| block[tree].0).sum();
            loss / blocks.iter().map(|block| block[tree].1).sum::<f64>()
        };
        Ok((Votes { sums, counts }, (0..self.trees.len()).map(error).collect()))
    }
}

/// The running loss of one block of rows.
struct Score<'a> {
    target: &'a Target,
    first_row: usize,
    sums: &'a mut [f64],
    counts: &'a mut [u32],
    /// Each row's likeliest class so far. Only a class that gains can take the lead.
    leaders: Vec<usize>,
    /// Each row's weighted loss, padded for summing in lanes.
    losses: Vec<[f64; 8]>,
    /// Of the rows that have a prediction.
    weight: f64,
}

impl<'a> Score<'a> {
    fn new(
        target: &'a Target,
        rows: Range<usize>,
        sums: &'a mut [f64],
        counts: &'a mut [u32],
    ) -> Self {
        let (leaders, losses) = (vec![0; rows.len()], vec![[0.0; 8]; rows.len().div_ceil(8)]);
        Self { target, first_row: rows.start, sums, counts, leaders, losses, weight: 0.0 }
    }

    #[inline(always)]
    fn add(&mut self, row: usize, leaf: crate::tree::Leaf) {
        let truth = self.target.values()[self.first_row + row];
        let weight = self.target.weight(self.first_row + row);
        if self.counts[row] == 0 {
            self.weight += weight;
        }
        self.counts[row] += 1;
        let sums = &mut self.sums[row * self.target.outcome().width()..];
        let loss = if matches!(self.target.outcome(), Outcome::Number) {
            leaf.add_to(sums);
            (sums[0] / f64::from(self.counts[row]) - truth).powi(2)
        } else {
            let leader = &mut self.leaders[row];
            leaf.for_each(|class, share| {
                sums[class] += share;
                let (own, lead) = (sums[class], sums[*leader]);
                let leads = (own > lead) | (own == lead) & (class < *leader);
                *leader = std::hint::select_unpredictable(leads, class, *leader);
            });
            f64::from(*leader as f64 != truth)
        };
        self.losses.as_flattened_mut()[row] = weight * loss;
    }

    fn loss(&self) -> f64 {
        let add =
            |sums: [f64; 8], losses: &[f64; 8]| std::array::from_fn(|at| sums[at] + losses[at]);
        self.losses.iter().fold([0.0; 8], add).iter().sum()
    }
}
