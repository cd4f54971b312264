//! One pass over a tree for a batch of rows, which lie side by side in vector lanes.
//!
//! On the way down, each edge replaces its feature's `f` in the product. On the way up, the leaves'
//! products times their values are summed, and each edge credits its feature with that sum times
//! the change that it made to `(s - z) / f`. Along a path those changes add up to the leaf's own
//! term.

use fearless_simd::{f64x8, mask64x8, prelude::*};
use ndarray::{Array3, ArrayView3, s};

use super::Plan;
use super::batch::Batch;
use super::pairs::Pairs;
use super::quadrature::Point;
use crate::{Result, job, memory};

pub(super) const LANES: usize = 8;

/// A function of `t` for each row: by group of lanes, and then by point of the rule.
pub(super) type Samples = Vec<[f64; LANES]>;

/// What a path has asked of one feature.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    /// `z`.
    fraction: f64,
    /// The rows whose `s` is 1.
    pub passing: u64,
}

impl Condition {
    /// `(s - z) / f` for a row that passes.
    #[inline(always)]
    pub fn term(self, t: f64) -> f64 {
        (1.0 - self.fraction) / (self.fraction * (1.0 - t) + t)
    }
}

const NO_CONDITION: Condition = Condition { fraction: 1.0, passing: u64::MAX };

/// A step from a node to a child.
#[derive(Clone, Copy)]
struct Edge {
    /// That of the node.
    depth: usize,
    feature: usize,
    before: Condition,
    after: Condition,
    /// The child's fraction of its parent's weight.
    ratio: f64,
}

/// A split whose children are being visited.
struct Frame {
    node: usize,
    /// The edge that led here, unless it is the root.
    edge: Option<Edge>,
    going_right: u64,
    visited: usize,
    product: Samples,
    /// Where its sums start in [`Sweep::sums`].
    first_sum: usize,
}

pub(super) struct Sweep<'a> {
    batch: &'a Batch<'a>,
    n_rows: usize,
    /// The rows fill this many groups of lanes.
    n_groups: usize,
    /// An output to leave at zero.
    skipped: Option<usize>,
    /// Features x outputs x lanes.
    values: Array3<f64>,
    conditions: Vec<Condition>,
    /// For each open split, the sums so far of the outputs that occur below it. Most subtrees hold
    /// few classes, so many classes cost little more than two.
    sums: Vec<(usize, Samples)>,
    spare: Vec<Samples>,
    /// At each point, for a row that passes the current edge and for one that first fails there.
    factors: Vec<[f64; 2]>,
    /// Where interactions are asked for.
    pub pairs: Option<Pairs>,
}

impl<'a> Sweep<'a> {
    pub fn new(
        batch: &'a Batch<'a>,
        [n_rows, n_features, width]: [usize; 3],
        skipped: Option<usize>,
        with_pairs: bool,
    ) -> Result<Self> {
        let n_groups = n_rows.div_ceil(LANES);
        let values =
            memory::zeros([n_features, width, n_groups * LANES], "a batch of SHAP values")?;
        let conditions = vec![NO_CONDITION; n_features];
        let (sums, spare, factors) = (Vec::new(), Vec::new(), Vec::new());
        let pairs = with_pairs.then(|| Pairs::new(n_groups));
        Ok(Self {
            batch,
            n_rows,
            n_groups,
            skipped,
            values,
            conditions,
            sums,
            spare,
            factors,
            pairs,
        })
    }

