//! Which training rows each tree drew, and which it left out.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use ndarray::Array2;
use rayon::prelude::*;

use super::model::Forest;
use super::origin::{Fingerprint, Origin, hash_targets};
use super::sampling::SamplingPlan;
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
}

/// Units that are drawn from a fixed number of times.
pub(super) struct Stratum {
    /// `None` stands for every row.
    pub units: Option<Vec<u32>>,
    pub size: usize,
}

impl BootstrapSampler {
    /// Whether every tree draws every row that can be drawn at all.
    pub fn draws_all(&self) -> bool {
        let is_certain = |&chance: &f64| chance == 0.0 || chance == 1.0;
        !self.replace
            && self.strata.iter().all(|stratum| stratum.size == self.n_units(stratum))
            && self.keep_chances.iter().flatten().all(is_certain)
    }

    fn n_units(&self, stratum: &Stratum) -> usize {
        stratum.units.as_ref().map_or(self.n_rows, Vec::len)
    }

    /// Fills `counts` with the number of times that the tree of this key drew each row.
    pub fn draw_counts(&self, key: u64, counts: &mut Vec<u32>) {
        let mut stream = Stream::new(random::derive(key, 0));
        counts.clear();
        counts.resize(self.n_rows, 0);
        for stratum @ &Stratum { ref units, size } in &self.strata {
            let n_units = self.n_units(stratum);
            let unit = |at: usize| units.as_ref().map_or(at, |units| units[at] as usize);
            if self.replace {
                (0..size).for_each(|_| counts[unit(stream.below(n_units))] += 1);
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
            _ if rows.fingerprint() != table.features => {
                "X differs from it in its values or in the order of its rows".into()
            }
            _ => return self.own_bags(),
        };
        Err(Error::Data(format!(
            "out-of-bag results need the training table, but {problem}; \
             pass the table that the forest was fitted on"
        )))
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

    /// For each training row, 0 if it or its class had no weight. `None` if all had, or if the trees
    /// were grown on several tables.
    pub(crate) fn drawable_rows(&self) -> Option<Vec<u32>> {
        let (table, plan) = self.training_table().ok()?;
        plan.drawable.as_ref()?.unpack(table.n_rows)
    }

    fn training_table(&self) -> Result<(&Fingerprint, &SamplingPlan)> {
        match &self.origin {
            Origin::Table(table, plan) => Ok((table, plan)),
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
        self.undrawn_rows_from(0)
    }

    pub(super) fn undrawn_rows_from(&self, first_tree: usize) -> Result<Vec<RowSet>> {
        let undrawn = |counts: &mut Vec<u32>, tree| {
            job::checkpoint()?;
            self.draw_counts(tree, counts);
            Ok(self.undrawn(counts))
        };
        (first_tree..self.keys.len()).into_par_iter().map_init(Vec::new, undrawn).collect()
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
