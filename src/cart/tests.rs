//! Growing, pruning, routing and cross-validation, against plain slow definitions.

use super::level_set::LevelSet;
use super::{DecisionTree, Folds, Missing, Pruning, Risk, SplitDetails, TreeSettings};
use crate::data::Rows;
use crate::random::Stream;
use crate::tree::{Rule, Split};
use crate::{Column, Criterion, Dataset, Table, Target};

const N_ROWS: usize = 120;
const CRITERIA: [Criterion; 3] = [Criterion::SquaredError, Criterion::Poisson, Criterion::Gini];

/// Two numbers, of which the first has missing values, and a category. All follow one cause.
fn problem(seed: u64, criterion: Criterion) -> (Table<'static>, Target) {
    const LEVELS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
    let mut stream = Stream::new(seed);
    let causes: Vec<_> = (0..N_ROWS).map(|_| stream.below(4)).collect();
    let mut noisy = |scale: usize, noise: usize| -> Vec<usize> {
        causes.iter().map(|cause| scale * cause + stream.below(noise)).collect()
    };
    let as_numbers = |values: Vec<usize>| values.iter().map(|&x| x as f64).collect::<Vec<_>>();
    let mut first = as_numbers(noisy(100, 150));
    first.iter_mut().step_by(7).for_each(|cell| *cell = f64::NAN);
    let columns = [
        Column::numbers("first", first),
        Column::numbers("second", as_numbers(noisy(30, 90)).iter().map(|x| -x).collect::<Vec<_>>()),
        Column::text("level", noisy(1, 3).iter().map(|&at| LEVELS[at]).collect::<Vec<_>>()),
    ];
    let target = match criterion {
        Criterion::Gini => {
            Target::labels(&noisy(1, 3).iter().map(|&at| LEVELS[at / 2]).collect::<Vec<_>>())
        }
        _ => Target::numbers(as_numbers(noisy(5, 20))).unwrap(),
    };
    (Table::new(columns).unwrap(), target)
}

fn unpruned(criterion: Criterion) -> TreeSettings {
    let mut settings = TreeSettings { cp: None, ..TreeSettings::new(criterion) };
    (settings.growth.min_samples_split, settings.growth.min_samples_leaf) = (6, 2);
    settings
}

fn fit(table: &Table, target: &Target, folds: &Folds, settings: &TreeSettings) -> DecisionTree {
    DecisionTree::fit_with(&Dataset::new(table).unwrap(), target, None, folds, settings).unwrap()
}

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

/// The splits and risk of the smallest subtree of least cost under a node.
fn best_subtree(model: &DecisionTree, risks: &[f64], node: usize, penalty: f64) -> (usize, f64) {
    let as_leaf = (0, risks[node]);
    let Some(children) = model.tree().children(node) else { return as_leaf };
    let [left, right] = children.map(|child| best_subtree(model, risks, child, penalty));
    let (n_splits, risk) = (1 + left.0 + right.0, left.1 + right.1);
    if risk + penalty * (n_splits as f64) < risks[node] { (n_splits, risk) } else { as_leaf }
}

#[test]
fn each_row_of_the_cp_table_is_the_subtree_of_least_cost() {
    for (seed, criterion) in (0..12).zip(CRITERIA.into_iter().cycle()) {
        let (table, target) = problem(seed, criterion);
        let risk = [Risk::Misclassification, Risk::Brier][seed as usize % 2].clone();
        let settings = TreeSettings { risk, ..unpruned(criterion) };
        let model = fit(&table, &target, &Folds::Random(0), &settings);
        let risks = model.stats().deviances;
        assert!(model.cp_table().len() > 2);
        for rows in model.cp_table().windows(2) {
            let cp = rows[0].cp.midpoint(rows[1].cp);
            let (n_splits, risk) = best_subtree(&model, &risks, 0, cp * risks[0]);
            assert_eq!(rows[1].n_splits, n_splits);
            assert_close(rows[1].rel_error, risk / risks[0]);
            let pruned = model.prune(Pruning::Cp(cp)).unwrap();
            assert_eq!(pruned.tree().n_nodes(), 2 * n_splits + 1);
            assert_close(pruned.stats().deviances[0], risks[0]);
        }
    }
}

#[test]
fn stopping_early_gives_the_tree_that_pruning_would() {
    for (seed, criterion) in (0..12).zip(CRITERIA.into_iter().cycle()) {
        let ((table, target), folds) = (problem(seed, criterion), Folds::Random(0));
        let pruned = fit(&table, &target, &folds, &unpruned(criterion));
        let pruned = pruned.prune(Pruning::Cp(0.013)).unwrap();
        let direct = fit(&table, &target, &folds, pruned.settings());
        assert_eq!(direct.to_string(), pruned.to_string());
    }
}

#[test]
fn cross_validated_error_is_that_of_refitting_each_fold() {
    let of_row: Vec<_> = (0..N_ROWS as u32).map(|row| row % 4).collect();
    for (seed, missing) in [(0, Missing::Learn), (1, Missing::Surrogate)] {
        let (table, target) = problem(seed, Criterion::SquaredError);
        let settings = TreeSettings { missing, ..unpruned(Criterion::SquaredError) };
        let whole = fit(&table, &target, &Folds::Given(of_row.clone()), &settings);
        let (root_risk, rows) = (whole.stats().deviances[0], whole.rows(&table).unwrap());
        let refit = |fold| {
            let weights: Vec<_> = of_row.iter().map(|&own| f64::from(own != fold)).collect();
            fit(&table, &target.clone().weighted(weights).unwrap(), &Folds::Random(0), &settings)
        };
        let trees = [0, 1, 2, 3].map(refit);
        for pair in whole.cp_table().windows(2) {
            let penalty = (pair[0].cp * pair[1].cp).sqrt() * root_risk * 0.75;
            let predictions = trees.each_ref().map(|tree| {
                let cp = penalty / tree.stats().deviances[0];
                tree.prune(Pruning::Cp(cp)).unwrap().predict(&rows).unwrap()
            });
            let error = |row: usize| predictions[row % 4][[row, 0]] - target.values()[row];
            let risk: f64 = (0..N_ROWS).map(|row| error(row).powi(2)).sum();
            assert_close(pair[1].cv_error.unwrap(), risk / root_risk);
        }
    }
}

