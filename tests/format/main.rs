//! Each folder beside this file was saved from Python in one format. None is to be written again.

mod exercise;
mod newer;

use std::fs;
use std::path::{Path, PathBuf};

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use weald::data::{Cell, Unit};
use weald::format::{Contents, Loaded};
use weald::{Column, DecisionTree, Forest, Table};

const MUTANTS_PER_FILE: usize = 1500;
const MICROS_PER_DAY: f64 = 86_400e6;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format/v1")
}

/// Every kept file, of any format.
fn kept_files() -> impl Iterator<Item = PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let folders = entries(folder().parent().unwrap()).filter(|path| path.is_dir());
    let paths = folders.flat_map(move |folder| entries(&folder));
    paths.filter(|path| path.extension().is_some_and(|end| end == "weald"))
}

/// The same model in today's format.
fn saved_again(file: &[u8]) -> Vec<u8> {
    let Loaded { model, metadata } = Loaded::from_bytes(file).unwrap();
    Contents { model: model.as_ref(), metadata: &metadata, oob_predictions: true }
        .to_bytes()
        .unwrap()
}

/// The first rows of `v1/rows.json`, with the columns in another order.
fn rows() -> Table<'static> {
    Table::new([
        Column::text("street", [Some("street 21"), Some("street 17"), Some("street 37")]),
        Column::text("town", [Some("Rye"), Some("Hove"), Some("Hove")]),
        Column::text("size", [Some("S"), Some("M"), Some("L")]),
        Column::numbers("depot", vec![14.0, 3.0, 3.0]),
        Column::numbers("area", vec![0.346, f64::NAN, 0.33]),
        Column::numbers("garden", vec![0.0, 1.0, 1.0]),
        Column::numbers("blank", vec![f64::NAN, f64::NAN, f64::NAN]),
        Column::measures(
            "built",
            [10991.0, 11038.0, 10990.0].map(|day| day * MICROS_PER_DAY).to_vec(),
            Unit::Date,
        ),
    ])
    .unwrap()
}

#[test]
fn rust_predicts_what_python_did() {
    let table = rows();
    let forest = Forest::load(folder().join("forest_regressor.weald")).unwrap();
    let prices = forest.predict(&forest.rows(&table).unwrap()).unwrap();
    assert_eq!(prices.column(0).to_vec(), [3.499821707123033, 3.149281271263833, 6.16246408813586]);
    let cells = [
        Cell::Number(0.346),
        Cell::Label("Rye"),
        Cell::Label("street 21"),
        Cell::Label("S"),
        Cell::Number(14.0),
        Cell::Number(10991.0 * MICROS_PER_DAY),
        Cell::Number(0.0),
        Cell::Missing,
    ];
    assert_eq!(forest.row_predictor().predict(&cells).unwrap(), [prices[[0, 0]]]);

    let tree = DecisionTree::load(folder().join("tree_classifier.weald")).unwrap();
    assert_eq!(tree.predict_labels(&tree.rows(&table).unwrap()).unwrap(), ["fair", "high", "fair"]);
}

#[test]
fn a_file_of_another_kind_is_named() {
    let error = Forest::load(folder().join("tree_classifier.weald")).unwrap_err();
    assert!(error.to_string().ends_with("holds a single tree, and not a forest"), "{error}");
}

#[test]
fn what_was_read_is_written_to_the_same_bytes() {
    for path in kept_files() {
        let file = saved_again(&fs::read(&path).unwrap());
        assert_eq!(saved_again(&file), file, "{}", path.display());
    }
}

#[test]
fn damage_behind_a_right_checksum_is_refused_or_harmless() {
    let in_both_formats = |path: PathBuf| {
        let file = fs::read(&path).unwrap();
        let mut forms = vec![(saved_again(&file), path.clone()), (file, path)];
        forms.dedup();
        forms
    };
    for (file, path) in kept_files().flat_map(in_both_formats) {
        assert!(exercise::load_and_use(&file));
        let mut random = SplitMix64::seed_from_u64(0);
        let loads = |_: &usize| {
            let (mut mutant, choice) = (file.clone(), random.next_u32());
            let at = random.next_u32() as usize % file.len();
            match choice % 8 {
                0 => mutant.truncate(at),
                1 => drop(mutant.splice(at..at, [0xff; 4])),
                2 => mutant[at] = 0,
                3 => mutant[at] = (choice >> 8) as u8,
                _ => mutant[at] ^= 1 << ((choice >> 8) % 8),
            }
            exercise::load_and_use(&mutant)
        };
        let n_loaded = (0..MUTANTS_PER_FILE).filter(loads).count();
        assert!((1..MUTANTS_PER_FILE).contains(&n_loaded), "{n_loaded} of {}", path.display());
    }
}
