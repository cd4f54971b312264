//! Random nodes, and the kernels' search of them.

use super::*;

pub const N_FEATURES: u32 = 3;

/// The recipe for a random node. Between them, its fields reach every kernel.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub seed: u64,
    pub n_rows: usize,
    pub n_values: usize,
    pub zero_fraction: f64,
    pub categorical: bool,
    pub missing_fraction: f64,
    pub criterion: Criterion,
    pub n_classes: usize,
    pub n_targets: usize,
    /// Of the targets after the first, those that vary are this many apart.
    pub varying_step: usize,
    pub signal: f64,
    /// The offset and unit of a numeric target.
    pub scale: (f64, f64),
    pub most_draws: usize,
    pub weight_ratio: f64,
    pub min_leaf: u32,
    pub role: Role,
    pub splitter: Splitter,
    pub monotonic: [i8; N_FEATURES as usize],
    /// No leaf may predict less than this much of the node's mean.
    pub floor: Option<f64>,
    /// If the table is searched as a sparse one, the value that stands for its 0.
    pub sparse_zero: Option<usize>,
}

prop_compose! {
    pub fn cases()(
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

pub struct Sample {
    pub case: Case,
    pub columns: Vec<Ranked>,
    pub by_row: RanksByRow,
    pub sparse: Option<(Vec<Ranked>, SparseRanks)>,
    pub target: Target,
    pub draws: Vec<Draw>,
    pub weights: Vec<f64>,
}

impl Sample {
    pub fn new(case: Case) -> Self {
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

    /// `None` for a pure node.
    pub fn search(&self, level: Level) -> Option<Option<BestSplit>> {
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
