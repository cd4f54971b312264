//! A leaf holds the probability of each class that occurs in it.

use super::Classification;
use crate::bits::{BitReader, BitWriter, width_for};
use crate::split::{Bounds, Draw, Problem, Summary};
use crate::task::leaf::Form;
use crate::task::{Leaf, LeafCodec, LeafCoder, LeafEstimator, LeafStore, Size};

impl LeafEstimator for Classification<'_> {
    fn leaf_store(self) -> LeafStore {
        LeafStore::new(Form::Probabilities, self.0.len())
    }

    #[inline(always)]
    fn estimate<'s>(
        self,
        _: &Problem,
        summary: &'s mut Summary,
        _: &[Draw],
        bounds: Bounds,
    ) -> (Leaf<'s>, f64) {
        (Leaf::Probabilities(summary.probabilities(bounds)), 0.0)
    }

    fn sums_to_one(self) -> bool {
        self.0.len() > 1
    }
}

impl LeafCodec for Classification<'_> {
    fn write_leaf(self, leaf: Leaf, size: Size, coder: &mut LeafCoder, out: &mut BitWriter) {
        write_probabilities(self.0.len(), leaf, size.draws, coder, out);
    }

    #[inline(always)]
    fn read_leaf<'c>(
        self,
        size: &mut Size,
        coder: &'c mut LeafCoder,
        input: &mut BitReader,
    ) -> Option<Leaf<'c>> {
        read_probabilities(self.0.len(), size.draws, coder, input)
    }
}

/// Writes a leaf's classes, and unless it has only one, the count or the probability of each.
pub(in crate::task) fn write_probabilities(
    n_classes: usize,
    leaf: Leaf,
    draws: u32,
    coder: &mut LeafCoder,
    out: &mut BitWriter,
) {
    let mut n_held = 0;
    leaf.for_each(|_, _| n_held += 1);
    out.small(n_held - 1);
    leaf.for_each(|class, probability| {
        out.fixed(class as u64, width_for(n_classes));
        if n_held > 1 {
            let count = (probability * f64::from(draws)).round() as u32;
            let is_count = probability == f64::from(count) / f64::from(draws);
            out.flag(is_count);
            if is_count { out.small(count) } else { out.real(probability, &mut coder.value) }
        }
    });
}

#[inline(always)]
pub(in crate::task) fn read_probabilities<'c>(
    n_classes: usize,
    draws: u32,
    coder: &'c mut LeafCoder,
    input: &mut BitReader,
) -> Option<Leaf<'c>> {
    let read_class = |input: &mut BitReader| {
        Some(input.fixed(width_for(n_classes)) as u32).filter(|&class| (class as usize) < n_classes)
    };
    let n_others = input.small() as usize;
    if n_others == 0 {
        return read_class(input).map(Leaf::Class);
    }
    coder.probabilities.clear();
    for _ in 0..=(n_others < n_classes).then_some(n_others)? {
        let class = read_class(input)?;
        let probability = match input.flag() {
            true => f64::from(input.small()) / f64::from(draws),
            false => input.real(&mut coder.value),
        };
        coder.probabilities.push((class, probability));
        input.bits_left()?;
    }
    Some(Leaf::Probabilities(&coder.probabilities))
}
