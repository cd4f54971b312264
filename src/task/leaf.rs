//! The forms that a leaf can take, and how a tree stores them. Each task picks one.

use std::ops::Range;

use crate::bits::Scale;

/// The probabilities in a leaf that holds only the first of two classes, or only the second.
const PURE_OF_TWO: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];

/// What a leaf predicts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Leaf<'a> {
    /// The weighted mean of its rows.
    Mean(f64),
    /// That of each of several targets.
    Means(&'a [f64]),
    /// The one class of all its rows.
    Class(u32),
    /// The weighted fraction of its rows in each class that it holds, as (class, probability).
    Probabilities(&'a [(u32, f64)]),
}

impl Leaf<'_> {
    /// Calls `visit` with the position and value of each output that may be nonzero.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Mean(mean) => visit(0, mean),
            Self::Means(means) => (0..).zip(means).for_each(|(at, &mean)| visit(at, mean)),
            Self::Class(class) => visit(class as usize, 1.0),
            Self::Probabilities(classes) => {
                classes.iter().for_each(|&(class, probability)| visit(class as usize, probability))
            }
        }
    }

    /// Adds the prediction to `sums`.
    #[inline(always)]
    pub fn add_to(self, sums: &mut [f64]) {
        self.for_each(|output, value| sums[output] += value);
    }
}

/// How much of the training sample reached a node.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub draws: u32,
    pub weight: f64,
    /// Its impurity times its weight. Unused in a leaf of probabilities, which imply it.
    pub deviance: f64,
}

/// What a [`LeafCodec`](super::LeafCodec) carries from one leaf of a tree to the next.
pub(crate) struct LeafCoder {
    pub(super) value: Scale,
    pub(super) deviance: Scale,
    pub(super) means: Vec<f64>,
    pub(super) probabilities: Vec<(u32, f64)>,
}

impl LeafCoder {
    /// Each sort of number starts from this `scale`.
    pub fn new(scale: Scale) -> Self {
        Self { value: scale, deviance: scale, means: Vec::new(), probabilities: Vec::new() }
    }
}

/// The leaves of one tree. A node has a 64-bit payload, and this holds what does not fit in it.
#[derive(Clone, Debug, PartialEq)]
#[repr(C)] // Most leaves need only the first two fields.
pub(crate) struct LeafStore {
    form: Form,
    width: u32,
    means: Vec<f64>,
    probabilities: Vec<(u32, f64)>,
}

/// What a leaf's payload is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// The bits of its mean.
    Mean,
    /// Where its means start.
    Means,
    /// The number of its probabilities, above where they start. Or else 0, above its one class.
    Probabilities,
}

/// Payloads of leaves that were stored lately, by a hash of their probabilities.
pub(crate) struct RecentLeaves([u64; 256]);

impl Default for RecentLeaves {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl LeafStore {
    pub(super) fn new(form: Form, width: usize) -> Self {
        Self { form, width: width as u32, means: Vec::new(), probabilities: Vec::new() }
    }

    /// Another store for leaves of the same form.
    pub fn emptied(&self) -> Self {
        Self::new(self.form, self.width())
    }

    /// The numbers in one prediction.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width as usize
    }

