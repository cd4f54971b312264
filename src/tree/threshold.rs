//! Turns a cut between ranks into a threshold in the user's values.

use crate::data::{MISSING, Ranked};
use crate::float::mix;

/// A threshold that is yet to be looked up.
#[derive(Clone, Copy)]
pub(crate) struct Threshold {
    pub(super) feature: u32,
    /// The ranks on either side of it.
    pub(super) ranks: [u32; 2],
    /// How far it lies from the first towards the second, if it is random.
    pub(super) fraction: Option<f64>,
}

impl Threshold {
    #[inline]
    pub fn value(self, columns: &[Ranked]) -> f64 {
        let (column, [below, above]) = (&columns[self.feature as usize], self.ranks);
        let Some(fraction) = self.fraction else { return between(column, below, above) };
        let (low, high) = (column.value(below), column.value(above));
        Some(mix(low, high, fraction)).filter(|value| (low..high).contains(value)).unwrap_or(low)
    }
}

/// A threshold that is at least the value ranked `below`, and under the one ranked `above`.
#[inline]
pub(crate) fn between(column: &Ranked, below: u32, above: u32) -> f64 {
    debug_assert_ne!(below, MISSING, "missing against the rest has the rest on the left");
    if above == MISSING {
        return f64::INFINITY;
    }
    let (low, high) = (column.value(below), column.value(above));
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}
