//! Columns that only name their rows, and so are no features.

use super::schema::distinct_numbers;
use super::table::{Column, Content};
use super::unit::Unit;

/// Up to this many values may all differ by chance.
const MOST_DISTINCT_LABELS: usize = 50;
/// What R, pandas, polars and databases call the row numbers, in lower case.
const ROW_LABEL_NAMES: [&str; 12] = [
    "",
    "id",
    "index",
    "level_0",
    "row",
    "row.names",
    "row_id",
    "row_nr",
    "rowid",
    "rowname",
    "rownames",
    "unnamed: 0",
];

/// Whether a column with this many distinct labels, in this many cells, only names its rows.
pub(super) fn is_identifier(n_labels: usize, n_cells: usize) -> bool {
    n_labels > MOST_DISTINCT_LABELS && n_labels == n_cells
}

/// The number of values, if they are distinct integers under a row label's usual name. The name
/// is what tells them from a year or a time step.
pub(super) fn count_row_numbers(column: &Column) -> Option<usize> {
    let is_label = ROW_LABEL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(column.name.trim()));
    if !is_label || column.is_declared || !matches!(column.content, Content::Numbers(Unit::Number))
    {
        return None;
    }
    let (mut n_cells, mut are_whole) = (0, true);
    column.for_each(|cell| (n_cells, are_whole) = (n_cells + 1, are_whole && cell.fract() == 0.0));
    let n_distinct = match column.has_long_integers() {
        true => column.to_digits()?.label_counts().len(),
        false => distinct_numbers(column, |_| true).len(),
    };
    (are_whole && n_distinct == n_cells).then_some(n_cells)
}