    /// Whether a leaf lists every output and keeps its deviance. If not, it lists the classes that
    /// it holds, and their probabilities imply its deviance.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.form != Form::Probabilities
    }

    /// Stores a leaf, and returns its payload.
    #[inline(always)]
    pub fn push(&mut self, leaf: Leaf) -> u64 {
        match leaf {
            Leaf::Mean(mean) => mean.to_bits(),
            Leaf::Means(means) => {
                self.means.extend_from_slice(means);
                (self.means.len() - means.len()) as u64
            }
            Leaf::Class(class) | Leaf::Probabilities(&[(class, _)]) => class.into(),
            Leaf::Probabilities(classes) => {
                self.probabilities.extend_from_slice(classes);
                (classes.len() as u64) << 32 | (self.probabilities.len() - classes.len()) as u64
            }
        }
    }

    /// Like [`push`](Self::push), but a leaf of several classes shares them with an equal recent
    /// one. Small leaves have few ratios of counts, so most do.
    #[inline(always)]
    pub fn push_shared(&mut self, leaf: Leaf, recent: &mut RecentLeaves) -> u64 {
        let Leaf::Probabilities(classes @ [_, _, ..]) = leaf else { return self.push(leaf) };
        let mix = |hash: u64, &(class, probability): &(u32, f64)| {
            (hash.rotate_left(23) ^ u64::from(class) ^ probability.to_bits().rotate_left(13))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let payload = &mut recent.0[(classes.iter().fold(0, mix) >> 56) as usize];
        if self.get(*payload) != leaf {
            *payload = self.push(leaf);
        }
        *payload
    }

    /// Stores a leaf that predicts `values`, and returns its payload.
    pub fn push_values(&mut self, values: &[f64]) -> u64 {
        match self.form {
            Form::Mean => self.push(Leaf::Mean(values[0])),
            Form::Means => self.push(Leaf::Means(values)),
            Form::Probabilities => {
                let held = (0..).zip(values.iter().copied()).filter(|class| class.1 > 0.0);
                self.push(Leaf::Probabilities(&held.collect::<Vec<_>>()))
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, payload: u64) -> Leaf<'_> {
        let span = |start: usize, length: usize| Range { start, end: start + length };
        match self.form {
            Form::Mean => Leaf::Mean(f64::from_bits(payload)),
            Form::Means => Leaf::Means(&self.means[span(payload as usize, self.width())]),
            Form::Probabilities if payload >> 32 == 0 => Leaf::Class(payload as u32),
            Form::Probabilities => Leaf::Probabilities(
                &self.probabilities[span(payload as u32 as usize, (payload >> 32) as usize)],
            ),
        }
    }

    /// Adds the leaf of each payload to a row of `sums`.
    #[inline(always)]
    pub fn add_each(&self, payloads: impl Iterator<Item = u64>, sums: &mut [f64]) {
        // Within each arm, the compiler knows what form of leaf it has.
        match self.form {
            Form::Mean => {
                sums.iter_mut().zip(payloads).for_each(|(sum, bits)| *sum += f64::from_bits(bits));
            }
            Form::Means => {
                for (sums, start) in sums.chunks_exact_mut(self.width()).zip(payloads) {
                    let means = &self.means[start as usize..];
                    sums.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean);
                }
            }
            // A store to an address that depends on the leaf would hold up the next row's loads.
            Form::Probabilities if self.width == 2 => {
                for (sums, payload) in sums.as_chunks_mut::<2>().0.iter_mut().zip(payloads) {
                    let [first, second] = match self.get(payload) {
                        Leaf::Class(class) => PURE_OF_TWO[class as usize % 2],
                        Leaf::Probabilities(&[(0, first), (1, second)]) => [first, second],
                        leaf => {
                            leaf.add_to(sums);
                            continue;
                        }
                    };
                    *sums = [sums[0] + first, sums[1] + second];
                }
            }
            Form::Probabilities => {
                let rows = sums.chunks_exact_mut(self.width()).zip(payloads);
                rows.for_each(|(sums, payload)| self.get(payload).add_to(sums));
            }
        }
    }

    /// One output of a node, from the (output, weight) of its children and its own weight.
    #[inline(always)]
    pub fn pool(&self, [left, right]: [(f64, f64); 2], weight: f64) -> f64 {
        // Whole counts come back from probabilities exactly, so that tied classes stay tied.
        let class_weight = |(probability, total): (f64, f64)| {
            let whole = (probability * total).round();
            if whole / total == probability { whole } else { probability * total }
        };
        match self.form {
            Form::Mean | Form::Means => left.0 + (right.0 - left.0) * (right.1 / weight),
            Form::Probabilities => (class_weight(left) + class_weight(right)) / weight,
        }
    }

    /// Forgets its leaves, but keeps its memory.
    pub fn clear(&mut self) {
        self.means.clear();
        self.probabilities.clear();
    }

    /// The memory that it takes, beyond its own size.
    pub fn n_bytes(&self) -> usize {
        size_of_val(&self.means[..]) + size_of_val(&self.probabilities[..])
    }
}
