//! Every kernel, on each instruction set, against exhaustive search.

mod sparse;

use fearless_simd::Level;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::data::{MISSING, Outcome, Ranked, RanksByRow, SparseRanks, Target};
use crate::random::Stream;

const N_FEATURES: u32 = 3;

/// The recipe for a random node. Between them, its fields reach every kernel.
#[derive(Clone, Copy, Debug)]
struct Case {
    seed: u64,
    n_rows: usize,
    n_values: usize,
    zero_fraction: f64,
    categorical: bool,
    missing_fraction: f64,
    criterion: Criterion,
    n_classes: usize,
    n_targets: usize,
    /// Of the targets after the first, those that vary are this many apart.
    varying_step: usize,
    signal: f64,
    /// The offset and unit of a numeric target.
    scale: (f64, f64),
    most_draws: usize,
    weight_ratio: f64,
    min_leaf: u32,
    role: Role,
    splitter: Splitter,
    monotonic: [i8; N_FEATURES as usize],
    /// No leaf may predict less than this much of the node's mean.
    floor: Option<f64>,
    /// If the table is searched as a sparse one, the value that stands for its 0.
    sparse_zero: Option<usize>,
}

prop_compose! {
    fn cases()(
        seed: u64,
        n_rows in prop_oneof![4 => 2..=64usize, 3 => 65..400usize, 1 => 400..1500usize],
        n_values in select(&[2, 3, 8, 9, 16, 17, 40, 300, 100_000][..]),
        zero_fraction in select(&[0.0, 0.0, 0.8][..]),
        categorical in prop::bool::weighted(0.3),
        missing_fraction in select(&[0.0, 0.0, 0.05, 0.5][..]),
        criterion in select(&[Criterion::SquaredError, Criterion::Gini, Criterion::Entropy, Criterion::Poisson][..]),
        n_classes in select(&[2, 2, 3, 7, 100][..]),
        (n_targets, varying_step) in select(&[(1, 1), (1, 1), (1, 1), (1, 1), (2, 1), (3, 2), (3, 9), (8, 1), (13, 1)][..]),
        signal in select(&[0.0, 0.3, 30.0][..]),
        scale in select(&[(0.0, 1.0), (1e12, 1.0), (0.0, 1e-120), (-1e140, 1e135)][..]),
        most_draws in select(&[1, 3, 40][..]),
        weight_ratio in select(&[1.0, 1.0, 10.0, 1e3, 1e7][..]),
        min_leaf in select(&[1, 1, 2, 7, 60][..]),
        role in select(&[Role::Ensemble, Role::Single][..]),
    ) -> Case {
        // Subsets can be enumerated only for a few levels, and a size limit may rule out the best
        // cut of their order in favour of a subset that is no cut of it.
        let (n_values, min_leaf) = if categorical { (n_values.min(7), 1) } else { (n_values, min_leaf) };
        let scale = if criterion == Criterion::Poisson { (0.0, scale.1) } else { scale };
        // The textbook is slow on many rows of many targets.
        let (n_rows, n_classes) = if n_targets > 1 { (n_rows.min(300), n_classes.min(7)) } else { (n_rows, n_classes) };
        Case {
            seed, n_rows, n_values, zero_fraction, categorical, missing_fraction, criterion, n_classes,
            n_targets, varying_step, signal, scale, most_draws, weight_ratio, min_leaf, role,
            splitter: Splitter::Best, monotonic: [0; _], floor: None, sparse_zero: None,
        }
    }
}

struct Sample {
    case: Case,
    columns: Vec<Ranked>,
    by_row: RanksByRow,
    sparse: Option<(Vec<Ranked>, SparseRanks)>,
    target: Target,
    draws: Vec<Draw>,
    weights: Vec<f64>,
}

