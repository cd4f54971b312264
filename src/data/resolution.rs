//! How finely a column's values are spaced, which says how many digits its thresholds need.

use super::ranks::Ranked;
use super::schema::Schema;

/// Neighbours on a decimal grid are a step apart only up to rounding.
const SLACK: f64 = 1.001;

/// The exponent of the largest power of ten that no two of a column's values are closer than.
pub(super) fn resolution(column: &Ranked) -> Option<i16> {
    let last = column.n_values() as u32;
    let is_finite = |rank| column.value(rank).is_finite();
    if column.categorical || last < 2 || !is_finite(1) || !is_finite(last) {
        return None;
    }
    let gaps = (1..last).map(|rank| column.value(rank + 1) - column.value(rank));
    Some((gaps.fold(f64::MAX / 2.0, f64::min) * SLACK).log10().floor() as i16)
}

impl Schema {
    /// The power of ten that no two training values of a feature were closer than, if it is known.
    pub(crate) fn resolution(&self, feature: usize) -> Option<f64> {
        let exponent = (*self.provenance.resolutions.get(feature)?)?;
        Some(10f64.powi(exponent.into()))
    }
}
