//! One forest from forests that were grown on disjoint shares of a table's rows.

use serde::{Deserialize, Serialize};

use super::model::Forest;
use super::origin::Origin;
use super::out_of_bag::{OutOfBag, Votes};
use crate::Result;
use crate::metrics::Metrics;

/// The weighted moments of the targets that a share's out-of-bag errors were measured on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scored {
    weight: f64,
    mean: f64,
    variance: f64,
}

impl Scored {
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
    /// [`from_shares`](Self::from_shares) needs in its place.
    pub fn into_share(mut self) -> (Self, Option<Scored>) {
        self.origin = Origin::Tables(self.origin.tables().to_vec());
        let votes = self.out_of_bag.as_mut().and_then(|results| results.votes.take());
        (self, votes.as_ref().and_then(Scored::of))
    }

    /// [Merges](Self::merge) the forests of a table's shares. The out-of-bag errors are those of
    /// all rows together, each scored by the trees of its own share that did not draw it.
    pub fn from_shares(shares: &[(&Self, Option<Scored>)]) -> Result<Self> {
        let forests: Vec<_> = shares.iter().map(|&(forest, _)| forest).collect();
        let scores: Option<Vec<_>> = shares
            .iter()
            .map(|&(forest, scored)| forest.out_of_bag.as_ref()?.metrics.as_ref().zip(scored))
            .collect();
        let merged = Self::merge(&forests)?;
        let pooled =
            |scores: Vec<_>| OutOfBag { metrics: Some(pool(&scores)), curve: None, votes: None };
        Ok(Self { out_of_bag: scores.map(pooled), ..merged })
    }
}

fn pool(scores: &[(&Metrics, Scored)]) -> Metrics {
    let total: f64 = scores.iter().map(|(_, scored)| scored.weight).sum();
    let average = |term: &dyn Fn(&Scored) -> f64| {
        scores.iter().map(|(_, scored)| scored.weight / total * term(scored)).sum::<f64>()
    };
    let mean = average(&|scored| scored.mean);
    let variance = average(&|scored| scored.variance + (scored.mean - mean).powi(2));
    let (mut sums, mut confusions) = ([0.0; 3], None);
    for &(metrics, scored) in scores {
        let figures = match metrics {
            Metrics::Regression { mse, mae, r2 } => [mse, mae, r2],
            Metrics::Classification { error, log_loss, brier, confusion } => {
                confusions = Some(confusions.map_or(confusion.clone(), |sum| sum + confusion));
                [error, log_loss, brier]
            }
        };
        sums.iter_mut().zip(figures).for_each(|(sum, x)| *sum += scored.weight / total * x);
    }
    match (sums, confusions) {
        ([error, log_loss, brier], Some(confusion)) => {
            Metrics::Classification { error, log_loss, brier, confusion }
        }
        // A constant target has an R² of 0 or 1 in every share.
        ([mse, mae, r2], None) if variance == 0.0 => Metrics::Regression { mse, mae, r2 },
        ([mse, mae, _], None) => Metrics::Regression { mse, mae, r2: 1.0 - mse / variance },
    }
}
