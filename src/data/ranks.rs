//! One column, reduced to the rank of each cell among the column's distinct values.

use rustc_hash::FxHashMap;

use super::gather::{PackedRanks, Reader};

/// The rank of a missing cell. Values are ranked from 1.
pub(crate) const MISSING: u32 = 0;

/// Hashing beats sorting while its table stays in cache.
const MOST_HASHED_VALUES: usize = 8192;

/// A ranked column.
pub(crate) struct Ranked {
    ranks: PackedRanks,
    /// The value of each rank, so NaN and then ascending.
    values: Vec<f64>,
    pub has_missing: bool,
    pub categorical: bool,
}

impl Ranked {
    /// Ranks `cells`, in which zeros and NaNs each have one bit pattern.
    pub fn new(cells: &[f64], categorical: bool) -> Self {
        let (ranks, values) = rank_by_hashing(cells).unwrap_or_else(|| rank_by_sorting(cells));
        let has_missing = ranks.iter().fold(false, |any, &rank| any | (rank == MISSING));
        Self { ranks: PackedRanks::new(&ranks, values.len() - 1), values, has_missing, categorical }
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        self.ranks.reader()
    }

    #[inline(always)]
    pub fn rank(&self, row: u32) -> u32 {
        self.reader().rank(row)
    }

    /// The value of a rank. For a categorical column, that is the level's position in the schema.
    #[inline(always)]
    pub fn value(&self, rank: u32) -> f64 {
        self.values[rank as usize]
    }

    /// The highest of `ranks` whose value is at most `value`, given that the lowest one's is.
    pub fn rank_at_most(&self, value: f64, ranks: std::ops::Range<u32>) -> u32 {
        let values = &self.values[ranks.start as usize..ranks.end as usize];
        ranks.start + values.partition_point(|&other| other <= value) as u32 - 1
    }

    /// The number of distinct values, which is also the highest rank.
    pub fn n_values(&self) -> usize {
        self.values.len() - 1
    }
}

fn rank_by_hashing(cells: &[f64]) -> Option<(Vec<u32>, Vec<f64>)> {
    let most = MOST_HASHED_VALUES.min(cells.len() / 4);
    let mut ids = FxHashMap::default();
    let mut ranks = Vec::with_capacity(cells.len());
    for cell in cells {
        let next = ids.len() as u32;
        // Round numbers differ only in their top bits, which a multiplicative hash mixes least.
        ranks.push(*ids.entry(cell.to_bits().swap_bytes()).or_insert(next));
        if ids.len() > most {
            return None;
        }
    }
    let mut distinct = vec![0.0; ids.len()];
    for (bits, id) in ids {
        distinct[id as usize] = f64::from_bits(bits.swap_bytes());
    }
    let (rank_of_id, values) = rank_by_sorting(&distinct);
    ranks.iter_mut().for_each(|id| *id = rank_of_id[*id as usize]);
    Some((ranks, values))
}

fn rank_by_sorting(cells: &[f64]) -> (Vec<u32>, Vec<f64>) {
    let mut order: Vec<(f64, u32)> =
        cells.iter().copied().zip(0..).filter(|(cell, _)| !cell.is_nan()).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![MISSING; cells.len()];
    let mut values = vec![f64::NAN];
    for (value, row) in order {
        if values.last() != Some(&value) {
            values.push(value);
        }
        ranks[row as usize] = values.len() as u32 - 1;
    }
    values.shrink_to_fit();
    (ranks, values)
}
