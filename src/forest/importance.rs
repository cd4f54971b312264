//! Impurity importance: as it was measured in training, and corrected out of bag.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bags::Bags;
use super::model::Forest;
use super::residuals::{Residuals, score_scale, weight_fractions};
use crate::data::Target;
use crate::tree::{ClassInLeaf, Tree};
use crate::{Result, job};

/// Trees are summed in runs of a fixed length, so that the sum is the same on any number of
/// threads.
const RUN: usize = 8;
/// The sums of single trees are held until they are this many numbers, and then added in tree
/// order.
const SUMS_AT_ONCE: usize = 1 << 16;

impl Forest {
    /// For each feature, the fall in weighted impurity from splits on it, averaged over trees.
    /// Noise gains from this too, and the more so the more values it has.
    pub fn importance(&self) -> Result<Vec<f64>> {
        let n_features = self.schema.features.len();
        let sum_run = |trees: &[Tree]| {
            let mut sums = vec![0.0; n_features];
            for tree in trees {
                job::checkpoint()?;
                tree.add_gains(self.settings.growth.criterion, &mut sums);
            }
            Ok(sums)
        };
        let runs: Vec<_> = self.trees.par_chunks(RUN).map(sum_run).collect::<Result<_>>()?;
        let total = |feature| runs.iter().map(|sums: &Vec<f64>| sums[feature]).sum::<f64>();
        Ok((0..n_features).map(|feature| total(feature) / self.trees.len() as f64).collect())
    }

    /// For each feature, the out-of-bag covariance of the target with what the splits on that
    /// feature add to a tree's prediction (MDI-oob). It is zero on average for noise, and so can be
    /// negative. Its unit is that of the mean squared error, or of the Brier score.
    ///
    /// It is measured with the out-of-bag results, and is `None` for a forest that never had any.
    pub fn corrected_importance(&self) -> Option<Vec<f64>> {
        let Covariances { sums, weight } = self.covariances.as_ref()?;
        let scale = score_scale(&self.outcome) / weight;
        Some(sums.iter().map(|sum| sum * scale).collect())
    }
}

/// The corrected importance, as sums over trees, to which further trees can be added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Covariances {
    /// By feature.
    pub sums: Vec<f64>,
    /// Of the rows that were summed. It is about 1 for each tree.
    pub weight: f64,
}

impl Covariances {
    pub(super) fn zero(n_features: usize) -> Self {
        Self { sums: vec![0.0; n_features], weight: 0.0 }
    }

    /// Those of all the trees of `forests`, if every forest has them.
    pub(super) fn of_all(forests: &[&Forest]) -> Option<Self> {
        let mut all = Self::zero(forests[0].schema.features.len());
        for forest in forests {
            all.add(forest.covariances.as_ref()?);
        }
        Some(all)
    }

    fn add(&mut self, other: &Self) {
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, other)| *sum += other);
        self.weight += other.weight;
    }
}

/// A training row, and the leaf that it reached in a tree that did not draw it.
pub(super) type Arrival = (u32, u32);

/// The training targets, made ready to be compared with each tree.
pub(super) struct OutOfBagResiduals<'a> {
    residuals: Residuals<'a>,
    /// Each row's weight over its chance of being out of bag, so that rows which are drawn more
    /// often count no less.
    weights: Vec<f64>,
    /// Rows x outputs: the residuals times those weights. Empty where there are many classes.
    weighted: Vec<f64>,
    n_targets: usize,
}

impl<'a> OutOfBagResiduals<'a> {
    pub fn new(forest: &Forest, bags: &Bags, target: &'a Target) -> Self {
        let mut weights = weight_fractions(target, forest.drawable_rows().as_deref());
        let residuals = Residuals::new(&forest.outcome, target, &weights);
        weights.iter_mut().zip(bags.out_of_bag_chances()).for_each(|(own, chance)| *own /= chance);
        let width = if forest.trees[0].has_many_classes() { 0 } else { forest.outcome.width() };
        let mut weighted = Vec::with_capacity(weights.len() * width);
        for (row, weight) in weights.iter().enumerate() {
            weighted.extend((0..width).map(|output| weight * residuals.at(row, output)));
        }
        Self { residuals, weights, weighted, n_targets: forest.outcome.n_targets() }
    }

