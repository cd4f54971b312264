//! What each feature's splits contribute: in training, and on rows that the tree did not draw.

use super::model::Tree;
use crate::Criterion;

/// With more classes than this, a node's sums cover only the classes that occur in it.
const MOST_DENSE_CLASSES: usize = 16;

/// Some weight of one class, in one leaf.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClassInLeaf {
    pub leaf: u32,
    /// Its position in a prediction.
    pub class: u32,
    pub weight: f64,
}

impl Tree {
    /// Whether a number for each class at each node would mostly be zeros.
    pub(crate) fn has_many_classes(&self) -> bool {
        !self.has_dense_leaves() && self.width() > MOST_DENSE_CLASSES
    }

    /// Adds to the sum of each feature, over its splits and some rows, (the value of the row's
    /// child - the value of the node) x the row's weighted residual. On out-of-bag rows, this is
    /// MDI-oob (Li, Wang, Basu, Kumbier and Yu, 2019).
    ///
    /// `residuals` is nodes x outputs, with the sum over its rows at each leaf. The sums at the
    /// splits are filled in.
    pub(crate) fn add_covariances(&self, residuals: &mut [f64], sums: &mut [f64]) {
        // The usual widths are compiled with their loops unrolled.
        match self.width() {
            1 => self.add_covariances_of(1, residuals, sums),
            2 => self.add_covariances_of(2, residuals, sums),
            width => self.add_covariances_of(width, residuals, sums),
        }
    }

    #[inline(always)]
    fn add_covariances_of(&self, width: usize, residuals: &mut [f64], sums: &mut [f64]) {
        let n_nodes = self.n_nodes();
        let (mut weights, mut values) = (vec![0.0; n_nodes], vec![0.0; n_nodes * width]);
        let (leaves, splits) = self.leaves_and_splits();
        for (at, node) in leaves.into_iter().map(|node| node as usize).enumerate() {
            weights[node] = self.leaf_weight(at);
            self.leaf(node).add_to(&mut values[node * width..][..width]);
        }
        for node in splits.into_iter().rev().map(|node| node as usize) {
            let own = self.node(node);
            let left = self.left_child(node, own);
            weights[node] = weights[left] + weights[left + 1];
            let (right_fraction, mut covariance) = (weights[left + 1] / weights[node], 0.0);
            for output in 0..width {
                let [own, left, right] = [node, left, left + 1].map(|at| at * width + output);
                let step = values[right] - values[left];
                values[own] = values[left] + right_fraction * step;
                residuals[own] = residuals[left] + residuals[right];
                covariance += step * (residuals[right] - right_fraction * residuals[own]);
            }
            sums[own.feature(self.feature_bits)] += covariance;
        }
    }

    /// Both in node order. They alternate at random, so a branch would often be mispredicted.
    fn leaves_and_splits(&self) -> (Vec<u32>, Vec<u32>) {
        let [mut leaves, mut splits] = [(); 2].map(|()| vec![0; self.n_leaves()]);
        let mut n_leaves = 0;
        for at in 0..self.n_nodes() {
            (leaves[n_leaves], splits[at - n_leaves]) = (at as u32, at as u32);
            n_leaves += usize::from(!self.is_split(at));
        }
        splits.pop();
        (leaves, splits)
    }

    /// [`add_covariances`](Self::add_covariances) for many classes. A row is `observed` once for
    /// each of `n_targets`, and its residual is its classes' indicators less their `means`.
    pub(crate) fn add_class_covariances(
        &self,
        observed: &[ClassInLeaf],
        means: &[f64],
        n_targets: usize,
        sums: &mut [f64],
    ) {
        let terms =
            |class: usize, drawn, observed| [drawn * observed, drawn * means[class], observed];
        // The node's probabilities times the sum of its residuals.
        let score = |[matched, expected, observed]: [f64; 3], weight| {
            (matched - expected * observed / n_targets as f64) / weight
        };
        self.for_each_rise(observed, terms, score, |feature, rise| sums[feature] += rise);
    }

    /// Adds the fall in deviance at each split to the sum of its feature.
    pub(crate) fn add_gains(&self, criterion: Criterion, sums: &mut [f64]) {
        if !self.has_many_classes() {
            return self.add_importance(&self.stats(criterion), sums);
        }
        let total: f64 = self.leaves().map(|(_, size)| size.weight).sum();
        let add = |feature: usize, gain: f64| sums[feature] += total * gain.max(0.0);
        // Each score is the node's deviance, negated, and less what a split leaves unchanged.
        match criterion {
            Criterion::Gini => {
                let score = |[squares]: [f64; 1], weight| squares / weight;
                self.for_each_rise(&[], |_, drawn, _| [drawn * drawn], score, add);
            }
            Criterion::Entropy => {
                let terms = |_, drawn: f64, _| [drawn * drawn.max(f64::MIN_POSITIVE).log2(), drawn];
                let score = |[logs, drawn]: [f64; 2], weight: f64| logs - drawn * weight.log2();
                self.for_each_rise(&[], terms, score, add);
            }
            Criterion::SquaredError
            | Criterion::AbsoluteError
            | Criterion::Poisson
            | Criterion::LogRank => {
                unreachable!("these have no classes")
            }
        }
    }

