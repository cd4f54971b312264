//! Every kernel, on each instruction set, against exhaustive search.

mod oracle;
mod sample;
mod sparse;

use fearless_simd::Level;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use self::oracle::goes_left;
use self::sample::{Case, N_FEATURES, Sample, cases};
use super::*;
use crate::data::{MISSING, Outcome, Ranked, RanksByRow, SparseRanks, Target};
use crate::random::Stream;

/// Checks that every instruction set finds one split, which is allowed and gains what it claims.
/// Where it must be `optimal`, no other gains more.
fn check(mut case: Case, optimal: bool) -> Result<(), TestCaseError> {
    if case.categorical && !case.criterion.is_squares() {
        // Their penalty is applied to the best subset, rather than to every one.
        case.role = Role::Single;
    }
    let sample = Sample::new(case);
    let Some(found) = sample.search(Level::new()) else { return Ok(()) };
    for level in crate::simd::narrower_levels() {
        let plain = sample.search(level).unwrap();
        prop_assert_eq!(format!("{found:?}"), format!("{plain:?}"), "{:?} differs", level);
    }

    let impurity = sample.deviance(case.criterion, &sample.draws);
    let tolerance = impurity * if case.role == Role::Single { 1e-9 } else { 1e-5 };
    let penalty =
        |feature| if case.splitter == Splitter::Best { sample.penalty(feature) } else { 0.0 };
    let net = |feature| {
        let gain = sample.optimum(feature)? - penalty(feature);
        (penalty(feature) == 0.0 || gain > 2.0 * tolerance).then_some(gain)
    };
    let optimum = (0..N_FEATURES).filter(|_| optimal).filter_map(net).reduce(f64::max);
    let Some(BestSplit { feature, cut, gain: claimed }) = found else {
        prop_assert_eq!(optimum, None);
        // With nothing to rule it out, a random cut of a feature that varies is a split.
        let is_free = case.min_leaf == 1 && case.criterion != Criterion::Poisson;
        let varies = (0..N_FEATURES).any(|feature| sample.ranks(feature).len() > 1);
        prop_assert!(!(case.splitter == Splitter::Random && is_free && varies));
        return Ok(());
    };
    let has_threshold = |&rank: &u32| rank != MISSING && goes_left(&cut, rank);
    prop_assert!(matches!(cut, Cut::Levels(_)) || sample.ranks(feature).iter().any(has_threshold));
    let gain = sample.gain((case.criterion, -1e-6), feature, |rank| goes_left(&cut, rank));
    let gain = gain.expect("the split is allowed") - penalty(feature);
    prop_assert!(gain >= optimum.unwrap_or(0.0) - tolerance, "{} < {:?}", gain, optimum);
    prop_assert!((claimed - gain).abs() <= tolerance, "claimed {} for {}", claimed, gain);
    Ok(())
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 100,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(3500))]

    #[test]
    fn the_chosen_split_is_as_good_as_exhaustive_search_finds(case in cases()) {
        // Like a size limit, the need for an event on each side may rule out the best cut of an
        // order.
        let needs_events = case.criterion == Criterion::Poisson && case.n_targets > 1;
        check(case, !(case.categorical && needs_events))?;
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn a_constrained_split_is_the_best_of_those_that_obey(
        case in cases(),
        monotonic in [-1..=1i8, -1..=1, -1..=1],
        floor in select(&[None, Some(0.5), Some(0.95)][..]),
    ) {
        let (n_rows, scale) = (case.n_rows.min(300), (0.0, case.scale.1));
        let case = Case { n_rows, scale, categorical: false, n_classes: 2, n_targets: 1, ..case };
        check(Case { monotonic, floor, ..case }, true)?;
    }

    #[test]
    fn a_split_by_absolute_error_is_as_good_as_exhaustive_search_finds(
        case in cases(),
        monotonic in prop_oneof![3 => Just([0; 3]), 1 => [-1..=1i8, -1..=1, -1..=1]],
        splitter in select(&[Splitter::Best, Splitter::Best, Splitter::Random][..]),
        has_many_levels in prop::bool::weighted(0.1),
    ) {
        let (n_rows, n_targets) = (case.n_rows.min(50), case.n_targets.min(3));
        let mut case = Case { criterion: Criterion::AbsoluteError, n_rows, n_targets, splitter, ..case };
        if has_many_levels {
            (case.n_values, case.categorical) = (40, true);
        } else if !case.categorical && n_targets == 1 {
            (case.monotonic, case.scale) = (monotonic, (0.0, case.scale.1));
        }
        check(case, splitter == Splitter::Best && !has_many_levels)?;
    }

    #[test]
    fn a_random_split_is_allowed_and_gains_what_it_claims(case in cases()) {
        check(Case { splitter: Splitter::Random, ..case }, false)?;
    }

    #[test]
    fn the_best_subset_of_many_levels_is_found_for_a_number_or_two_classes(
        case in cases(),
        n_values in select(&[20, 40, 100][..]),
    ) {
        let (n_rows, scale) = (case.n_rows.clamp(30, 300), (0.0, case.scale.1));
        let case = Case { n_rows, scale, n_values, categorical: true, zero_fraction: 0.0, ..case };
        check(Case { n_classes: 2, n_targets: 1, min_leaf: 1, ..case }, true)?;
    }

    #[test]
    fn a_split_of_many_levels_gains_what_it_claims_for_any_target(case in cases()) {
        check(Case { n_values: 40, categorical: true, ..case }, false)?;
    }
}

