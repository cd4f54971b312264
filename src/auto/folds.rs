//! Which rows each copy of a part is fitted without, and is then scored on.

use super::objective::Objective;
use crate::random::Stream;
use crate::{Error, Result};

/// With a time column, this fraction of the rows, the latest, is held out.
const LATEST: f64 = 0.25;
/// With groups too, one group in this many is held out.
const GROUPS_PER_HELD_OUT: u32 = 3;
/// The fold of a row that has no weight.
const NO_FOLD: u8 = u8::MAX;

/// A division of the rows into folds. Every choice is made on the first few, the validation folds.
pub(super) struct Folds {
    of_row: Vec<u8>,
    /// The rows of each fold, ascending.
    pub rows: Vec<Vec<u32>>,
    pub n_validation: usize,
    /// No copy of a part is fitted on the first this many folds. Only the finished model is.
    n_reserved: usize,
    /// The rows of the validation folds, one fold after another.
    pub held_out: Vec<u32>,
}

impl Folds {
    /// Folds of whole groups, or without groups, folds that each span the range of the target.
    pub fn random(
        objective: &Objective,
        groups: Option<&[u32]>,
        [n_folds, n_validation]: [usize; 2],
        stream: &mut Stream,
    ) -> Result<Self> {
        let mut of_row = vec![NO_FOLD; objective.weights.len()];
        let rows = weighted_rows(objective);
        let n_folds = assign(objective, groups, rows, 0..n_folds, &mut of_row, stream);
        if n_folds < 2 {
            let unit = if groups.is_some() { "group" } else { "sample" };
            return Err(Error::Data(format!(
                "X has 1 {unit} of any weight, but an AutoForest needs at least 2, so that it can \
                 hold one out"
            )));
        }
        Ok(Self::new(of_row, n_folds, n_validation.min(n_folds), 0))
    }

    /// The latest rows are the one validation fold. With groups, it holds only some groups' latest
    /// rows, and neither those groups nor any late row is fitted on.
    pub fn by_time(
        objective: &Objective,
        groups: Option<&[u32]>,
        times: &[f64],
        n_folds: usize,
        stream: &mut Stream,
    ) -> Result<Self> {
        let rows = weighted_rows(objective);
        let start = start_of_latest(rows.iter().map(|&row| times[row as usize]).collect())?;
        let is_late = |row: u32| times[row as usize] >= start;
        let is_new_group =
            held_out_groups(groups, rows.iter().copied().filter(|&row| is_late(row)));
        let (mut of_row, mut early) = (vec![NO_FOLD; times.len()], Vec::new());
        for row in rows {
            match (is_late(row), groups.map(|groups| is_new_group[groups[row as usize] as usize])) {
                (true, None | Some(true)) => of_row[row as usize] = 0,
                (false, None | Some(false)) => early.push(row),
                (true, Some(false)) | (false, Some(true)) => of_row[row as usize] = 1,
            }
        }
        match assign(objective, groups, early, 2..2 + n_folds, &mut of_row, stream) {
            0 => Err(Error::Data(
                "no early rows are left once the latest rows and their groups are held out; give \
                 time or groups, but not both"
                    .into(),
            )),
            n_early => Ok(Self::new(of_row, 2 + n_early, 1, 2)),
        }
    }

    fn new(of_row: Vec<u8>, n_folds: usize, n_validation: usize, n_reserved: usize) -> Self {
        let mut rows = vec![Vec::new(); n_folds];
        for (row, &fold) in (0..).zip(&of_row).filter(|(_, fold)| **fold != NO_FOLD) {
            rows[usize::from(fold)].push(row);
        }
        Self { held_out: rows[..n_validation].concat(), of_row, rows, n_validation, n_reserved }
    }

    /// Whether parts are chosen without the latest rows, and so must be fitted again with them.
    pub fn is_by_time(&self) -> bool {
        self.n_reserved > 0
    }

    /// Whether the copy of a part that is scored on `fold` is fitted on `other`. Without a fold,
    /// it is the finished part.
    pub fn is_fitted_on(&self, fold: Option<usize>, other: usize) -> bool {
        other < self.rows.len() && fold.is_none_or(|fold| other != fold && other >= self.n_reserved)
    }

    /// The rows that the copy for `fold` is fitted on, ascending.
    pub fn training_rows(&self, fold: Option<usize>) -> Vec<u32> {
        let rows = (0..).zip(&self.of_row);
        rows.filter(|(_, own)| self.is_fitted_on(fold, (**own).into()))
            .map(|(row, _)| row)
            .collect()
    }

    /// The fold of a row that has weight.
    pub fn of_row(&self, row: u32) -> usize {
        self.of_row[row as usize].into()
    }
}

fn weighted_rows(objective: &Objective) -> Vec<u32> {
    (0..).zip(&objective.weights).filter(|(_, weight)| **weight > 0.0).map(|(row, _)| row).collect()
}

/// Puts `rows` in the first of `folds`, and returns how many of those are not empty.
fn assign(
    objective: &Objective,
    groups: Option<&[u32]>,
    mut rows: Vec<u32>,
    folds: std::ops::Range<usize>,
    of_row: &mut [u8],
    stream: &mut Stream,
) -> usize {
    stream.shuffle(&mut rows);
    let Some(groups) = groups else {
        let target = |row: &u32| objective.targets[*row as usize];
        rows.sort_by(|a, b| target(a).total_cmp(&target(b)));
        let mut order: Vec<_> = folds.take(rows.len()).collect();
        for run in rows.chunks(order.len().max(1)) {
            stream.shuffle(&mut order);
            run.iter().zip(&order).for_each(|(&row, &fold)| of_row[row as usize] = fold as u8);
        }
        return order.len();
    };
    let (mut group_sizes, mut of_group) = (vec![0; groups.len()], vec![None; groups.len()]);
    rows.iter().for_each(|&row| group_sizes[groups[row as usize] as usize] += 1);
    let mut fold_sizes = vec![0usize; folds.len()];
    for row in rows {
        let group = groups[row as usize] as usize;
        let smallest = *of_group[group].get_or_insert_with(|| {
            let smallest = (0..folds.len()).min_by_key(|&at| fold_sizes[at]).unwrap_or(0);
            fold_sizes[smallest] += group_sizes[group];
            smallest
        });
        of_row[row as usize] = (folds.start + smallest) as u8;
    }
    fold_sizes.iter().filter(|&&size| size > 0).count()
}

/// The time at which the latest rows start. Rows of one time stay together.
fn start_of_latest(mut times: Vec<f64>) -> Result<f64> {
    times.sort_unstable_by(f64::total_cmp);
    let aim = ((1.0 - LATEST) * times.len() as f64) as usize;
    let changes = (1..times.len()).filter(|&at| times[at] > times[at - 1]);
    let start = changes.min_by_key(|at| at.abs_diff(aim)).map(|at| times[at]);
    start.ok_or_else(|| Error::Data("time is the same on every row, so none is the latest".into()))
}

/// Flags every third group that has late rows.
fn held_out_groups(groups: Option<&[u32]>, late: impl Iterator<Item = u32>) -> Vec<bool> {
    let Some(groups) = groups else { return Vec::new() };
    let (mut flags, mut n_met) = (vec![None; groups.len()], 0);
    for row in late {
        flags[groups[row as usize] as usize].get_or_insert_with(|| {
            n_met += 1;
            n_met % GROUPS_PER_HELD_OUT == 1
        });
    }
    flags.into_iter().map(|flag| flag == Some(true)).collect()
}
