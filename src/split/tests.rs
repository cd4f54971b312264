//! Every kernel, with and without SIMD, against exhaustive search.

use fearless_simd::Level;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::data::{MISSING, Ranked, RanksByRow};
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
    signal: f64,
    /// The offset and unit of a numeric target.
    scale: (f64, f64),
    most_draws: usize,
    weight_ratio: f64,
    min_leaf: u32,
    role: Role,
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
        Case {
            seed, n_rows, n_values, zero_fraction, categorical, missing_fraction, criterion, n_classes,
            signal, scale, most_draws, weight_ratio, min_leaf, role,
        }
    }
}

struct Sample {
    case: Case,
    columns: Vec<Ranked>,
    by_row: RanksByRow,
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
            _ if stream.fraction() < case.zero_fraction => 0.0,
            _ => stream.below(case.n_values) as f64,
        };
        let cells: Vec<Vec<f64>> =
            (0..N_FEATURES).map(|_| (0..n_table).map(&mut cell).collect()).collect();
        let mut draw = |row: usize| {
            let along = (cells[1][row] / case.n_values as f64).min(0.8);
            let level = (case.signal * along + stream.fraction()) / (1.0 + case.signal);
            let target = match case.criterion {
                Criterion::SquaredError => case.scale.0 + case.scale.1 * (8.0 * level).exp(),
                Criterion::Poisson => case.scale.1 * (5.0 * level).floor(),
                _ => (level * case.n_classes as f64).floor(),
            };
            Draw { row: row as u32, count: 1 + stream.below(case.most_draws) as u32, target }
        };
        let draws = (0..n_table).step_by(step).map(&mut draw).collect();
        let weights =
            (0..n_table).map(|_| case.weight_ratio.powf(stream.below(3) as f64 / 2.0)).collect();
        let columns: Vec<_> =
            cells.iter().map(|cells| Ranked::new(cells, case.categorical).unwrap()).collect();
        Self { case, by_row: RanksByRow::new(&columns).unwrap(), columns, draws, weights }
    }

    fn problem(&self) -> Problem<'_> {
        Problem {
            columns: &self.columns,
            by_row: (self.case.role == Role::Ensemble).then_some(&self.by_row),
            weights: (self.case.weight_ratio > 1.0).then_some(&self.weights),
            n_classes: self.case.criterion.is_for_classes().then_some(self.case.n_classes as u32),
            criterion: self.case.criterion,
            splitter: Splitter::Best,
            min_leaf: self.case.min_leaf,
            monotonic: &[],
            role: self.case.role,
        }
    }

    /// Weighted impurity, by the textbook.
    fn deviance(&self, criterion: Criterion, draws: &[Draw]) -> f64 {
        let weight = |draw: &Draw| f64::from(draw.count) * self.weights[draw.row as usize];
        let total: f64 = draws.iter().map(weight).sum();
        if criterion.is_for_classes() {
            let mut classes = vec![0.0; self.case.n_classes];
            draws.iter().for_each(|draw| classes[draw.target as usize] += weight(draw));
            let loss = |own: &f64| match criterion {
                Criterion::Gini => own * (total - own) / total,
                _ => own * (total / own).log2(),
            };
            return classes.iter().filter(|&&own| own > 0.0).map(loss).sum();
        }
        let y = |draw: &Draw| draw.target - self.case.scale.0;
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

    /// The gain of a division of ranks before any penalty, if both its sides are allowed.
    fn gain(
        &self,
        criterion: Criterion,
        feature: u32,
        goes_left: impl Fn(u32) -> bool,
    ) -> Option<f64> {
        let column = &self.columns[feature as usize];
        let (left, right): (Vec<_>, Vec<_>) =
            self.draws.iter().partition(|draw| goes_left(column.rank(draw.row)));
        let needs_events = criterion == Criterion::Poisson && self.case.role == Role::Ensemble;
        let allowed = |side: &[Draw]| {
            side.iter().map(|draw| draw.count).sum::<u32>() >= self.case.min_leaf
                && (!needs_events || side.iter().any(|draw| draw.target > 0.0))
        };
        let deviance = |draws| self.deviance(criterion, draws);
        (allowed(&left) && allowed(&right))
            .then(|| deviance(&self.draws) - deviance(&left) - deviance(&right))
    }

    /// The best gain on a feature, before any penalty.
    fn optimum(&self, feature: u32) -> Option<f64> {
        let (ranks, criterion) = (self.ranks(feature), self.case.criterion);
        let gains: Vec<_> = if self.case.categorical {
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
            searcher.begin(&problem, &summary, &self.draws, Bounds::FREE);
            searcher.search(&problem, &self.draws, &[0, 1, 2], &mut Stream::new(0)).unwrap()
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

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_chosen_split_is_as_good_as_exhaustive_search_finds(mut case in cases()) {
        if case.categorical && matches!(case.criterion, Criterion::Entropy | Criterion::Poisson) {
            // Their penalty is applied to the best subset, rather than to every one.
            case.role = Role::Single;
        }
        let sample = Sample::new(case);
        let Some(choice) = sample.search(Level::new()) else { return Ok(()) };
        for level in [Level::baseline(), Level::fallback()] {
            let plain = sample.search(level).unwrap();
            prop_assert_eq!(format!("{choice:?}"), format!("{plain:?}"), "{:?} differs", level);
        }

        let impurity = sample.deviance(case.criterion, &sample.draws);
        let tolerance = impurity * if case.role == Role::Single { 1e-9 } else { 1e-5 };
        let net = |feature| {
            let penalty = sample.penalty(feature);
            let gain = sample.optimum(feature)? - penalty;
            (penalty == 0.0 || gain > 2.0 * tolerance).then_some(gain)
        };
        let optimum = (0..N_FEATURES).filter_map(net).reduce(f64::max);
        let Some(BestSplit { feature, cut, gain: claimed }) = choice else {
            prop_assert_eq!(optimum, None);
            return Ok(());
        };
        let has_threshold = |&rank: &u32| rank != MISSING && goes_left(&cut, rank);
        prop_assert!(matches!(cut, Cut::Levels(_)) || sample.ranks(feature).iter().any(has_threshold));
        let gain = sample.gain(case.criterion, feature, |rank| goes_left(&cut, rank));
        let gain = gain.expect("both sides are large enough") - sample.penalty(feature);
        prop_assert!(gain >= optimum.unwrap_or(0.0) - tolerance, "{} < {:?}", gain, optimum);
        prop_assert!((claimed - gain).abs() <= tolerance, "claimed {} for {}", claimed, gain);
    }
}
