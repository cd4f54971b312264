//! One forest from forests that were grown on disjoint shards of a table's rows.

use serde::{Deserialize, Serialize};

use super::model::Forest;
use super::origin::Origin;
use super::out_of_bag::{OutOfBag, Votes};
use crate::Result;
use crate::metrics::Metrics;

/// The weighted moments of the targets that a shard's out-of-bag errors were measured on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TargetMoments {
    weight: f64,
    mean: f64,
    variance: f64,
}

impl TargetMoments {
    fn of(votes: &Votes) -> Option<Self> {
        let target = votes.target.as_ref()?;
        let sum = |term: &dyn Fn(f64) -> f64| {
            let rows = (0..votes.counts.len()).filter(|&row| votes.counts[row] > 0);
            rows.map(|row| target.weight(row) * term(target.values()[row])).sum::<f64>()
        };
        let weight = sum(&|_| 1.0);
        let mean = sum(&|y| y) / weight;
        Some(Self { weight, mean, variance: sum(&|y| (y - mean).powi(2)) / weight })
    }
}

impl Forest {
    /// Drops all that a newly fitted forest holds about single rows, and gives what
    /// [`from_shards`](Self::from_shards) needs in its place.
    pub fn into_shard(mut self) -> (Self, Option<TargetMoments>) {
        self.origin = Origin::Tables(self.origin.tables().to_vec());
        let votes = self.out_of_bag.as_mut().and_then(|results| results.votes.take());
        (self, votes.as_ref().and_then(TargetMoments::of))
    }

    /// [Merges](Self::merge) the forests of a table's shards. The out-of-bag errors are those of
    /// all rows together, each scored by the trees of its own shard that did not draw it.
    pub fn from_shards(shards: &[(&Self, Option<TargetMoments>)]) -> Result<Self> {
        let forests: Vec<_> = shards.iter().map(|&(forest, _)| forest).collect();
        let scores: Option<Vec<_>> = shards
            .iter()
            .map(|&(forest, moments)| forest.out_of_bag.as_ref()?.metrics.as_ref().zip(moments))
            .collect();
        let merged = Self::merge(&forests)?;
        let pooled =
            |scores: Vec<_>| OutOfBag { metrics: Some(pool(&scores)), curve: None, votes: None };
        Ok(Self { out_of_bag: scores.map(pooled), ..merged })
    }
}

fn pool(scores: &[(&Metrics, TargetMoments)]) -> Metrics {
    let total: f64 = scores.iter().map(|(_, moments)| moments.weight).sum();
    let average = |term: &dyn Fn(&TargetMoments) -> f64| {
        scores.iter().map(|(_, moments)| moments.weight / total * term(moments)).sum::<f64>()
    };
    let mean = average(&|moments| moments.mean);
    let variance = average(&|moments| moments.variance + (moments.mean - mean).powi(2));
    let (mut sums, mut confusions) = ([0.0; 3], None);
    for &(metrics, moments) in scores {
        let figures = match metrics {
            Metrics::Regression { mse, mae, r2 } => [mse, mae, r2],
            Metrics::Classification { error, log_loss, brier, confusion } => {
                confusions = Some(confusions.map_or(confusion.clone(), |sum| sum + confusion));
                [error, log_loss, brier]
            }
        };
        sums.iter_mut().zip(figures).for_each(|(sum, x)| *sum += moments.weight / total * x);
    }
    match (sums, confusions) {
        ([error, log_loss, brier], Some(confusion)) => {
            Metrics::Classification { error, log_loss, brier, confusion }
        }
        // A constant target has an R² of 0 or 1 in every shard.
        ([mse, mae, r2], None) if variance == 0.0 => Metrics::Regression { mse, mae, r2 },
        ([mse, mae, _], None) => Metrics::Regression { mse, mae, r2: 1.0 - mse / variance },
    }
}