impl Sample {
    fn new(case: Case) -> Self {
        let mut stream = Stream::new(case.seed);
        // The node is a part of the table, so that its ranks have gaps.
        // A small enough part is read by row.
        let step = [2, 17][stream.below(2)];
        let n_table = step * case.n_rows;
        let mut cell = |_| match stream.fraction() {
            chance if chance < case.missing_fraction => f64::NAN,
            _ if stream.fraction() < case.zero_fraction => case.sparse_zero.unwrap_or(0) as f64,
            _ => stream.below(case.n_values) as f64,
        };
        let cells: Vec<Vec<f64>> =
            (0..N_FEATURES).map(|_| (0..n_table).map(&mut cell).collect()).collect();
        let mut value = |row: usize, column: usize| {
            let along = (cells[(1 + column) % 3][row] / case.n_values as f64).min(0.8);
            let level = (case.signal * along + stream.fraction()) / (1.0 + case.signal);
            let level = if column.is_multiple_of(case.varying_step) { level } else { 0.0 };
            match case.criterion {
                Criterion::SquaredError => case.scale.0 + case.scale.1 * (8.0 * level).exp(),
                Criterion::AbsoluteError => {
                    case.scale.0 + case.scale.1 * (8.0 * level).exp().floor()
                }
                Criterion::Poisson => case.scale.1 * (5.0 * level).floor(),
                Criterion::Gini | Criterion::Entropy => (level * case.n_classes as f64).floor(),
                Criterion::LogRank => unreachable!("its oracle is in `survival::tests`"),
            }
        };
        let n_targets = case.n_targets;
        let values = (0..n_table * n_targets).map(|at| value(at / n_targets, at % n_targets));
        let labels = vec![String::new(); case.n_classes];
        let outcome = match (case.criterion.is_for_classes(), n_targets) {
            (false, 1) => Outcome::Number,
            (false, _) => Outcome::MultiNumber(n_targets),
            (true, 1) => Outcome::Classes(labels),
            (true, _) => Outcome::MultiClasses(vec![labels; n_targets]),
        };
        let target = Target::new(outcome, values.collect(), n_targets);
        let draw = |row: usize| {
            let count = 1 + stream.below(case.most_draws) as u32;
            Draw { row: row as u32, count, target: target.row(row)[0] }
        };
        let draws = (0..n_table).step_by(step).map(draw).collect();
        let weights =
            (0..n_table).map(|_| case.weight_ratio.powf(stream.below(3) as f64 / 2.0)).collect();
        let columns: Vec<_> =
            cells.iter().map(|cells| Ranked::new(cells, case.categorical).unwrap()).collect();
        let sparse = case.sparse_zero.map(|zero| sparse::ranks(&cells, zero, case.categorical));
        Self {
            case,
            sparse,
            by_row: RanksByRow::new(&columns).unwrap(),
            columns,
            target,
            draws,
            weights,
        }
    }

