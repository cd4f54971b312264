//! A sum of an intercept, effects of single features, and weighted ensembles of trees.

use ndarray::{Array1, Array2};

use super::linear::Effect;
use crate::data::{Outcome, Rows};
use crate::tree::{Block, FEW_ROWS, Row, Tree};
use crate::{Result, memory};

/// Trees, of which there is at least one. It adds their mean, times its weight.
#[derive(Clone, Debug)]
pub(crate) struct Ensemble {
    /// What their leaves hold, which is one value for each score.
    pub outcome: Outcome,
    pub weight: f64,
    pub trees: Vec<Tree>,
}

/// What gives a row its scores. A part, and any blend of parts, has this one form.
#[derive(Clone, Debug)]
pub(crate) struct Additive {
    pub intercept: Array1<f64>,
    pub effects: Vec<Effect>,
    pub ensembles: Vec<Ensemble>,
}

impl Additive {
    pub fn constant(intercept: Array1<f64>) -> Self {
        Self { intercept, effects: Vec::new(), ensembles: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.intercept.len()
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.intercept *= factor;
        self.effects.iter_mut().for_each(|effect| effect.values *= factor);
        self.ensembles.iter_mut().for_each(|ensemble| ensemble.weight *= factor);
        self
    }

    pub fn shifted(mut self, shift: &Array1<f64>) -> Self {
        self.intercept += shift;
        self
    }

    /// The sum of two. Effects of one feature on the same knots become one.
    pub fn plus(mut self, other: Self) -> Self {
        self.ensembles.extend(other.ensembles);
        self.effects.extend(other.effects);
        self.effects.sort_by_key(|effect| (effect.feature, effect.knots.len()));
        self.effects.dedup_by(|later, earlier| {
            let is_alike = (later.feature, &later.knots) == (earlier.feature, &earlier.knots);
            is_alike.then(|| earlier.values += &later.values).is_some()
        });
        self.shifted(&other.intercept)
    }

    /// Rows x scores.
    pub fn scores(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        let width = self.width();
        let mut scores = memory::zeros([rows.n_rows(), width], "the predictions")?;
        let cells = scores.as_slice_mut().expect("a new array");
        if rows.n_rows() <= FEW_ROWS {
            let mut keys = Row::new(rows.schema());
            for (row, scores) in cells.chunks_exact_mut(width).enumerate() {
                keys.fill(rows.schema(), |feature| rows.cell(feature, row));
                self.fill(rows, row, scores, |trees, sums| {
                    keys.walk(trees, |tree, leaf| tree.leaf(leaf).add_to(sums));
                    Ok(())
                })?;
            }
        } else {
            Block::fill(rows, cells, |block, scores| {
                self.fill(rows, block.rows().start, scores, |trees, sums| {
                    block.add_predictions(trees, sums)
                })
            })?;
        }
        Ok(scores)
    }

    /// Scores a run of rows from `start` on. `add_trees` adds up some trees' leaves for them.
    fn fill(
        &self,
        rows: &dyn Rows,
        start: usize,
        scores: &mut [f64],
        add_trees: impl Fn(&[Tree], &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        let width = self.width();
        scores.iter_mut().zip(self.intercept.iter().cycle()).for_each(|(score, own)| *score = *own);
        let (mut cells, mut sums) = (vec![0.0; scores.len() / width], vec![0.0; scores.len()]);
        for effect in &self.effects {
            rows.read(effect.feature, start, &mut cells);
            let rows = cells.iter().zip(scores.chunks_exact_mut(width));
            rows.for_each(|(&cell, scores)| effect.add_to(cell, scores));
        }
        for Ensemble { weight, trees, .. } in &self.ensembles {
            sums.fill(0.0);
            add_trees(trees, &mut sums)?;
            let scale = weight / trees.len() as f64;
            scores.iter_mut().zip(&sums).for_each(|(score, sum)| *score += scale * sum);
        }
        Ok(())
    }
}
