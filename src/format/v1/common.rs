//! The features, the outcome and the settings of growth, in format 1.

use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
#[serde(from = "(Vec<(String, Kind)>, bool)")]
pub(super) struct Schema {
    names: Vec<String>,
    kinds: Vec<(usize, Kind)>,
    named: bool,
}

impl From<(Vec<(String, Kind)>, bool)> for Schema {
    fn from((features, named): (Vec<(String, Kind)>, bool)) -> Self {
        let (names, kinds): (_, Vec<_>) = features.into_iter().unzip();
        let is_listed = |(_, kind): &(usize, Kind)| !matches!(kind, Kind::Numeric(Unit::Number));
        Self { names, kinds: kinds.into_iter().enumerate().filter(is_listed).collect(), named }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) enum Kind {
    Numeric(Unit),
    Ordinal(Vec<String>),
    Categorical(Levels),
    Identifier,
    Empty,
}

#[derive(Deserialize, Serialize)]
pub(super) enum Unit {
    Number,
    Boolean,
    Date,
    Datetime,
    Time,
    Duration,
}

#[derive(Deserialize, Serialize)]
pub(super) enum Levels {
    Text(Vec<String>),
    Numbers(Vec<f64>),
    Times(Unit, Vec<f64>),
}

#[derive(Deserialize, Serialize)]
pub(super) enum Outcome {
    Number,
    Classes(Vec<String>),
}

#[derive(Deserialize, Serialize)]
pub(super) struct Growth {
    criterion: Criterion,
    splitter: Splitter,
    max_features: MaxFeatures,
    min_samples_split: u32,
    min_samples_leaf: u32,
    max_depth: Option<u32>,
    max_leaf_nodes: Option<u32>,
    min_impurity_decrease: f64,
    monotonic_cst: Vec<i8>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Criterion {
    SquaredError,
    Poisson,
    Gini,
    Entropy,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Splitter {
    Best,
    Random,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MaxFeatures {
    All,
    Sqrt,
    Log2,
    Fraction(f64),
    Count(usize),
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ClassWeight {
    Balanced,
    Given(Vec<f64>),
}
