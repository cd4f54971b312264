//! Grown trees against plain definitions: one row at a time, and one node at a time.

use super::*;
use crate::data::{RanksByRow, Rows};
use crate::random::Stream;
use crate::split::{Draw, Role};
use crate::{Column, Criterion, Dataset, Table, Target};

const N_ROWS: usize = 700;

/// A number, a number with missing values, a few levels, and more levels than a mask holds.
fn dataset(n_rows: usize) -> Dataset {
    let mut stream = Stream::new(1);
    let mut column = |n_values: usize, missing: f64| -> Vec<f64> {
        let cell =
            |_| if stream.fraction() < missing { f64::NAN } else { stream.below(n_values) as f64 };
        (0..n_rows).map(cell).collect()
    };
    let columns = [
        Column::numbers("a", column(1000, 0.0)),
        Column::numbers("b", column(30, 0.2)),
        Column::numbers("c", column(5, 0.1)).categorical(),
        Column::numbers("d", column(80, 0.0)).categorical(),
    ];
    Dataset::new(&Table::new(columns).unwrap()).unwrap()
}

/// One target of every task, each with a criterion that suits it.
fn targets(dataset: &Dataset) -> Vec<(Target, Criterion)> {
    let mut stream = Stream::new(2);
    let mut signal = |feature: usize| -> Vec<f64> {
        let part = |feature, row| (dataset.cell(feature, row) * 0.4).sin().max(-1.0);
        let value = |row| 3.0 + part(feature, row) + part(3, row) + stream.fraction();
        (0..dataset.n_rows()).map(value).collect()
    };
    let numbers = [1, 2].map(|feature| Target::numbers(signal(feature)).unwrap());
    let labels = |values: Vec<f64>| values.iter().map(|y| format!("{y:.0}")).collect::<Vec<_>>();
    let classes = [1, 2].map(|feature| Target::labels(&labels(signal(feature))));
    let weights: Vec<_> = (0..dataset.n_rows()).map(|row| 0.5 + (row % 4) as f64).collect();
    let [several_numbers, several_classes] =
        [&numbers, &classes].map(|columns| Target::from_columns(columns).unwrap());
    vec![
        (numbers[0].clone(), Criterion::SquaredError),
        (numbers[1].clone().weighted(weights.clone()).unwrap(), Criterion::Poisson),
        (numbers[0].clone(), Criterion::AbsoluteError),
        (classes[0].clone(), Criterion::Gini),
        (several_numbers.weighted(weights).unwrap(), Criterion::SquaredError),
        (several_classes, Criterion::Entropy),
    ]
}

fn sample(target: &Target) -> Vec<Draw> {
    let mut sample = Vec::new();
    Draw::gather(&vec![1; target.n_rows()], target, &mut sample);
    sample
}

fn grow(dataset: &Dataset, target: &Target, growth: &Growth) -> Tree {
    let by_row = RanksByRow::new(dataset.columns()).unwrap();
    Grower::new(dataset, target, growth, &by_row).grow(&mut sample(target), 7).unwrap()
}

fn grow_single(dataset: &Dataset, target: &Target, growth: &Growth, threads: usize) -> Tree {
    let branches = Branches { dataset, target, growth, threads, new_policy: || policy::Plain };
    branches.grow(&mut sample(target), 7).unwrap().0
}

/// The nodes that a row passes, by the public description of each split.
fn path(tree: &Tree, cell: impl Fn(usize) -> f64) -> Vec<usize> {
    let next = |&node: &usize| {
        let split = tree.split(node)?;
        Some(tree.children(node)?[usize::from(!split.sends_left(cell(split.feature)))])
    };
    std::iter::successors(Some(0), next).collect()
}

fn leaf_of(tree: &Tree, cell: impl Fn(usize) -> f64) -> usize {
    path(tree, cell).pop().unwrap()
}

/// What each row is predicted to be.
fn predictions(tree: &Tree, rows: &dyn Rows) -> Vec<f64> {
    let mut values = vec![0.0; rows.n_rows() * tree.width()];
    for (row, values) in values.chunks_mut(tree.width()).enumerate() {
        tree.leaf(leaf_of(tree, |feature| rows.cell(feature, row))).add_to(values);
    }
    values
}

fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= 1e-9 * (1.0 + expected.abs()), "{found} {expected}");
    }
}

