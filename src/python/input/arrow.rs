//! The columns of polars, pyarrow and whatever else exports an Arrow stream.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::arrow_abi::{Array, Cells, Field, Strings, import};
use super::scalar::Scalar;
use crate::data::{Column, Role, Unit, Values, intern};

const MICROSECONDS_PER_DAY: f64 = 86_400e6;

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

enum Layout {
    Numbers(Numbers, Unit),
    Text(Strings),
}

#[derive(Clone, Copy)]
enum Numbers {
    Nulls,
    Bits,
    Plain(Scalar),
    Times(Scalar, f64),
    /// Dividing by a power of ten rounds as parsing does; multiplying by its inverse would not.
    Over(Scalar, f64),
}

impl Layout {
    fn of(format: &str) -> Option<Self> {
        let plain = |scalar| Self::Numbers(Numbers::Plain(scalar), Unit::Number);
        let time = |scalar, unit| {
            let numbers = match format.as_bytes().get(2)? {
                b'D' => Numbers::Times(scalar, MICROSECONDS_PER_DAY),
                b's' => Numbers::Times(scalar, 1e6),
                b'm' => Numbers::Times(scalar, 1e3),
                b'u' => Numbers::Plain(scalar),
                b'n' => Numbers::Plain(Scalar::Nanoseconds),
                _ => return None,
            };
            Some(Self::Numbers(numbers, unit))
        };
        Some(match format {
            "n" => Self::Numbers(Numbers::Nulls, Unit::Number),
            "b" => Self::Numbers(Numbers::Bits, Unit::Boolean),
            "c" => plain(Scalar::I8),
            "s" => plain(Scalar::I16),
            "i" => plain(Scalar::I32),
            "l" => plain(Scalar::I64),
            "_pli128" => plain(Scalar::I128),
            "C" => plain(Scalar::U8),
            "S" => plain(Scalar::U16),
            "I" => plain(Scalar::U32),
            "L" => plain(Scalar::U64),
            "_plu128" => plain(Scalar::U128),
            "e" => plain(Scalar::F16),
            "f" => plain(Scalar::F32),
            "g" => plain(Scalar::F64),
            "u" => Self::Text(Strings::Offsets32),
            "U" => Self::Text(Strings::Offsets64),
            "vu" => Self::Text(Strings::Views),
            "tdD" => time(Scalar::I32, Unit::Date)?,
            "tdm" => time(Scalar::I64, Unit::Date)?,
            "tts" | "ttm" => time(Scalar::I32, Unit::Time)?,
            "ttu" | "ttn" => time(Scalar::I64, Unit::Time)?,
            _ if format.starts_with("ts") => time(Scalar::I64, Unit::Datetime)?,
            _ if format.starts_with("tD") => time(Scalar::I64, Unit::Duration)?,
            _ => {
                let mut parts = format.strip_prefix("d:")?.split(',').skip(1);
                let divisor = format!("1e{}", parts.next()?).parse().ok()?;
                let scalar = match parts.next() {
                    Some("32") => Scalar::I32,
                    Some("64") => Scalar::I64,
                    Some("128") | None => Scalar::I128,
                    Some(_) => return None,
                };
                Self::Numbers(Numbers::Over(scalar, divisor), Unit::Number)
            }
        })
    }

    fn of_column(name: &str, field: &Field) -> PyResult<Self> {
        Self::of(field.format()).ok_or_else(|| {
            let values = match field.format() {
                "+s" => "structs".to_owned(),
                "+l" | "+L" | "+vl" | "+vL" => "lists".to_owned(),
                "z" | "Z" | "vz" => "bytes".to_owned(),
                format if format.starts_with("+w") => "arrays".to_owned(),
                format if format.starts_with("w:") => "objects or bytes".to_owned(),
                format => format!("values of the Arrow type '{format}'"),
            };
            PyTypeError::new_err(format!(
                "column '{name}' holds {values}; drop it, or turn it into numbers, dates or text"
            ))
        })
    }
}

