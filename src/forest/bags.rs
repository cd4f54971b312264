//! Which training rows each tree drew, and which it left out.

use std::borrow::Cow;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use ndarray::Array2;
use rayon::prelude::*;

use super::model::Forest;
use super::origin::{Fingerprint, Origin, hash_targets};
use super::plan::SamplingPlan;
use super::weights::leftover;
use crate::data::{Rows, Target};
use crate::random::{self, Stream};
use crate::{Error, Result, job, memory};

/// Draws the bag of any tree. A unit is a group, or without groups a row.
pub(crate) struct BootstrapSampler {
    pub(super) n_rows: usize,
    pub(super) replace: bool,
    pub(super) strata: Vec<Stratum>,
    /// Each row's group, which is at most the row's own number.
    pub(super) groups: Option<Vec<u32>>,
    /// Each row's chance of being kept once its unit is drawn, unless all are kept.
    pub(super) keep_chances: Option<Vec<f64>>,
    /// How much of each row's weight the draws carry, if rows are drawn by weight.
    pub(super) row_odds: Option<Vec<f64>>,
}

/// Units that are drawn from a fixed number of times.
pub(super) struct Stratum {
    /// `None` stands for every row.
    pub units: Option<Vec<u32>>,
    pub size: usize,
    /// Each unit's odds of being drawn, which are positive, unless all are equal.
    pub odds: Option<Vec<u8>>,
}

/// Calls `draw(position, times)` until `size` positions are drawn, in proportion to their `odds`.
fn draw_by_odds(
    odds: &[u8],
    size: usize,
    replace: bool,
    stream: &mut Stream,
    mut draw: impl FnMut(usize, u32),
) {
    if replace {
        // Rejection sampling. Odds are capped, so few tries are rejected.
        let (highest, mut n_drawn) = (odds.iter().fold(0, |a, &b| a.max(b)), 0);
        while n_drawn < size {
            let at = stream.below(odds.len());
            let is_kept = stream.below(highest.into()) < odds[at].into();
            draw(at, is_kept.into());
            n_drawn += usize::from(is_kept);
        }
        return;
    }
    // Systematic sampling in a random order, which gives each position its exact chance.
    let total: usize = odds.iter().map(|&own| usize::from(own)).sum();
    let mut order: Vec<_> = (0..odds.len() as u32).collect();
    stream.shuffle(&mut order);
    let mut reached = stream.below(total);
    for at in order.into_iter().map(|at| at as usize) {
        reached += size * usize::from(odds[at]);
        let is_drawn = reached >= total;
        draw(at, is_drawn.into());
        reached -= total * usize::from(is_drawn);
    }
}

/// A row counts at most as if it had this chance of being out of bag, so that none dominates.
const LEAST_CHANCE: f64 = 0.02;

impl BootstrapSampler {
    /// Whether every tree draws every row that can be drawn at all.
    pub fn draws_all(&self) -> bool {
        let is_certain = |&chance: &f64| chance == 0.0 || chance == 1.0;
        !self.replace
            && self.strata.iter().all(|stratum| stratum.size == self.n_units(stratum))
            && self.keep_chances.iter().flatten().all(is_certain)
    }

    pub(super) fn n_units(&self, stratum: &Stratum) -> usize {
        stratum.units.as_ref().map_or(self.n_rows, Vec::len)
    }

    /// `target` with the weights that trees are grown with: what the draws leave over of its own.
    pub fn for_trees<'t>(&self, target: &'t Target) -> Cow<'t, Target> {
        match self.row_odds.as_ref().zip(target.weights()) {
            Some((odds, weights)) => Cow::Owned(target.reweighted(leftover(weights, odds))),
            None => Cow::Borrowed(target),
        }
    }

    /// Fills `counts` with the number of times that the tree of this key drew each row.
    pub fn draw_counts(&self, key: u64, counts: &mut Vec<u32>) {
        let mut stream = Stream::new(random::derive(key, 0));
        counts.clear();
        counts.resize(self.n_rows, 0);
        let counts = &mut counts[..];
        for stratum @ &Stratum { ref units, size, ref odds } in &self.strata {
            let n_units = self.n_units(stratum);
            let units = units.as_deref();
            let unit = |at: usize| units.map_or(at, |units| units[at] as usize);
            if let Some(odds) = odds {
                draw_by_odds(odds, size, self.replace, &mut stream, |at, n| counts[unit(at)] += n);
            } else if self.replace {
                for _ in 0..size {
                    counts[unit(stream.below(n_units))] += 1;
                }
            } else {
                // Floyd's algorithm: a uniform subset from one draw per member.
                for last in n_units - size..n_units {
                    let pick = unit(stream.below(last + 1));
                    let pick = if counts[pick] == 0 { pick } else { unit(last) };
                    counts[pick] = 1;
                }
            }
        }
        // Going backwards, no group's count is overwritten before its last use.
        for (row, &group) in self.groups.as_deref().unwrap_or_default().iter().enumerate().rev() {
            counts[row] = counts[group as usize];
        }
        if let Some(chances) = &self.keep_chances {
            thin(counts, chances, &mut stream);
        }
    }
}

