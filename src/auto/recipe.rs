//! Which parts are tried on a table of a given shape, and with what fixed settings.

use super::linear::Shape;
use super::settings::Effort;
use crate::tree::MaxFeatures;

/// Up to this many rows, every row is held out by some copy.
const MOST_ROWS_ALL_HELD_OUT: usize = 12_000;
/// On a larger table, each of two copies holds out a tenth of the rows, or down to a twentieth
/// where that is still this many.
const LARGEST_FOLD: usize = 25_000;
const MOST_FOLDS: usize = 20;
/// Boosted leaves and linear effects hold a number for every class. With more classes than this,
/// only the forest is tried, whose leaves list just the classes that they hold.
const MOST_CLASSES: usize = 100;
/// With more features than this, the number that a split searches grows only with their root.
const WIDE: f64 = 50.0;
/// With more features than this, a copy is too costly to have more of them than a quick fit has.
const VERY_WIDE: usize = 1000;
/// A boosted tree is grown on this fraction of its copy's rows, and on at most about this many.
const SAMPLE_FRACTION: f64 = 0.8;
const LARGEST_SAMPLE: f64 = 150_000.0;

#[derive(Clone, Copy)]
pub(super) struct BoostingRecipe {
    /// The linear part that the first tree starts from, and a factor on it. At less than 1, trees
    /// can more easily overrule a line where it is wrong.
    pub start: Option<(Shape, f64)>,
    /// The fraction of the trees that have random splits, whose mean is smooth.
    pub random_fraction: f64,
    pub max_features: MaxFeatures,
    pub max_depth: u32,
    pub learning_rate: f64,
    /// The fraction of its copy's rows that a tree is grown on.
    pub sample_fraction: f64,
    /// The least number of rounds without gain after which boosting stops.
    pub patience: usize,
    pub most_rounds: usize,
}

pub(super) struct Recipe {
    /// The folds, and how many of them are validation folds.
    pub folds: [usize; 2],
    pub linear: Vec<Shape>,
    pub boosting: Vec<BoostingRecipe>,
    pub has_forest: bool,
}

impl Recipe {
    pub fn new(effort: Effort, n_rows: usize, n_features: usize, width: usize) -> Self {
        let folds = folds(if n_features > VERY_WIDE { Effort::Quick } else { effort }, n_rows);
        if width > MOST_CLASSES {
            return Self { folds, linear: Vec::new(), boosting: Vec::new(), has_forest: true };
        }
        let searched = (n_features as f64).min((WIDE * n_features as f64).sqrt());
        let features = |fraction: f64| MaxFeatures::Count((fraction * searched).ceil() as usize);
        // A tree is grown for one direction among the classes, so more classes need more rounds.
        let rounds = |count: f64| (count * (width as f64).sqrt()) as usize;
        let best_splits = BoostingRecipe {
            start: None,
            random_fraction: 0.0,
            max_features: features(1.0 / 3.0),
            max_depth: match n_rows {
                ..=MOST_ROWS_ALL_HELD_OUT => 6,
                60_001.. => 10,
                _ => 8,
            },
            learning_rate: 0.1,
            sample_fraction: SAMPLE_FRACTION.min(LARGEST_SAMPLE / n_rows as f64),
            patience: rounds(16.0),
            most_rounds: rounds(500.0),
        };
        let random_splits = BoostingRecipe {
            start: Some((Shape::Line, 0.6)),
            random_fraction: 1.0,
            max_features: features(0.5),
            learning_rate: 0.15,
            ..best_splits
        };
        let mixed_splits = BoostingRecipe {
            start: Some((Shape::Spline, 0.7)),
            random_fraction: 0.7,
            ..random_splits
        };
        let quick = BoostingRecipe {
            random_fraction: 0.3,
            max_features: features(0.4),
            learning_rate: 0.25,
            patience: rounds(8.0),
            most_rounds: rounds(100.0),
            ..random_splits
        };
        match effort {
            Effort::Standard => Self {
                folds,
                linear: vec![Shape::Line, Shape::Spline],
                boosting: vec![best_splits, random_splits, mixed_splits],
                has_forest: true,
            },
            Effort::Quick => {
                Self { folds, linear: vec![Shape::Line], boosting: vec![quick], has_forest: false }
            }
        }
    }
}

/// On a small table, more copies each miss fewer rows, and cost little.
fn folds(effort: Effort, n_rows: usize) -> [usize; 2] {
    match (n_rows, effort) {
        (..=MOST_ROWS_ALL_HELD_OUT, Effort::Quick) => [4, 4],
        (..=1500, Effort::Standard) => [10, 10],
        (..=MOST_ROWS_ALL_HELD_OUT, Effort::Standard) => [6, 6],
        _ => [n_rows.div_ceil(LARGEST_FOLD).clamp(10, MOST_FOLDS), 2],
    }
}
