//! One column, reduced to the rank of each cell among the column's distinct values.

use super::gather::{PackedRanks, Reader};
use super::ranking::{self, MISSING};
use crate::Result;
use crate::float::mix;

const MOST_KNOTS: usize = 1024;

/// A ranked column.
pub(crate) struct Ranked {
    ranks: PackedRanks,
    values: Distinct,
    /// The highest rank.
    n_values: u32,
    /// In a column of many values, every `2^knot_shift`th one and the last.
    knots: Vec<f64>,
    knot_shift: u32,
    /// Whether it has levels to order. Two of them can only be cut one way.
    pub has_many_levels: bool,
    pub has_missing: bool,
    pub categorical: bool,
}

/// The value of each rank, so NaN and then ascending. They can take more memory than the ranks do.
enum Distinct {
    Single(Box<[f32]>),
    Double(Box<[f64]>),
}

impl Ranked {
    /// Ranks `cells`, in which zeros and NaNs each have one bit pattern.
    pub fn new(cells: &[f64], categorical: bool) -> Result<Self> {
        let (ranks, values) = ranking::rank(cells)?;
        let has_missing = ranks.iter().fold(false, |any, &rank| any | (rank == MISSING));
        let n_values = values.len() - 1;
        let knot_shift = n_values.div_ceil(MOST_KNOTS).next_power_of_two().ilog2();
        let knots = match knot_shift {
            0 => Vec::new(),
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
            values,
            n_values,
            knots,
            knot_shift,
            has_many_levels,
            has_missing,
            categorical,
        })
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        self.ranks.reader(0)
    }

    #[inline(always)]
    pub fn rank(&self, row: u32) -> u32 {
        self.reader().rank(row)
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

    /// The point a `share` of the way in value from rank `low` to `high`: as a rank under `high`,
    /// and the share of the way from there to the next.
    ///
    /// In a column of over 1,024 values, those between knots are taken as evenly spaced, which spares
    /// a search through memory that no cache holds.
    #[inline(always)]
    pub fn rank_between(&self, low: u32, high: u32, share: f64) -> (u32, f64) {
        let locate = |knots: &[f64], first: usize, last: usize, aim: f64| {
            let knot = first + knots[first + 1..last + 1].partition_point(|&knot| knot <= aim);
            (knot, (aim - knots[knot]) / (knots[knot + 1] - knots[knot]))
        };
        if let (Distinct::Double(values), 0) = (&self.values, self.knot_shift) {
            let aim = mix(self.value(low), self.value(high), share);
            let (rank, share) = locate(values, low as usize, high as usize - 1, aim);
            return (rank as u32, share);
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
        let (knot, share) =
            locate(knots, first, last, mix(value(low, first), value(high, last), share));
        let point = stretch(knot).0 + stretch(knot).1 * share;
        let rank = (point as u32).max(low).min(high - 1);
        (rank, point - f64::from(rank))
    }

    pub fn n_rows(&self) -> u32 {
        self.ranks.n_rows()
    }

    /// The number of distinct values, which is also the highest rank.
    pub fn n_values(&self) -> usize {
        self.n_values as usize
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_share_of_the_way_in_value_is_found_among_the_ranks() {
        for (n_values, tolerance) in [(2, 1e-9), (1000, 1e-9), (1025, 1.0), (50_000, 1.0)] {
            let cells: Vec<f64> = (1..=n_values).map(|n| f64::from(n).powi(2)).collect();
            let (column, low) = (Ranked::new(&cells, false).unwrap(), n_values / 2);
            for share in [0.0, 0.3, 0.999] {
                let (rank, rest) = column.rank_between(low, n_values, share);
                let found = mix(column.value(rank), column.value(rank + 1), rest);
                let aim = mix(column.value(low), column.value(n_values), share);
                assert!((found.sqrt() - aim.sqrt()).abs() < tolerance, "{n_values} {share}");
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
