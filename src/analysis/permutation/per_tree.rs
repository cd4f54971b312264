//! Breiman's permutation importance: how much worse each tree does once some features are shuffled.

use ndarray::{Array1, Array2, Axis, Zip, s};
use rayon::prelude::*;

use super::{ScoredRows, check_groups, disjoint_runs, no_rows_to_score, whole_table};
use crate::data::{Rows, Target};
use crate::forest::Bags;
use crate::random::{self, Stream};
use crate::task::{Loss, with_task};
use crate::tree::{Block, PermutedTraversal, Tree};
use crate::{Forest, Result, memory};

/// Results are held for this many trees a thread, and then folded in tree order.
const TREES_AT_ONCE: usize = 32;

/// For each group of features, the rise in a tree's error when the group is shuffled among rows.
///
/// The error is the mean squared error, or the fraction misclassified. With several targets it is
/// the mean of theirs, and `by_class` has no columns.
#[derive(Clone, Debug, PartialEq)]
pub struct PermutationImportance {
    /// The mean rise, over trees.
    pub importance: Array1<f64>,
    /// The standard error of that mean; NaN for one tree. It is no test of significance, since it
    /// shrinks with more trees and not with more rows.
    pub std_error: Array1<f64>,
    /// The mean rise among the rows of each class: groups x classes. NaN for a class with no rows.
    pub by_class: Array2<f64>,
}

impl Forest {
    /// Shuffles each group of features in turn, and scores every tree on its own. Correlated noise
    /// can win this measure, as it cannot [`covariance_importance`](Self::covariance_importance).
    ///
    /// A group lists positions in the schema, and groups may overlap. Rows of weight 0, in `target`
    /// or in training, are left out. The shuffles follow from the forest's seed.
    ///
    /// ```
    /// use weald::analysis::ScoredRows;
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let cycle = |period: u32| (0..60).map(|row| f64::from(row % period)).collect::<Vec<_>>();
    /// let table = Table::new([Column::numbers("a", cycle(5)), Column::numbers("b", cycle(3))])?;
    /// let target = Target::numbers(cycle(3))?;
    /// let forest = Forest::fit(&Dataset::new(&table)?, &target, &ForestSettings::regression())?;
    ///
    /// let (rows, groups) = (forest.rows(&table)?, [vec![0], vec![1]]);
    /// let rise = forest.permutation_importance(&rows, &target, &groups, ScoredRows::OutOfBag)?;
    /// assert!(rise.importance[1] > 0.5 && rise.importance[0] < 0.05);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn permutation_importance(
        &self,
        rows: &dyn Rows,
        target: &Target,
        groups: &[Vec<usize>],
        scored: ScoredRows,
    ) -> Result<PermutationImportance> {
        self.expect_schema(rows)?;
        // Held-out rows may add classes, which every tree gets wrong.
        let target = &*self.own_target(rows, target)?;
        check_groups(groups, rows)?;
        let (n_rows, bags) = (rows.n_rows(), self.scored_bags(rows, target, scored)?);
        let target = &*target.truths();
        let undrawn = bags.as_ref().map(Bags::undrawn_rows).transpose()?;
        let drawable = bags.as_ref().and_then(|_| self.drawable_rows());
        let (block, passes) =
            (whole_table(rows)?, disjoint_runs(groups, self.schema.features.len()));
        let mut weights: Vec<_> = (0..n_rows).map(|row| target.weight(row)).collect();
        if let Some(bags) = bags.filter(Bags::draw_by_weight) {
            // Heavy rows are out of fewer bags, and must count no less for that.
            weights
                .iter_mut()
                .zip(bags.out_of_bag_chances())
                .for_each(|(own, chance)| *own /= chance);
        }

        let counts = |row: usize| {
            let took_part = drawable.as_ref().is_none_or(|drawable| drawable[row] != 0);
            (took_part && target.weight(row) > 0.0).then_some(row as u32)
        };
        let score_tree = |at: usize| {
            let rows: Vec<_> = match &undrawn {
                Some(sets) => sets[at].within(0..n_rows).filter_map(counts).collect(),
                None => (0..n_rows).filter_map(counts).collect(),
            };
            let key = random::derive(self.keys[at], 2);
            with_task!(&self.outcome, task => rises(task, &self.trees[at], &block, (target, &weights), &passes, &rows, key))
        };
        let mut moments = Moments::new(groups.len(), 1 + n_classes(target))?;
        let trees: Vec<_> = (0..self.trees.len()).collect();
        for trees in trees.chunks(TREES_AT_ONCE * rayon::current_num_threads()) {
            let rises: Vec<_> = trees.par_iter().map(|&at| score_tree(at)).collect();
            rises.into_iter().try_for_each(|rises| rises.map(|rises| moments.add(&rises)))?;
        }
        if moments.counts[0] == 0.0 && !groups.is_empty() {
            return Err(no_rows_to_score());
        }
        Ok(moments.finish(n_classes(target).min(self.outcome.width())))
    }
}

