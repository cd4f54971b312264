//! Finds the distinct values of a column, and the rank of each cell among them.

use fearless_simd::Level;

use crate::float::{ROUNDER, ordered_bits};
use crate::simd::dispatch;
use crate::sort::{Keyed, Sorter};
use crate::{Result, job};

/// The rank of a missing cell. Values are ranked from 1.
pub(crate) const MISSING: u32 = 0;

/// Each cell's rank, and the value of each rank: NaN, and then ascending.
pub(super) fn rank(cells: &[f64]) -> Result<(Vec<u32>, Vec<f64>)> {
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
