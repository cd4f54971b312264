//! What differs from one kind of target to another.
//!
//! A task is a small `Copy` type in a folder of its own. It checks its target ([`Task`]), prepares
//! a node for the kernels ([`SplitRule`]), says what a leaf holds and how trees combine
//! ([`LeafEstimator`]), scores predictions ([`Loss`]) and codes its leaves ([`LeafCodec`]).
//!
//! An [`Outcome`] names a task, and [`with_task!`] turns it into that type. Code in its body is
//! compiled once for each task, so a loop inside it never branches on the task.

mod classification;
mod leaf;
mod multi_output;
mod outcome;
mod regression;
mod survival;

use std::borrow::Cow;

use ndarray::ArrayView2;

pub(crate) use self::classification::{Classification, CostMatrix};
pub use self::classification::{Costs, Risk, likeliest};
pub(crate) use self::leaf::{Leaf, LeafCoder, LeafStore, RecentLeaves, Size};
pub(crate) use self::multi_output::{MultiClassification, MultiRegression};
pub(crate) use self::outcome::likeliest_of_each;
pub(crate) use self::regression::Regression;
pub(crate) use self::survival::{RiskSets, Spell, Survival, concordance};
use crate::bits::{BitReader, BitWriter};
#[cfg(doc)]
use crate::data::Outcome;
use crate::data::Target;
use crate::metrics::Metrics;
use crate::split::{Bounds, Draw, Problem, Searcher, Summary};
use crate::{Criterion, Result};

/// Evaluates `$body` with `$task` bound to the task of an [`Outcome`].
macro_rules! with_task {
    ($outcome:expr, $task:ident => $body:expr) => {{
        use $crate::data::Outcome;
        #[allow(unused_imports, reason = "a body may use any of them")]
        use $crate::task::{LeafCodec, LeafEstimator, Loss, SplitRule, Task};
        match $outcome {
            Outcome::Number => {
                let $task = $crate::task::Regression;
                $body
            }
            Outcome::Classes(labels) => {
                let $task = $crate::task::Classification(labels);
                $body
            }
            Outcome::MultiNumber(n_targets) => {
                let $task = $crate::task::MultiRegression(*n_targets);
                $body
            }
            Outcome::MultiClasses(lists) => {
                let $task = $crate::task::MultiClassification(lists);
                $body
            }
            Outcome::Survival(n_causes) => {
                let $task = $crate::task::Survival(*n_causes);
                $body
            }
        }
    }};
}

pub(crate) use with_task;

/// The shape of a task's target and predictions, and the settings that suit it.
pub(crate) trait Task<'a>: Copy {
    /// What it predicts, as messages say it.
    const NOUN: &'static str;

    /// The numbers in one prediction.
    fn width(self) -> usize;

    /// The targets that are predicted at once.
    fn n_targets(self) -> usize {
        1
    }

    /// The classes of each target, if they have any.
    fn class_lists(self) -> Vec<&'a [String]> {
        Vec::new()
    }

    /// Fails unless a model of this task can have this criterion, and is within the limits.
    fn check(self, criterion: Criterion) -> Result<()>;

    /// Fails unless a tree can be grown on these values.
    fn check_target(self, _criterion: Criterion, _target: &Target) -> Result<()> {
        Ok(())
    }

    /// If its split rule needs the rows in some order: that order, and the target that a forest's
    /// trees are grown on, whose rows have the given `weights`.
    fn arrange(self, _target: &Target, _weights: Option<&[f64]>) -> Option<(Vec<u32>, Target)> {
        None
    }

    /// Why predictions cannot be made to rise or fall with a feature, if they cannot.
    fn monotonic_obstacle(self) -> Option<String>;

    /// A held-out target of the same task as this one codes it, unless it is about something else.
    fn recode<'t>(self, target: &'t Target) -> Option<Cow<'t, Target>>;
}

/// Readies a node for the kernels.
pub(crate) trait SplitRule: Copy {
    /// Finds the node's size, whether it is pure, and whatever its leaf or its search will need.
    fn measure(self, problem: &Problem, draws: &[Draw], summary: &mut Summary);

    /// Starts the search of a node that was measured and is not pure. A rule may instead relabel
    /// the rows, with [`Searcher::begin_relabelled`] or [`Searcher::begin_vectors`].
    #[inline(always)]
    fn prepare(
        self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        bounds: Bounds,
        searcher: &mut Searcher,
    ) {
        searcher.begin_own(problem, summary, draws, bounds);
    }
}

