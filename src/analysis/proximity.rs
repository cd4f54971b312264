//! How near rows are to each other, by the leaves that they share.

use ndarray::Array2;
use rayon::prelude::*;

use super::leaves::{LeafLists, Leaves};
use super::neighbours::NeighbourIndex;
use crate::data::Rows;
use crate::forest::Bags;
use crate::tree::Tree;
use crate::{Error, Forest, Result, memory, pages};

/// Weights are checked against this many trees, whose bags between them miss hardly a row.
const TREES_WEIGHED: usize = 8;

/// Which trees count towards the proximity of two rows, and for how much.
///
/// The out-of-bag kinds know the training table by its cells. Every tree counts for a row of any
/// other table.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Proximity<'a> {
    /// [`Oob`](Self::Oob) where a table is the training one and 20 or more trees left rows out,
    /// and otherwise [`All`](Self::All). A tree parts the classes of its own rows, even by chance.
    Auto,
    /// The fraction of trees in which both rows reach the same leaf.
    All,
    /// That fraction among the trees that drew neither row, or 0 if there are none.
    Oob,
    /// The weight that the second row, a training row, has in the prediction for the first, by the
    /// trees that did not draw the first (RF-GAP, of Rhodes, Cutler and Moon). It holds the
    /// weights of the training rows, if they had any.
    Gap(Option<&'a [f64]>),
}

impl Forest {
    /// The proximity of each of `rows` to each of `others`, or to each of `rows`.
    ///
    /// ```
    /// use weald::analysis::Proximity;
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let coats = Dataset::new(&Table::new([Column::text("coat", ["down", "fur"].repeat(20))])?)?;
    /// let target = Target::labels(&["bird", "cat"].repeat(20));
    /// let forest = Forest::fit(&coats, &target, &ForestSettings::classification())?;
    ///
    /// let proximity = forest.proximity(&coats, None, Proximity::Oob)?;
    /// assert_eq!((proximity[[0, 1]], proximity[[0, 2]]), (0.0, 1.0));
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn proximity(
        &self,
        rows: &dyn Rows,
        others: Option<&dyn Rows>,
        kind: Proximity,
    ) -> Result<Array2<f64>> {
        let shape = [rows.n_rows(), others.unwrap_or(rows).n_rows()];
        let mut matrix = memory::zeros(shape, "without top_k, the matrix of proximities")?;
        let (leaves, index) = self.pair(rows, others, kind, None)?;
        let cells = matrix.as_slice_mut().expect("a new array");
        pages::prefer_huge(cells);
        let lines = cells.par_chunks_mut(shape[1].max(1));
        index.for_each(&leaves, lines.enumerate(), |_, search, line| {
            search.all().iter().for_each(|&(other, proximity)| line[other as usize] = proximity);
        })?;
        Ok(matrix)
    }

