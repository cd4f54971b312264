//! A forest, and the models that hold one, in format 1.

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::arrays::{FixedU64, Floats, Matrix, Streams};
use super::common::{ClassWeight, Growth, Outcome, Schema};
use crate::codec;

#[derive(Deserialize, Serialize)]
pub(super) struct Forest<'a> {
    schema: Schema,
    outcome: Outcome,
    settings: Settings,
    #[serde(borrow)]
    trees: Streams<'a>,
    keys: Vec<FixedU64>,
    origin: Origin,
    out_of_bag: Option<OutOfBag>,
}

#[derive(Deserialize, Serialize)]
struct Settings {
    n_trees: usize,
    growth: Growth,
    sampling: Sampling,
    out_of_bag: bool,
    seed: FixedU64,
}

#[derive(Deserialize, Serialize)]
struct Sampling {
    replace: bool,
    size: SampleSize,
    strata: Strata,
    class_weight: Option<ClassWeight>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SampleSize {
    Fraction(f64),
    Count(usize),
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Strata {
    Uniform,
    Stratified,
    Balanced,
    Counts(Vec<usize>),
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Origin {
    Table(Fingerprint, SamplingPlan),
    Tables(Vec<Fingerprint>),
}

#[derive(Deserialize, Serialize)]
struct Fingerprint {
    n_rows: usize,
    features: FixedU64,
    targets: FixedU64,
    design: FixedU64,
}

#[derive(Deserialize, Serialize)]
struct SamplingPlan {
    n_rows: usize,
    replace: bool,
    sizes: Vec<usize>,
    keep_chances: Option<Vec<f64>>,
    drawable: Option<Packed>,
    classes: Option<Packed>,
    groups: Option<Packed>,
}

#[derive(Deserialize, Serialize)]
struct Packed {
    width: u8,
    bytes: ByteBuf,
}

#[derive(Deserialize, Serialize)]
struct OutOfBag {
    metrics: Option<Metrics>,
    curve: Option<Vec<f64>>,
    votes: Option<Votes>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Metrics {
    Regression { mse: f64, mae: f64, r2: f64 },
    Classification { error: f64, log_loss: f64, brier: f64, confusion: Matrix },
}

#[derive(Deserialize, Serialize)]
struct Votes {
    sums: Matrix,
    counts: Vec<u32>,
}

type QuantileFields<'a> = (Forest<'a>, Floats, Vec<(f64, f64)>, Streams<'a>);

#[derive(Deserialize, Serialize)]
#[serde(from = "QuantileFields<'a>", bound(deserialize = "'de: 'a"))]
pub(super) struct QuantileForest<'a> {
    forest: Forest<'a>,
    targets: Floats,
    depths: codec::Floats,
    running_weights: codec::Floats,
    leaves: Streams<'a>,
}

impl<'a> From<QuantileFields<'a>> for QuantileForest<'a> {
    fn from((forest, targets, calibration, leaves): QuantileFields<'a>) -> Self {
        let depths = calibration.iter().map(|&(depth, _)| depth).collect();
        let running_weights = calibration.iter().map(|&(_, weight)| weight).collect();
        Self { forest, targets, depths, running_weights, leaves }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct ProximityImputer<'a> {
    #[serde(borrow)]
    forest: Forest<'a>,
    typical_values: Floats,
    rounds: usize,
    donors: Matrix,
    #[serde(skip_deserializing)]
    pub fills: Option<&'a Bytes>,
}
