//! One forest from forests that were grown on disjoint shards of a table's rows.

use serde::{Deserialize, Serialize};

use super::model::Forest;
use super::origin::Origin;
use super::out_of_bag::{OutOfBag, Votes};
use crate::Result;
use crate::metrics::Metrics;

/// The weighted moments of the targets that a shard's out-of-bag errors were measured on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetMoments {
    weight: f64,
    /// The mean and variance of each target.
    columns: Vec<(f64, f64)>,
}

impl TargetMoments {
    fn of(votes: &Votes) -> Option<Self> {
        let target = votes.target.as_ref()?;
        let sum = |term: &dyn Fn(&[f64]) -> f64| {
            let rows = (0..votes.counts.len()).filter(|&row| votes.counts[row] > 0);
            rows.map(|row| target.weight(row) * term(target.row(row))).sum::<f64>()
        };
        let weight = sum(&|_| 1.0);
        let moments = |at: usize| {
            let mean = sum(&|y| y[at]) / weight;
            (mean, sum(&|y| (y[at] - mean).powi(2)) / weight)
        };
        Some(Self { weight, columns: (0..target.n_columns()).map(moments).collect() })
    }
}

impl Forest {
    /// Drops all that a newly fitted forest holds about single rows, and gives what
    /// [`from_shards`](Self::from_shards) needs in its place.
    pub(crate) fn into_shard(mut self) -> (Self, Option<TargetMoments>) {
        self.origin = Origin::Tables(self.origin.tables().to_vec());
        let votes = self.out_of_bag.as_mut().and_then(|results| results.votes.take());
        (self, votes.as_ref().and_then(TargetMoments::of))
    }

    /// [Merges](Self::merge) the forests of a table's shards. The out-of-bag errors are those of
    /// all rows together, each scored by the trees of its own shard that did not draw it.
    pub(crate) fn from_shards(shards: &[(&Self, Option<TargetMoments>)]) -> Result<Self> {
        let forests: Vec<_> = shards.iter().map(|&(forest, _)| forest).collect();
        let scores: Option<Vec<_>> = shards
            .iter()
            .map(|(forest, moments)| {
                forest.out_of_bag.as_ref()?.metrics.as_ref().zip(moments.as_ref())
            })
            .collect();
        let merged = Self::merge(&forests)?;
        let pooled =
            |scores: Vec<_>| OutOfBag { metrics: Some(pool(&scores)), curve: None, votes: None };
        Ok(Self { out_of_bag: scores.map(pooled), ..merged })
    }
}

fn pool(scores: &[(&Metrics, &TargetMoments)]) -> Metrics {
    let total: f64 = scores.iter().map(|(_, moments)| moments.weight).sum();
    let variance = |at: usize| {
        let shards = || scores.iter().map(|(_, own)| (own.weight / total, own.columns[at]));
        let mean: f64 = shards().map(|(fraction, own)| fraction * own.0).sum();
        shards().map(|(fraction, own)| fraction * (own.1 + (own.0 - mean).powi(2))).sum()
    };
    let variances: Vec<_> = (0..scores[0].1.columns.len()).map(variance).collect();
    let parts: Vec<_> =
        scores.iter().map(|&(metrics, own)| (metrics, own.weight / total)).collect();
    Metrics::pool(&parts, &variances)
}
