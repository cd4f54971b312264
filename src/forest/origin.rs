//! What a forest remembers of the data that it was grown on.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::plan::SamplingPlan;
use crate::data::{Rows, Target};

/// The training data of a forest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// Every tree drew from one table, and its bag can be drawn again.
    Table(Fingerprint, SamplingPlan),
    /// The trees come from forests of these tables. Their bags are not kept.
    Tables(Vec<Fingerprint>),
}

impl Origin {
    pub fn tables(&self) -> &[Fingerprint] {
        match self {
            Self::Table(table, _) => std::slice::from_ref(table),
            Self::Tables(tables) => tables,
        }
    }
}

/// Hashes by which a training table is recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub n_rows: usize,
    pub features: u64,
    pub targets: u64,
    /// Of the weights and the groups.
    pub design: u64,
}

impl Fingerprint {
    pub fn of(rows: &dyn Rows, target: &Target) -> Self {
        let groups = xxh3_64(bytemuck::cast_slice(target.groups().unwrap_or_default()));
        let weights = bytemuck::cast_slice(target.weights().unwrap_or_default());
        Self {
            n_rows: rows.n_rows(),
            features: rows.fingerprint(),
            targets: hash_targets(target),
            design: xxh3_64_with_seed(weights, groups),
        }
    }

    /// The first argument of a fit in which a table differs from this one.
    pub fn difference(&self, rows: &dyn Rows, target: &Target) -> Option<&'static str> {
        let other = Self::of(rows, target);
        if self.n_rows != other.n_rows || !rows.has_fingerprint(self.features) {
            Some("X")
        } else if self.targets != other.targets {
            Some("y")
        } else {
            (self.design != other.design).then_some("sample_weight or groups")
        }
    }
}

pub(super) fn hash_targets(target: &Target) -> u64 {
    let one_zero: Vec<_> = target.values().iter().map(|y| y + 0.0).collect();
    xxh3_64(bytemuck::cast_slice(&one_zero))
}
