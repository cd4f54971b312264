//! The weights of classes, which forests and single trees resolve alike.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::data::Target;
use crate::literal::literal;
use crate::{Error, Result};

/// How much each class counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClassWeight {
    /// In inverse proportion to its total weight.
    Balanced,
    /// One weight for each class, in their order. With several targets, each one's classes follow
    /// those of the last, and a row weighs the product over its labels.
    Given(Vec<f64>),
}

impl ClassWeight {
    /// Each row's class, and each class's weight, which is 0 if it has no weight in `target`. With
    /// several targets, a row weighs the product over its labels, and rows of one weight are a
    /// class.
    pub(crate) fn resolve(&self, target: &Target) -> Result<(Vec<u32>, Vec<f64>)> {
        let refuse = |remedy| Err(Error::setting("class_weight", literal(self), remedy));
        let lists = target.outcome().class_lists();
        if let (true, Err(problem)) = (lists.is_empty(), target.outcome().expect_labels()) {
            return refuse(problem);
        }
        let n_classes: usize = lists.iter().map(|labels| labels.len()).sum();
        if let Self::Given(weights) = self
            && (weights.len() != n_classes || !weights.iter().all(|w| w.is_finite() && *w >= 0.0))
        {
            return refuse("give each class a finite weight of 0 or more");
        }
        let (mut by_target, mut start) = (Vec::new(), 0);
        for (column, labels) in lists.iter().enumerate() {
            by_target.push(self.of_column(target, column, start..start + labels.len()));
            start += labels.len();
        }
        let (classes, weights) = match by_target.len() {
            1 => (target.values().iter().map(|&class| class as u32).collect(), by_target.remove(0)),
            _ => products(target, &by_target),
        };
        if weights.iter().all(|&weight| weight == 0.0) {
            return refuse("give a positive weight to a class that occurs in y");
        }
        Ok((classes, weights))
    }

    /// The weights of one target's classes, which have these positions among all.
    fn of_column(&self, target: &Target, column: usize, classes: Range<usize>) -> Vec<f64> {
        let mut totals = vec![0.0; classes.len()];
        for row in 0..target.n_rows() {
            totals[target.row(row)[column] as usize] += target.weight(row);
        }
        let mean = totals.iter().sum::<f64>() / totals.iter().filter(|&&t| t > 0.0).count() as f64;
        let weight = |(total, class): (f64, usize)| match self {
            _ if total == 0.0 => 0.0,
            Self::Balanced => (mean / total).min(f64::MAX),
            Self::Given(weights) => weights[class],
        };
        totals.into_iter().zip(classes).map(weight).collect()
    }
}

/// Each row's position among the distinct products of its labels' weights, and those products.
fn products(target: &Target, by_target: &[Vec<f64>]) -> (Vec<u32>, Vec<f64>) {
    let (mut positions, mut products) = (FxHashMap::default(), Vec::new());
    let position = |row| {
        let weights = target.row(row).iter().zip(by_target).map(|(&at, own)| own[at as usize]);
        let start = f64::from(target.weight(row) > 0.0);
        let product = weights.fold(start, |product, weight| (product * weight).min(f64::MAX));
        *positions.entry(product.to_bits()).or_insert_with(|| {
            products.push(product);
            products.len() as u32 - 1
        })
    };
    ((0..target.n_rows()).map(position).collect(), products)
}
