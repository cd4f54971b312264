//! Draws a tree's rows and features. Without weights, that costs no more than the sample is long.

use rustc_hash::FxHashSet;

use crate::random::Stream;

/// Draws rows in proportion to their weights.
pub(super) struct RowSampler<'a> {
    n_rows: usize,
    /// The rows of positive weight, if there are weights.
    listed: Option<Vec<u32>>,
    /// The weights, unless all listed rows have the same one.
    uneven: Option<&'a [f64]>,
    /// The running sums of those, over the listed rows.
    cumulative: Vec<f64>,
}

impl<'a> RowSampler<'a> {
    pub fn new(n_rows: usize, weights: Option<&'a [f64]>) -> Self {
        let Some(weights) = weights else {
            return Self { n_rows, listed: None, uneven: None, cumulative: Vec::new() };
        };
        let rows = Vec::from_iter((0..n_rows as u32).filter(|&row| weights[row as usize] > 0.0));
        let own = || rows.iter().map(|&row| weights[row as usize]);
        let uneven = own().any(|weight| weight != weights[rows[0] as usize]).then_some(weights);
        let add = |sum: &mut f64, weight| {
            *sum += weight;
            Some(*sum)
        };
        let cumulative = own().scan(0.0, add).collect();
        Self { n_rows: rows.len(), listed: Some(rows), uneven, cumulative }
    }

    /// The rows that can be drawn.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// Draws `size` rows, which is at most [`n_rows`](Self::n_rows), and sorts them.
    pub fn draw(&self, size: usize, replace: bool, stream: &mut Stream) -> Vec<u32> {
        let row = |at: usize| self.listed.as_ref().map_or(at as u32, |rows| rows[at]);
        let picks: Vec<usize> = match (self.uneven, replace) {
            (None, true) => (0..size).map(|_| stream.below(self.n_rows)).collect(),
            (None, false) => distinct_below(self.n_rows, size, stream),
            (Some(_), true) => {
                let (total, others) = self.cumulative.split_last().expect("some row has weight");
                let aims = (0..size).map(|_| stream.fraction() * total);
                aims.map(|aim| others.partition_point(|&sum| sum <= aim)).collect()
            }
            (Some(weights), false) => {
                // The first rows to arrive, where each waits for an exponential time at the rate of
                // its weight (Efraimidis and Spirakis).
                let wait = |at| (-(1.0 - stream.fraction()).ln() / weights[row(at) as usize], at);
                let mut waits: Vec<_> = (0..self.n_rows).map(wait).collect();
                waits.select_nth_unstable_by(size - 1, |a, b| a.0.total_cmp(&b.0));
                waits[..size].iter().map(|&(_, at)| at).collect()
            }
        };
        let mut rows: Vec<_> = picks.into_iter().map(row).collect();
        rows.sort_unstable();
        rows
    }
}

/// A uniformly random set of `size` numbers under `bound`, by Floyd's algorithm.
pub(super) fn distinct_below(bound: usize, size: usize, stream: &mut Stream) -> Vec<usize> {
    let mut taken = FxHashSet::with_capacity_and_hasher(size, Default::default());
    let pick = |last: usize| {
        let number = Some(stream.below(last + 1)).filter(|number| !taken.contains(number));
        taken.insert(number.unwrap_or(last));
        number.unwrap_or(last)
    };
    (bound - size..bound).map(pick).collect()
}
