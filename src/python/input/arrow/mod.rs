//! The columns of polars, pyarrow and whatever else exports an Arrow stream.

mod abi;
mod dictionary;
mod layout;

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use self::abi::{Array, Field, import};
use self::layout::{Layout, Numbers, read_text};
use crate::data::{Column, Role, Values};

/// Reads those columns of a frame whose names are `wanted`.
pub fn read_frame(
    frame: &Bound<PyAny>,
    wanted: impl Fn(&str) -> bool,
) -> PyResult<Vec<Column<'static>>> {
    let (batch, chunks) = import(frame)?;
    if batch.format() != "+s" {
        return Err(PyTypeError::new_err("X is a single column, but must be a table of columns"));
    }
    let chunks = Arc::new(Chunks::new(chunks));
    let fields = batch.children().enumerate().filter(|(_, field)| wanted(field.name()));
    fields.map(|(at, field)| read_column(field.name(), field, &chunks, Some(at))).collect()
}

/// Reads a lone column.
pub fn read_series(name: &str, series: &Bound<PyAny>) -> PyResult<Column<'static>> {
    let (field, chunks) = import(series)?;
    read_column(name, &field, &Arc::new(Chunks::new(chunks)), None)
}

struct Chunks {
    arrays: Vec<Array>,
    /// The first row of each chunk, and then the number of rows.
    starts: Vec<usize>,
}

impl Chunks {
    fn new(arrays: Vec<Array>) -> Self {
        let mut starts = vec![0];
        for (at, array) in arrays.iter().enumerate() {
            starts.push(starts[at] + array.cells(None).len);
        }
        Self { arrays, starts }
    }
}

/// A numeric column, read in place. `numbers` is the layout of its field.
struct Chunked {
    chunks: Arc<Chunks>,
    child: Option<usize>,
    numbers: Numbers,
}

impl Values for Chunked {
    fn n_rows(&self) -> usize {
        self.chunks.starts[self.chunks.arrays.len()]
    }

    fn read(&self, mut start: usize, mut out: &mut [f64]) {
        let Chunks { arrays, starts } = &*self.chunks;
        while !out.is_empty() {
            let at = starts.partition_point(|&first| first <= start) - 1;
            let (part, rest) = out.split_at_mut(out.len().min(starts[at + 1] - start));
            // SAFETY: every chunk of a stream has the stream's type.
            unsafe { self.numbers.read(arrays[at].cells(self.child), start - starts[at], part) };
            (start, out) = (start + part.len(), rest);
        }
    }
}

fn read_column(
    name: &str,
    field: &Field,
    chunks: &Arc<Chunks>,
    child: Option<usize>,
) -> PyResult<Column<'static>> {
    let parts = chunks.arrays.iter().map(|array| array.cells(child));
    match (Layout::of_column(name, field)?, field.dictionary()) {
        (Layout::Numbers(positions, _), Some(entries)) => {
            let parts: Vec<_> = parts.collect();
            // SAFETY: both types are the field's own.
            unsafe { dictionary::read(name, &parts, positions, entries, field.is_ordered()) }
        }
        (Layout::Numbers(numbers, unit), None) => {
            Ok(Column::measures(name, Chunked { chunks: Arc::clone(chunks), child, numbers }, unit))
        }
        (Layout::Text(strings), _) => {
            // SAFETY: the layout is the field's own.
            let (codes, labels) = unsafe { read_text(strings, parts) };
            Ok(Column::labelled(name, codes, labels, Role::Plain))
        }
    }
}