/// Keeps each draw with its row's chance, and leaves at least one.
fn thin(counts: &mut [u32], chances: &[f64], stream: &mut Stream) {
    for (count, &chance) in counts.iter_mut().zip(chances).filter(|(_, chance)| **chance < 1.0) {
        *count = (0..*count).filter(|_| stream.fraction() < chance).count() as u32;
    }
    if counts.iter().all(|&count| count == 0) {
        // Drawing again could take as many tries as there are rows. It would most likely end with
        // one row, picked in proportion to its chance, so that row is picked directly.
        let (mut total, mut pick) = (0.0, 0);
        for (row, &chance) in chances.iter().enumerate().filter(|(_, chance)| **chance > 0.0) {
            total += chance;
            if stream.fraction() < chance / total {
                pick = row;
            }
        }
        counts[pick] = 1;
    }
}

/// The samples of a forest's trees, drawn again on demand.
pub(crate) struct Bags<'f> {
    table: &'f Fingerprint,
    keys: &'f [u64],
    sampler: BootstrapSampler,
}

impl Forest {
    /// The trees' samples. Fails unless `rows` are the training table, cell for cell and in order.
    pub(crate) fn bags(&self, rows: &dyn Rows) -> Result<Bags<'_>> {
        self.expect_schema(rows)?;
        let table = self.training_table()?.0;
        let problem = match rows.n_rows() {
            given if given != table.n_rows => {
                format!("X has {given} rows and that had {}", table.n_rows)
            }
            _ if !rows.has_fingerprint(table.features) => {
                "X differs from it in its values or in the order of its rows".into()
            }
            _ => return self.own_bags(),
        };
        Err(Error::Data(format!(
            "out-of-bag results need the training table, but {problem}; \
             pass the table that the forest was fitted on"
        )))
    }

    /// Whether its one training table was fitted as a sparse one.
    pub(crate) fn was_fitted_on_nonzeros(&self) -> bool {
        self.training_table().is_ok_and(|(table, _)| crate::data::is_of_nonzeros(table.features))
    }

    /// Whether `rows` are the one table that every tree was grown on, cell for cell and in order.
    pub fn is_training_table(&self, rows: &dyn Rows) -> bool {
        self.bags(rows).is_ok()
    }

    /// How often each tree drew each training row: rows x trees.
    pub fn in_bag(&self) -> Result<Array2<u32>> {
        let bags = self.own_bags()?;
        let shape = [self.trees.len(), self.n_training_rows()];
        let mut in_bag = memory::zeros(shape, "the table of draw counts")?;
        let trees = in_bag.as_slice_mut().expect("a new array").par_chunks_mut(shape[1]);
        trees.enumerate().try_for_each_init(Vec::new, |counts, (tree, bag)| {
            bags.draw_counts(tree, counts);
            bag.copy_from_slice(counts);
            job::checkpoint()
        })?;
        Ok(in_bag.reversed_axes())
    }

    pub(crate) fn own_bags(&self) -> Result<Bags<'_>> {
        let (table, plan) = self.training_table()?;
        Ok(Bags { table, keys: &self.keys, sampler: plan.sampler(table.n_rows)? })
    }

    /// For each training row, 0 if it or its class had no weight. `None` if all had, or if the
    /// trees were grown on several tables.
    pub(crate) fn drawable_rows(&self) -> Option<Vec<u32>> {
        let (table, plan) = self.training_table().ok()?;
        plan.drawable.as_ref()?.unpack(table.n_rows)
    }

    fn training_table(&self) -> Result<(&Fingerprint, &SamplingPlan)> {
        match &self.origin {
            Origin::Table(table, plan) => Ok((table, plan)),
            Origin::Tables(tables) if tables.len() == 1 => Err(Error::Data(
                "this forest's trees drew their rows in different ways, so it does not know which \
                 were in or out of bag; measure it on held-out rows instead"
                    .into(),
            )),
            Origin::Tables(tables) => Err(Error::Data(format!(
                "this forest's trees were grown on {} different tables, so it does not know which \
                 rows were in or out of bag; measure it on held-out rows instead",
                tables.len()
            ))),
        }
    }
}

