//! A leaf holds the mean or median of each target, or the probabilities of the classes of them all.

use super::{MultiClassification, MultiRegression};
use crate::Criterion;
use crate::bits::{BitReader, BitWriter};
use crate::split::{Bounds, Draw, Problem, Summary, medians_of};
use crate::task::classification::{read_probabilities, write_probabilities};
use crate::task::leaf::Form;
use crate::task::{Leaf, LeafCodec, LeafCoder, LeafEstimator, LeafStore, Regression, Size, Task};

impl LeafEstimator for MultiRegression {
    fn leaf_store(self) -> LeafStore {
        LeafStore::new(Form::Means, self.0)
    }

    fn estimate<'s>(
        self,
        problem: &Problem,
        summary: &'s mut Summary,
        draws: &[Draw],
        _: Bounds,
    ) -> (Leaf<'s>, f64) {
        if problem.criterion == Criterion::AbsoluteError {
            let (medians, deviance) = medians_of(problem, draws);
            summary.columns.means.copy_from_slice(&medians);
            return (Leaf::Means(&summary.columns.means), deviance);
        }
        (Leaf::Means(&summary.columns.means), Self::deviance(problem, summary, draws))
    }
}

impl LeafCodec for MultiRegression {
    fn write_leaf(self, leaf: Leaf, size: Size, coder: &mut LeafCoder, out: &mut BitWriter) {
        Regression.write_leaf(leaf, size, coder, out);
    }

    fn read_leaf<'c>(
        self,
        size: &mut Size,
        coder: &'c mut LeafCoder,
        input: &mut BitReader,
    ) -> Option<Leaf<'c>> {
        coder.means.clear();
        coder.means.extend((0..self.0).map(|_| input.real(&mut coder.value)));
        size.deviance = input.real(&mut coder.deviance);
        input.bits_left()?;
        Some(Leaf::Means(&coder.means))
    }
}

impl LeafEstimator for MultiClassification<'_> {
    fn leaf_store(self) -> LeafStore {
        LeafStore::new(Form::Probabilities, self.width())
    }

    fn estimate<'s>(
        self,
        _: &Problem,
        summary: &'s mut Summary,
        _: &[Draw],
        _: Bounds,
    ) -> (Leaf<'s>, f64) {
        (Leaf::Probabilities(summary.probabilities(Bounds::FREE)), 0.0)
    }
}

impl LeafCodec for MultiClassification<'_> {
    fn write_leaf(self, leaf: Leaf, size: Size, coder: &mut LeafCoder, out: &mut BitWriter) {
        write_probabilities(self.width(), leaf, size.draws, coder, out);
    }

    fn read_leaf<'c>(
        self,
        size: &mut Size,
        coder: &'c mut LeafCoder,
        input: &mut BitReader,
    ) -> Option<Leaf<'c>> {
        let leaf = read_probabilities(self.width(), size.draws, coder, input)?;
        // Every target has a class, which also bounds the time that a short file can take.
        let Leaf::Probabilities(classes) = leaf else { return None };
        let is_sound = classes.is_sorted_by(|a, b| a.0 < b.0)
            && self.by_target(classes).all(|(_, own)| !own.is_empty());
        is_sound.then_some(leaf)
    }
}