    /// What [`Proximity::Auto`] stands for with these tables. Any other kind is itself.
    pub(super) fn resolve_proximity<'a>(
        &self,
        kind: Proximity<'a>,
        rows: &dyn Rows,
        others: Option<&dyn Rows>,
    ) -> Proximity<'a> {
        let has_oob = |rows| self.bags_of_real(rows).is_ok_and(|bags| !bags.hold_every_row());
        // With fewer trees, over one pair of rows in twenty is never out of bag together.
        const FEWEST_TREES: usize = 20;
        match kind {
            Proximity::Auto if self.trees.len() < FEWEST_TREES => Proximity::All,
            Proximity::Auto if has_oob(rows) || others.is_some_and(has_oob) => Proximity::Oob,
            Proximity::Auto => Proximity::All,
            _ => kind,
        }
    }

    /// As `resolve_proximity`, for what needs a symmetric measure within one table.
    pub(super) fn symmetric_proximity<'a>(
        &self,
        kind: Proximity<'a>,
        rows: &dyn Rows,
    ) -> Result<Proximity<'a>> {
        match kind {
            Proximity::Gap(_) => Err(Error::setting("kind", "'gap'", "use 'auto', 'all' or 'oob'")),
            _ => Ok(self.resolve_proximity(kind, rows, None)),
        }
    }

    /// The leaves of `rows`, out of bag if that is the `kind`.
    pub(super) fn leaves_by(&self, kind: Proximity, rows: &dyn Rows) -> Result<Leaves> {
        if kind != Proximity::Oob {
            return Leaves::of(self, rows);
        }
        let bags = self.bags_of_real(rows)?;
        expect_out_of_bag([&bags])?;
        Leaves::out_of_bag(self, rows, &bags)
    }

    /// The leaves of `rows`, and an index of the rows that they are compared with.
    ///
    /// Over all trees, rows that share every leaf have the same proximities. The index may leave
    /// out all but the first `most_copies` of them.
    pub(super) fn pair(
        &self,
        rows: &dyn Rows,
        others: Option<&dyn Rows>,
        kind: Proximity,
        most_copies: Option<usize>,
    ) -> Result<(Leaves, NeighbourIndex)> {
        let listed = others.unwrap_or(rows);
        let (leaves, index) = match self.resolve_proximity(kind, rows, others) {
            Proximity::Auto | Proximity::All => {
                let leaves = Leaves::of(self, listed)?;
                let lists = match most_copies {
                    Some(most) => LeafLists::of_chosen(self, &leaves, &leaves.first_copies(most))?,
                    None => LeafLists::new(self, &leaves)?,
                };
                let index = NeighbourIndex::over_all_trees(lists);
                (others.map_or(Ok(leaves), |_| Leaves::of(self, rows))?, index)
            }
            Proximity::Oob => {
                let bags = self.bags_of_real(rows);
                let other_bags = others.and_then(|others| self.bags_of_real(others).ok());
                let bags = if other_bags.is_some() { bags.ok() } else { Some(bags?) };
                expect_out_of_bag(bags.iter().chain(&other_bags))?;
                let leaves_of = |rows, bags: Option<Bags>| match bags {
                    Some(bags) => Leaves::out_of_bag(self, rows, &bags),
                    None => Leaves::of(self, rows),
                };
                let leaves = leaves_of(rows, bags)?;
                let listed = others.map(|others| leaves_of(others, other_bags)).transpose()?;
                let listed = listed.as_ref().unwrap_or(&leaves);
                let index =
                    NeighbourIndex::over_common_trees(LeafLists::new(self, listed)?, listed);
                (leaves, index)
            }
            Proximity::Gap(weights) => {
                let bags = self.bags_of_real(listed).map_err(|cause| {
                    Error::Data(format!("{cause}; new rows go in X, with that table as Y"))
                })?;
                self.expect_weights(&bags, weights)?;
                let order: Vec<_> = (0..listed.n_rows() as u32).collect();
                let mut leaves = Leaves::of(self, listed)?;
                let lists = LeafLists::in_bag(self, &bags, &mut leaves, &order, weights)?;
                if others.is_some() && self.bags_of_real(rows).is_err() {
                    leaves = Leaves::of(self, rows)?;
                } else {
                    expect_out_of_bag([&bags])?;
                }
                (leaves, NeighbourIndex::by_leaf_fraction(lists))
            }
        };
        Ok((leaves, index))
    }

    /// Fails unless `weights` are those of the training rows. A forest keeps only their sums.
    pub(crate) fn expect_weights(&self, bags: &Bags, weights: Option<&[f64]>) -> Result<()> {
        let (mut counts, weights) = (Vec::new(), bags.leaf_weights(weights));
        let weights = weights.as_deref();
        let agrees = |(at, tree): (usize, &Tree)| {
            bags.draw_counts(at, &mut counts);
            let weight = |row: usize| weights.map_or(Some(1.0), |all| all.get(row).copied());
            let draws = counts.iter().enumerate();
            let sum: Option<f64> = draws.map(|(row, &n)| Some(weight(row)? * f64::from(n))).sum();
            let known = tree.covers()[0];
            sum.is_some_and(|sum| (sum - known).abs() <= 1e-9 * known)
        };
        if self.trees.iter().enumerate().take(TREES_WEIGHED).all(agrees) {
            return Ok(());
        }
        let problem =
            "a row's fraction of a leaf follows its weight, which the forest does not keep";
        Err(Error::Data(format!("{problem}; pass the sample_weight that it was fitted with")))
    }
}

fn expect_out_of_bag<'a>(bags: impl IntoIterator<Item = &'a Bags<'a>>) -> Result<()> {
    if !bags.into_iter().any(Bags::hold_every_row) {
        return Ok(());
    }
    let problem = "every tree drew every row, so that no row is out of bag";
    Err(Error::Data(format!(
        "{problem}; use `Proximity::All`, or fit with `sampling.replace = true`"
    )))
}
