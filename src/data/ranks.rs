//! One column, reduced to the rank of each cell among the column's distinct values.

use std::sync::Arc;

use fearless_simd::Level;

use super::gather::{PackedRanks, Reader};
use super::sparse::{Entry, Sparse};
use crate::float::{ROUNDER, mix, ordered_bits};
use crate::simd::dispatch;
use crate::sort::{Keyed, Sorter};
use crate::{Result, job};

/// The rank of a missing cell. Values are ranked from 1.
pub(crate) const MISSING: u32 = 0;
const MOST_KNOTS: usize = 1024;

/// A ranked column.
pub(crate) struct Ranked {
    /// Of each row. In a sparse column they are of each nonzero, and then of 0 if some row has
    /// that.
    ranks: PackedRanks,
    sparse: Option<Sparse>,
    values: Distinct,
    /// The highest rank.
    n_values: u32,
    /// In a column of many values, every `2^knot_shift`th one and the last.
    knots: Arc<[f64]>,
    knot_shift: u32,
    /// Whether it has levels to order. Two of them can only be cut one way.
    pub has_many_levels: bool,
    pub has_missing: bool,
    pub categorical: bool,
}

/// The value of each rank, so NaN and then ascending. They can take more memory than the ranks do.
#[derive(Clone)]
enum Distinct {
    Single(Arc<[f32]>),
    Double(Arc<[f64]>),
}

impl Ranked {
    /// Ranks `cells`, in which zeros and NaNs each have one bit pattern.
    pub fn new(cells: &[f64], categorical: bool) -> Result<Self> {
        let (ranks, values) = rank(cells)?;
        let has_missing = ranks.iter().fold(false, |any, &rank| any | (rank == MISSING));
        let n_values = values.len() - 1;
        let knot_shift = n_values.div_ceil(MOST_KNOTS).next_power_of_two().ilog2();
        let knots = match knot_shift {
            0 => Arc::default(),
            _ => values[1..n_values]
                .iter()
                .step_by(1 << knot_shift)
                .chain(values.last())
                .copied()
                .collect(),
        };
        // Few values stay as they are, to be searched in place of knots.
        let values = match knot_shift > 0
            && values[1..].iter().all(|&value| f64::from(value as f32) == value)
        {
            true => Distinct::Single(values.iter().map(|&value| value as f32).collect()),
            false => Distinct::Double(values.into()),
        };
        let ranks =
            PackedRanks::new(ranks.len(), [n_values].into_iter(), |bytes, width, fields| {
                fields[0].write(bytes, width, ranks.iter().copied());
            });
        let n_values = n_values as u32;
        let has_many_levels = categorical && (has_missing || n_values > 2);
        Ok(Self {
            ranks,
            sparse: None,
            values,
            n_values,
            knots,
            knot_shift,
            has_many_levels,
            has_missing,
            categorical,
        })
    }

    /// Ranks a column by its nonzeros.
    pub(super) fn sparse(column: Sparse, categorical: bool) -> Result<Self> {
        let entries = column.entries();
        let zero = (entries.len() < column.matrix.shape()[0]).then_some(0.0);
        let cells: Vec<_> = entries.iter().map(|entry| entry.value).chain(zero).collect();
        Ok(Self { sparse: Some(column), ..Self::new(&cells, categorical)? })
    }

    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    /// The nonzeros of a sparse column, by row.
    #[inline]
    pub fn nonzeros(&self) -> &[Entry] {
        self.sparse.as_ref().expect("a sparse column").entries()
    }

    /// The ranks of its [`nonzeros`](Self::nonzeros).
    #[inline]
    pub fn nonzero_ranks(&self) -> impl ExactSizeIterator<Item = u32> {
        let reader = self.ranks.reader(0);
        (0..self.nonzeros().len() as u32).map(move |at| reader.rank(at))
    }

    /// The rank of 0 in a sparse column that has one.
    pub fn zero_rank(&self) -> u32 {
        self.ranks.reader(0).rank(self.ranks.n_rows() - 1)
    }

