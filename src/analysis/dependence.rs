//! Partial dependence: what trees predict when one or two features are set to chosen values.
//!
//! Rather than predict every row at every point of the grid, all rows and all points go down a tree
//! together. A split on a chosen feature divides the points, and any other divides the rows.

use std::ops::Range;

use ndarray::{Array2, Array3};
use rayon::prelude::*;

use super::Background;
use super::tree_sums::RUNS;
use crate::data::{Kind, Rows, check_weights};
use crate::task::Leaf;
use crate::tree::{self, Block, ColumnKeys, Tree};
use crate::{Error, Forest, Result, job, memory};

/// The predictions of this many trees are enough to put the rows of a sample in order.
const TREES_THAT_ORDER: usize = 16;
/// In trees of up to this many nodes, exact work is bounded for each row, and cheaper than
/// sampling.
const SMALL_TREE: usize = 255;

/// A feature, and the values that it is set to.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The feature's position in the schema.
    pub feature: usize,
    /// The values, as [`Rows::read`] gives them: numbers or positions of levels, or NaN.
    pub cells: Vec<f64>,
}

impl Axis {
    /// Every level that a category had in training. For a number, its distinct values in `rows`,
    /// thinned evenly to `most` from the least to the greatest.
    pub fn spanning(rows: &dyn Rows, feature: usize, most: usize) -> Result<Self> {
        expect_feature(rows, feature)?;
        if most < 2 {
            return Err(Error::setting("grid_resolution", most, "ask for at least 2 points"));
        }
        let column = &rows.schema().features[feature];
        let cells = match &column.kind {
            Kind::Ordinal(_) | Kind::Categorical(_) => {
                (0..column.kind.n_levels()).map(|level| level as f64).collect()
            }
            Kind::Identifier | Kind::Empty => {
                let problem = "was empty or an identifier in training, so nothing depends on it";
                return Err(Error::column(&column.name, problem));
            }
            Kind::Numeric(_) => {
                let mut cells = vec![0.0; rows.n_rows()];
                rows.read(feature, 0, &mut cells);
                cells.retain(|cell| !cell.is_nan());
                cells.par_sort_unstable_by(f64::total_cmp);
                cells.dedup();
                if cells.is_empty() {
                    let problem = "has no values in X to make a grid from; give custom_values";
                    return Err(Error::column(&column.name, problem));
                }
                let pick = |point: usize| cells[point * (cells.len() - 1) / (most - 1)];
                if cells.len() > most { (0..most).map(pick).collect() } else { cells }
            }
        };
        Ok(Self { feature, cells })
    }
}

impl Forest {
    /// The mean prediction over `rows` at each point of a grid of one or two axes: points x
    /// outputs. The last axis runs fastest.
    ///
    /// ```
    /// use weald::analysis::Axis;
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let table = Table::new([Column::numbers("rooms", [1.0, 2.0].repeat(30))])?;
    /// let target = Target::numbers([5.0, 9.0].repeat(30))?;
    /// let forest = Forest::fit(&Dataset::new(&table)?, &target, &ForestSettings::regression())?;
    ///
    /// let rows = forest.rows(&table)?;
    /// let curve = forest.partial_dependence(&rows, &[Axis::spanning(&rows, 0, 50)?])?;
    /// assert_eq!(curve.column(0).to_vec(), [5.0, 9.0]);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn partial_dependence(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array2<f64>> {
        self.expect_schema(rows)?;
        mean_curve(&self.trees, rows, axes, None)
    }

    /// The [partial dependence](Self::partial_dependence), with a weight for each row.
    pub fn weighted_partial_dependence(
        &self,
        rows: &dyn Rows,
        axes: &[Axis],
        weights: &[f64],
    ) -> Result<Array2<f64>> {
        self.expect_schema(rows)?;
        mean_curve(&self.trees, rows, axes, Some(weights))
    }

    /// The [partial dependence](Self::partial_dependence), where each tree takes at most 5,000
    /// rows.
    ///
    /// It is exact up to that many, for small trees and for a sparse table. Otherwise the table is
    /// divided among the trees, in samples that are stratified by prediction and drawn in
    /// proportion to any weights.
    pub fn estimated_partial_dependence(
        &self,
        rows: &dyn Rows,
        axes: &[Axis],
        weights: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        self.expect_schema(rows)?;
        let (shape, n_trees) =
            ([Grid::new(rows, axes)?.n_points(), self.outcome.width()], self.trees.len());
        if self.trees.iter().all(|tree| tree.n_nodes() <= SMALL_TREE) {
            return mean_curve(&self.trees, rows, axes, weights);
        }
        let predict = |rows: &dyn Rows| {
            let first = &self.trees[..n_trees.min(TREES_THAT_ORDER)];
            self.fill(rows, Array2::zeros([rows.n_rows(), shape[1]]), |block, sums| {
                block.add_predictions(first, sums)
            })
        };
        let Some(background) = Background::new(rows, weights, shape[1], predict)? else {
            return mean_curve(&self.trees, rows, axes, weights);
        };
        let n_samples = background.n_samples().min(n_trees);
        let sum_sample = |at: usize| {
            let trees = &self.trees[at * n_trees / n_samples..(at + 1) * n_trees / n_samples];
            Ok(mean_curve(trees, &background.sample(at, n_samples), axes, None)?
                * trees.len() as f64)
        };
        let mut total = memory::zeros(shape, "the partial dependence")?;
        for first in (0..n_samples).step_by(RUNS) {
            let some = (first..n_samples.min(first + RUNS)).into_par_iter().map(sum_sample);
            some.collect::<Result<Vec<_>>>()?.iter().for_each(|sums| total += sums);
        }
        Ok(total / n_trees as f64)
    }

    /// The curves whose mean is the [partial dependence](Self::partial_dependence):
    /// rows x points x outputs.
    pub fn individual_curves(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array3<f64>> {
        self.expect_schema(rows)?;
        individual_curves(&self.trees, rows, axes)
    }
}

