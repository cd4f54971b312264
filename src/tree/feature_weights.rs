//! Draws features in proportion to their weights, without replacement.

use super::settings::Growth;
use crate::data::Schema;
use crate::random::Stream;

/// What a tree's settings make of the features of a schema.
pub(super) struct Weighting {
    /// Those whose weight is not 0, in column order.
    pub searchable: Vec<u32>,
    /// How many are drawn at a node, besides those that are always searched.
    pub n_candidates: usize,
    /// `None` if the searchable ones are all alike.
    pub weighted: Option<Box<WeightedFeatures>>,
}

impl Weighting {
    pub fn new(schema: &Schema, growth: &Growth) -> Self {
        let weight =
            |feature: u32| growth.feature_weights.get(feature as usize).copied().unwrap_or(1.0);
        let mut searchable = schema.candidates();
        searchable.retain(|&feature| weight(feature) > 0.0);
        let (drawable, always): (Vec<_>, Vec<_>) =
            searchable.iter().partition(|&&feature| weight(feature).is_finite());
        let n_candidates = growth.max_features.resolve(drawable.len());
        let weights: Vec<_> = drawable.iter().copied().map(weight).collect();
        let is_uniform = always.is_empty() && weights.iter().all(|&own| own == weights[0]);
        let weighted =
            (!is_uniform).then(|| Box::new(WeightedFeatures::new(always, drawable, &weights)));
        Self { searchable, n_candidates, weighted }
    }
}

impl Growth {
    /// The number of features that are drawn at each node, among those of `schema`.
    pub fn features_per_split(&self, schema: &Schema) -> usize {
        Weighting::new(schema, self).n_candidates
    }
}

/// A binary tree of sums over the weights, so that a draw takes logarithmic time.
///
/// A sum is always worked out from its two parts and never by subtraction. So restoring the drawn
/// features restores every bit, and a light feature is not lost in the rounding of a heavy one.
pub(super) struct WeightedFeatures {
    always: Vec<u32>,
    drawable: Vec<u32>,
    /// The parts of sum `i` are `2i` and `2i + 1`. The second half holds the weights themselves.
    sums: Vec<f64>,
    /// The place in `sums`, and the weight, of each feature drawn since the last `restore`.
    taken: Vec<(usize, f64)>,
}

impl WeightedFeatures {
    fn new(always: Vec<u32>, drawable: Vec<u32>, weights: &[f64]) -> Self {
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let mut sums = vec![0.0; weights.len()];
        sums.extend(weights.iter().map(|weight| (weight / largest).max(f64::MIN_POSITIVE)));
        (1..weights.len()).rev().for_each(|at| sums[at] = sums[2 * at] + sums[2 * at + 1]);
        Self { always, drawable, sums, taken: Vec::new() }
    }

    /// The features of infinite weight.
    pub fn always(&self) -> &[u32] {
        &self.always
    }

    /// Takes out one of the other features. One must be left.
    pub fn draw(&mut self, stream: &mut Stream) -> u32 {
        let (mut at, mut point) = (1, stream.fraction() * self.sums[1]);
        while at < self.drawable.len() {
            let [left, right] = [self.sums[2 * at], self.sums[2 * at + 1]];
            let goes_right = point >= left && right > 0.0;
            point -= if goes_right { left } else { 0.0 };
            at = 2 * at + usize::from(goes_right);
        }
        self.taken.push((at, self.sums[at]));
        self.set(at, 0.0);
        self.drawable[at - self.drawable.len()]
    }

    /// Puts back all that were drawn.
    pub fn restore(&mut self) {
        while let Some((at, weight)) = self.taken.pop() {
            self.set(at, weight);
        }
    }

    fn set(&mut self, mut at: usize, weight: f64) {
        self.sums[at] = weight;
        while at > 1 {
            at /= 2;
            self.sums[at] = self.sums[2 * at] + self.sums[2 * at + 1];
        }
    }
}
