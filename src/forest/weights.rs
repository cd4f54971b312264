//! Drawing rows by their weight.
//!
//! Weights cancel in a pure leaf, so in the criterion alone they hardly change a forest's answer.
//! Rows are therefore drawn in proportion to their weight, up to a cap that keeps every row out of
//! some bags. What the draws leave over of a row's weight goes into the criterion and the leaves.

use serde::{Deserialize, Serialize};

use super::packed::Packed;

/// The odds of the rows that are drawn most. Odds are whole numbers, so that they are small to
/// store and tell a weight only roughly, and this one makes the usual ratios exact.
pub(super) const HIGHEST_ODDS: u32 = 60;
/// A bootstrap draws no row more than this many times on average.
const MOST_EXPECTED_DRAWS: f64 = 2.0;
/// Without replacement, this chance leaves a row out of as many bags: 1 - e^-2.
const HIGHEST_CHANCE: f64 = 0.865;
/// The draws that capped rows lose are not given to others, but a few outlying weights may shrink
/// the sample by no more than this factor.
const MOST_SHRINKAGE: f64 = 4.0;

/// How a plan draws by weight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct WeightedDraws {
    /// Each row's odds of being drawn. Those of a group are the highest of its rows'.
    pub odds: Packed,
    /// Whether odds compare only the rows of one class, since the settings fix the classes' draws.
    pub within_classes: bool,
}

/// The odds of units that are drawn from together.
pub(super) struct Odds {
    pub of_units: Vec<f64>,
    /// The fraction of the draws that is left, once they are capped.
    pub kept: f64,
}

impl Odds {
    /// For `size` draws from units of positive `weights`. With `keeps_size`, the other units take
    /// the draws that capped ones lose.
    pub fn new(weights: &[f64], size: usize, replace: bool, keeps_size: bool) -> Self {
        let rate = size as f64 / weights.len() as f64;
        let ratio = match replace {
            true => MOST_EXPECTED_DRAWS / rate.min(1.0),
            false => (HIGHEST_CHANCE / rate).max(1.0),
        };
        let mean =
            |cap: f64| weights.iter().map(|w| w.min(cap)).sum::<f64>() / weights.len() as f64;
        let cap = match keeps_size {
            true => highest_cap(weights, ratio),
            false => highest_cap(weights, ratio * MOST_SHRINKAGE).min(ratio * mean(f64::INFINITY)),
        };
        let is_capped = !keeps_size && weights.iter().any(|&weight| weight > cap);
        Self {
            of_units: weights
                .iter()
                .map(|w| (w / cap).min(1.0) * f64::from(HIGHEST_ODDS))
                .collect(),
            kept: if is_capped { (ratio * mean(cap) / cap).min(1.0) } else { 1.0 },
        }
    }
}

/// The weight at which a group is drawn. Its lighter rows are then thinned, which drops at most
/// half.
pub(super) fn group_weight(weights: &[f64]) -> f64 {
    highest_cap(weights, 2.0)
}

/// Odds that can be stored. They are rounded down, since pure leaves overrate light rows as it is.
/// The offset keeps simple ratios off the boundaries, where scaling the weights could move them.
pub(super) fn whole_odds(odds: f64) -> u32 {
    ((odds + 0.001) as u32).clamp(1, HIGHEST_ODDS)
}

/// The highest cap, up to the largest weight, that is at most `ratio` times the mean capped weight.
fn highest_cap(weights: &[f64], ratio: f64) -> f64 {
    let mut sorted = weights.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let (n, mut sum, mut cap) = (sorted.len(), 0.0, 0.0);
    for (at, &weight) in sorted.iter().enumerate() {
        sum += weight;
        // With the later weights capped, cap = ratio x (sum + their number x cap) / n.
        let divisor = n as f64 / ratio - (n - at - 1) as f64;
        if at > 0 && weight * divisor > sum {
            break;
        }
        cap = if divisor > 0.0 { sum / divisor } else { f64::INFINITY };
    }
    cap.min(sorted[n - 1])
}

/// What is left of each weight once rows are drawn with these `odds`, which are 0 for a row that
/// never is. The mean draw has weight 1. `None` if every draw has.
///
/// They are rounded to 24 bits, so that weights in another unit give the very same trees.
pub(super) fn leftover(weights: &[f64], odds: &[f64]) -> Option<Vec<f64>> {
    let ratio = |(weight, &odds): (&f64, &f64)| if odds > 0.0 { weight / odds } else { 0.0 };
    let ratios = || weights.iter().zip(odds).map(ratio);
    let largest = ratios().fold(f64::MIN_POSITIVE, f64::max);
    let round = |ratio: f64| f64::from_bits(((ratio / largest).to_bits() + (1 << 28)) >> 29 << 29);
    let mut left: Vec<_> = ratios().map(round).collect();
    if left.iter().zip(odds).all(|(&left, &odds)| left == 1.0 || odds == 0.0) {
        return None;
    }
    let drawn: f64 = left.iter().zip(odds).map(|(left, odds)| left * odds).sum();
    let scale = odds.iter().sum::<f64>() / drawn;
    left.iter_mut().for_each(|left| *left = (*left * scale).max(f64::MIN_POSITIVE));
    Some(left)
}

#[cfg(test)]
mod tests {
    use super::highest_cap;
    use crate::random::Stream;

    #[test]
    fn the_highest_cap_is_where_repeated_capping_ends() {
        let mut stream = Stream::new(1);
        for (n, ratio) in [(1, 2.0), (7, 1.0), (50, 1.4), (50, 2.0), (200, 8.0), (3, 8.0)] {
            let weights: Vec<_> = (0..n).map(|_| (stream.fraction() * 12.0).exp()).collect();
            let lower = |cap: f64, _| {
                cap.min(ratio * weights.iter().map(|w| w.min(cap)).sum::<f64>() / f64::from(n))
            };
            let expected = (0..2000).fold(weights.iter().copied().fold(0.0, f64::max), lower);
            assert!((highest_cap(&weights, ratio) / expected - 1.0).abs() < 1e-9, "{n} {ratio}");
        }
    }
}
