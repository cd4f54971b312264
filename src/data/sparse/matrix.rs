//! A matrix of compressed sparse columns.

use std::sync::OnceLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::lookup::LongColumns;
use crate::data::{Number, limits};
use crate::{Error, Result, memory, pages};

/// A cell that is not 0. It may be missing.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Entry {
    pub row: u32,
    pub value: f64,
}

impl Entry {
    /// Every NaN gets one bit pattern, so that equal matrices have equal bytes.
    #[inline]
    pub fn new(row: u32, value: f64) -> Self {
        Self { row, value: if value.is_nan() { f64::NAN } else { value } }
    }

    /// Those of a column's `entries` that lie at `row` or after it.
    #[inline]
    pub fn from_row(entries: &[Self], row: usize) -> &[Self] {
        if row == 0 {
            return entries;
        }
        &entries[entries.partition_point(|entry| (entry.row as usize) < row)..]
    }
}

/// A matrix of rows x features that holds only its nonzero cells. NaN is missing.
///
/// Every constructor takes cells in any order, and adds up those of one position.
///
/// ```
/// use weald::data::SparseMatrix;
/// use weald::Table;
///
/// let matrix = SparseMatrix::from_csr([2, 3], &[0, 1, 3], &[2, 0, 2], &[5.0, -1.0, 7.0])?;
/// let table = Table::from_sparse(matrix)?;
/// assert_eq!(table.columns()[0].to_vec(), [0.0, -1.0]);
/// assert_eq!(table.columns()[2].to_vec(), [5.0, 7.0]);
/// assert!(SparseMatrix::from_triplets([2, 3], [(2, 0, 1.0)].into_iter()).is_err());
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SparseMatrix {
    n_rows: usize,
    /// Where each column's entries start, and then their number.
    starts: Vec<usize>,
    /// Invariant: within a column the rows ascend strictly, and no value is 0.
    entries: Vec<Entry>,
    had_duplicates: bool,
    /// A row past the last that a [`Sparse`](super::Sparse) column was given a cell for.
    pub(super) stray_row: Option<usize>,
    /// Made when a row is first looked up in one.
    pub(super) long_columns: OnceLock<LongColumns>,
}

impl SparseMatrix {
    /// Takes compressed sparse rows: row `i` has the `values` from `starts[i]` up to
    /// `starts[i + 1]`, in the `columns` at the same positions.
    pub fn from_csr<I: Copy + TryInto<usize>>(
        shape: [usize; 2],
        starts: &[I],
        columns: &[I],
        values: &[impl Number],
    ) -> Result<Self> {
        Self::from_triplets(shape, decompress(shape[0], starts, columns, values)?)
    }

    /// Takes compressed sparse columns, which are as [rows](Self::from_csr) are, but transposed.
    pub fn from_csc<I: Copy + TryInto<usize>>(
        shape: [usize; 2],
        starts: &[I],
        rows: &[I],
        values: &[impl Number],
    ) -> Result<Self> {
        let cells = decompress(shape[1], starts, rows, values)?;
        Self::from_triplets(shape, cells.map(|(column, row, value)| (row, column, value)))
    }

    /// Takes the row, the column and the value of each cell, as three arrays.
    pub fn from_coo<I: Copy + TryInto<usize>>(
        shape: [usize; 2],
        rows: &[I],
        columns: &[I],
        values: &[impl Number],
    ) -> Result<Self> {
        if rows.len() != values.len() || columns.len() != values.len() {
            return Err(damaged("its rows, columns and values differ in number".into()));
        }
        let cells = rows.iter().zip(columns).zip(values);
        let cells =
            cells.map(|((row, column), value)| (position(row), position(column), value.to_f64()));
        Self::from_triplets(shape, cells)
    }

