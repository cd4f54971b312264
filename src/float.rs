//! Cheap and careful operations on floats.

/// Sums of weights are known to about this fraction of their size.
pub(crate) const ROUNDING: f64 = 1e-12;

/// Counts come back from probabilities as whole numbers.
pub(crate) fn whole_if_near(count: f64) -> f64 {
    if (count - count.round()).abs() < ROUNDING * count { count.round() } else { count }
}

/// Adding 1.5 * 2^52 leaves the nearest integer in the low bits. A cast would also pay to saturate.
pub(crate) const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// The nearest integer to a number that is within range.
#[inline(always)]
pub(crate) fn low_bits(value: f64) -> i32 {
    (value + ROUNDER).to_bits() as i32
}

/// An integer that sorts as the number does. The two zeros give the same one.
#[inline(always)]
pub(crate) fn ordered_bits(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The inverse of [`ordered_bits`].
pub(crate) fn from_ordered_bits(bits: u64) -> f64 {
    f64::from_bits(bits ^ ((!bits as i64 >> 63) as u64 | 1 << 63))
}

/// The number a `fraction` of the way from `low` to `high`, even if their difference overflows.
#[inline(always)]
pub(crate) fn mix(low: f64, high: f64, fraction: f64) -> f64 {
    low * (1.0 - fraction) + high * fraction
}

/// The value at a fractional `position` in a list, by linear interpolation.
pub(crate) fn interpolate(values: &[f64], position: f64) -> f64 {
    let [low, high] = [position.floor(), position.ceil()].map(|at| values[at as usize]);
    low + (high - low) * position.fract()
}
