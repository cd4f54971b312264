//! A table in which some features come from other rows.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::check_groups;
use crate::Result;
use crate::data::{Rows, Schema, SparseMatrix, altered_nonzeros};
use crate::random::{self, Stream};

/// As many donors as there are rows, among which each row occurs in proportion to its weight. With
/// equal weights, each occurs once. `fractions` add up to 1.
pub(super) fn donor_pool(fractions: &[f64]) -> Vec<u32> {
    let (mut pool, mut reached) = (Vec::with_capacity(fractions.len()), 0.0);
    for (row, fraction) in (0..).zip(fractions) {
        reached += fraction * fractions.len() as f64;
        // The offset keeps simple fractions off the boundaries.
        pool.resize(((reached + 0.501) as usize).min(fractions.len()), row);
    }
    pool
}

/// Rows in which a group of features is shuffled together.
pub(crate) struct Shuffled<'a> {
    rows: &'a dyn Rows,
    columns: FxHashMap<usize, Vec<f64>>,
    nonzeros: Option<Arc<SparseMatrix>>,
}

impl<'a> Shuffled<'a> {
    /// Each `repeat` is another shuffle, which is the same for every group. `fractions` has each
    /// row's part of the weight.
    pub fn new(
        rows: &'a dyn Rows,
        group: &[usize],
        fractions: &[f64],
        repeat: u64,
    ) -> Result<Self> {
        check_groups(&[group.to_vec()], rows)?;
        let (mut donors, mut cells) = (donor_pool(fractions), vec![0.0; rows.n_rows()]);
        Stream::new(random::derive(repeat, 0)).shuffle(&mut donors);
        let column = |&feature: &usize| {
            rows.read(feature, 0, &mut cells);
            (feature, donors.iter().map(|&donor| cells[donor as usize]).collect())
        };
        let shuffled = Self { rows, columns: group.iter().map(column).collect(), nonzeros: None };
        let nonzeros = altered_nonzeros(rows, &shuffled, |at| shuffled.columns.contains_key(&at));
        Ok(Self { nonzeros, ..shuffled })
    }
}

impl Rows for Shuffled<'_> {
    fn schema(&self) -> &Arc<Schema> {
        self.rows.schema()
    }

    fn n_rows(&self) -> usize {
        self.rows.n_rows()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        match self.columns.get(&feature) {
            Some(cells) => out.copy_from_slice(&cells[start..][..out.len()]),
            None => self.rows.read(feature, start, out),
        }
    }

    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        self.nonzeros.as_ref()
    }
}
