//! A leaf holds the weighted mean of its rows, or under absolute error their weighted median.

use super::Regression;
use crate::Criterion;
use crate::bits::{BitReader, BitWriter};
use crate::split::{Bounds, Draw, Problem, Summary, medians_of};
use crate::task::leaf::Form;
use crate::task::{Leaf, LeafCodec, LeafCoder, LeafEstimator, LeafStore, Size};

impl LeafEstimator for Regression {
    fn leaf_store(self) -> LeafStore {
        LeafStore::new(Form::Mean, 1)
    }

    #[inline(always)]
    fn estimate<'s>(
        self,
        problem: &Problem,
        summary: &'s mut Summary,
        draws: &[Draw],
        bounds: Bounds,
    ) -> (Leaf<'s>, f64) {
        if problem.criterion == Criterion::AbsoluteError {
            let (medians, deviance) = medians_of(problem, draws);
            return (Leaf::Mean(bounds.clamp(medians[0])), deviance);
        }
        (Leaf::Mean(bounds.clamp(summary.mean())), Self::deviance(problem, summary, draws))
    }
}

impl LeafCodec for Regression {
    fn write_leaf(self, leaf: Leaf, size: Size, coder: &mut LeafCoder, out: &mut BitWriter) {
        leaf.for_each(|_, mean| out.real(mean, &mut coder.value));
        out.real(size.deviance, &mut coder.deviance);
    }

    #[inline(always)]
    fn read_leaf<'c>(
        self,
        size: &mut Size,
        coder: &'c mut LeafCoder,
        input: &mut BitReader,
    ) -> Option<Leaf<'c>> {
        let mean = input.real(&mut coder.value);
        size.deviance = input.real(&mut coder.deviance);
        Some(Leaf::Mean(mean))
    }
}