    /// Calls `visit(feature, the children's scores - the node's)` for each split. A node's `score`
    /// follows from its weight, and from the sum over its classes of `terms(class, weight in
    /// training, weight in observed)`, which are zero for a class that it lacks. Weights in
    /// training are fractions of the root's.
    ///
    /// A node takes over the class weights of its larger child and adds those of the smaller, so no
    /// leaf is read more than log2(leaves) times, whatever the number of classes.
    fn for_each_rise<const N: usize>(
        &self,
        observed: &[ClassInLeaf],
        terms: impl Fn(usize, f64, f64) -> [f64; N],
        score: impl Fn([f64; N], f64) -> f64,
        mut visit: impl FnMut(usize, f64),
    ) {
        let mut weights = self.covers();
        let total = weights[0];
        weights.iter_mut().for_each(|weight| *weight = (*weight / total).max(f64::MIN_POSITIVE));
        let branches = BranchClasses::new(self, &weights, observed);
        let (mut scores, mut by_class) = (vec![0.0; self.n_nodes()], vec![[0.0; 2]; self.width()]);
        let (mut tops, mut path) = (vec![0], Vec::new());
        while let Some(top) = tops.pop() {
            path.push(top);
            while let Some([larger, smaller]) = branches.children(self, path[path.len() - 1]) {
                path.push(larger);
                tops.push(smaller);
            }
            let (mut totals, mut n_added) = ([0.0; N], 0);
            for node in path.drain(..).rev() {
                for &(class, [drawn, observed]) in &branches.of(node)[n_added..] {
                    let own = &mut by_class[class];
                    let before = terms(class, own[0], own[1]);
                    *own = [own[0] + drawn, own[1] + observed];
                    let after = terms(class, own[0], own[1]);
                    (0..N).for_each(|at| totals[at] += after[at] - before[at]);
                }
                (scores[node], n_added) = (score(totals, weights[node]), branches.of(node).len());
            }
            branches.of(top).iter().for_each(|&(class, _)| by_class[class] = [0.0; 2]);
        }
        for node in 0..self.n_nodes() {
            if let Some(([left, right], feature)) = self.children(node).zip(self.feature(node)) {
                visit(feature, scores[left] + scores[right] - scores[node]);
            }
        }
    }
}

/// The classes of all leaves, in an order that makes each branch a run, which its larger child
/// starts.
struct BranchClasses {
    /// A class, with its weight in training and as observed.
    entries: Vec<(usize, [f64; 2])>,
    starts: Vec<usize>,
    lengths: Vec<usize>,
}

impl BranchClasses {
    fn new(tree: &Tree, weights: &[f64], observed: &[ClassInLeaf]) -> Self {
        let (leaves, splits) = tree.leaves_and_splits();
        let [leaves, splits] = [&leaves, &splits].map(|all| all.iter().map(|&node| node as usize));
        let mut lengths = vec![0; tree.n_nodes()];
        leaves.clone().for_each(|leaf| tree.leaf(leaf).for_each(|_, _| lengths[leaf] += 1));
        observed.iter().for_each(|entry| lengths[entry.leaf as usize] += 1);
        for node in splits.clone().rev() {
            let left = tree.left_child(node, tree.node(node));
            lengths[node] = lengths[left] + lengths[left + 1];
        }
        let (entries, starts) = (vec![(0, [0.0; 2]); lengths[0]], vec![0; tree.n_nodes()]);
        let mut all = Self { entries, starts, lengths };
        for node in splits {
            let [larger, smaller] = all.children(tree, node).expect("a split");
            all.starts[larger] = all.starts[node];
            all.starts[smaller] = all.starts[node] + all.lengths[larger];
        }
        let mut next = all.starts.clone();
        let mut place = |leaf: usize, entry| {
            all.entries[next[leaf]] = entry;
            next[leaf] += 1;
        };
        for leaf in leaves {
            tree.leaf(leaf).for_each(|class, own| place(leaf, (class, [own * weights[leaf], 0.0])));
        }
        for &ClassInLeaf { leaf, class, weight } in observed {
            place(leaf as usize, (class as usize, [0.0, weight]));
        }
        all
    }

    /// The child with more entries comes first.
    fn children(&self, tree: &Tree, node: usize) -> Option<[usize; 2]> {
        let [left, right] = tree.children(node)?;
        let swaps = usize::from(self.lengths[left] < self.lengths[right]);
        Some([left + swaps, right - swaps])
    }

    fn of(&self, node: usize) -> &[(usize, [f64; 2])] {
        &self.entries[self.starts[node]..][..self.lengths[node]]
    }
}
