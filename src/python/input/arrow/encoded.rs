//! Dictionaries and run-end encoding, whose cells are positions among values that are stored apart.

use std::cmp::Reverse;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, downcast_dictionary_array, downcast_run_array};
use pyo3::prelude::*;
use rustc_hash::FxHashSet;

use super::read_plain;
use crate::data::{Column, Content, Role};

/// With this many values for each row, it is quicker to pick the rows' own than to read them all.
const MOST_VALUES_PER_ROW: usize = 8;

/// Reads at least one chunk. Each may have a dictionary of its own.
pub fn read_dictionary(
    name: &str,
    chunks: &[ArrayRef],
    is_ordered: bool,
    training: bool,
) -> PyResult<Column<'static>> {
    let (dictionaries, positions) = decode(chunks, training);
    let entries = read_plain(name, &dictionaries)?;
    if !(is_ordered && training) {
        return Ok(entries.take(positions).categorical());
    }
    let mut entries = entries.exact_levels();
    let mut cells = entries.to_vec().into_iter();
    let levels = |dictionary: &ArrayRef| distinct(cells.by_ref().take(dictionary.len()));
    let lists: Vec<_> = dictionaries.iter().map(levels).collect();
    let order = common_order(&lists);
    match &mut entries.content {
        // Labels are listed as they were met, and so in the order of the first dictionary.
        Content::Text(_, role) if order.is_some() => *role = Role::Enumeration,
        Content::Text(_, role) => *role = Role::Categories,
        _ if lists.iter().all(|list| list.is_sorted()) => {}
        _ => entries = entries.ordered(order.unwrap_or_default()),
    }
    Ok(entries.take(positions))
}

/// The first list, if every other is a part of it in the same order.
fn common_order(lists: &[Vec<f64>]) -> Option<&[f64]> {
    let (first, others) = lists.split_first()?;
    let is_part = |list: &Vec<f64>| {
        let mut rest = first.iter();
        list.iter().all(|level| rest.any(|other| other == level))
    };
    others.iter().all(is_part).then_some(first)
}

fn distinct(cells: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut seen = FxHashSet::default();
    cells.filter(|cell| !cell.is_nan() && seen.insert(cell.to_bits().swap_bytes())).collect()
}

/// Gives at least one array of values, longest first, and each row's position in them all, end to
/// end. Unless `keep_unused`, values that no row has may be left out.
pub fn decode(chunks: &[ArrayRef], keep_unused: bool) -> (Vec<ArrayRef>, Vec<u32>) {
    let n_rows: usize = chunks.iter().map(|chunk| chunk.len()).sum();
    let mut positions = Vec::with_capacity(n_rows);
    let first = values_of(&chunks[0]);
    if !keep_unused && n_rows * MOST_VALUES_PER_ROW < first.len() {
        let mut picked = vec![first.slice(0, 0)];
        for chunk in chunks {
            let start = positions.len();
            add_positions(chunk, 0, &mut positions);
            for position in positions[start..].iter_mut().filter(|at| **at != u32::MAX) {
                picked.push(values_of(chunk).slice(*position as usize, 1));
                *position = picked.len() as u32 - 2;
            }
        }
        return (picked, positions);
    }
    // Neighbouring chunks often share their values, which are then read once.
    let is_shared =
        |a: &ArrayRef, b: &ArrayRef| values_of(a).to_data().ptr_eq(&values_of(b).to_data());
    let runs: Vec<_> = chunks.chunk_by(is_shared).collect();
    let mut longest_first: Vec<_> = (0..runs.len()).collect();
    longest_first.sort_by_key(|&run| Reverse(values_of(&runs[run][0]).len()));
    let (mut values, mut offsets, mut n_values) = (Vec::new(), vec![0; runs.len()], 0);
    for run in longest_first {
        let own = values_of(&runs[run][0]);
        (offsets[run], n_values) = (n_values, n_values + own.len());
        values.push(own.clone());
    }
    for (run, offset) in runs.iter().zip(offsets) {
        run.iter().for_each(|chunk| add_positions(chunk, offset, &mut positions));
    }
    (values, positions)
}

fn values_of(chunk: &ArrayRef) -> &ArrayRef {
    chunk.as_any_dictionary_opt().map_or_else(|| chunk.as_any_ree().values(), |own| own.values())
}

/// Appends `offset` plus each row's position among the chunk's values, or `u32::MAX` for a null.
fn add_positions(chunk: &ArrayRef, offset: usize, positions: &mut Vec<u32>) {
    let n_values = values_of(chunk).len();
    let shifted = |position: Option<usize>| {
        position.filter(|&at| at < n_values).map_or(u32::MAX, |at| (offset + at) as u32)
    };
    let chunk = chunk.as_ref();
    downcast_dictionary_array! {
        chunk => positions.extend(chunk.keys_iter().map(shifted)),
        _ => downcast_run_array! {
            chunk => {
                let runs = (0..chunk.len()).map(|row| Some(chunk.get_physical_index(row)));
                positions.extend(runs.map(shifted));
            },
            _ => unreachable!("only encoded arrays are decoded"),
        }
    }
}