    /// A dense column of the same values.
    pub(super) fn with_ranks(&self, ranks: PackedRanks) -> Self {
        Self {
            ranks,
            sparse: None,
            values: self.values.clone(),
            knots: self.knots.clone(),
            ..*self
        }
    }

    pub(super) fn into_ranks(self) -> PackedRanks {
        self.ranks
    }

    /// The ranks of a dense column. A sparse one must be [expanded](super::Expander) first.
    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        debug_assert!(!self.is_sparse());
        self.ranks.reader(0)
    }

    #[inline(always)]
    pub fn rank(&self, row: u32) -> u32 {
        if self.is_sparse() { self.sparse_rank(row) } else { self.reader().rank(row) }
    }

    #[inline(never)]
    fn sparse_rank(&self, row: u32) -> u32 {
        let at = self.sparse.as_ref().and_then(|column| column.find(row));
        at.map_or_else(|| self.zero_rank(), |at| self.ranks.reader(0).rank(at as u32))
    }

    /// The value of a rank. For a categorical column, that is the level's position in the schema.
    #[inline(always)]
    pub fn value(&self, rank: u32) -> f64 {
        match &self.values {
            Distinct::Single(values) => values[rank as usize].into(),
            Distinct::Double(values) => values[rank as usize],
        }
    }

    /// The value in a row.
    #[inline(always)]
    pub fn cell(&self, row: u32) -> f64 {
        self.value(self.rank(row))
    }

    /// The point a `fraction` of the way in value from rank `low` to `high`: as a rank under
    /// `high`, and the fraction of the way from there to the next.
    ///
    /// In a column of over 1,024 values, those between knots are taken as evenly spaced, which
    /// spares a search through memory that no cache holds.
    #[inline(always)]
    pub fn rank_between(&self, low: u32, high: u32, fraction: f64) -> (u32, f64) {
        let locate = |knots: &[f64], first: usize, last: usize, aim: f64| {
            let knot = first + knots[first + 1..last + 1].partition_point(|&knot| knot <= aim);
            (knot, (aim - knots[knot]) / (knots[knot + 1] - knots[knot]))
        };
        if let (Distinct::Double(values), 0) = (&self.values, self.knot_shift) {
            let aim = mix(self.value(low), self.value(high), fraction);
            let (rank, fraction) = locate(values, low as usize, high as usize - 1, aim);
            return (rank as u32, fraction);
        }
        let (knots, shift) = (&self.knots[..], self.knot_shift);
        // The first rank of a stretch between knots, and its length.
        let stretch = |knot: usize| {
            let first = (knot << shift) as u32 + 1;
            (f64::from(first), f64::from((1 << shift).min(self.n_values() as u32 - first)))
        };
        let value = |rank: u32, knot: usize| {
            let (first, length) = stretch(knot);
            mix(knots[knot], knots[knot + 1], (f64::from(rank) - first) / length)
        };
        let (first, last) = ((low as usize - 1) >> shift, (high as usize - 2) >> shift);
        let (knot, fraction) =
            locate(knots, first, last, mix(value(low, first), value(high, last), fraction));
        let point = stretch(knot).0 + stretch(knot).1 * fraction;
        let rank = (point as u32).max(low).min(high - 1);
        (rank, point - f64::from(rank))
    }

    #[inline]
    pub fn n_rows(&self) -> u32 {
        self.sparse.as_ref().map_or(self.ranks.n_rows(), |own| own.matrix.shape()[0] as u32)
    }

    /// The number of distinct values, which is also the highest rank.
    pub fn n_values(&self) -> usize {
        self.n_values as usize
    }
}

/// Each cell's rank, and the value of each rank: NaN, and then ascending.
fn rank(cells: &[f64]) -> Result<(Vec<u32>, Vec<f64>)> {
    let extremes = dispatch!(Level::new(), _simd => extremes(cells));
    match dispatch!(Level::new(), _simd => rank_by_table(cells, extremes)) {
        Some(ranked) => Ok(ranked),
        None => rank_by_sorting(cells, extremes),
    }
}

