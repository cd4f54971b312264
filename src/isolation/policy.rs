//! How an isolation tree splits: at random, whatever the target.
//!
//! The grower knows a sample only by the positions of its rows, and the policy reads the cells of
//! the one feature that a node draws. So nothing is ranked, and thresholds follow the true values.

use crate::Result;
use crate::data::Rows;
use crate::float::mix;
use crate::random::{self, Stream};
use crate::split::{BestSplit, Cut, Draw, Problem, Searcher};
use crate::tree::{NodeContext, Partition, Partitioner, PendingSplit, Policy, Rule, Split};

pub(super) struct Isolate<'a> {
    rows: &'a dyn Rows,
    /// By position, the row of the table.
    sample: &'a [u32],
    /// Those of the tree. Each node shuffles as many as it needs.
    features: Vec<u32>,
    /// By position, the cell of the feature that was drawn last.
    cells: Vec<f64>,
    /// The split that was found last. Growth is depth first, so it is the next to be made.
    split: Option<Split>,
}

impl<'a> Isolate<'a> {
    pub fn new(rows: &'a dyn Rows, sample: &'a [u32], features: Vec<u32>) -> Self {
        Self { rows, sample, features, cells: vec![0.0; sample.len()], split: None }
    }

    /// A random split on a feature, unless it is constant in the node.
    fn split_on(&mut self, feature: usize, draws: &[Draw], stream: &mut Stream) -> Option<Split> {
        let positions = || draws.iter().map(|draw| draw.row as usize);
        let (mut low, mut high, mut has_missing) = (f64::INFINITY, f64::NEG_INFINITY, false);
        for at in positions() {
            self.cells[at] = self.rows.cell(feature, self.sample[at] as usize);
        }
        let cells = || positions().map(|at| self.cells[at]);
        for cell in cells() {
            (low, high, has_missing) = (low.min(cell), high.max(cell), has_missing | cell.is_nan());
        }
        if !(low < high || low == high && has_missing) {
            return None;
        }
        let (rule, missing_left) = if self.rows.schema().features[feature].kind.is_categorical() {
            (Rule::Apart(some_levels(cells(), has_missing, stream)), false)
        } else if low == high {
            (Rule::AtMost(f64::INFINITY), false)
        } else {
            (Rule::AtMost(threshold(low, high, stream.fraction())), stream.below(2) == 0)
        };
        Some(Split { feature, rule, missing_left })
    }
}

impl Policy for Isolate<'_> {
    /// Draws features until one varies in the node.
    fn search(
        &mut self,
        _: &mut Searcher,
        context: NodeContext,
        _: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        let n_features = self.features.len();
        self.split = (0..n_features).find_map(|next| {
            self.features.swap(next, next + stream.below(n_features - next));
            self.split_on(self.features[next] as usize, context.draws, stream)
        });
        let found = BestSplit { feature: 0, cut: Cut::Levels(Vec::new()), gain: 0.0 };
        Ok(self.split.is_some().then_some(found))
    }

    fn divide(
        &mut self,
        partitioner: &mut Partitioner,
        _: &Problem,
        draws: &mut [Draw],
        _: &BestSplit,
    ) -> Result<Partition> {
        let split = self.split.take().expect("the node was just searched");
        let n_left = partitioner.divide(draws, |at| !split.sends_left(self.cells[at as usize]));
        Ok(Partition { n_left, split: PendingSplit::Stated(split) })
    }
}

/// The point a `fraction` of the way from `low` to `high`, and under `high`. An infinite range has
/// all its length next to the infinity, which is therefore split off alone.
fn threshold(low: f64, high: f64, fraction: f64) -> f64 {
    if high == f64::INFINITY {
        return f64::MAX;
    }
    Some(mix(low, high, fraction)).filter(|value| (low..high).contains(value)).unwrap_or(low)
}

/// A random subset of a node's levels, ascending, that leaves some of its rows on each side.
/// Missing values stay on the other side.
fn some_levels(
    cells: impl Iterator<Item = f64>,
    has_missing: bool,
    stream: &mut Stream,
) -> Vec<u32> {
    let mut levels: Vec<_> = cells.filter(|cell| !cell.is_nan()).map(|cell| cell as u32).collect();
    levels.sort_unstable();
    levels.dedup();
    loop {
        let key = stream.key();
        let is_picked = |&level: &u32| random::derive(key, level.into()) & 1 == 1;
        let picked: Vec<_> = levels.iter().copied().filter(is_picked).collect();
        if !picked.is_empty() && (has_missing || picked.len() < levels.len()) {
            return picked;
        }
    }
}
