//! Trees, each as a stream of bits.
//!
//! A stream holds the steps that build the tree: which leaf is split next, and at the end what each
//! leaf predicts. A tree of absolute error adds each split's medians. Reading replays them on a
//! [`Builder`], so whatever loads is a well-formed tree.

use super::{CommonThresholds, Streams};
use crate::Result;
use crate::bits::{BitReader, BitWriter, Scale, width_for};
use crate::data::{Kind, Outcome, Schema};
use crate::task::{LeafCodec, LeafCoder, Size, with_task};
use crate::tree::{Builder, Rule, Split, Tree};

/// Codes the trees of one model.
pub(crate) struct TreeCodec<'a> {
    schema: &'a Schema,
    outcome: &'a Outcome,
    feature_bits: u32,
    thresholds: CommonThresholds,
    first_scale: Scale,
}

/// One for each sort of float in a tree, those of its leaves aside.
struct Scales {
    threshold: Scale,
    weight: Scale,
}

/// Working memory for reading.
struct ReadingMemory {
    builder: Builder,
    leaves: Vec<u32>,
}

impl<'a> TreeCodec<'a> {
    pub fn new(schema: &'a Schema, outcome: &'a Outcome) -> Self {
        let feature_bits = width_for(schema.features.len());
        let (thresholds, first_scale) = Default::default();
        Self { schema, outcome, feature_bits, thresholds, first_scale }
    }

    /// A codec for trees whose file also holds this table.
    pub fn with_thresholds(self, thresholds: CommonThresholds) -> Self {
        Self { thresholds, ..self }
    }

    /// A codec that writes numbers in their short form, or not.
    pub fn with_short_reals(self, is_short: bool) -> Self {
        Self { first_scale: Scale::new(is_short), ..self }
    }

    fn scales(&self) -> Scales {
        Scales { threshold: self.first_scale, weight: self.first_scale }
    }

    pub fn write(&self, trees: &[Tree]) -> Result<Streams> {
        Streams::encode(
            trees.len(),
            |at| with_task!(self.outcome, task => self.encode(task, &trees[at])),
        )
    }

    pub fn read(&self, streams: Streams) -> Result<Vec<Tree>> {
        let new_memory = || ReadingMemory {
            builder: Builder::new(self.outcome.leaf_store(), self.schema.features.len()),
            leaves: Vec::new(),
        };
        streams.decode(
            "a tree",
            new_memory,
            |memory, _, bits| with_task!(self.outcome, task => self.decode(task, bits, memory)),
        )
    }

    fn encode(&self, task: impl LeafCodec, tree: &Tree) -> BitWriter {
        let (mut out, mut scales) = (BitWriter::default(), self.scales());
        // The children of split k are nodes 2k + 1 and 2k + 2.
        let mut parents = vec![0; tree.n_nodes() / 2];
        for node in 0..tree.n_nodes() {
            tree.children(node).inspect(|[left, _]| parents[left / 2] = node);
        }
        out.small(parents.len() as u32);
        for (at, &node) in parents.iter().enumerate() {
            out.small((2 * at - node) as u32);
            self.write_split(&tree.split(node).expect("a parent"), &mut scales, &mut out);
        }
        let is_weighted = tree.leaves().any(|(_, size)| size.weight != f64::from(size.draws));
        out.flag(is_weighted);
        let mut coder = LeafCoder::new(self.first_scale);
        for (leaf, size) in tree.leaves() {
            out.small(size.draws);
            if is_weighted {
                out.real(size.weight, &mut scales.weight);
            }
            task.write_leaf(leaf, size, &mut coder, &mut out);
        }
        write_medians(tree, &parents, &mut out);
        out
    }