/// Checks every way of walking, with each instruction set, against the description of the splits.
fn assert_walks_agree(trees: &[Tree], rows: &dyn Rows) {
    let n_rows = rows.n_rows();
    let own = |tree| (0..n_rows).map(|row| leaf_of(tree, |at| rows.cell(at, row)) as u32).collect();
    let expected: Vec<Vec<_>> = trees.iter().map(own).collect();
    for range in [5..n_rows, 0..40, 1..4] {
        let in_range: Vec<_> = expected.iter().map(|own| &own[range.clone()]).collect();
        for block in [Block::by_column(rows, range.clone()), Block::by_row(rows, range.clone())] {
            let mut all = Vec::new();
            block.walk_trees(trees, |_, leaves| all.push(leaves.to_vec())).unwrap();
            assert_eq!(all, in_range);
            for level in crate::simd::narrower_levels() {
                assert_eq!(queue::Queue::new(level).walk_all(&block, trees), in_range.concat());
            }
            let chosen = |tree: usize| (0..range.len() as u32).skip(tree % 4).step_by(2);
            let mut some = Vec::new();
            let arrive = |tree, rows: &[u32], leaves: &[u32]| {
                assert!(tree == some.len() && chosen(tree).eq(rows.iter().copied()));
                some.push(leaves.to_vec());
            };
            block.walk_chosen(trees, |tree, rows| rows.extend(chosen(tree)), arrive).unwrap();
            let own = |tree: usize| chosen(tree).map(|row| in_range[tree][row as usize]).collect();
            assert_eq!(some, (0..trees.len()).map(own).collect::<Vec<Vec<_>>>());
        }
    }
    let (mut one, columns) = (Row::new(rows.schema()), ColumnKeys::read(rows, 0..n_rows));
    for row in 0..n_rows {
        let mut found = Vec::new();
        one.fill(rows.schema(), |feature| rows.cell(feature, row));
        one.walk(trees, |_, leaf| found.push(leaf as u32));
        assert!(found.iter().eq(expected.iter().map(|own| &own[row])));
        for node in path(&trees[0], |at| rows.cell(at, row)) {
            let Some(split) = trees[0].split(node) else { continue };
            let (cell, keys) = (rows.cell(split.feature, row), columns.column(split.feature));
            assert_eq!(trees[0].sends_left(node, cell), split.sends_left(cell));
            assert_eq!(trees[0].right_bits(node, &keys[row..=row]) == 0, split.sends_left(cell));
        }
    }
}

#[test]
fn every_walk_ends_where_the_splits_say() {
    let dataset = dataset(1100);
    let (target, criterion) = &targets(&dataset)[0];
    let grow = |max_depth| {
        grow_single(&dataset, target, &Growth { max_depth, ..Growth::full(*criterion) }, 1)
    };
    let mut trees = [None, Some(1), Some(4), Some(7)].map(grow).to_vec();
    assert!(!trees[0].level_lists.is_empty());
    trees.insert(2, trees[0].cut(&trees[0].stats(*criterion), |_, _| false));
    assert_walks_agree(&trees, &dataset);
}

/// Rows of some extreme numbers and of their neighbours, and a last feature of 70 levels.
fn neighbouring_values(with_missing: bool) -> Dataset {
    let centres = [0.0, -0.0, 5e-324, 1.0, -3.0, 0.1, 1.7e15, f64::MAX, f64::NEG_INFINITY];
    let mut values = centres.map(|x: f64| [x.next_down(), x, x.next_up()]).concat();
    values.extend(with_missing.then_some(f64::NAN));
    let mut stream = Stream::new(4);
    let mut pick = |values: &[f64]| -> Vec<f64> {
        (0..300).map(|_| values[stream.below(values.len())]).collect()
    };
    let levels: Vec<_> = (0..70).map(f64::from).chain(with_missing.then_some(f64::NAN)).collect();
    let columns = [
        Column::numbers("a", pick(&values)),
        Column::numbers("b", pick(&values)),
        Column::numbers("c", pick(&levels)).categorical(),
    ];
    Dataset::new(&Table::new(columns).unwrap()).unwrap()
}

