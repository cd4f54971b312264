//! The part of a sweep that credits pairs of features.
//!
//! With `g = (s - z) / f`, a leaf's interaction index of features `i` and `j` is the integral of
//! its value times `g_i g_j` times the product of every `f`. Each `g` is the sum of the changes
//! that its feature's edges made. So an edge's integrand, times the `g` of another feature as it
//! stood above that edge, counts every pair of changes once.

use fearless_simd::{f64x8, prelude::*};
use ndarray::ArrayViewMut4;
use rustc_hash::FxHashMap;

use super::quadrature::Point;
use super::sweep::{Condition, LANES, Samples, lanes};

pub(super) struct Pairs {
    n_groups: usize,
    /// The distinct features above the current split, in order.
    above: Vec<Ancestor>,
    /// For each of them and each point, the `g` of a row that passes.
    terms: Vec<f64>,
    /// For each open split and output, the sum of the integrands of its edges so far. Both edges
    /// have the same features above them, and so are credited in one step.
    integrands: Vec<Integrand>,
    spare: Vec<Samples>,
    /// Where the values of two features and an output start. A wide table has mostly zeros.
    starts: FxHashMap<(u32, u32, u32), usize>,
    values: Vec<[f64; LANES]>,
}

struct Ancestor {
    feature: usize,
    passing: u64,
    /// That of the first split on the feature.
    depth: usize,
}

struct Integrand {
    depth: usize,
    output: usize,
    samples: Samples,
}

impl Pairs {
    pub fn new(n_groups: usize) -> Self {
        let (above, terms, integrands, spare, starts, values) = Default::default();
        Self { n_groups, above, terms, integrands, spare, starts, values }
    }

    /// Notes what the path now asks of the feature of the split at `depth`.
    pub fn set_condition(&mut self, points: &[Point], depth: usize, feature: usize, to: Condition) {
        let known = self.above.iter().position(|ancestor| ancestor.feature == feature);
        let at = known.unwrap_or(self.above.len());
        if known.is_none() {
            self.above.push(Ancestor { feature, passing: to.passing, depth });
            self.terms.resize(self.above.len() * points.len(), 0.0);
        }
        self.above[at].passing = to.passing;
        let terms = self.terms[at * points.len()..].iter_mut().zip(points);
        terms.for_each(|(term, point)| *term = to.term(point.t));
    }

    /// The sum to which an edge of the split at `depth` adds its integrand.
    pub fn integrand(&mut self, points: &[Point], depth: usize, output: usize) -> &mut Samples {
        let first = self.first_integrand(depth);
        let known = self.integrands[first..].iter().position(|own| own.output == output);
        let at = known.map_or(self.integrands.len(), |at| first + at);
        if known.is_none() {
            let mut samples = self.spare.pop().unwrap_or_default();
            samples.clear();
            samples.resize(self.n_groups * points.len(), [0.0; LANES]);
            self.integrands.push(Integrand { depth, output, samples });
        }
        &mut self.integrands[at].samples
    }

    fn first_integrand(&self, depth: usize) -> usize {
        self.integrands.iter().rposition(|own| own.depth != depth).map_or(0, |at| at + 1)
    }

    /// Once both edges of the split at `depth` are done, credits its feature with each one above.
    #[inline(always)]
    pub fn close<S: Simd>(&mut self, simd: S, points: &[Point], depth: usize, feature: usize) {
        self.above.pop_if(|last| last.depth == depth);
        let first = self.first_integrand(depth);
        // Whatever its feature, a row that has failed has a `g` of -1 / (1 - t).
        let failed_terms = self.above.len() * points.len();
        self.terms.truncate(failed_terms);
        self.terms.extend(points.iter().map(|point| -1.0 / (1.0 - point.t)));
        for Integrand { output, samples, .. } in self.integrands.drain(first..) {
            let groups = samples.chunks_exact(points.len());
            let mut if_failed = [f64x8::splat(simd, 0.0); super::BATCH / LANES];
            for (integral, samples) in if_failed.iter_mut().zip(groups.clone()) {
                *integral = dot(simd, samples, &self.terms[failed_terms..]);
            }
            for (other, terms) in self.above.iter().zip(self.terms.chunks_exact(points.len())) {
                if other.feature == feature {
                    continue;
                }
                let (low, high) = (feature.min(other.feature), feature.max(other.feature));
                let end = self.values.len();
                let key = (low as u32, high as u32, output as u32);
                let start = *self.starts.entry(key).or_insert(end);
                if start == end {
                    self.values.resize(end + self.n_groups, [0.0; LANES]);
                }
                let values = self.values[start..].iter_mut().zip(groups.clone());
                for (group, ((value, samples), &failed)) in values.zip(&if_failed).enumerate() {
                    let passes = lanes(simd, other.passing, group);
                    let integral = passes.select(dot(simd, samples, terms), failed);
                    *value = (f64x8::load_array_ref(simd, value) + integral).to_array();
                }
            }
            self.spare.push(samples);
        }
    }

    /// Gives half of each pair's index to each order of the pair, and takes it from the diagonal.
    pub fn add_to(&self, mut matrices: ArrayViewMut4<f64>, scale: f64) {
        let mut starts: Vec<_> = self.starts.iter().collect();
        starts.sort_unstable();
        for (row, mut matrix) in matrices.outer_iter_mut().enumerate() {
            for &(&(low, high, output), &start) in &starts {
                let half = self.values[start + row / LANES][row % LANES] * (scale / 2.0);
                for (own, other) in [(low, high), (high, low)] {
                    matrix[[own as usize, other as usize, output as usize]] += half;
                    matrix[[own as usize, own as usize, output as usize]] -= half;
                }
            }
        }
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, samples: &[[f64; LANES]], terms: &[f64]) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, 0.0);
    for (sample, &term) in samples.iter().zip(terms) {
        sum += f64x8::load_array_ref(simd, sample) * f64x8::splat(simd, term);
    }
    sum
}
