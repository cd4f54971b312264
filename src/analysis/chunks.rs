//! A table in chunks of consecutive rows, for answers that are too large to hold for all rows at
//! once.

use std::ops::Range;
use std::sync::Arc;

use crate::data::{Rows, Schema};

/// The answers for a chunk are about this many numbers.
const CELLS_AT_ONCE: usize = 1 << 22;
/// Work on fewer rows than this leaves vector lanes empty.
const FEWEST_ROWS: usize = 8;

pub(crate) struct Chunk<'a> {
    table: &'a dyn Rows,
    rows: Range<usize>,
}

impl<'a> Chunk<'a> {
    /// The chunks of a table whose answer takes `width` numbers for each row.
    pub fn all(table: &'a dyn Rows, width: usize) -> impl Iterator<Item = Self> {
        let (n_rows, length) = (table.n_rows(), (CELLS_AT_ONCE / width.max(1)).max(FEWEST_ROWS));
        let chunk = move |start: usize| Self { table, rows: start..n_rows.min(start + length) };
        (0..n_rows).step_by(length).map(chunk)
    }

    /// Its place in the table.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }
}

impl Rows for Chunk<'_> {
    fn schema(&self) -> &Arc<Schema> {
        self.table.schema()
    }

    fn n_rows(&self) -> usize {
        self.rows.len()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.table.read(feature, self.rows.start + start, out);
    }
}
