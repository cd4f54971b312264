//! The thresholds that many splits of a forest share, which a file spells out only once.

use rayon::prelude::*;

use super::{Streams, damaged};
use crate::Result;
use crate::bits::{BitReader, BitWriter, Scale, real_width, width_for};
use crate::tree::{Rule, Tree};

/// The table is chosen from this many of the first splits, which bounds its cost in a large forest.
const MOST_SPLITS: usize = 1 << 18;

/// A list of thresholds for each feature. A split whose feature has any can name one by its
/// position.
#[derive(Default)]
pub(crate) struct CommonThresholds {
    /// Their bits, feature after feature. Those that are written ascend within each.
    values: Vec<u64>,
    /// Where each feature's start, and then their number. Empty if there is no table.
    starts: Vec<usize>,
}

impl CommonThresholds {
    /// The thresholds that recur, in the features where listing them shortens the file.
    pub fn of(trees: &[Tree], n_features: usize) -> Self {
        let splits =
            trees.iter().flat_map(|tree| (0..tree.n_nodes()).flat_map(|at| tree.split(at)));
        let mut met: Vec<_> = (splits.take(MOST_SPLITS))
            .filter_map(|split| match split.rule {
                Rule::AtMost(threshold) => Some((split.feature, threshold.to_bits())),
                Rule::Apart(_) => None,
            })
            .collect();
        met.par_sort_unstable();
        let (mut values, mut starts) = (Vec::new(), Vec::new());
        for own in met.chunk_by(|a, b| a.0 == b.0) {
            starts.resize(own[0].0 + 1, values.len());
            let repeats = own.chunk_by(|a, b| a == b).filter(|equal| equal.len() > 1);
            let position_width = width_for(repeats.clone().count()) as usize;
            let (mut saved, mut spent) = (0, own.len());
            for equal in repeats.clone() {
                saved += (equal.len() - 1) * real_width(f64::from_bits(equal[0].1)) as usize;
                spent += equal.len() * position_width;
            }
            if saved > spent {
                values.extend(repeats.map(|equal| equal[0].1));
            }
        }
        starts.resize(n_features + 1, values.len());
        if values.is_empty() { Self::default() } else { Self { values, starts } }
    }

    /// One stream, unless there is no table.
    pub fn encode(&self) -> Result<Option<Streams>> {
        let encode = |_| {
            let (mut out, mut scale) = (BitWriter::default(), Scale::default());
            for own in (0..self.starts.len() - 1).map(|feature| self.of_feature(feature)) {
                out.small(own.len() as u32);
                own.iter().for_each(|&bits| out.real(f64::from_bits(bits), &mut scale));
            }
            out
        };
        (!self.starts.is_empty()).then(|| Streams::encode(1, encode)).transpose()
    }

    pub fn decode(streams: Option<Streams>, n_features: usize) -> Result<Self> {
        const PART: &str = "the table of thresholds";
        let Some(streams) = streams else { return Ok(Self::default()) };
        let decode = |(): &mut (), at, input: &mut BitReader| {
            (at == 0).then_some(())?;
            let (mut values, mut starts, mut scale) = (Vec::new(), vec![0], Scale::default());
            for _ in 0..n_features {
                for _ in 0..input.small() {
                    values.push(input.real(&mut scale).to_bits());
                    input.bits_left()?;
                }
                starts.push(values.len());
            }
            Some(Self { values, starts })
        };
        streams.decode(PART, || (), decode)?.pop().ok_or_else(|| damaged(PART))
    }

    pub(super) fn write(&self, feature: usize, value: f64, scale: &mut Scale, out: &mut BitWriter) {
        let own = self.of_feature(feature);
        let position = own.binary_search(&value.to_bits());
        if !own.is_empty() {
            out.flag(position.is_ok());
        }
        match position {
            Ok(position) => out.fixed(position as u64, width_for(own.len())),
            Err(_) => out.real(value, scale),
        }
    }

    #[inline(always)]
    pub(super) fn read(
        &self,
        feature: usize,
        scale: &mut Scale,
        input: &mut BitReader,
    ) -> Option<f64> {
        let own = self.of_feature(feature);
        if own.is_empty() || !input.flag() {
            return Some(input.real(scale));
        }
        own.get(input.fixed(width_for(own.len())) as usize).copied().map(f64::from_bits)
    }

    #[inline(always)]
    fn of_feature(&self, feature: usize) -> &[u64] {
        self.starts.get(feature..feature + 2).map_or(&[], |own| &self.values[own[0]..own[1]])
    }
}