    /// Adds each of `trees` to `total`. `arrivals` lists those of the tree at a position, in runs.
    pub fn add_trees<'r, I: Iterator<Item = &'r [Arrival]>>(
        &self,
        trees: &[Tree],
        arrivals: impl Fn(usize) -> I + Sync,
        total: &mut Covariances,
    ) -> Result<()> {
        let n_features = total.sums.len();
        let at_once = (SUMS_AT_ONCE / n_features).max(rayon::current_num_threads());
        for first in (0..trees.len()).step_by(at_once) {
            let measure = |by_node: &mut Vec<f64>, at: usize| {
                job::checkpoint()?;
                Ok(self.of_tree(&trees[at], arrivals(at).flatten(), n_features, by_node))
            };
            let some = (first..trees.len().min(first + at_once)).into_par_iter();
            let parts: Vec<_> = some.map_init(Vec::new, measure).collect::<Result<_>>()?;
            parts.iter().for_each(|part| total.add(part));
        }
        Ok(())
    }

    fn of_tree<'r>(
        &self,
        tree: &Tree,
        arrivals: impl Iterator<Item = &'r Arrival>,
        n_features: usize,
        by_node: &mut Vec<f64>,
    ) -> Covariances {
        let (mut sums, mut weight) = (vec![0.0; n_features], 0.0);
        let arrivals = arrivals.map(|&(row, leaf)| (row as usize, leaf as usize));
        let arrivals = arrivals.inspect(|&(row, _)| weight += self.weights[row]);
        if tree.has_many_classes() {
            let mut observed = Vec::new();
            arrivals.for_each(|(row, leaf)| {
                let (leaf, weight) = (leaf as u32, self.weights[row]);
                let entry = |class| ClassInLeaf { leaf, class: class as u32, weight };
                observed.extend(self.residuals.classes(row).map(entry));
            });
            tree.add_class_covariances(&observed, &self.residuals.means, self.n_targets, &mut sums);
        } else {
            by_node.clear();
            by_node.resize(tree.n_nodes() * tree.width(), 0.0);
            match tree.width() {
                1 => self.sum_by_leaf(1, arrivals, by_node),
                2 => self.sum_by_leaf(2, arrivals, by_node),
                width => self.sum_by_leaf(width, arrivals, by_node),
            }
            tree.add_covariances(by_node, &mut sums);
        }
        Covariances { sums, weight }
    }

    #[inline(always)]
    fn sum_by_leaf(
        &self,
        width: usize,
        arrivals: impl Iterator<Item = (usize, usize)>,
        by_node: &mut [f64],
    ) {
        arrivals.for_each(|(row, leaf)| {
            let sums = by_node[leaf * width..][..width].iter_mut();
            sums.zip(&self.weighted[row * width..][..width]).for_each(|(sum, own)| *sum += own);
        });
    }
}

#[cfg(test)]
mod tests {
    use crate::data::Rows;
    use crate::random::Stream;
    use crate::{Column, Criterion, Dataset, Forest, ForestSettings, Result, Table, Target};