/// Checks the rows' weights, and scales them to a mean of 1.
pub(crate) fn relative_weights(weights: &[f64], n_rows: usize) -> Result<Vec<f64>> {
    check_weights(weights, n_rows)?;
    let total: f64 = weights.iter().sum();
    Ok(weights.iter().map(|weight| weight / total * n_rows as f64).collect())
}

pub(super) fn mean_curve(
    trees: &[Tree],
    rows: &dyn Rows,
    axes: &[Axis],
    weights: Option<&[f64]>,
) -> Result<Array2<f64>> {
    let (grid, width, n_rows) = (Grid::new(rows, axes)?, trees[0].width(), rows.n_rows());
    let weights = weights.map(|weights| relative_weights(weights, n_rows)).transpose()?;
    let zeros = || memory::zeros::<f64, _>([grid.n_points(), width], "the partial dependence");
    let sum_run = |trees: &[Tree], columns: &ColumnKeys| {
        let mut sums = zeros()?;
        let cells = sums.as_slice_mut().expect("a new array");
        let weights = weights.as_ref().map(|weights| &weights[columns.rows()]);
        grid.descend(trees, columns, |leaf, rows, points| {
            let sum = |weights: &[f64]| rows.iter().map(|&row| weights[row as usize]).sum();
            let weight = weights.map_or(rows.len() as f64, sum);
            leaf.for_each(|output, value| {
                let total = value * weight;
                points.for_each(|point| cells[point * width + output] += total);
            });
        })?;
        Ok(sums)
    };
    let (mut total, length) = (zeros()?, Block::length(rows, 1));
    for start in (0..n_rows).step_by(length) {
        let columns = read_columns(rows, start..n_rows.min(start + length));
        let runs = trees.par_chunks(trees.len().div_ceil(RUNS)).with_max_len(1);
        let runs: Vec<_> = runs.map(|trees| sum_run(trees, &columns)).collect::<Result<_>>()?;
        runs.iter().for_each(|sums| total += sums);
    }
    Ok(total / (n_rows as f64 * trees.len() as f64))
}

pub(crate) fn individual_curves(
    trees: &[Tree],
    rows: &dyn Rows,
    axes: &[Axis],
) -> Result<Array3<f64>> {
    let (grid, width) = (Grid::new(rows, axes)?, trees[0].width());
    let mut curves = memory::zeros([rows.n_rows(), grid.n_points(), width], "the rows' curves")?;
    let (length, stride) =
        (Block::length(rows, rayon::current_num_threads()), grid.n_points() * width);
    let blocks = curves.as_slice_mut().expect("a new array").par_chunks_mut(length * stride);
    blocks.with_max_len(1).enumerate().try_for_each(|(block, sums): (_, &mut [f64])| {
        let start = block * length;
        let columns = read_columns(rows, start..start + sums.len() / stride);
        grid.descend(trees, &columns, |leaf, rows, points| {
            leaf.for_each(|output, value| {
                for &row in rows {
                    let sums = &mut sums[row as usize * stride + output..];
                    points.for_each(|point| sums[point * width] += value);
                }
            });
        })
    })?;
    Ok(curves / trees.len() as f64)
}

