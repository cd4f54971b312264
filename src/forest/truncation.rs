//! The predictions of many smaller forests, read off one large one.
//!
//! A tree's draws follow from its number, and a node's from its path. So fewer trees, larger nodes
//! or less depth give a part of the same forest, and a search over them needs only one fit.

use ndarray::{Array3, s};
use rayon::prelude::*;
use serde::Deserialize;

use super::bags::RowSet;
use super::model::Forest;
use crate::data::Rows;
use crate::tree::{Block, Limits, NodeStats, Tree};
use crate::{Criterion, Error, Result, job, memory};

/// Trees are prepared in batches of about this many numbers, which stay in the shared cache.
const BATCH_CELLS: usize = 1 << 20;
/// Rows are read again for each batch, so it has at least this many trees.
const SMALLEST_BATCH: usize = 16;

/// A part of a forest: its first trees, cut back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Truncation {
    /// The number of trees.
    pub n_trees: usize,
    /// Where they stop.
    pub limits: Limits,
}

impl Forest {
    /// What forests fitted with each of `parts` would predict: parts x rows x outputs. Means may
    /// differ from theirs in the last bits, as may class probabilities under weights.
    ///
    /// With `out_of_bag`, `rows` are the training table, and each is predicted by the trees that
    /// did not draw it, or else is NaN.
    ///
    /// ```
    /// use weald::forest::Truncation;
    /// use weald::tree::Limits;
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let x: Vec<f64> = (0..40).map(f64::from).collect();
    /// let dataset = Dataset::new(&Table::new([Column::numbers("x", x.clone())])?)?;
    /// let forest = Forest::fit(&dataset, &Target::numbers(x)?, &ForestSettings::regression())?;
    ///
    /// let limits = Limits { min_samples_split: 6, max_depth: Some(1) };
    /// let stumps = forest.predict_truncated(&dataset, &[Truncation { n_trees: 9, limits }], false)?;
    /// assert_eq!(stumps[[0, 0, 0]], stumps[[0, 5, 0]]);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn predict_truncated(
        &self,
        rows: &dyn Rows,
        parts: &[Truncation],
        out_of_bag: bool,
    ) -> Result<Array3<f64>> {
        self.expect_schema(rows)?;
        let (mut cuts, mut ends) = (Vec::new(), Vec::new());
        for part in parts {
            self.settings.growth.expect_to_hold(part.limits)?;
            if !(1..=self.trees.len()).contains(&part.n_trees) {
                let remedy = format!("use 1 to {} trees", self.trees.len());
                return Err(Error::setting("n_trees", part.n_trees, remedy));
            }
            cuts.push(part.limits);
            ends.push(part.n_trees);
        }
        cuts.sort_unstable();
        cuts.dedup();
        ends.sort_unstable();
        ends.dedup();

        let (n_rows, width) = (rows.n_rows(), self.outcome.width());
        let undrawn = out_of_bag.then(|| self.bags(rows)?.undrawn_rows()).transpose()?;
        let mut means: Array3<f64> = memory::zeros([parts.len(), n_rows, width], "predictions")?;
        // A row holds its number of trees, and then its sums under each cut.
        let mut sums = memory::zeros([n_rows, 1 + cuts.len() * width], "the predictions")?;
        let tree_cells = self.trees[0].n_nodes() * (cuts.len() + width + 3);
        let batch = (BATCH_CELLS / tree_cells).max(SMALLEST_BATCH);
        let mut start = 0;
        for end in ends {
            while start < end {
                let trees = start..end.min(start + batch);
                let undrawn = undrawn.as_ref().map(|sets| &sets[trees.clone()]);
                let sums = sums.as_slice_mut().expect("a new array");
                start = trees.end;
                self.add_trees(&self.trees[trees], undrawn, &cuts, rows, sums)?;
            }
            let finished = parts.iter().zip(means.outer_iter_mut());
            for (part, mut means) in finished.filter(|(part, _)| part.n_trees == end) {
                let first = 1 + cuts.partition_point(|&cut| cut < part.limits) * width;
                means.assign(&sums.slice(s![.., first..first + width]));
                means /= &sums.slice(s![.., ..1]);
            }
        }
        Ok(means)
    }

    fn add_trees(
        &self,
        trees: &[Tree],
        undrawn: Option<&[RowSet]>,
        cuts: &[Limits],
        rows: &dyn Rows,
        sums: &mut [f64],
    ) -> Result<()> {
        let (growth, width) = (&self.settings.growth, self.outcome.width());
        let is_whole = cuts == [growth.limits()];
        let prepare = |tree| {
            job::checkpoint()?;
            Ok((!is_whole).then(|| Stops::new(tree, growth.criterion, cuts)))
        };
        let stops: Vec<_> = trees.par_iter().map(prepare).collect::<Result<_>>()?;
        let stride = 1 + cuts.len() * width;
        Block::fill(rows, sums, |block, sums| {
            trees.iter().zip(&stops).enumerate().try_for_each(|(at, (tree, stops))| {
                let arrive = |row: usize, leaf| {
                    let sums = &mut sums[row * stride..][..stride];
                    sums[0] += 1.0;
                    match stops {
                        Some(stops) => stops.add(leaf, &mut sums[1..]),
                        None => tree.leaf(leaf).add_to(&mut sums[1..]),
                    }
                };
                match undrawn {
                    Some(sets) => block.walk(tree, sets[at].within(block.rows()), arrive),
                    None => block.walk_all(tree, arrive),
                }
            })
        })
    }
}

/// Where each cut stops a row on its way to each node. One walk then serves every cut.
struct Stops {
    /// Nodes x cuts.
    nodes: Vec<u32>,
    n_cuts: usize,
    width: usize,
    values: Vec<f64>,
}

impl Stops {
    fn new(tree: &Tree, criterion: Criterion, cuts: &[Limits]) -> Self {
        let NodeStats { draws, values, .. } = tree.stats(criterion);
        let n_cuts = cuts.len();
        let (mut nodes, depths) = (vec![0; tree.n_nodes() * n_cuts], tree.depths());
        for node in 0..tree.n_nodes() {
            let Some([left, right]) = tree.children(node) else { continue };
            let depth = depths[node];
            for (at, cut) in cuts.iter().enumerate() {
                // Sizes fall and depths rise, so no node below a stop may split either.
                let (goes_on, stop) = (cut.allow(draws[node], depth), nodes[node * n_cuts + at]);
                for child in [left, right] {
                    nodes[child * n_cuts + at] = if goes_on { child as u32 } else { stop };
                }
            }
        }
        Self { nodes, n_cuts, width: tree.width(), values: values.into_raw_vec_and_offset().0 }
    }

    #[inline(always)]
    fn add(&self, leaf: usize, sums: &mut [f64]) {
        let stops = self.nodes[leaf * self.n_cuts..][..self.n_cuts].iter().map(|&at| at as usize);
        if self.width == 1 {
            return sums.iter_mut().zip(stops).for_each(|(sum, stop)| *sum += self.values[stop]);
        }
        for (sums, stop) in sums.chunks_exact_mut(self.width).zip(stops) {
            let probabilities = &self.values[stop * self.width..];
            sums.iter_mut().zip(probabilities).for_each(|(sum, probability)| *sum += probability);
        }
    }
}