    fn problem(&self) -> Problem<'_> {
        let is_by_row = self.case.role == Role::Ensemble && self.sparse.is_none();
        Problem {
            columns: self.sparse.as_ref().map_or(&self.columns, |(columns, _)| columns),
            by_row: is_by_row.then_some(&self.by_row),
            sparse: self.sparse.as_ref().map(|(_, table)| table),
            weights: (self.case.weight_ratio > 1.0).then_some(&self.weights),
            target: &self.target,
            criterion: self.case.criterion,
            splitter: self.case.splitter,
            min_leaf: self.case.min_leaf,
            min_leaf_fraction: 0.0,
            monotonic: if self.case.monotonic == [0; _] { &[] } else { &self.case.monotonic },
            role: self.case.role,
        }
    }

    fn weight(&self, draw: &Draw) -> f64 {
        f64::from(draw.count) * self.weights[draw.row as usize]
    }

    fn value(&self, draw: &Draw, column: usize) -> f64 {
        self.target.row(draw.row as usize)[column]
    }

    /// The mean of the first target.
    fn mean(&self, draws: &[Draw]) -> f64 {
        let sum: f64 = draws.iter().map(|draw| self.weight(draw) * draw.target).sum();
        sum / draws.iter().map(|draw| self.weight(draw)).sum::<f64>()
    }

    /// The middle of the values of a target from which the rows lie least far, and that distance.
    fn median(&self, column: usize, draws: &[Draw]) -> (f64, f64) {
        let values = || draws.iter().map(|draw| self.value(draw, column));
        let distance = |from: f64| -> f64 {
            draws.iter().zip(values()).map(|(draw, y)| self.weight(draw) * (y - from).abs()).sum()
        };
        let distances: Vec<_> = values().map(distance).collect();
        let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
        let best = || values().zip(&distances).filter(|own| *own.1 <= least * (1.0 + 1e-13));
        let [low, high] = [f64::min, f64::max].map(|pick| best().map(|own| own.0).reduce(pick));
        low.zip(high).map_or((f64::NAN, 0.0), |(low, high)| (low.midpoint(high), least))
    }

    /// What a leaf would predict for the first target.
    fn prediction(&self, draws: &[Draw]) -> f64 {
        match self.case.criterion {
            Criterion::AbsoluteError => self.median(0, draws).0,
            _ => self.mean(draws),
        }
    }

    fn bounds(&self) -> Bounds {
        let above = |floor| Bounds::FREE.divide([floor * self.mean(&self.draws); 2], 1)[1];
        self.case.floor.map_or(Bounds::FREE, above)
    }

    /// Weighted impurity, by the textbook, and summed over the targets.
    fn deviance(&self, criterion: Criterion, draws: &[Draw]) -> f64 {
        (0..self.case.n_targets).map(|column| self.deviance_of(column, criterion, draws)).sum()
    }

    fn deviance_of(&self, column: usize, criterion: Criterion, draws: &[Draw]) -> f64 {
        let weight = |draw: &Draw| self.weight(draw);
        let total: f64 = draws.iter().map(weight).sum();
        if criterion.is_for_classes() {
            let mut classes = vec![0.0; self.case.n_classes];
            draws
                .iter()
                .for_each(|draw| classes[self.value(draw, column) as usize] += weight(draw));
            let loss = |own: &f64| match criterion {
                Criterion::Gini => own * (total - own) / total,
                _ => own * (total / own).log2(),
            };
            return classes.iter().filter(|&&own| own > 0.0).map(loss).sum();
        }
        if criterion == Criterion::AbsoluteError {
            return self.median(column, draws).1;
        }
        let y = |draw: &Draw| self.value(draw, column) - self.case.scale.0;
        let mean = draws.iter().map(|draw| weight(draw) * y(draw)).sum::<f64>() / total;
        let loss = |y: f64| match criterion {
            Criterion::SquaredError => (y - mean).powi(2),
            _ if y == 0.0 => 2.0 * mean,
            _ => 2.0 * (y * (y / mean).ln() - (y - mean)),
        };
        draws.iter().map(|draw| weight(draw) * loss(y(draw))).sum()
    }

    fn ranks(&self, feature: u32) -> Vec<u32> {
        let column = &self.columns[feature as usize];
        let mut ranks: Vec<_> = self.draws.iter().map(|draw| column.rank(draw.row)).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// The gain of a division of ranks before any penalty, if both its sides are allowed. A
    /// constraint must hold by `margin` times the node's mean.
    fn gain(
        &self,
        (criterion, margin): (Criterion, f64),
        feature: u32,
        goes_left: impl Fn(u32) -> bool,
    ) -> Option<f64> {
        let column = &self.columns[feature as usize];
        let (left, right): (Vec<_>, Vec<_>) =
            self.draws.iter().partition(|draw| goes_left(column.rank(draw.row)));
        let needs_events = criterion == Criterion::Poisson
            && (self.case.role == Role::Ensemble || self.case.n_targets > 1);
        let has_events = |draws: &[Draw], at| draws.iter().any(|draw| self.value(draw, at) > 0.0);
        let obeys = || {
            let ([left, right], whole) =
                ([&left, &right].map(|side| self.prediction(side)), self.mean(&self.draws));
            let direction = f64::from(self.case.monotonic[feature as usize]);
            let floor = self.case.floor.map_or(f64::NEG_INFINITY, |floor| floor * whole);
            direction == 0.0
                || (direction * (right - left)).min(left.min(right) - floor) >= margin * whole
        };
        let allowed = |side: &[Draw]| {
            side.iter().map(|draw| draw.count).sum::<u32>() >= self.case.min_leaf
                && (!needs_events
                    || (0..self.case.n_targets)
                        .all(|at| has_events(side, at) == has_events(&self.draws, at)))
        };
        let deviance = |draws| self.deviance(criterion, draws);
        (allowed(&left) && allowed(&right) && obeys())
            .then(|| deviance(&self.draws) - deviance(&left) - deviance(&right))
    }

    /// The best gain on a feature, before any penalty.
    fn optimum(&self, feature: u32) -> Option<f64> {
        let (ranks, criterion) = (self.ranks(feature), (self.case.criterion, 1e-6));
        let gains: Vec<_> = if self.case.categorical && ranks.len() > 12 {
            // Too many to enumerate. For one number or two classes, Fisher's order holds the best.
            let column = &self.columns[feature as usize];
            let mean = |rank: u32| {
                let own = self.draws.iter().filter(|draw| column.rank(draw.row) == rank);
                self.mean(&own.copied().collect::<Vec<_>>())
            };
            let means: Vec<_> = ranks.iter().map(|&rank| mean(rank)).collect();
            let mean_of = |rank| means[ranks.binary_search(&rank).unwrap()];
            means
                .iter()
                .map(|&at| self.gain(criterion, feature, |rank| mean_of(rank) <= at))
                .collect()
        } else if self.case.categorical {
            let member = |subset: u32, rank| subset >> ranks.binary_search(&rank).unwrap() & 1 == 1;
            (0..1 << ranks.len())
                .map(|subset| self.gain(criterion, feature, |rank| member(subset, rank)))
                .collect()
        } else {
            let cuts = ranks
                .iter()
                .flat_map(|&at| [true, false].map(|missing_left| Cut::after(at, missing_left)));
            cuts.map(|cut| self.gain(criterion, feature, |rank| goes_left(&cut, rank))).collect()
        };
        gains.into_iter().flatten().reduce(f64::max)
    }

    /// What a forest charges a split on this feature, under squared error or Gini.
    fn penalty(&self, feature: u32) -> f64 {
        let n_levels = self.ranks(feature).len();
        if !self.case.categorical || self.case.role == Role::Single || n_levels <= 2 {
            return 0.0;
        }
        let squares = self.deviance(self.case.criterion, &self.draws);
        (n_levels - 1) as f64 * squares / (self.draws.len() - 1) as f64
    }

    /// `None` for a pure node.
    fn search(&self, level: Level) -> Option<Option<BestSplit>> {
        let (problem, mut summary, mut searcher) =
            (self.problem(), Summary::default(), Searcher::new(level));
        summary.level = Some(level);
        summary.measure(&problem, &self.draws);
        (!summary.is_pure()).then(|| {
            searcher.begin(&problem, &summary, &self.draws, self.bounds());
            searcher
                .search(&problem, &self.draws, &[0, 1, 2], &mut Stream::new(self.case.seed))
                .unwrap()
        })
    }
}

fn goes_left(cut: &Cut, rank: u32) -> bool {
    match *cut {
        Cut::Rank(cut) if rank == MISSING => cut.missing_left,
        Cut::Rank(cut) => rank <= cut.at,
        Cut::Levels(ref levels) => !levels.iter().find(|level| level.0 == rank).unwrap().1,
    }
}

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