impl Numbers {
    /// # Safety
    /// This must be the layout of the field that describes `cells`.
    unsafe fn read(self, cells: Cells, start: usize, out: &mut [f64]) {
        match self {
            Self::Nulls => return out.fill(f64::NAN),
            Self::Bits => {
                for (cell, row) in out.iter_mut().zip(start..) {
                    // SAFETY: the second buffer of booleans is a bitmap.
                    *cell = unsafe { cells.bit(1, row) }.into();
                }
            }
            Self::Plain(scalar) | Self::Times(scalar, _) | Self::Over(scalar, _) => {
                // SAFETY: the caller vouches for the type.
                unsafe { cells.numbers(scalar, start, out) }
            }
        }
        match self {
            Self::Times(_, factor) => out.iter_mut().for_each(|cell| *cell *= factor),
            Self::Over(_, divisor) => out.iter_mut().for_each(|cell| *cell /= divisor),
            _ => {}
        }
        if cells.has_nulls() {
            for (cell, row) in out.iter_mut().zip(start..) {
                *cell = if cells.is_null(row) { f64::NAN } else { *cell };
            }
        }
    }

    /// # Safety
    /// As for [`read`](Self::read).
    unsafe fn to_vec(self, cells: Cells) -> Vec<f64> {
        let mut numbers = vec![0.0; cells.len];
        // SAFETY: the caller vouches for the type.
        unsafe { self.read(cells, 0, &mut numbers) };
        numbers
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
    let parts = || chunks.arrays.iter().map(|array| array.cells(child));
    let positions = match (Layout::of_column(name, field)?, field.dictionary()) {
        (Layout::Numbers(numbers, _), Some(_)) => numbers,
        (Layout::Numbers(numbers, unit), None) => {
            let values = Chunked { chunks: Arc::clone(chunks), child, numbers };
            return Ok(Column::measures(name, values, unit));
        }
        (Layout::Text(strings), _) => {
            // SAFETY: the layout is the field's own.
            let (codes, labels) = unsafe { read_text(strings, parts()) };
            return Ok(Column::labelled(name, codes, labels, Role::Plain));
        }
    };
    // Each chunk may have a dictionary of its own, so their entries are laid end to end.
    let dictionaries = parts().map(Cells::dictionary);
    let look_up = |entries: Vec<f64>| {
        let (mut cells, mut entries) = (Vec::new(), entries.as_slice());
        for part in parts() {
            let (own, rest) = entries.split_at(part.dictionary().len);
            let entry = |at: f64| own.get(at as usize).filter(|_| at >= 0.0).copied();
            // SAFETY: the layout is the field's own.
            let positions = unsafe { positions.to_vec(part) };
            cells.extend(positions.into_iter().map(|at| entry(at).unwrap_or(f64::NAN)));
            entries = rest;
        }
        cells
    };
    Ok(match Layout::of_column(name, field.dictionary().unwrap_or(field))? {
        Layout::Numbers(numbers, unit) => {
            // SAFETY: the layout is the dictionary's own.
            let entries = dictionaries.flat_map(|cells| unsafe { numbers.to_vec(cells) });
            Column::measures(name, look_up(entries.collect()), unit).categorical()
        }
        Layout::Text(strings) => {
            // SAFETY: the layout is the dictionary's own.
            let (codes, labels) = unsafe { read_text(strings, dictionaries) };
            let codes = look_up(codes.into_iter().map(f64::from).collect());
            let role = if field.is_ordered() { Role::Enumeration } else { Role::Categories };
            Column::labelled(name, codes, labels, role)
        }
    })
}

/// # Safety
/// Every part must hold strings, stored in this way.
unsafe fn read_text<'a>(
    strings: Strings,
    parts: impl Iterator<Item = Cells<'a>>,
) -> (Vec<u32>, Vec<String>) {
    // SAFETY: the caller vouches for the type.
    intern(
        parts.flat_map(|part| (0..part.len).map(move |row| unsafe { part.string(strings, row) })),
    )
}