fn n_classes(target: &Target) -> usize {
    target.outcome().labels().map_or(0, <[_]>::len)
}

/// One tree's rise in error: groups x (all rows, then each class). NaN where there are no rows.
///
/// All groups share one shuffle, so a group's figure does not depend on which others are asked for.
fn rises(
    task: impl Loss,
    tree: &Tree,
    block: &Block,
    (target, row_weights): (&Target, &[f64]),
    passes: &[&[Vec<usize>]],
    rows: &[u32],
    key: u64,
) -> Result<Array2<f64>> {
    let (mut donors, mut stream) = (rows.to_vec(), Stream::new(key));
    stream.shuffle(&mut donors);

    let (width, truths) = (1 + n_classes(target), target.values());
    let column = |row: usize| if width == 1 { 0 } else { 1 + truths[row] as usize };
    let n_groups = passes.iter().map(|groups| groups.len()).sum();
    let mut rises = memory::zeros([n_groups, width], "the importances")?;
    let mut sums = rises.as_slice_mut().expect("a new array");
    for groups in passes {
        PermutedTraversal::new(block, groups).walk(
            tree,
            rows,
            &donors,
            |row, group, from, to| {
                let loss = |leaf| task.leaf_loss(tree.leaf(leaf), target.row(row));
                let rise = loss(to) - loss(from);
                sums[group * width + column(row)] += row_weights[row] * rise;
            },
        )?;
        sums = &mut sums[groups.len() * width..];
    }
    let mut weights = Array1::<f64>::zeros(width);
    rows.iter().for_each(|&row| weights[column(row as usize)] += row_weights[row as usize]);
    weights[0] = weights.sum();
    rises.outer_iter_mut().for_each(|mut group| group[0] = group.sum());
    Ok(rises / weights)
}

/// Running means over trees, by Welford's method.
struct Moments {
    /// For each column, the trees that had rows for it.
    counts: Array1<f64>,
    means: Array2<f64>,
    /// The root of the first column's sum of squares. Errors are squares already, so theirs could
    /// overflow.
    spreads: Array1<f64>,
}

impl Moments {
    fn new(n_groups: usize, width: usize) -> Result<Self> {
        let means = memory::zeros([n_groups, width], "the importances")?;
        Ok(Self { counts: Array1::zeros(width), means, spreads: Array1::zeros(n_groups) })
    }

    fn add(&mut self, rises: &Array2<f64>) {
        for (column, rises) in rises.axis_iter(Axis(1)).enumerate() {
            if rises.first().is_none_or(|rise| rise.is_nan()) {
                continue;
            }
            self.counts[column] += 1.0;
            let count = self.counts[column];
            let groups = Zip::from(rises).and(self.means.column_mut(column)).and(&mut self.spreads);
            groups.for_each(|rise, mean, spread| {
                if column == 0 {
                    *spread = spread.hypot((rise - *mean) * ((count - 1.0) / count).sqrt());
                }
                *mean += (rise - *mean) / count;
            });
        }
    }

    fn finish(self, n_classes: usize) -> PermutationImportance {
        let means = self.means * self.counts.mapv(|count| if count > 0.0 { 1.0 } else { f64::NAN });
        PermutationImportance {
            importance: means.column(0).to_owned(),
            std_error: self.spreads / (self.counts[0] * (self.counts[0] - 1.0)).sqrt(),
            by_class: means.slice(s![.., 1..1 + n_classes]).to_owned(),
        }
    }
}
