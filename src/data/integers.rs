//! Category codes that are too long for an `f64` to tell apart. Their digits serve as labels.

use rustc_hash::FxHashMap;

use super::table::{Column, Content};

/// Every whole number below this in size is an `f64` of its own.
pub(crate) const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

pub(super) fn is_long(number: f64) -> bool {
    number.abs() >= EXACT_INTEGERS && number.is_finite()
}

/// A number as [`Column::to_digits`] writes it.
pub(super) fn digits(number: f64) -> String {
    (number + 0.0).to_string() // One zero, not two.
}

impl Column<'_> {
    /// Whether some cell is an integer that reading it as an `f64` may round.
    pub(super) fn has_long_integers(&self) -> bool {
        let first = || self.to_vec().into_iter().position(is_long);
        self.content.unit().is_some() && first().is_some_and(|at| self.values.integer(at).is_some())
    }

    /// A numeric column as text, unless it holds a long number whose last digits are already lost.
    pub(crate) fn to_digits(&self) -> Option<Column<'static>> {
        debug_assert!(!matches!(self.content, Content::Text(..)));
        let (mut labels, mut positions) = (Vec::new(), FxHashMap::default());
        let position = |(row, cell): (usize, f64)| {
            if cell.is_nan() {
                return Some(u32::MAX);
            }
            let integer = if is_long(cell) { Some(self.values.integer(row)?) } else { None };
            let key = ((cell + 0.0).to_bits().swap_bytes(), integer);
            Some(*positions.entry(key).or_insert_with(|| {
                labels.push(integer.map_or_else(|| digits(cell), |exact| exact.to_string()));
                labels.len() as u32 - 1
            }))
        };
        let codes: Option<Vec<_>> = self.to_vec().into_iter().enumerate().map(position).collect();
        Some(Column::dictionary(&self.name, codes?, labels))
    }

    /// The same cells, as text if they are long integers.
    #[cfg(feature = "python")]
    pub(crate) fn exact_levels(self) -> Self {
        self.has_long_integers().then(|| self.to_digits()).flatten().unwrap_or(self)
    }
}