/// Ranks whole numbers of a small range by marking them in a table.
#[inline(always)]
fn rank_by_table(cells: &[f64], (lowest, highest): (f64, f64)) -> Option<(Vec<u32>, Vec<f64>)> {
    let may_be_whole = |cell: &f64| (cell - lowest).fract() == 0.0 || cell.is_nan();
    if !(0.0..=cells.len() as f64).contains(&(highest - lowest))
        || !cells.iter().take(8).all(may_be_whole)
    {
        return None;
    }
    // Slot 0 is for missing cells.
    let (mut slots, mut all_whole) = (vec![0; cells.len()], true);
    for (slot, &cell) in slots.iter_mut().zip(cells) {
        let rounded = cell - lowest + (ROUNDER + 1.0);
        all_whole &= (rounded - (ROUNDER + 1.0) + lowest == cell) | cell.is_nan();
        *slot = if cell.is_nan() { 0 } else { rounded.to_bits() as u32 };
    }
    if !all_whole {
        return None;
    }
    let mut rank_of_slot =
        vec![MISSING; slots.iter().fold(0, |last, &slot| slot.max(last)) as usize + 1];
    slots.iter().for_each(|&slot| rank_of_slot[slot as usize] = slot);
    let mut values = vec![f64::NAN];
    for rank in rank_of_slot.iter_mut().filter(|slot| **slot > 0) {
        values.push(f64::from(*rank - 1) + lowest);
        *rank = values.len() as u32 - 1;
    }
    // Where no whole number in the range is absent, the slots are the ranks.
    if values.len() < rank_of_slot.len() {
        slots.iter_mut().for_each(|slot| *slot = rank_of_slot[*slot as usize]);
    }
    Some((slots, values))
}

/// Ranks by a radix sort on the leading bits, and a comparison sort of any cells that share them.
fn rank_by_sorting(cells: &[f64], (lowest, highest): (f64, f64)) -> Result<(Vec<u32>, Vec<f64>)> {
    let (lowest, highest) = (ordered_bits(lowest), ordered_bits(highest));
    let shift = (highest.saturating_sub(lowest).max(1).ilog2() + 1).saturating_sub(31);
    let key = |&cell: &f64| {
        if cell.is_nan() { 0 } else { ((ordered_bits(cell) - lowest) >> shift) as u32 + 1 }
    };
    let mut sorter = Sorter::default();
    let sorted = sorter.sort(cells.iter().map(key), 1 << 31);
    job::checkpoint()?;
    let present = sorted.partition_point(|item| item.key == 0);
    let sorted = &mut sorted[present..];
    let cell = |item: &Keyed| cells[item.place as usize];
    let mut values: Vec<f64> = std::iter::once(f64::NAN).chain(sorted.iter().map(cell)).collect();
    job::checkpoint()?;
    if !values[1..].is_sorted() {
        let mut start = 1;
        for run in sorted.chunk_by_mut(|a, b| a.key == b.key) {
            let values = &mut values[start..][..run.len()];
            if !values.is_sorted() {
                run.sort_unstable_by_key(|item| ordered_bits(cell(item)));
                values.iter_mut().zip(&*run).for_each(|(value, item)| *value = cell(item));
            }
            start += run.len();
        }
    }
    job::checkpoint()?;
    let (mut ranks, mut rank, mut last) = (vec![MISSING; cells.len()], 0, f64::NAN);
    for (at, item) in sorted.iter().enumerate() {
        let value = values[at + 1];
        rank += usize::from(value != last);
        (values[rank], ranks[item.place as usize], last) = (value, rank as u32, value);
    }
    values.truncate(rank + 1);
    Ok((ranks, values))
}

