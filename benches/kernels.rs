//! Each kernel on its own, through the smallest public call that reaches it: `cargo bench`.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion as Bench, Throughput, criterion_group, criterion_main};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use weald::tree::Growth;
use weald::{Column, Criterion, Dataset, Forest, ForestSettings, Splitter, Table, Target};

const N_FEATURES: usize = 32;

/// Columns of whole numbers under `n_values`, or of fractions if that is `None`.
fn columns(n_rows: usize, n_values: Option<u32>) -> Vec<Vec<f64>> {
    let mut random = SplitMix64::seed_from_u64(1);
    let mut cell = |_| match n_values {
        Some(n_values) => f64::from(random.next_u32() % n_values),
        None => f64::from(random.next_u32()) / f64::from(u32::MAX),
    };
    (0..N_FEATURES).map(|_| (0..n_rows).map(&mut cell).collect()).collect()
}

fn table(columns: &[Vec<f64>], categorical: bool) -> Table<'_> {
    let columns = columns.iter().enumerate().map(|(at, cells)| {
        let column = Column::numbers(format!("x{at}"), &cells[..]);
        if categorical { column.categorical() } else { column }
    });
    Table::new(columns).unwrap()
}

/// The sum of three columns, cut into classes if the criterion needs them.
fn target(columns: &[Vec<f64>], criterion: Criterion) -> Target {
    let sums: Vec<f64> =
        (0..columns[0].len()).map(|row| columns[..3].iter().map(|c| c[row]).sum()).collect();
    if !criterion.is_for_classes() {
        return Target::numbers(sums).unwrap();
    }
    Target::labels(&sums.iter().map(|sum| format!("{:.0}", 2.0 * sum)).collect::<Vec<_>>())
}

/// Stumps on all features, so that nearly all the time is one kernel's search of the root.
fn split(bench: &mut Bench) {
    use Criterion::{Entropy, Gini, SquaredError};
    let mut group = bench.benchmark_group("split");
    for (name, n_rows, n_values, criterion, splitter) in [
        ("lanes", 16, None, SquaredError, Splitter::Best),
        ("lanes, few values", 128, Some(12), SquaredError, Splitter::Best),
        ("lanes, sorted", 128, None, SquaredError, Splitter::Best),
        ("lanes, many classes", 128, None, Gini, Splitter::Best),
        ("histogram, few values", 20_000, Some(12), SquaredError, Splitter::Best),
        ("histogram", 20_000, None, SquaredError, Splitter::Best),
        ("histogram, many classes", 20_000, None, Gini, Splitter::Best),
        ("sweep", 20_000, None, Entropy, Splitter::Best),
        ("levels", 20_000, Some(100), SquaredError, Splitter::Best),
        ("random", 20_000, None, SquaredError, Splitter::Random),
    ] {
        let columns = columns(n_rows, n_values);
        let dataset = Dataset::new(&table(&columns, name == "levels")).unwrap();
        let target = target(&columns, criterion);
        let settings = ForestSettings {
            n_trees: 1_000_000 / n_rows,
            growth: Growth { max_depth: Some(1), splitter, ..Growth::full(criterion) },
            out_of_bag: false,
            ..ForestSettings::regression()
        };
        group.throughput(Throughput::Elements((settings.n_trees * n_rows * N_FEATURES) as u64));
        group.bench_function(name, |b| b.iter(|| Forest::fit(&dataset, &target, &settings)));
    }
}

fn rank(bench: &mut Bench) {
    let mut group = bench.benchmark_group("rank");
    for (name, n_values) in [("whole numbers", Some(256)), ("fractions", None)] {
        let columns = columns(100_000, n_values);
        let table = table(&columns, false);
        group.throughput(Throughput::Elements(100_000 * N_FEATURES as u64));
        group.bench_function(name, |b| b.iter(|| Dataset::new(&table)));
    }
}

fn walk(bench: &mut Bench) {
    let mut group = bench.benchmark_group("walk");
    for (name, categorical) in [("numbers", false), ("levels", true)] {
        let columns = columns(10_000, Some(12));
        let (table, target) =
            (table(&columns, categorical), target(&columns, Criterion::SquaredError));
        let settings = ForestSettings { n_trees: 50, ..ForestSettings::regression() };
        let forest = Forest::fit(&Dataset::new(&table).unwrap(), &target, &settings).unwrap();
        let rows = forest.rows(&table).unwrap();
        group.throughput(Throughput::Elements(10_000 * 50));
        group.bench_function(name, |b| b.iter(|| forest.predict(&rows)));
    }
}

criterion_group!(kernels, split, rank, walk);
criterion_main!(kernels);
