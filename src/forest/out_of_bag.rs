//! The out-of-bag results.

use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::data::Target;
use crate::metrics::Metrics;
use crate::{Result, memory};

/// How a forest does on training rows, each scored only by the trees that did not draw it.
///
/// A fit gives every part. A part that a merge cannot combine, or that a file left out, is absent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutOfBag {
    /// The errors, over rows that were out of bag at least once.
    pub metrics: Option<Metrics>,
    /// The error after 1, 2, ... trees.
    pub curve: Option<Vec<f64>>,
    /// What each row was predicted to be.
    pub votes: Option<Votes>,
}

/// The trees' predictions for each row, added up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Votes {
    /// Rows x outputs.
    #[serde(with = "crate::codec::matrix")]
    pub sums: Array2<f64>,
    /// The number of trees that predicted each row.
    pub counts: Vec<u32>,
    /// What merged votes are scored against. It is training data, so it never leaves the process.
    #[serde(skip)]
    pub(crate) target: Option<Arc<Target>>,
}

impl Votes {
    pub(super) fn none(n_rows: usize, width: usize) -> Result<Self> {
        let sums = memory::zeros([n_rows, width], "the predictions")?;
        Ok(Self { sums, counts: vec![0; n_rows], target: None })
    }

    /// The mean prediction of each row, or NaN for one that no tree predicted.
    pub fn predictions(&self) -> Array2<f64> {
        let mut means = self.sums.clone();
        for (mut row, &count) in means.outer_iter_mut().zip(&self.counts) {
            row /= f64::from(count);
        }
        means
    }
}