impl Bags<'_> {
    /// Fails unless `target` holds the values that the forest was fitted to. Weights may differ.
    pub fn expect_target(&self, target: &Target) -> Result<()> {
        if hash_targets(target) == self.table.targets {
            return Ok(());
        }
        let message = "out-of-bag results need the training targets, but y differs from them; \
                       pass the y that the forest was fitted on";
        Err(Error::Data(message.into()))
    }

    /// Each row's group, if whole groups were drawn.
    pub fn groups(&self) -> Option<&[u32]> {
        self.sampler.groups.as_deref()
    }

    /// Whether heavier rows were drawn more often.
    pub fn draw_by_weight(&self) -> bool {
        self.sampler.row_odds.is_some()
    }

    /// The weight of a draw of each row within a leaf, given the weights of the fit.
    pub fn leaf_weights<'w>(&self, weights: Option<&'w [f64]>) -> Option<Cow<'w, [f64]>> {
        match &self.sampler.row_odds {
            Some(odds) if odds.len() == weights?.len() => leftover(weights?, odds).map(Cow::Owned),
            _ => weights.map(Cow::Borrowed),
        }
    }

    /// Each row's chance of being out of a tree's bag. For thinned groups it is approximate.
    pub fn out_of_bag_chances(&self) -> Vec<f64> {
        let BootstrapSampler { n_rows, replace, strata, keep_chances, .. } = &self.sampler;
        let unit_of = |row: usize| self.groups().map_or(row, |groups| groups[row] as usize);
        let mut all_dropped = vec![f64::from(keep_chances.is_some()); *n_rows];
        for (row, chance) in keep_chances.iter().flatten().enumerate() {
            all_dropped[unit_of(row)] *= 1.0 - chance;
        }
        let mut by_unit = vec![1.0; *n_rows];
        for stratum @ Stratum { units, size, odds } in strata {
            let (positions, size) = (0..self.sampler.n_units(stratum), *size as f64);
            let odds = |at: usize| odds.as_ref().map_or(1.0, |odds| odds[at].into());
            let total: f64 = positions.clone().map(odds).sum();
            for at in positions {
                let unit = units.as_ref().map_or(at, |units| units[at] as usize);
                let each = odds(at) / total * (1.0 - all_dropped[unit]);
                by_unit[unit] = if *replace { (1.0 - each).powf(size) } else { 1.0 - each * size };
            }
        }
        (0..*n_rows).map(|row| by_unit[unit_of(row)].max(LEAST_CHANCE)).collect()
    }

    /// Whether every tree drew every row that has any weight.
    pub fn hold_every_row(&self) -> bool {
        self.sampler.draws_all()
    }

    /// Fills `counts` with the number of times that a tree drew each row. A count of 0 does not
    /// put a row out of bag if others of its group were drawn: see [`undrawn`](Self::undrawn).
    pub fn draw_counts(&self, tree: usize, counts: &mut Vec<u32>) {
        self.sampler.draw_counts(self.keys[tree], counts);
    }

    /// The rows that are out of bag, given a tree's [`draw_counts`](Self::draw_counts).
    pub fn undrawn(&self, counts: &[u32]) -> RowSet {
        let Some(groups) = &self.sampler.groups else {
            return RowSet::of(counts, |count| count == 0);
        };
        let mut drawn = vec![false; groups.len()];
        groups.iter().zip(counts).for_each(|(&group, &count)| drawn[group as usize] |= count > 0);
        RowSet::of(groups, |group| !drawn[group as usize])
    }

    /// For each tree, the rows that are out of its bag.
    pub fn undrawn_rows(&self) -> Result<Vec<RowSet>> {
        self.undrawn_rows_of(0..self.keys.len())
    }

    pub(super) fn undrawn_rows_of(&self, trees: Range<usize>) -> Result<Vec<RowSet>> {
        let undrawn = |counts: &mut Vec<u32>, tree| {
            job::checkpoint()?;
            self.draw_counts(tree, counts);
            Ok(self.undrawn(counts))
        };
        trees.into_par_iter().map_init(Vec::new, undrawn).collect()
    }
}

/// A set of training rows.
pub(crate) struct RowSet(FixedBitSet);

const WORD: usize = usize::BITS as usize;

impl RowSet {
    fn of(cells: &[u32], is_member: impl Fn(u32) -> bool) -> Self {
        let word = |cells: &[u32]| {
            cells.iter().rfold(0, |bits, &cell| bits << 1 | usize::from(is_member(cell)))
        };
        Self(FixedBitSet::with_capacity_and_blocks(cells.len(), cells.chunks(WORD).map(word)))
    }

    /// Whether a row is a member.
    pub fn contains(&self, row: usize) -> bool {
        self.0.contains(row)
    }

    /// The members within a block of rows, counted from its start.
    pub fn within(&self, block: Range<usize>) -> impl Iterator<Item = usize> {
        let words = &self.0.as_slice()[block.start / WORD..block.end.div_ceil(WORD)];
        let mut part =
            FixedBitSet::with_capacity_and_blocks(words.len() * WORD, words.iter().copied());
        let first = block.start % WORD;
        part.remove_range(..first);
        part.remove_range(first + block.len()..);
        part.into_ones().map(move |row| row - first)
    }
}

#[cfg(test)]
mod tests {
    use super::RowSet;

    #[test]
    fn a_block_may_start_and_end_at_any_row() {
        let cells: Vec<u32> = (0..200).map(|row| row * row % 7).collect();
        let set = RowSet::of(&cells, |cell| cell < 2);
        for block in [0..200, 0..64, 8..16, 63..65, 100..200, 128..130, 70..70] {
            let members = block.clone().filter(|&row| cells[row] < 2).map(|row| row - block.start);
            assert!(set.within(block.clone()).eq(members), "{block:?}");
        }
    }
}