    /// The values, summed over trees: rows x features x outputs.
    pub fn values(&self) -> ArrayView3<'_, f64> {
        self.values.view().permuted_axes([2, 0, 1]).slice_move(s![..self.n_rows, .., ..])
    }

    #[inline(always)]
    pub fn add_tree<S: Simd>(&mut self, simd: S, plan: &Plan) -> Result<()> {
        let Plan { tree, covers, points, .. } = plan;
        if tree.children(0).is_none() {
            return Ok(());
        }
        let mut ones = self.samples(points);
        ones.fill([1.0; LANES]);
        let mut path = vec![self.open(plan, 0, None, ones)];
        while let Some(depth) = path.len().checked_sub(1) {
            let frame = &mut path[depth];
            let split = tree.feature(frame.node).zip(tree.children(frame.node));
            let (feature, children) = split.expect("frames are splits");
            if frame.visited == 2 {
                job::checkpoint()?;
                let frame = path.pop().expect("the last frame");
                self.spare.push(frame.product);
                if let Some(pairs) = &mut self.pairs {
                    pairs.close(simd, points, depth, feature);
                }
                if let Some((edge, parent)) = frame.edge.zip(path.last()) {
                    self.set_condition(points, edge, edge.before);
                    self.credit(simd, points, edge, frame.first_sum);
                    self.merge(simd, parent.first_sum, frame.first_sum);
                }
                continue;
            }
            let child = children[frame.visited];
            let going = [!frame.going_right, frame.going_right][frame.visited];
            frame.visited += 1;
            let (before, ratio) = (self.conditions[feature], covers[child] / covers[frame.node]);
            let after =
                Condition { fraction: before.fraction * ratio, passing: before.passing & going };
            let edge = Edge { depth, feature, before, after, ratio };
            if tree.children(child).is_some() {
                let product = self.extend(simd, points, edge, &frame.product, 1.0);
                self.set_condition(points, edge, after);
                path.push(self.open(plan, child, Some(edge), product));
                continue;
            }
            let first_sum = self.sums.len();
            tree.leaf(child).for_each(
                #[inline(always)]
                |output, value| {
                    // No shift of all leaves changes the result, and this one keeps its digits.
                    let shift = if tree.has_dense_leaves() { plan.mean[output] } else { 0.0 };
                    if self.skipped != Some(output) {
                        let sum = self.extend(simd, points, edge, &frame.product, value - shift);
                        self.sums.push((output, sum));
                    }
                },
            );
            self.credit(simd, points, edge, first_sum);
            self.merge(simd, frame.first_sum, first_sum);
        }
        self.spare.extend(self.sums.drain(..).map(|(_, sum)| sum));
        Ok(())
    }

    #[inline(always)]
    fn set_condition(&mut self, points: &[Point], edge: Edge, to: Condition) {
        self.conditions[edge.feature] = to;
        if let Some(pairs) = &mut self.pairs {
            pairs.set_condition(points, edge.depth, edge.feature, to);
        }
    }

    #[inline(always)]
    fn open(&self, plan: &Plan, node: usize, edge: Option<Edge>, product: Samples) -> Frame {
        let going_right = self.batch.going_right(plan.tree, node);
        Frame { node, edge, going_right, visited: 0, product, first_sum: self.sums.len() }
    }

    #[inline(always)]
    fn samples(&mut self, points: &[Point]) -> Samples {
        let mut samples = self.spare.pop().unwrap_or_default();
        samples.resize(self.n_groups * points.len(), [0.0; LANES]);
        samples
    }

    /// The product below an edge, times `scale`.
    #[inline(always)]
    fn extend<S: Simd>(
        &mut self,
        simd: S,
        points: &[Point],
        edge: Edge,
        above: &Samples,
        scale: f64,
    ) -> Samples {
        self.factors.clear();
        self.factors.extend(points.iter().map(|&Point { t, .. }| {
            let old = scale / (edge.before.fraction * (1.0 - t) + t);
            let failing = edge.after.fraction * (1.0 - t);
            [(failing + t) * old, failing * old]
        }));
        let failed = f64x8::splat(simd, edge.ratio * scale);
        let mut below = self.samples(points);
        let groups = below.chunks_exact_mut(points.len()).zip(above.chunks_exact(points.len()));
        for (group, (below, above)) in groups.enumerate() {
            let (passed, passes) =
                (lanes(simd, edge.before.passing, group), lanes(simd, edge.after.passing, group));
            for ((below, above), &[passing, failing]) in
                below.iter_mut().zip(above).zip(&self.factors)
            {
                let factor =
                    passes.select(f64x8::splat(simd, passing), f64x8::splat(simd, failing));
                *below =
                    (f64x8::load_array_ref(simd, above) * passed.select(factor, failed)).to_array();
            }
        }
        below
    }

    /// Credits an edge's feature with the sums below it, which start at `first_sum`.
    #[inline(always)]
    fn credit<S: Simd>(&mut self, simd: S, points: &[Point], edge: Edge, first_sum: usize) {
        if first_sum == self.sums.len() || edge.before.passing == 0 {
            return;
        }
        self.factors.clear();
        self.factors.extend(points.iter().map(|&Point { t, weight }| {
            let old = edge.before.term(t);
            [weight * (edge.after.term(t) - old), weight * (-1.0 / (1.0 - t) - old)]
        }));
        let (zero, width) = (f64x8::splat(simd, 0.0), self.values.dim().1);
        let values = self.values.as_slice_mut().expect("a new array").as_chunks_mut::<LANES>().0;
        for (output, sums) in &self.sums[first_sum..] {
            let values = &mut values[(edge.feature * width + output) * self.n_groups..];
            for (group, (value, sums)) in
                values.iter_mut().zip(sums.chunks_exact(points.len())).enumerate()
            {
                let (passes, mut integral) = (lanes(simd, edge.after.passing, group), zero);
                for (sum, &[passing, failing]) in sums.iter().zip(&self.factors) {
                    let change =
                        passes.select(f64x8::splat(simd, passing), f64x8::splat(simd, failing));
                    integral += f64x8::load_array_ref(simd, sum) * change;
                }
                // Once a row has failed, its term stays at -1 / (1 - t).
                let integral = lanes(simd, edge.before.passing, group).select(integral, zero);
                *value = (f64x8::load_array_ref(simd, value) + integral).to_array();
            }
            let Some(pairs) = &mut self.pairs else { continue };
            let integrands = pairs.integrand(points, edge.depth, *output);
            let groups =
                integrands.chunks_exact_mut(points.len()).zip(sums.chunks_exact(points.len()));
            for (group, (integrands, sums)) in groups.enumerate() {
                let (passed, passes) = (
                    lanes(simd, edge.before.passing, group),
                    lanes(simd, edge.after.passing, group),
                );
                for ((integrand, sum), &[passing, failing]) in
                    integrands.iter_mut().zip(sums).zip(&self.factors)
                {
                    let change =
                        passes.select(f64x8::splat(simd, passing), f64x8::splat(simd, failing));
                    let added = passed.select(f64x8::load_array_ref(simd, sum) * change, zero);
                    *integrand = (f64x8::load_array_ref(simd, integrand) + added).to_array();
                }
            }
        }
    }

    /// Adds the sums from `child` on to those from `parent` on.
    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, parent: usize, child: usize) {
        for at in (child..self.sums.len()).rev() {
            let output = self.sums[at].0;
            let Some(into) = (parent..child).find(|&into| self.sums[into].0 == output) else {
                continue;
            };
            let (_, added) = self.sums.swap_remove(at);
            for (sum, added) in self.sums[into].1.iter_mut().zip(&added) {
                *sum = (f64x8::load_array_ref(simd, sum) + f64x8::load_array_ref(simd, added))
                    .to_array();
            }
            self.spare.push(added);
        }
    }
}

#[inline(always)]
pub(super) fn lanes<S: Simd>(simd: S, rows: u64, group: usize) -> mask64x8<S> {
    mask64x8::from_bitmask(simd, rows >> (group * LANES))
}