    /// Takes each cell as `(row, column, value)`. They are gone through twice.
    pub fn from_triplets(
        [n_rows, n_columns]: [usize; 2],
        cells: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<Self> {
        limits::SPARSE_ROWS.check("X", n_rows)?;
        limits::FEATURES.check("X", n_columns)?;
        let (mut starts, mut is_within) = (vec![0; n_columns + 1], true);
        cells.clone().for_each(|(row, column, _)| match row < n_rows && column < n_columns {
            true => starts[column] += 1,
            false => is_within = false,
        });
        if !is_within {
            return Err(damaged(format!("an index lies outside its {n_rows} x {n_columns} cells")));
        }
        let total =
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let what = || format!("a sparse matrix of {total} nonzeros");
        memory::check_available(total as u128 * size_of::<Entry>() as u128, what)?;
        let (mut entries, mut next) = (bytemuck::zeroed_vec(total), starts.clone());
        pages::prefer_huge(&mut entries);
        cells.for_each(|(row, column, value)| {
            entries[next[column]] = Entry::new(row as u32, value);
            next[column] += 1;
        });
        Ok(Self::new(n_rows, starts, entries).tidied())
    }

    /// Takes each column's entries, which already keep the invariant.
    pub(crate) fn from_columns(n_rows: usize, columns: &[impl AsRef<[Entry]>]) -> Self {
        let mut entries = Vec::with_capacity(columns.iter().map(|own| own.as_ref().len()).sum());
        let mut starts = vec![0];
        for column in columns {
            entries.extend_from_slice(column.as_ref());
            starts.push(entries.len());
        }
        Self::new(n_rows, starts, entries)
    }

    /// Entries that break the invariant must then be [tidied](Self::tidied).
    pub(super) fn new(n_rows: usize, starts: Vec<usize>, entries: Vec<Entry>) -> Self {
        let long_columns = OnceLock::new();
        Self { n_rows, starts, entries, had_duplicates: false, stray_row: None, long_columns }
    }

    /// Sorts each column, adds up the values of one row in the order given, and drops zeros.
    pub(super) fn tidied(mut self) -> Self {
        let (entries, mut kept) = (&mut self.entries[..], 0);
        for column in 0..self.starts.len() - 1 {
            let (mut at, end) = (self.starts[column], self.starts[column + 1]);
            if !entries[at..end].is_sorted_by_key(|entry| entry.row) {
                entries[at..end].sort_by_key(|entry| entry.row);
            }
            self.starts[column] = kept;
            while at < end {
                let Entry { row, mut value } = entries[at];
                at += 1;
                while at < end && entries[at].row == row {
                    (value, at, self.had_duplicates) = (value + entries[at].value, at + 1, true);
                }
                entries[kept] = Entry::new(row, value);
                kept += usize::from(value != 0.0);
            }
        }
        self.entries.truncate(kept);
        *self.starts.last_mut().expect("the number of entries") = kept;
        self
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.n_rows, self.starts.len() - 1]
    }

    /// The number of cells that are not 0.
    pub fn n_nonzeros(&self) -> usize {
        self.entries.len()
    }

    /// Whether some position was given more than once. Its values were added as `f64`.
    pub fn had_duplicates(&self) -> bool {
        self.had_duplicates
    }

    /// Where a column's entries lie among those of all.
    #[inline]
    pub(super) fn range(&self, column: usize) -> std::ops::Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    #[inline]
    pub(crate) fn column(&self, column: usize) -> &[Entry] {
        &self.entries[self.range(column)]
    }

    /// Fills `out` with a column's cells from row `start` on.
    pub(crate) fn read(&self, column: usize, start: usize, out: &mut [f64]) {
        out.fill(0.0);
        for entry in Entry::from_row(self.column(column), start) {
            let Some(cell) = out.get_mut(entry.row as usize - start) else { break };
            *cell = entry.value;
        }
    }

    /// Each nonzero as `(row, column, value)`, column by column.
    pub(crate) fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        (0..self.shape()[1]).flat_map(|column| {
            self.column(column).iter().map(move |entry| (entry.row as usize, column, entry.value))
        })
    }

    pub(in crate::data) fn fingerprint(&self) -> u64 {
        let starts: Vec<_> = self.starts.iter().map(|&start| start as u64).collect();
        let layout = xxh3_64(bytemuck::cast_slice(&starts)) ^ self.n_rows as u64;
        xxh3_64_with_seed(bytemuck::cast_slice(&self.entries), layout)
    }
}

/// Each cell of `n_lines` compressed rows or columns, as `(line, index, value)`.
fn decompress<I: Copy + TryInto<usize>>(
    n_lines: usize,
    starts: &[I],
    indices: &[I],
    values: &[impl Number],
) -> Result<impl Iterator<Item = (usize, usize, f64)> + Clone> {
    if indices.len() != values.len() {
        return Err(damaged(format!(
            "it has {} indices for {} values",
            indices.len(),
            values.len()
        )));
    }
    if starts.len().checked_sub(1) != Some(n_lines)
        || position(&starts[0]) != 0
        || position(&starts[n_lines]) > values.len()
        || !starts.is_sorted_by_key(position)
    {
        let most = values.len();
        return Err(damaged(format!("its indptr must rise from 0 to {most} in {n_lines} steps")));
    }
    Ok(starts.windows(2).enumerate().flat_map(move |(line, ends)| {
        let range = position(&ends[0])..position(&ends[1]);
        let cells = indices[range.clone()].iter().zip(&values[range]);
        cells.map(move |(index, value)| (line, position(index), value.to_f64()))
    }))
}

/// A negative index becomes one that lies outside any matrix.
fn position<I: Copy + TryInto<usize>>(&index: &I) -> usize {
    index.try_into().unwrap_or(usize::MAX)
}

fn damaged(problem: String) -> Error {
    Error::Data(format!("X is a damaged sparse matrix: {problem}; build it again from its cells"))
}
