//! Columns whose cells are positions in a dictionary, of which each chunk may have its own.

use std::cmp::Reverse;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use rustc_hash::FxHashSet;

use super::abi::{Cells, Field, Strings};
use super::layout::{Layout, Numbers, read_text};
use crate::data::{Column, Role};

/// Neighbouring chunks that share a dictionary, which is read once for them all.
struct Run<'a> {
    parts: &'a [Cells<'a>],
    dictionary: Cells<'a>,
    /// What each entry stands for: a number, or the position of a label. NaN if it is null.
    entries: Vec<f64>,
}

/// # Safety
/// `parts` must hold `positions`, in dictionaries of the type that `entries` describes.
pub unsafe fn read(
    name: &str,
    parts: &[Cells],
    positions: Numbers,
    entries: &Field,
    is_ordered: bool,
) -> PyResult<Column<'static>> {
    if entries.dictionary().is_some() {
        let problem = "is a dictionary of dictionaries; decode one of the two";
        return Err(PyTypeError::new_err(format!("column '{name}' {problem}")));
    }
    let layout = Layout::of_column(name, entries)?;
    let are_views = matches!(layout, Layout::Text(Strings::Views));
    let runs = parts.chunk_by(|a, b| a.dictionary().is_same(b.dictionary(), are_views));
    let new_run = |parts| Run { parts, dictionary: parts[0].dictionary(), entries: Vec::new() };
    let mut runs: Vec<_> = runs.map(new_run).collect();
    let look_up = |runs: &[Run]| {
        let mut cells = Vec::new();
        for &Run { parts, ref entries, .. } in runs {
            let entry = |at: f64| entries.get(at as usize).filter(|_| at >= 0.0).copied();
            for &part in parts {
                // SAFETY: the caller vouches for the type.
                let positions = unsafe { positions.to_vec(part) };
                cells.extend(positions.into_iter().map(|at| entry(at).unwrap_or(f64::NAN)));
            }
        }
        cells
    };
    match layout {
        Layout::Numbers(numbers, unit) => {
            for run in &mut runs {
                // SAFETY: the caller vouches for the type.
                run.entries = unsafe { numbers.to_vec(run.dictionary) };
            }
            let column = Column::measures(name, look_up(&runs), unit);
            Ok(if is_ordered { in_declared_order(column, &runs) } else { column.categorical() })
        }
        Layout::Text(strings) => {
            // SAFETY: the caller vouches for the type.
            let (labels, agree) = unsafe { read_labels(strings, &mut runs) };
            let role = if is_ordered && agree { Role::Enumeration } else { Role::Categories };
            Ok(Column::labelled(name, look_up(&runs), labels, role))
        }
    }
}

/// Orders numbers as the longest dictionary does, if every other is a part of it in the same order.
fn in_declared_order(column: Column<'static>, runs: &[Run]) -> Column<'static> {
    let levels = |run: &Run| {
        let mut seen = FxHashSet::default();
        let is_new = |level: &f64| !level.is_nan() && seen.insert(level.to_bits());
        run.entries.iter().copied().filter(is_new).collect::<Vec<_>>()
    };
    let lists: Vec<_> = runs.iter().map(levels).collect();
    if lists.iter().all(|list| list.is_sorted()) {
        return column;
    }
    let longest = lists.iter().max_by_key(|list| list.len()).expect("an unsorted list");
    let is_part = |list: &Vec<f64>| {
        let mut rest = longest.iter();
        list.iter().all(|level| rest.any(|other| other == level))
    };
    column.ordered(if lists.iter().all(is_part) { longest } else { &[] })
}

/// Fills in the entries, and gives the labels. They are in the order of the longest dictionary, and
/// the flag tells whether every other is a part of that one, in the same order.
///
/// # Safety
/// Every dictionary must hold strings, stored in this way.
unsafe fn read_labels(strings: Strings, runs: &mut [Run]) -> (Vec<String>, bool) {
    let mut runs: Vec<_> = runs.iter_mut().collect();
    runs.sort_by_key(|run| Reverse(run.dictionary.len));
    // SAFETY: the caller vouches for the type.
    let (codes, labels) = unsafe { read_text(strings, runs.iter().map(|run| run.dictionary)) };
    let mut codes = codes.iter().map(|&code| if code == u32::MAX { f64::NAN } else { code.into() });
    for run in &mut runs {
        run.entries = codes.by_ref().take(run.dictionary.len).collect();
    }
    let is_in_order = |run: &&mut Run| run.entries.iter().filter(|at| !at.is_nan()).is_sorted();
    let agree = runs.split_first().is_none_or(|(longest, others)| {
        labels.len() <= longest.dictionary.len && others.iter().all(is_in_order)
    });
    (labels, agree)
}
