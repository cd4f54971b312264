//! The training values that can lie on a threshold, which a conversion to float32 must know.

use super::dataset::Dataset;
use super::ranks::Ranked;

/// Among more values than this, few rows lie on any one threshold.
const MOST_VALUES: usize = 4096;
/// The neighbouring values that are looked at, from the middle of a column on.
const MOST_TRIED: usize = 256;

impl Dataset {
    /// The position and the distinct values of each column that [`is_on_a_grid`].
    pub(crate) fn grid_values(&self) -> impl Iterator<Item = (usize, Vec<f64>)> {
        let values = |column: &Ranked| {
            Vec::from_iter((1..=column.n_values() as u32).map(|rank| column.value(rank)))
        };
        let grids = self.columns().iter().enumerate().filter(|(_, own)| is_on_a_grid(own));
        grids.map(move |(feature, column)| (feature, values(column)))
    }
}

/// Whether some value lies midway between two others, and float32 cannot hold all three, as with
/// standardised counts. A threshold can then fall on that value, and rounding decides its side.
fn is_on_a_grid(column: &Ranked) -> bool {
    let n_values = column.n_values();
    if column.categorical || n_values > MOST_VALUES {
        return false;
    }
    let first = (n_values / 2).saturating_sub(MOST_TRIED / 2).max(1);
    let mut triples = (first..n_values.saturating_sub(1))
        .take(MOST_TRIED)
        .map(|rank| [0, 1, 2].map(|step| column.value((rank + step) as u32)));
    let is_even = |[a, b, c]: &[f64; 3]| (a.midpoint(*c) - b).abs() < 1e-9 * (c - a);
    let is_short = |x: f64| f64::from(x as f32) == x || format!("{x:.6e}").parse() == Ok(x);
    triples.find(is_even).is_some_and(|triple| !triple.into_iter().all(is_short))
}