/// What a leaf holds, and how the leaves of many trees combine.
pub(crate) trait LeafEstimator: Copy {
    /// An empty store for the leaves of one tree.
    fn leaf_store(self) -> LeafStore;

    /// The leaf of a node that was measured, and its deviance unless the leaf implies that.
    fn estimate<'s>(
        self,
        problem: &Problem,
        summary: &'s mut Summary,
        draws: &[Draw],
        bounds: Bounds,
    ) -> (Leaf<'s>, f64);

    /// Turns the sums of the leaves that some rows reached into a forest's predictions.
    #[inline]
    fn combine(self, sums: &mut [f64], n_trees: usize) {
        sums.iter_mut().for_each(|sum| *sum /= n_trees as f64);
    }

    /// Whether the numbers of a prediction add up to 1, so that any one follows from the others.
    fn sums_to_one(self) -> bool {
        false
    }
}

/// How wrong a prediction is. A `truth` is one row of [`truths`](Self::truths).
pub(crate) trait Loss: Copy {
    /// What each row's prediction is compared with, given a target in the model's coding.
    /// Importance measures the covariance of predictions with its first columns.
    fn truths(self, target: &Target) -> Cow<'_, Target> {
        Cow::Borrowed(target)
    }

    /// The loss of the mean of `n_trees` predictions that add up to `sums`.
    fn loss(self, sums: &[f64], n_trees: u32, truth: &[f64]) -> f64;

    /// The loss of one leaf.
    fn leaf_loss(self, leaf: Leaf, truth: &[f64]) -> f64;

    /// Adds one more tree's leaf to `sums`, and gives the loss of all `n_trees`. `largest` is the
    /// position of the largest sum, for a loss that would otherwise search for it every time.
    #[inline(always)]
    fn add_and_score(
        self,
        leaf: Leaf,
        (sums, _largest): (&mut [f64], &mut usize),
        n_trees: u32,
        truth: &[f64],
    ) -> f64 {
        leaf.add_to(sums);
        self.loss(sums, n_trees, truth)
    }

    /// Scores a prediction for each row, and leaves out those that are NaN.
    fn metrics(self, predictions: ArrayView2<f64>, target: &Target) -> Result<Metrics>;

    /// Whether metrics from a file have the form of its own.
    fn could_give(self, metrics: &Metrics) -> bool;

    /// The loss by which a single tree is pruned, of the rows of a measured node as one leaf.
    /// `risk` matters only to classes.
    fn risk_of_draws(
        self,
        risk: &Risk,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
    ) -> f64;

    /// The same for a node of a grown tree.
    fn risk_of_node(self, _risk: &Risk, _value: &[f64], _weight: f64, deviance: f64) -> f64 {
        deviance
    }

    /// The same for each unit of weight of a held-out row, where a node predicts `value`.
    fn risk_of_row(
        self,
        criterion: Criterion,
        risk: &Risk,
        value: &[f64],
    ) -> impl Fn(&[f64]) -> f64;
}

/// A leaf and its deviance in a saved tree's stream of bits. Both are a promise to later releases.
pub(crate) trait LeafCodec: Copy {
    fn write_leaf(self, leaf: Leaf, size: Size, coder: &mut LeafCoder, out: &mut BitWriter);

    /// Reads the leaf of a node of `size`, and fills in its deviance. `None` if it is damaged.
    fn read_leaf<'c>(
        self,
        size: &mut Size,
        coder: &'c mut LeafCoder,
        input: &mut BitReader,
    ) -> Option<Leaf<'c>>;
}

impl Summary {
    /// Measures a node by the rule of its task.
    #[inline(always)]
    pub fn measure(&mut self, problem: &Problem, draws: &[Draw]) {
        with_task!(problem.target.outcome(), task => task.measure(problem, draws, self));
    }
}

impl Searcher {
    /// Turns to a node that was measured and is not pure, by the rule of its task.
    #[inline(always)]
    pub fn begin(&mut self, problem: &Problem, summary: &Summary, draws: &[Draw], bounds: Bounds) {
        let outcome = problem.target.outcome();
        with_task!(outcome, task => task.prepare(problem, summary, draws, bounds, self));
    }
}