/// The order of the levels is a heuristic here, so it is tried where one order is plainly right.
#[test]
fn many_levels_in_two_clusters_are_told_apart_for_several_targets_or_classes() {
    let cells: Vec<f64> = (0..400).map(|row| f64::from(row % 40)).collect();
    let in_first = |row: usize| (row % 40 * 7).is_multiple_of(3);
    let number = |sign: f64| {
        let value = |row| sign * f64::from(in_first(row)) + (row * row % 11) as f64 / 50.0;
        Target::numbers((0..400).map(value).collect::<Vec<_>>()).unwrap()
    };
    let class = |row| ["a", "b", "c", "d"][2 * usize::from(in_first(row)) + row / 40 % 2];
    let classes = Target::labels(&(0..400).map(class).collect::<Vec<_>>());
    for (target, criterion) in [
        (Target::from_columns(&[number(1.0), number(-1.0)]).unwrap(), Criterion::SquaredError),
        (Target::from_columns(&[classes.clone(), classes.clone()]).unwrap(), Criterion::Entropy),
        (classes, Criterion::Gini),
    ] {
        let (columns, mut draws) = ([Ranked::new(&cells, true).unwrap()], Vec::new());
        Draw::gather(&[1; 400], &target, &mut draws);
        let problem = plain_problem(&columns, &target, criterion);
        let (mut summary, mut searcher) = (Summary::default(), Searcher::new(Level::new()));
        summary.measure(&problem, &draws);
        searcher.begin(&problem, &summary, &draws, Bounds::FREE);
        let cut =
            searcher.search(&problem, &draws, &[0], &mut Stream::new(0)).unwrap().unwrap().cut;
        let side = |row: usize| goes_left(&cut, columns[0].rank(row as u32));
        assert!((0..400).all(|row| (side(row) == side(0)) == in_first(row)), "{criterion:?}");
    }
}

/// With events as the sum and expected events as the weight, squared error is the log-rank score.
#[test]
fn a_relabelled_node_is_searched_on_its_new_labels_and_weights() {
    for n_rows in [40, 400] {
        let mut stream = Stream::new(3);
        let cells: Vec<f64> = (0..n_rows).map(|row| row as f64).collect();
        let expected: Vec<_> = (0..n_rows).map(|_| 0.1 + stream.fraction()).collect();
        let events: Vec<_> = (0..n_rows).map(|row| f64::from(stream.below(n_rows) < row)).collect();
        let score = |n_left: usize| {
            let sum = |values: &[f64]| values.iter().sum::<f64>();
            let (left, right) = (sum(&expected[..n_left]), sum(&expected[n_left..]));
            let excess = sum(&events[..n_left]) - left * sum(&events) / (left + right);
            excess * excess * (1.0 / left + 1.0 / right)
        };
        let (columns, target) =
            ([Ranked::new(&cells, false).unwrap()], Target::numbers(cells).unwrap());
        let (problem, mut draws) =
            (plain_problem(&columns, &target, Criterion::Poisson), Vec::new());
        Draw::gather(&vec![1; n_rows], &target, &mut draws);
        let mut searcher = Searcher::new(Level::new());
        let mut search = |events: &[f64]| {
            let relabel = |draw: &Draw| {
                let row = draw.row as usize;
                (events[row] / expected[row], expected[row])
            };
            let measure = |problem: &Problem, draws: &[Draw], summary: &mut Summary| {
                summary.measure_numbers(problem, draws);
            };
            searcher.begin_relabelled(&problem, &draws, Criterion::SquaredError, relabel, measure);
            searcher.search(&problem, &draws, &[0], &mut Stream::new(0)).unwrap()
        };
        let best = (1..n_rows).map(score).fold(0.0, f64::max);
        assert!((search(&events).unwrap().gain - best).abs() < 1e-9 * best);
        assert!(search(&vec![0.0; n_rows]).is_none());
    }
}

fn plain_problem<'a>(
    columns: &'a [Ranked],
    target: &'a Target,
    criterion: Criterion,
) -> Problem<'a> {
    let (splitter, role) = (Splitter::Best, Role::Single);
    Problem {
        columns,
        by_row: None,
        sparse: None,
        target,
        weights: None,
        criterion,
        splitter,
        min_leaf: 1,
        min_leaf_fraction: 0.0,
        monotonic: &[],
        role,
    }
}
