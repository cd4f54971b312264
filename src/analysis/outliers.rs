//! Breiman's outlier scores: how far each row is from the rest of its class.

use rayon::prelude::*;

use super::Proximity;
use super::centre::median;
use crate::data::{Rows, Target};
use crate::{Error, Forest, Result};

/// These turn a median and a mean absolute deviation into the standard deviation of a normal law.
const PER_MEDIAN_DEVIATION: f64 = 1.4826;
const PER_MEAN_DEVIATION: f64 = 1.2533;

impl Forest {
    /// How far each row is from the rows of its class, or without classes, from all rows.
    ///
    /// The raw score is the inverse of the sum of a row's squared proximities to those rows, itself
    /// included. Within each class, it is then centred on the median and divided by the median
    /// absolute deviation, or where that is 0 by the mean one.
    pub fn outlier_scores(&self, rows: &dyn Rows, target: Option<&Target>) -> Result<Vec<f64>> {
        target.map(|target| target.expect_rows(rows.n_rows())).transpose()?;
        if target.is_some_and(|target| target.outcome().class_lists().len() > 1) {
            let problem = "outlier scores compare a row with its class, but y has several targets";
            return Err(Error::Data(format!("{problem}; pass one of them, or none")));
        }
        let classes: Vec<_> = match target.filter(|target| target.outcome().labels().is_some()) {
            Some(target) => target.values().iter().map(|&class| class as u32).collect(),
            None => vec![0; rows.n_rows()],
        };
        let (leaves, index) = self.pair(rows, None, Proximity::All)?;
        let n_trees = self.trees.len() as f64;
        let mut scores = vec![0.0; rows.n_rows()];
        index.for_each(&leaves, scores.par_iter_mut().enumerate(), |row, neighbours, score| {
            // Whole counts add up exactly, so rows that tie are not told apart by rounding.
            let square = |&(other, proximity): &(u32, f64)| {
                let count = u64::from((proximity * n_trees + 0.5) as u32);
                u128::from(count * count * u64::from(classes[other as usize] == classes[row]))
            };
            *score = (neighbours.iter().map(square).sum::<u128>() as f64).recip();
        })?;
        let mut by_class: Vec<_> = scores.iter_mut().enumerate().collect();
        by_class.sort_by_key(|&(row, _)| classes[row]);
        for members in by_class.chunk_by_mut(|a, b| classes[a.0] == classes[b.0]) {
            let (centre, spread) = centre_and_spread(members.iter().map(|m| *m.1).collect());
            members.iter_mut().for_each(|(_, score)| **score = (**score - centre) / spread);
        }
        Ok(scores)
    }
}

fn centre_and_spread(mut scores: Vec<f64>) -> (f64, f64) {
    let centre = median(&mut scores);
    scores.iter_mut().for_each(|score| *score = (*score - centre).abs());
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    let spreads = [PER_MEDIAN_DEVIATION * median(&mut scores), PER_MEAN_DEVIATION * mean];
    (centre, spreads.into_iter().find(|&spread| spread > 0.0).unwrap_or(1.0))
}