/// The side that a split gives a value, if it is of a kind that the split met.
fn plain_side(split: &Split, other_levels: &Option<Vec<u32>>, value: f64) -> Option<bool> {
    match &split.rule {
        _ if value.is_nan() => None,
        Rule::AtMost(threshold) => Some(value <= *threshold),
        Rule::Apart(levels) if levels.contains(&(value as u32)) => Some(!split.missing_left),
        Rule::Apart(_) => {
            other_levels.as_ref()?.contains(&(value as u32)).then_some(split.missing_left)
        }
    }
}

#[test]
fn a_row_follows_its_split_then_the_surrogates_then_the_majority() {
    let (table, target) = problem(0, Criterion::SquaredError);
    let settings =
        TreeSettings { missing: Missing::Surrogate, ..unpruned(Criterion::SquaredError) };
    let model = fit(&table, &target, &Folds::Random(0), &settings);
    let (mut stream, mut n_by_surrogate) = (Stream::new(1), 0);
    for node in (0..model.tree().n_nodes()).cycle().take(5000) {
        let Some(split) = model.tree().split(node) else { continue };
        let SplitDetails { other_levels, surrogates, .. } = model.split_details(node).unwrap();
        let row = [(450, 1.0), (180, -1.0), (6, 1.0)].map(|(n_values, sign)| {
            if stream.below(3) == 0 { f64::NAN } else { sign * stream.below(n_values) as f64 }
        });
        let own = plain_side(&split, other_levels, row[split.feature]);
        let imitated = surrogates.iter().find_map(|other| {
            let left = plain_side(&other.split, &other.other_levels, row[other.split.feature])?;
            Some(left != other.reversed)
        });
        n_by_surrogate += usize::from(own.is_none() && imitated.is_some());
        let left = own.or(imitated).unwrap_or(split.missing_left);
        let expected = model.tree().children(node).unwrap()[usize::from(!left)];
        assert_eq!(model.route(node, |feature| row[feature]), Some(expected));
    }
    assert!(n_by_surrogate > 100);
}

#[test]
fn a_surrogate_agrees_as_often_as_the_best_threshold_does() {
    let mut n_found = 0;
    for seed in 0..8 {
        let (table, target) = problem(seed, Criterion::SquaredError);
        let model = fit(&table, &target, &Folds::Random(0), &unpruned(Criterion::SquaredError));
        let rows = model.rows(&table).unwrap();
        let columns = [0, 1, 2].map(|feature| {
            let mut cells = vec![0.0; N_ROWS];
            rows.read(feature, 0, &mut cells);
            cells
        });
        let goes_left = |row: usize| model.route(0, |at| columns[at][row]) == Some(1);
        let surrogates = &model.split_details(0).unwrap().surrogates;
        let feature = usize::from(model.tree().feature(0) == Some(0));
        let cells = &columns[feature];
        let known = || (0..N_ROWS).filter(|&row| !cells[row].is_nan());
        let agreement = |(threshold, reversed): (f64, bool)| {
            known().filter(|&row| ((cells[row] <= threshold) != reversed) == goes_left(row)).count()
        };
        let sends_two_each_way = |threshold: &f64| {
            let n_below = known().filter(|&row| cells[row] <= *threshold).count();
            n_below.min(known().count() - n_below) >= 2
        };
        let thresholds = known().map(|row| cells[row]).filter(sends_two_each_way);
        let best = thresholds.flat_map(|at| [(at, false), (at, true)]).map(agreement).max();
        let n_left = (0..N_ROWS).filter(|&row| goes_left(row)).count();
        let expected = best.filter(|&best| best > n_left.max(N_ROWS - n_left));
        let found = surrogates.iter().find(|other| other.split.feature == feature);
        assert_eq!(found.map(|other| (other.agreement * N_ROWS as f64).round() as usize), expected);
        n_found += usize::from(found.is_some());
    }
    assert!(n_found >= 4);
}

#[test]
fn a_set_of_levels_is_spelled_out_only_where_that_is_cheap() {
    let without = |set: &LevelSet, levels: &[u32], n| set.and(&LevelSet::all_but(levels), n);
    let few = without(&without(&LevelSet::default(), &[1], 5), &[3], 5);
    assert_eq!(few.listed(), Some(&[0, 2, 4][..]));
    let many = without(&LevelSet::default(), &[999], 1000);
    assert_eq!(many.listed(), None);
    let rest = without(&many, &(0..997).collect::<Vec<_>>(), 1000);
    assert_eq!(rest.listed(), Some(&[997, 998][..]));
}

#[test]
fn random_folds_are_shuffled_and_share_out_each_class() {
    let labels = [["a"; 50], ["b"; 50]].concat().into_iter().chain(["c"; 5]).collect::<Vec<_>>();
    let target = Target::labels(&labels);
    let held_out = |key, round| {
        let [_, counts] = Folds::Random(5).resolve(&target, key).unwrap().counts(round, 105);
        counts
    };
    for round in 0..5 {
        let counts = held_out(0, round);
        assert_eq!(counts.chunks(50).map(|x| x.iter().sum()).collect::<Vec<u32>>(), [10, 10, 1]);
        assert_ne!(counts, held_out(1, round));
    }
}