    fn decode(
        &self,
        task: impl LeafCodec,
        input: &mut BitReader,
        memory: &mut ReadingMemory,
    ) -> Option<Tree> {
        let ReadingMemory { builder, leaves } = memory;
        let mut scales = self.scales();
        let n_splits = input.small() as usize;
        if n_splits > input.bits_left()?.min(i32::MAX as usize) {
            return None;
        }
        for at in 0..n_splits {
            let node = (2 * at).checked_sub(input.small() as usize)?;
            (!builder.is_split(node)).then_some(())?;
            builder.split(node, self.read_split(&mut scales, input)?);
        }

        // Splits and leaves alternate at random, so leaves are picked out without a branch.
        leaves.resize(n_splits + 2, 0);
        let mut n_leaves = 0;
        for node in 0..=2 * n_splits {
            leaves[n_leaves] = node as u32;
            n_leaves += usize::from(!builder.is_split(node));
        }
        let (is_weighted, mut coder) = (input.flag(), LeafCoder::new(self.first_scale));
        for &node in &leaves[..n_leaves] {
            let draws = input.small();
            let weight = if is_weighted { input.real(&mut scales.weight) } else { draws.into() };
            let mut size = Size { draws, weight, deviance: 0.0 };
            let leaf = task.read_leaf(&mut size, &mut coder, input)?;
            builder.leaf(node as usize, leaf, size);
        }
        if input.bits_left()? >= u8::BITS as usize {
            self.outcome.class_lists().is_empty().then_some(())?;
            read_medians(n_splits, self.outcome.width(), input, builder)?;
        }
        Some(builder.finish())
    }

    fn write_split(&self, split: &Split, scales: &mut Scales, out: &mut BitWriter) {
        out.fixed(split.feature as u64, self.feature_bits);
        out.flag(split.missing_left);
        match &split.rule {
            Rule::AtMost(threshold) => {
                self.thresholds.write(split.feature, *threshold, &mut scales.threshold, out);
            }
            Rule::Apart(levels) => {
                out.small(levels.len() as u32);
                let mut next = 0;
                for &level in levels {
                    out.small(level - next);
                    next = level + 1;
                }
            }
        }
    }

    #[inline(always)]
    fn read_split(&self, scales: &mut Scales, input: &mut BitReader) -> Option<Split> {
        let (feature, missing_left) = (input.fixed(self.feature_bits) as usize, input.flag());
        let rule = match &self.schema.features.get(feature)?.kind {
            Kind::Numeric(_) | Kind::Ordinal(_) => {
                let threshold = self.thresholds.read(feature, &mut scales.threshold, input);
                Rule::AtMost(threshold.filter(|at| !at.is_nan())?)
            }
            kind @ Kind::Categorical(_) => {
                let count = input.small() as usize;
                let mut levels =
                    Vec::with_capacity((count <= input.bits_left()?).then_some(count)?);
                let mut next = 0;
                for _ in 0..count {
                    let level = input.small().checked_add(next)?;
                    levels.push(((level as usize) < kind.n_levels()).then_some(level)?);
                    next = level + 1;
                }
                Rule::Apart(levels)
            }
            Kind::Identifier | Kind::Empty => return None,
        };
        Some(Split { feature, rule, missing_left })
    }
}

/// Starts the medians. It is a whole byte, so that the padding of a stream cannot be taken for it.
const MEDIANS: u64 = b'M' as u64;

/// Writes nothing for a tree that keeps no medians.
fn write_medians(tree: &Tree, parents: &[usize], out: &mut BitWriter) {
    let [mut median_scale, mut deviance_scale] = <[Scale; 2]>::default();
    for (at, (medians, deviance)) in parents.iter().map_while(|&at| tree.medians(at)).enumerate() {
        if at == 0 {
            out.fixed(MEDIANS, u8::BITS);
        }
        medians.iter().for_each(|&median| out.real(median, &mut median_scale));
        out.real(deviance, &mut deviance_scale);
    }
}

fn read_medians(
    n_splits: usize,
    width: usize,
    input: &mut BitReader,
    builder: &mut Builder,
) -> Option<()> {
    (input.fixed(u8::BITS) == MEDIANS).then_some(())?;
    let [mut median_scale, mut deviance_scale] = <[Scale; 2]>::default();
    for _ in 0..n_splits {
        let medians: Vec<_> = (0..width).map(|_| input.real(&mut median_scale)).collect();
        builder.push_medians(&medians, input.real(&mut deviance_scale));
        input.bits_left()?;
    }
    Some(())
}