/// The least and greatest cell, or infinities the wrong way round if all are missing.
#[inline(always)]
fn extremes(cells: &[f64]) -> (f64, f64) {
    let (mut lowest, mut highest) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
    let mut widen = |cells: &[f64]| {
        for ((lowest, highest), &cell) in lowest.iter_mut().zip(&mut highest).zip(cells) {
            *lowest = if cell < *lowest { cell } else { *lowest };
            *highest = if cell > *highest { cell } else { *highest };
        }
    };
    let (octets, rest) = cells.as_chunks::<8>();
    octets.iter().for_each(|octet| widen(octet));
    widen(rest);
    (
        lowest.into_iter().fold(f64::INFINITY, f64::min),
        highest.into_iter().fold(f64::NEG_INFINITY, f64::max),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_fraction_of_the_way_in_value_is_found_among_the_ranks() {
        for (n_values, tolerance) in [(2, 1e-9), (1000, 1e-9), (1025, 1.0), (50_000, 1.0)] {
            let cells: Vec<f64> = (1..=n_values).map(|n| f64::from(n).powi(2)).collect();
            let (column, low) = (Ranked::new(&cells, false).unwrap(), n_values / 2);
            for fraction in [0.0, 0.3, 0.999] {
                let (rank, rest) = column.rank_between(low, n_values, fraction);
                let found = mix(column.value(rank), column.value(rank + 1), rest);
                let aim = mix(column.value(low), column.value(n_values), fraction);
                assert!((found.sqrt() - aim.sqrt()).abs() < tolerance, "{n_values} {fraction}");
            }
        }
    }

    #[test]
    fn values_keep_every_bit_whether_or_not_single_precision_holds_them() {
        for step in [0.25, 0.1] {
            let cells: Vec<f64> = (0..3000).map(|n| f64::from(n * 7 % 3000) * step).collect();
            let column = Ranked::new(&cells, false).unwrap();
            assert_eq!(matches!(column.values, Distinct::Single(_)), step == 0.25);
            assert_eq!((0..3000).map(|row| column.cell(row)).collect::<Vec<_>>(), cells);
        }
    }

    #[test]
    fn whole_steps_from_a_fraction_are_ranked_though_their_range_rounds_down() {
        for values in [&[0.3, 2.3][..], &[0.1, 2.1, 3.1, 4.1], &[0.1, 1.1, 2.1, 3.1, 4.1]] {
            let cells: Vec<f64> = values.iter().flat_map(|&value| [value; 20]).collect();
            let column = Ranked::new(&cells, false).unwrap();
            let ranks: Vec<_> = (0..values.len() as u32).map(|at| column.rank(20 * at)).collect();
            assert_eq!(ranks, (1..=values.len() as u32).collect::<Vec<_>>());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn ranks_count_the_distinct_values_up_to_each_cell(
            steps in prop::collection::vec(prop::option::weighted(0.9, -200..200), 1..600),
            origin in prop::sample::select(&[0.0, 0.1, 1.0, -1e15, 1e300][..]),
            step in prop::sample::select(&[1.0, 0.5, f64::EPSILON, 1e-320, 1e306][..]),
            outlier in prop::sample::select(&[f64::NAN, -1e9, f64::INFINITY][..]),
        ) {
            let cell = |steps: &Option<i32>| steps.map_or(f64::NAN, |n| origin + f64::from(n) * step);
            let cells: Vec<f64> = steps.iter().map(cell).chain([outlier]).collect();
            let mut distinct: Vec<f64> = cells.iter().copied().filter(|cell| !cell.is_nan()).collect();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
            let column = Ranked::new(&cells, false).unwrap();
            prop_assert_eq!(&(1..=column.n_values).map(|rank| column.value(rank)).collect::<Vec<_>>(), &distinct);
            for (cell, row) in cells.iter().zip(0..) {
                prop_assert_eq!(column.rank(row) as usize, distinct.iter().filter(|&value| value <= cell).count());
            }
        }
    }
}
