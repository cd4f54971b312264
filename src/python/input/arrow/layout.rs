//! The Arrow types that can be read, and how each becomes numbers or labels.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::abi::{Cells, Field, Strings};
use crate::data::{Unit, intern};
use crate::python::input::scalar::Scalar;

const MICROSECONDS_PER_DAY: f64 = 86_400e6;

#[derive(Clone, Copy)]
pub enum Layout {
    Numbers(Numbers, Unit),
    Text(Strings),
}

#[derive(Clone, Copy)]
pub enum Numbers {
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

    pub fn of_column(name: &str, field: &Field) -> PyResult<Self> {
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
    pub unsafe fn read(self, cells: Cells, start: usize, out: &mut [f64]) {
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
    pub unsafe fn to_vec(self, cells: Cells) -> Vec<f64> {
        let mut numbers = vec![0.0; cells.len];
        // SAFETY: the caller vouches for the type.
        unsafe { self.read(cells, 0, &mut numbers) };
        numbers
    }
}

/// Each cell's position among the distinct labels, and those labels.
///
/// # Safety
/// Every part must hold strings, stored in this way.
pub unsafe fn read_text<'a>(
    strings: Strings,
    parts: impl Iterator<Item = Cells<'a>>,
) -> (Vec<u32>, Vec<String>) {
    // SAFETY: the caller vouches for the type.
    intern(
        parts.flat_map(|part| (0..part.len).map(move |row| unsafe { part.string(strings, row) })),
    )
}
