//! The labels and weights that a node is searched on, which a split rule may have replaced.

use crate::scratch::Scratch;
use crate::split::{Criterion, Draw, Problem, Summary};

/// What the current node is searched on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Labels {
    /// The label that each draw carries.
    Own,
    /// One that a split rule gave each draw, and a weight too if `weighted`.
    Relabelled { criterion: Criterion, weighted: bool },
    /// Several that a split rule gave each draw, or under absolute error any number of targets.
    Vectors,
    /// Several that a split rule gave each draw, with a weight, under squared error.
    ReweightedVectors,
    /// A split rule gave every draw the same one, so no split gains.
    Constant,
}

impl Labels {
    /// The problem and the draws as the kernels are to see them.
    pub fn apply<'a>(
        self,
        problem: &Problem<'a>,
        draws: &'a [Draw],
        relabelled: Option<&'a Relabelled>,
    ) -> (Problem<'a>, &'a [Draw]) {
        match (self, relabelled) {
            (Self::Relabelled { criterion, weighted }, Some(node)) => {
                let weights = weighted.then_some(&node.weights[..]);
                (Problem { criterion, weights, ..*problem }, &node.draws)
            }
            (Self::ReweightedVectors, Some(node)) => {
                let (criterion, weights) = (Criterion::SquaredError, Some(&node.weights[..]));
                (Problem { criterion, weights, ..*problem }, draws)
            }
            _ => (*problem, draws),
        }
    }
}

/// A node's draws with the labels and weights that a split rule gave them.
#[derive(Default)]
pub(super) struct Relabelled {
    pub draws: Scratch<Draw>,
    /// By row of the table. Only those of the node are current.
    pub weights: Vec<f64>,
    pub summary: Summary,
}

impl Relabelled {
    /// Returns whether any weight is not 1.
    #[inline(always)]
    pub fn fill(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        mut relabel: impl FnMut(&Draw) -> (f64, f64),
    ) -> bool {
        self.weights.resize(problem.n_rows() as usize, 0.0);
        let (weights, mut weighted) = (&mut self.weights[..], false);
        for (relabelled, draw) in self.draws.take(draws.len()).iter_mut().zip(draws) {
            let (target, weight) = relabel(draw);
            weights[draw.row as usize] = weight;
            weighted |= weight.to_bits() != 1f64.to_bits();
            *relabelled = Draw { target, ..*draw };
        }
        weighted
    }
}
