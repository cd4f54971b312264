//! Finds a row in a sparse column: by binary search, or in a long column by counting bits.
//!
//! In text, a few words occur in most rows, and small nodes split on those more than on any others.

use rustc_hash::FxHashMap;

use super::matrix::{Entry, SparseMatrix};

const ROWS_PER_WORD: usize = 64;
/// Fewer entries are searched as fast as they are counted.
const SHORTEST_INDEXED: usize = 64;

/// A bit for each of some rows that has a nonzero, and the number of nonzeros before them.
#[derive(Clone, Copy, Debug, Default)]
struct Word {
    bits: u64,
    n_before: u32,
}

/// The words of each column that has at least as many nonzeros as words.
#[derive(Clone, Debug)]
pub(super) struct LongColumns(FxHashMap<usize, Vec<Word>>);

fn is_long(entries: &[Entry], n_rows: usize) -> bool {
    entries.len() >= SHORTEST_INDEXED.max(n_rows / ROWS_PER_WORD)
}

impl LongColumns {
    fn new(matrix: &SparseMatrix) -> Self {
        let [n_rows, n_columns] = matrix.shape();
        let index = |column: usize| {
            let mut words = vec![Word::default(); n_rows.div_ceil(ROWS_PER_WORD)];
            for row in matrix.column(column).iter().map(|entry| entry.row as usize) {
                words[row / ROWS_PER_WORD].bits |= 1 << (row % ROWS_PER_WORD);
            }
            words.iter_mut().fold(0, |n_before, word| {
                word.n_before = n_before;
                n_before + word.bits.count_ones()
            });
            (column, words)
        };
        Self((0..n_columns).filter(|&at| is_long(matrix.column(at), n_rows)).map(index).collect())
    }
}

/// One column, ready to be asked for rows.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub entries: &'a [Entry],
    words: Option<&'a [Word]>,
}

impl Lookup<'_> {
    /// The number of entries that can be passed over in the time that finding one row takes.
    #[inline]
    pub fn cost(self) -> usize {
        if self.words.is_some() { 2 } else { 6 }
    }

    /// Where a row is among the entries, unless it has a 0.
    #[inline]
    pub fn find(self, row: u32) -> Option<usize> {
        let Some(words) = self.words else {
            return self.entries.binary_search_by_key(&row, |entry| entry.row).ok();
        };
        let Word { bits, n_before } = words[row as usize / ROWS_PER_WORD];
        let own = 1 << (row as usize % ROWS_PER_WORD);
        (bits & own != 0).then(|| (n_before + (bits & (own - 1)).count_ones()) as usize)
    }
}

impl SparseMatrix {
    #[inline]
    pub(crate) fn lookup(&self, column: usize) -> Lookup<'_> {
        let entries = self.column(column);
        let words = || &self.long_columns.get_or_init(|| LongColumns::new(self)).0[&column][..];
        Lookup { entries, words: is_long(entries, self.shape()[0]).then(words) }
    }

    #[inline]
    pub(crate) fn cell(&self, column: usize, row: u32) -> f64 {
        let column = self.lookup(column);
        column.find(row).map_or(0.0, |at| column.entries[at].value)
    }
}