/// A tree that splits leaves at random, on the first `n_used` features at the cells of `rows`.
fn random_tree(rows: &dyn Rows, n_used: usize, n_features: usize, stream: &mut Stream) -> Tree {
    let mut builder = Builder::new(crate::data::Outcome::Number.leaf_store(), n_features);
    let (mut leaves, mut splits) = (vec![Builder::ROOT], Vec::new());
    for _ in 0..stream.below(80) {
        let (feature, missing_left) = (stream.below(n_used), stream.below(2) == 0);
        let cell = rows.cell(feature, stream.below(rows.n_rows()));
        let rule = match feature {
            2 => {
                let n_levels = [20, 63, 70][stream.below(3)];
                Rule::Apart((0..n_levels).filter(|_| stream.below(2) == 0).collect())
            }
            _ => Rule::AtMost(if cell.is_nan() { f64::INFINITY } else { cell }),
        };
        let (node, split) =
            (leaves.swap_remove(stream.below(leaves.len())), Split { feature, rule, missing_left });
        let children = builder.split(node, split.clone());
        leaves.extend(children);
        splits.push((node, children, split));
    }
    let tree = builder.finish();
    for (node, children, split) in splits {
        assert_eq!((tree.children(node), tree.split(node)), (Some(children), Some(split)));
    }
    assert!(leaves.iter().all(|&leaf| tree.children(leaf).is_none()));
    tree
}

#[test]
fn walks_tell_apart_values_that_differ_in_their_last_bit() {
    let mut stream = Stream::new(5);
    for (with_missing, n_used) in [(false, 2), (true, 2), (true, 3)] {
        let rows = neighbouring_values(with_missing);
        let trees: Vec<_> = (0..6).map(|_| random_tree(&rows, n_used, 3, &mut stream)).collect();
        assert_walks_agree(&trees, &rows);
    }
}

#[test]
fn children_beyond_the_reach_of_a_link_are_found() {
    // The most features leave a link three bits for the distance.
    let (rows, mut stream) = (neighbouring_values(true), Stream::new(6));
    let trees = [(); 3].map(|()| random_tree(&rows, 3, crate::limits::FEATURES.most, &mut stream));
    assert!(trees.iter().any(|tree| tree.has_far_children));
    let leaves: Vec<_> = (0..rows.n_rows())
        .map(|row| trees.each_ref().map(|tree| leaf_of(tree, |at| rows.cell(at, row)) as u32))
        .collect();
    let arrive = |tree: usize, own: &[u32]| assert!(own.iter().eq(leaves.iter().map(|l| &l[tree])));
    Block::by_column(&rows, 0..rows.n_rows()).walk_trees(&trees, arrive).unwrap();
    let mut one = Row::of_width(crate::limits::FEATURES.most);
    for (row, expected) in leaves.iter().enumerate().take(20) {
        let mut found = Vec::new();
        one.fill(rows.schema(), |feature| rows.cell(feature, row));
        one.walk(&trees, |_, leaf| found.push(leaf as u32));
        assert_eq!(found, expected);
    }
}

#[test]
fn at_default_node_sizes_a_leaf_takes_under_29_bytes_or_24_with_classes() {
    let dataset = dataset(3000);
    let on_numbers = |criterion, min_samples_split| {
        let (target, _) = &targets(&dataset).into_iter().find(|own| own.1 == criterion).unwrap();
        let columns = [0, 1, 3].map(|at| {
            let cells = (0..3000).map(|row| dataset.cell(at, row).sqrt());
            Column::numbers(at.to_string(), cells.collect::<Vec<_>>())
        });
        let dataset = Dataset::new(&Table::new(columns).unwrap()).unwrap();
        let tree = grow(&dataset, target, &Growth { min_samples_split, ..Growth::full(criterion) });
        tree.n_bytes() as f64 / tree.n_leaves() as f64
    };
    assert!(on_numbers(Criterion::SquaredError, 6) < 29.0);
    assert!(on_numbers(Criterion::Gini, 2) < 24.0);
}

