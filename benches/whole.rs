//! Whole calls through the crate, on a table like the `friedman` of the Python benchmarks.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::f64::consts::PI;

use criterion::{Criterion as Bench, criterion_group, criterion_main};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use weald::ndarray::{Array2, ArrayView1};
use weald::{
    Column, Criterion, Dataset, DecisionTree, Forest, ForestSettings, Table, Target, TreeSettings,
};

fn uniform(seed: u64) -> impl FnMut() -> f64 {
    let mut random = SplitMix64::seed_from_u64(seed);
    move || f64::from(random.next_u32()) / f64::from(u32::MAX)
}

/// Friedman's first problem in twenty columns.
fn friedman(n_rows: usize, seed: u64) -> (Array2<f32>, Target) {
    let mut uniform = uniform(seed);
    let cells = Array2::from_shape_simple_fn([n_rows, 20], || uniform() as f32);
    let target = response(&cells, 0, &mut uniform);
    (cells, target)
}

/// Friedman's function of five columns from `first` on, with uniform noise of unit variance.
fn response(cells: &Array2<f32>, first: usize, uniform: &mut impl FnMut() -> f64) -> Target {
    let response = |row: ArrayView1<f32>| {
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|at| f64::from(row[first + at]));
        let signal = 10.0 * (PI * a * b).sin() + 20.0 * (c - 0.5).powi(2) + 10.0 * d + 5.0 * e;
        signal + 12f64.sqrt() * (uniform() - 0.5)
    };
    Target::numbers(cells.outer_iter().map(response).collect::<Vec<_>>()).unwrap()
}

fn table(cells: &Array2<f32>) -> Table<'_> {
    Table::positional(cells.columns().into_iter().map(|column| Column::numbers("", column)))
        .unwrap()
}

fn whole(bench: &mut Bench) {
    let ((train, target), (test, _)) = (friedman(100_000, 1), friedman(25_000, 2));
    let (train, test) = (table(&train), table(&test));
    let settings =
        ForestSettings { n_trees: 40, out_of_bag: false, ..ForestSettings::regression() };
    let fit = || Forest::fit(&Dataset::new(&train).unwrap(), &target, &settings).unwrap();
    let (forest, tree_settings) = (fit(), TreeSettings::new(Criterion::SquaredError));

    let mut group = bench.benchmark_group("whole");
    group.sample_size(10);
    group.bench_function("fit", |b| b.iter(fit));
    let (cells, _) = friedman(20_000, 3);
    let columns: Vec<_> =
        (0..8).map(|first| response(&cells, first, &mut uniform(first as u64))).collect();
    let eight = Target::from_columns(&columns).unwrap();
    group.bench_function("fit eight targets", |b| {
        b.iter(|| Forest::fit(&Dataset::new(&table(&cells))?, &eight, &settings))
    });
    group.bench_function("predict", |b| b.iter(|| forest.predict(&forest.rows(&test)?)));
    group.bench_function("tree", |b| {
        b.iter(|| DecisionTree::fit(&Dataset::new(&train)?, &target, &tree_settings))
    });
}

criterion_group!(calls, whole);
criterion_main!(calls);
