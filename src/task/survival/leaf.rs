//! A leaf holds the log of its hazard relative to that of all training rows.

use super::Survival;
use super::risk_sets::event_flag;
use super::rule::cause;
use crate::bits::{BitReader, BitWriter};
use crate::split::{Bounds, Draw, Problem, Summary};
use crate::task::{Leaf, LeafCodec, LeafCoder, LeafEstimator, LeafStore, Regression, Size};

impl LeafEstimator for Survival {
    fn leaf_store(self) -> LeafStore {
        Regression.leaf_store()
    }

    /// Its rows share one score, so a node's deviance is the spread of the scores below it.
    fn estimate<'s>(
        self,
        problem: &Problem,
        summary: &'s mut Summary,
        draws: &[Draw],
        _: Bounds,
    ) -> (Leaf<'s>, f64) {
        // One more event, of the draws' mean weight, keeps the score of a leaf without any finite.
        let prior = (summary.weight / f64::from(summary.draws)).max(f64::MIN_POSITIVE);
        let (mut observed, mut expected) = (prior, prior);
        for draw in draws {
            observed += problem.weight(draw) * event_flag(cause(draw));
            expected += problem.weight(draw) * problem.target.row(draw.row as usize)[1];
        }
        (Leaf::Mean((observed / expected).ln()), 0.0)
    }
}

impl LeafCodec for Survival {
    fn write_leaf(self, leaf: Leaf, size: Size, coder: &mut LeafCoder, out: &mut BitWriter) {
        Regression.write_leaf(leaf, size, coder, out);
    }

    fn read_leaf<'c>(
        self,
        size: &mut Size,
        coder: &'c mut LeafCoder,
        input: &mut BitReader,
    ) -> Option<Leaf<'c>> {
        Regression.read_leaf(size, coder, input)
    }
}
