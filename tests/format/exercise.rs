//! What the mutation test and the fuzzer do with a damaged file. Errors are fine; panics are not.

use std::sync::Arc;

use weald::cart::Pruning;
use weald::data::{Cell, Kind, Rows, Schema};
use weald::format::{Contents, Loaded, Model, VERSION};
use weald::survival::Curve;
use weald::{DecisionTree, Forest};
use xxhash_rust::xxh3::xxh3_64;

const VERSION_AT: usize = 8;
pub const HEADER_BYTES: usize = 32;

/// Gives a body the header that it needs.
pub fn seal(version: u64, body: &[u8]) -> Vec<u8> {
    let header = [version, body.len() as u64, xxh3_64(body)].map(u64::to_le_bytes);
    [b"\x89WEALD\r\n", header.as_flattened(), body].concat()
}

/// Corrects a file's header, loads it, and predicts with it. Says if it loaded.
pub fn load_and_use(file: &[u8]) -> bool {
    let version = if file.get(VERSION_AT) == Some(&1) { 1 } else { VERSION };
    let file = seal(version, file.get(HEADER_BYTES..).unwrap_or_default());
    let Ok(Loaded { model, .. }) = Loaded::from_bytes(&file) else { return false };
    match &model {
        Model::Forest(forest) => use_forest(forest),
        Model::Tree(tree) => use_tree(tree),
        Model::QuantileForest(forest, quantiles) => {
            let rows = AnyRows::new(forest.schema(), 5);
            quantiles.predict(forest, &rows, &[0.0, 0.3, 1.0]).expect("quantiles");
            let _ = quantiles.intervals(forest, &rows, 0.9);
        }
        Model::AutoForest(model) => {
            model.predict(&AnyRows::new(model.schema(), 20)).expect("a batch");
            model.predict(&AnyRows::new(model.schema(), 2)).expect("single rows");
            let _ = model.predict_interval(&AnyRows::new(model.schema(), 2), 0.9);
        }
        Model::SurvivalForest(forest, curves) => {
            use_forest(forest);
            let rows = AnyRows::new(forest.schema(), 5);
            curves.predict(forest, &rows, Curve::Incidence, &[0.0, 3.0]).expect("curves");
            curves.median_times(forest, &rows).expect("medians");
        }
        Model::IsolationForest(forest) => {
            forest.is_outlier(&AnyRows::new(forest.schema(), 20)).expect("scores");
            assert_eq!(forest.drawn_features().count(), forest.drawn_rows().count());
        }
        Model::Selection(selection) => {
            assert_eq!(selection.decisions().len(), selection.schema().features.len());
        }
        Model::RoughImputer(imputer) => {
            imputer.transform(&AnyRows::new(imputer.schema(), 5)).expect("rough fills");
        }
        Model::ProximityImputer(imputer) => {
            imputer.transform(&AnyRows::new(imputer.schema(), 5)).expect("fills");
        }
        _ => panic!("a new kind of model needs to be used here"),
    }
    let again = Contents::of(model.as_ref()).to_bytes().expect("what loads can be saved");
    Loaded::from_bytes(&again).expect("and loads again");
    true
}

fn use_forest(forest: &Forest) {
    let rows = AnyRows::new(forest.schema(), 20);
    forest.predict(&rows).expect("a batch");
    forest.predict(&AnyRows::new(forest.schema(), 2)).expect("single rows");
    let blanks = vec![Cell::Missing; forest.schema().features.len()];
    forest.row_predictor().predict(&blanks).expect("a row of missing values");
    forest.predict_trees(&rows).expect("each tree");
    forest.importance().expect("importance");
    forest.out_of_bag().and_then(|results| results.votes.as_ref()).map(|votes| votes.predictions());
    use_tree(&forest.tree(0).expect("the first tree"));
}

fn use_tree(tree: &DecisionTree) {
    let rows = AnyRows::new(tree.schema(), 20);
    tree.predict(&rows).expect("a batch");
    let _ = (tree.predict_labels(&rows), tree.importance(), tree.surrogate_importance());
    let _ = (tree.outline(), tree.rules(), tree.surrogates(), tree.to_string());
    for pruning in [Pruning::Cp(0.05), Pruning::OneStandardError] {
        if let Ok(pruned) = tree.prune(pruning) {
            pruned.predict(&rows).expect("a pruned tree");
        }
    }
}

/// Rows that suit any schema, with missing and extreme values.
struct AnyRows {
    schema: Arc<Schema>,
    n_rows: usize,
}

impl AnyRows {
    fn new(schema: &Arc<Schema>, n_rows: usize) -> Self {
        Self { schema: Arc::clone(schema), n_rows }
    }
}

impl Rows for AnyRows {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        const NUMBERS: [f64; 7] = [0.0, -1.0, 0.7, f64::INFINITY, -1e300, 1e15, 2.0];
        let kind = &self.schema.features[feature].kind;
        for (cell, row) in out.iter_mut().zip(start..) {
            let pick = (row + 1) * (2 * feature + 3);
            *cell = match kind {
                _ if (row + feature).is_multiple_of(4) => f64::NAN,
                Kind::Numeric(_) => NUMBERS[pick % NUMBERS.len()],
                _ => pick.checked_rem(kind.n_levels()).map_or(f64::NAN, |level| level as f64),
            };
        }
    }
}
