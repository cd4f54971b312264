//! One value of one row.

use super::integers::{digits, is_long};
use super::matching::position_of_code;
use super::schema::{Kind, Levels};

/// A value as its owner holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// A number, in its feature's [`Unit`](super::Unit). NaN is missing.
    Number(f64),
    /// A level of a text column.
    Label(&'a str),
    /// No value.
    Missing,
}

impl Kind {
    /// A cell as [`Rows::read`](super::Rows::read) would give it, unless it is of the wrong type.
    pub(crate) fn code(&self, cell: Cell) -> Option<f64> {
        let position = match (self, cell) {
            (Self::Numeric(_), Cell::Number(number)) => return Some(number),
            (Self::Identifier | Self::Empty, _) | (_, Cell::Missing) => None,
            (Self::Categorical(Levels::Numbers(_) | Levels::Times(..)), Cell::Number(code)) => {
                position_of_code(self, code)
            }
            (Self::Categorical(Levels::Integers(_)) | Self::Ordinal(_), Cell::Number(code))
                if is_long(code) =>
            {
                return None;
            }
            (Self::Categorical(Levels::Integers(levels)), Cell::Number(code)) => {
                levels.binary_search(&digits(code)).ok()
            }
            (
                Self::Categorical(Levels::Text(levels) | Levels::Integers(levels)),
                Cell::Label(label),
            ) => levels.binary_search_by(|level| level.as_str().cmp(label)).ok(),
            (Self::Ordinal(levels), Cell::Label(label)) => {
                levels.iter().position(|level| level == label)
            }
            (Self::Ordinal(_), Cell::Number(number)) => {
                self.numbered_levels()?.iter().position(|&level| level == number)
            }
            _ => return None,
        };
        Some(position.map_or(f64::NAN, |at| at as f64))
    }
}