#[test]
fn a_permuted_traversal_reports_exactly_the_rows_that_change_leaf() {
    let dataset = dataset(N_ROWS);
    let (target, criterion) = &targets(&dataset)[0];
    let tree = grow(&dataset, target, &Growth::full(*criterion));
    let (groups, rows) = ([vec![0], vec![1, 3]], (0..N_ROWS as u32).collect::<Vec<_>>());
    let mut donors = rows.clone();
    Stream::new(3).shuffle(&mut donors);

    let mut found = Vec::new();
    let block = Block::by_row(&dataset, 0..N_ROWS);
    let moved = |row, group, from, to| found.push((row, group, from, to));
    PermutedTraversal::new(&block, &groups).walk(&tree, &rows, &donors, moved).unwrap();
    found.sort_unstable();

    let change = |row: usize, group: usize| {
        let source = |at| if groups[group].contains(&at) { donors[row] as usize } else { row };
        let from = leaf_of(&tree, |at| dataset.cell(at, row));
        let to = leaf_of(&tree, |at| dataset.cell(at, source(at)));
        (from != to).then_some((row, group, from, to))
    };
    let expected = (0..N_ROWS).flat_map(|row| [change(row, 0), change(row, 1)]).flatten();
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[test]
fn the_statistics_of_a_node_are_those_of_the_rows_that_pass_it() {
    let dataset = dataset(N_ROWS);
    for (target, criterion) in targets(&dataset) {
        let tree =
            grow(&dataset, &target, &Growth { min_samples_leaf: 4, ..Growth::full(criterion) });
        let (stats, lists) = (tree.stats(criterion), target.outcome().class_lists());
        let mut members = vec![Vec::new(); tree.n_nodes()];
        for row in 0..N_ROWS {
            path(&tree, |at| dataset.cell(at, row))
                .iter()
                .for_each(|&node| members[node].push(row));
        }
        // A row as a prediction would give it.
        let outputs = |row: usize| -> Vec<f64> {
            let indicators = lists.iter().zip(target.row(row)).flat_map(|(labels, &own)| {
                (0..labels.len()).map(move |class| f64::from(class as f64 == own))
            });
            if lists.is_empty() { target.row(row).to_vec() } else { indicators.collect() }
        };
        for (node, rows) in members.iter().enumerate() {
            let sum = |term: &dyn Fn(usize) -> f64| -> f64 {
                rows.iter().map(|&row| target.weight(row) * term(row)).sum()
            };
            let weight = sum(&|_| 1.0);
            let mut value: Vec<_> =
                (0..tree.width()).map(|at| sum(&|row| outputs(row)[at]) / weight).collect();
            if criterion == Criterion::AbsoluteError {
                let mut own: Vec<_> = rows.iter().map(|&row| outputs(row)[0]).collect();
                own.sort_by(f64::total_cmp);
                value = vec![own[(own.len() - 1) / 2].midpoint(own[own.len() / 2])];
            }
            let deviance = sum(&|row| criterion.divergence(&outputs(row), &value));
            assert!(rows.len() >= 4 && stats.draws[node] as usize == rows.len());
            assert_close(stats.value(node), &value);
            assert_close(&[stats.weights[node], stats.deviances[node]], &[weight, deviance]);
        }
    }
}

#[test]
fn cutting_a_tree_back_gives_the_tree_of_tighter_limits() {
    let dataset = dataset(N_ROWS);
    for (target, criterion) in targets(&dataset) {
        let loose = Growth { max_features: MaxFeatures::Count(2), ..Growth::full(criterion) };
        let tight = Growth { min_samples_split: 30, max_depth: Some(4), ..loose.clone() };
        let [whole, small] = [&loose, &tight].map(|growth| grow(&dataset, &target, growth));
        let stats = whole.stats(criterion);
        let cut = whole.cut(&stats, |node, depth| tight.limits().allow(stats.draws[node], depth));
        assert!(cut.n_nodes() == small.n_nodes() && cut.n_nodes() < whole.n_nodes());
        assert_close(&predictions(&cut, &dataset), &predictions(&small, &dataset));
    }
}

#[test]
fn branches_grown_apart_make_the_tree_of_one_thread() {
    let dataset = dataset(6000);
    for (target, criterion) in targets(&dataset) {
        let growth = Growth { max_depth: Some(5), ..Growth::full(criterion) };
        let [one, many] = [1, 4].map(|threads| grow_single(&dataset, &target, &growth, threads));
        assert_eq!(predictions(&one, &dataset), predictions(&many, &dataset));
    }
}

#[test]
fn small_branches_are_those_of_growing_node_by_node() {
    let dataset = dataset(N_ROWS);
    let as_numbers = [0, 1, 2].map(|feature| {
        let cells: Vec<_> = (0..N_ROWS).map(|row| dataset.cell(feature, row)).collect();
        Column::numbers(feature.to_string(), cells)
    });
    let numeric = Dataset::new(&Table::new(as_numbers).unwrap()).unwrap();
    let mut stream = Stream::new(3);
    // A few rows are drawn too often for a small branch to count.
    let counts: Vec<_> = (0..N_ROWS).map(|_| [0, 1, 1, 1, 2, 3, 31, 40][stream.below(8)]).collect();
    let mut targets = vec![targets(&dataset).swap_remove(0)];
    for n_classes in [2, 3, 7, 32] {
        let labels: Vec<_> = (0..N_ROWS).map(|_| stream.below(n_classes).to_string()).collect();
        targets.push((Target::labels(&labels), Criterion::Gini));
    }
    for (dataset, (target, criterion)) in [&dataset, &numeric]
        .into_iter()
        .flat_map(|dataset| targets.iter().map(move |target| (dataset, target)))
    {
        let by_row = RanksByRow::new(dataset.columns()).unwrap();
        for (min_samples_leaf, max_depth) in [(1, None), (3, None), (1, Some(9))] {
            let grow = |max_leaf_nodes| {
                let max_features = MaxFeatures::Count(2);
                let growth = Growth {
                    max_leaf_nodes,
                    max_depth,
                    min_samples_leaf,
                    max_features,
                    ..Growth::full(*criterion)
                };
                let mut sample = Vec::new();
                Draw::gather(&counts, target, &mut sample);
                Grower::new(dataset, target, &growth, &by_row).grow(&mut sample, 7).unwrap()
            };
            // With a limit on leaves, even one that is never reached, each node waits its turn.
            let (at_once, node_by_node) = (grow(None), grow(Some(u32::MAX)));
            for row in 0..N_ROWS {
                let splits = |tree: &Tree| -> Vec<_> {
                    let nodes = path(tree, |feature| dataset.cell(feature, row));
                    nodes.into_iter().map(|node| tree.split(node)).collect()
                };
                assert_eq!(splits(&at_once), splits(&node_by_node));
            }
            assert_close(&predictions(&at_once, dataset), &predictions(&node_by_node, dataset));
        }
    }
}

#[test]
fn a_limit_on_leaves_is_spent_on_the_best_splits() {
    let dataset = dataset(N_ROWS);
    for (target, criterion) in targets(&dataset) {
        let growth = |max_depth, max_leaf_nodes| Growth {
            max_depth,
            max_leaf_nodes,
            ..Growth::full(criterion)
        };
        let gains = |growth| grow_single(&dataset, &target, &growth, 1).stats(criterion).gains;
        let (two_levels, three_leaves) =
            (gains(growth(Some(2), None)), gains(growth(None, Some(3))));
        assert_eq!(three_leaves.len(), 5);
        let best = two_levels[0] + two_levels[1].max(two_levels[2]);
        assert_close(&[three_leaves.iter().sum()], &[best]);
    }
}

#[test]
fn only_a_forest_asks_more_of_a_split_after_a_feature_has_failed() {
    // The first feature varies, but no cut of it leaves 15 rows on each side. The second gains
    // little.
    let rare: Vec<f64> = (0..40).map(|row| f64::from(row.max(28))).collect();
    let weak: Vec<f64> = (0..40).map(|row| f64::from(row % 2)).collect();
    let target = (0..40).map(|row| f64::from(row / 2 % 2) + 0.1 * weak[row as usize]);
    let target = Target::numbers(target.collect::<Vec<_>>()).unwrap();
    let table = Table::new([Column::numbers("rare", rare), Column::numbers("weak", weak)]).unwrap();
    let dataset = Dataset::new(&table).unwrap();
    let growth = Growth {
        max_features: MaxFeatures::Count(1),
        min_samples_leaf: 15,
        ..Growth::full(Criterion::SquaredError)
    };
    let n_split = |role| {
        let is_split = |&key: &u64| {
            let mut grower = Grower::with_policy(&dataset, &target, &growth, role, policy::Plain);
            grower.grow(&mut sample(&target), key).unwrap().n_nodes() > 1
        };
        (0..20).filter(is_split).count()
    };
    assert_eq!(n_split(Role::Single), 20);
    assert!((1..20).contains(&n_split(Role::Ensemble)));
}

#[test]
fn a_threshold_separates_neighbouring_and_extreme_values() {
    for cells in
        [[1.0, 1f64.next_up()], [f64::MIN, f64::MAX], [f64::MAX, f64::INFINITY], [0.0, 5e-324]]
    {
        let column = crate::data::Ranked::new(&cells, false).unwrap();
        assert!((cells[0]..cells[1]).contains(&between(&column, 1, 2)), "{cells:?}");
    }
}