    /// Walks each out-of-bag row down each tree, with every output of every node.
    fn by_definition(forest: &Forest, rows: &Dataset, target: &Target) -> Result<Vec<f64>> {
        let lists = target.outcome().class_lists();
        let outputs = |row: usize| -> Vec<f64> {
            let indicators = lists.iter().zip(target.row(row)).flat_map(|(labels, &y)| {
                (0..labels.len()).map(move |class| f64::from(class as f64 == y))
            });
            if lists.is_empty() { target.row(row).to_vec() } else { indicators.collect() }
        };
        let all = 0..rows.n_rows();
        let total: f64 = all.clone().map(|row| target.weight(row)).sum();
        let mean = |at| all.clone().map(|row| target.weight(row) * outputs(row)[at]).sum::<f64>();
        let means: Vec<f64> =
            (0..forest.outcome.width()).map(|at: usize| mean(at) / total).collect();
        let (in_bag, chances) = (forest.in_bag()?, forest.own_bags()?.out_of_bag_chances());
        let (mut sums, mut weights) = (vec![0.0; 3], 0.0);
        for (at, tree) in forest.trees.iter().enumerate() {
            let stats = tree.stats(forest.settings.growth.criterion);
            for row in all.clone().filter(|&row| in_bag[[row, at]] == 0) {
                let (mut node, weight, y) = (0, target.weight(row) / chances[row], outputs(row));
                weights += weight;
                while let Some((split, [left, right])) = tree.split(node).zip(tree.children(node)) {
                    let goes_left = split.sends_left(rows.cell(split.feature, row));
                    let child = if goes_left { left } else { right };
                    for (output, (y, mean)) in y.iter().zip(&means).enumerate() {
                        let step = stats.value(child)[output] - stats.value(node)[output];
                        sums[split.feature] += weight * step * (y - mean);
                    }
                    node = child;
                }
            }
        }
        let scale = super::score_scale(target.outcome()) / weights;
        Ok(sums.iter().map(|sum| sum * scale).collect())
    }

    #[test]
    fn both_importances_equal_their_definitions_for_every_task() -> Result<()> {
        let mut stream = Stream::new(3);
        let [a, b, c, weights] =
            [(); 4].map(|()| Vec::from_iter((0..200).map(|_| stream.fraction())));
        let columns =
            [("a", &a), ("b", &b), ("c", &c)].map(|(name, x)| Column::numbers(name, &x[..]));
        let dataset = Dataset::new(&Table::new(columns)?)?;
        let classes = |x: &[f64], n: f64| {
            Target::labels(&Vec::from_iter(x.iter().map(|x| (x * n).floor().to_string())))
        };
        let numbers = [Target::numbers(&a[..])?, Target::numbers(&b[..])?];
        let cases = [
            (numbers[0].clone(), Criterion::SquaredError),
            (Target::from_columns(&numbers)?, Criterion::Poisson),
            (classes(&a, 2.0), Criterion::Gini),
            (classes(&a, 5.0), Criterion::Entropy),
            (classes(&a, 40.0), Criterion::Gini),
            (classes(&a, 40.0), Criterion::Entropy),
            (Target::from_columns(&[classes(&a, 2.0), classes(&b, 3.0)])?, Criterion::Gini),
            (Target::from_columns(&[classes(&a, 9.0), classes(&b, 20.0)])?, Criterion::Gini),
            (Target::from_columns(&[classes(&a, 9.0), classes(&b, 20.0)])?, Criterion::Entropy),
        ];
        let expect_close = |found: &[f64], expected: &[f64]| {
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-9 * expected[0].abs();
            assert!(found.iter().zip(expected).all(is_close), "{found:?} {expected:?}");
        };
        for (plain, criterion) in cases {
            for target in [plain.clone(), plain.weighted(&weights[..])?] {
                let mut settings = ForestSettings { n_trees: 4, ..ForestSettings::regression() };
                settings.growth.criterion = criterion;
                let forest = Forest::fit(&dataset, &target, &settings)?;
                let corrected = forest.corrected_importance().expect("rows were out of bag");
                expect_close(&corrected, &by_definition(&forest, &dataset, &target)?);
                let mut gains = [0.0; 3];
                for tree in &forest.trees {
                    tree.add_importance(&tree.stats(criterion), &mut gains);
                }
                expect_close(&forest.importance()?, &gains.map(|sum| sum / 4.0));
            }
        }
        Ok(())
    }
}