fn read_columns(source: &dyn Rows, rows: Range<usize>) -> ColumnKeys {
    ColumnKeys::sparse(source, rows.clone()).unwrap_or_else(|| ColumnKeys::read(source, rows))
}

fn expect_feature(rows: &dyn Rows, feature: usize) -> Result<()> {
    match rows.schema().features.len() {
        count if feature < count => Ok(()),
        count => Err(Error::setting("feature", feature, format!("give a position below {count}"))),
    }
}

/// Two axes, as keys. With one feature, the first is a single point that no split reads.
pub(crate) struct Grid {
    features: [Option<usize>; 2],
    keys: [Vec<u64>; 2],
}

/// The points that reach a leaf: every pair of a place on one axis and a place on the other.
#[derive(Clone, Copy)]
struct Points<'a> {
    places: [&'a [u32]; 2],
    stride: usize,
}

impl Points<'_> {
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        for &outer in self.places[0] {
            let start = outer as usize * self.stride;
            self.places[1].iter().for_each(|&inner| visit(start + inner as usize));
        }
    }
}

impl Grid {
    pub fn new(rows: &dyn Rows, axes: &[Axis]) -> Result<Self> {
        axes.iter().try_for_each(|axis| expect_feature(rows, axis.feature))?;
        let column = |axis: &Axis| &rows.schema().features[axis.feature];
        if rows.n_rows() == 0 {
            return Err(Error::Data("X has 0 rows; partial dependence needs at least one".into()));
        } else if let Some(axis) = axes.iter().find(|axis| axis.cells.is_empty()) {
            return Err(Error::column(&column(axis).name, "has an empty grid; give it a value"));
        }
        let keys = |axis: &Axis| {
            axis.cells.iter().map(|&cell| tree::key(&column(axis).kind, cell)).collect()
        };
        match axes {
            [a] => Ok(Self { features: [None, Some(a.feature)], keys: [vec![0], keys(a)] }),
            [a, b] if a.feature != b.feature => {
                Ok(Self { features: [Some(a.feature), Some(b.feature)], keys: [keys(a), keys(b)] })
            }
            _ => {
                let names: Vec<_> = axes.iter().map(|axis| &column(axis).name).collect();
                let remedy = "give one feature, or two different ones";
                Err(Error::setting("features", format!("{names:?}"), remedy))
            }
        }
    }

    pub fn n_points(&self) -> usize {
        self.keys[0].len() * self.keys[1].len()
    }

    /// Calls `arrive` for each leaf, with the rows and the points that reach it together.
    fn descend(
        &self,
        trees: &[Tree],
        columns: &ColumnKeys,
        mut arrive: impl FnMut(Leaf, &[u32], Points),
    ) -> Result<()> {
        // The places on each axis, and then the rows. A node holds a range of each list, and
        // reorders only within it, so the ranges of waiting nodes keep their members.
        let lengths = [self.keys[0].len(), self.keys[1].len(), columns.rows().len()];
        let mut lists = lengths.map(|length| (0..length as u32).collect::<Vec<_>>());
        let mut waiting: Vec<(usize, [Range<usize>; 3])> = Vec::new();
        let mut spare = Vec::new();
        for tree in trees {
            waiting.push((0, lengths.map(|length| 0..length)));
            while let Some((node, ranges)) = waiting.pop() {
                job::checkpoint()?;
                let Some((feature, [left, right])) = tree.feature(node).zip(tree.children(node))
                else {
                    let [outer, inner, rows] = [0, 1, 2].map(|at| &lists[at][ranges[at].clone()]);
                    arrive(
                        tree.leaf(node),
                        rows,
                        Points { places: [outer, inner], stride: lengths[1] },
                    );
                    continue;
                };
                let list = self.features.iter().position(|&of| of == Some(feature)).unwrap_or(2);
                let Range { start, end } = ranges[list];
                let keys = match self.keys.get(list) {
                    Some(keys) => keys,
                    None => columns.column_at(feature, &lists[list][start..end], &mut spare),
                };
                let middle = start + tree.divide(node, keys, &mut lists[list][start..end]);
                for (child, part) in [(right, middle..end), (left, start..middle)] {
                    if !part.is_empty() {
                        let mut ranges = ranges.clone();
                        ranges[list] = part;
                        waiting.push((child, ranges));
                    }
                }
            }
        }
        Ok(())
    }
}
