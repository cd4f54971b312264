//! Columns that only name their rows, and so are no features.

use rustc_hash::FxHashMap;

use super::table::{Column, Content, Role};
use super::unit::Unit;

/// Up to this many values may all differ by chance.
const MOST_DISTINCT_LABELS: usize = 50;
/// An identifier may repeat an earlier value on one row in this many, as people's names do.
const ROWS_PER_REPEAT: usize = 20;
/// A value is frequent enough to learn from if it has this many rows, and also one in so many.
const FREQUENT_ROWS: usize = 10;
const ROWS_PER_FREQUENT_ROW: usize = 500;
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

/// How often the values of a column recur.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recurrence {
    pub n_distinct: usize,
    /// The cells that are not missing.
    pub n_cells: usize,
    /// The rows of the most frequent value.
    pub most_rows: usize,
}

impl Recurrence {
    fn of(counts: impl Iterator<Item = usize>) -> Self {
        counts.fold(Self { n_distinct: 0, n_cells: 0, most_rows: 0 }, |sum, rows| Self {
            n_distinct: sum.n_distinct + 1,
            n_cells: sum.n_cells + rows,
            most_rows: sum.most_rows.max(rows),
        })
    }

    /// Whether nearly every row has a value of its own, and no value is frequent. A column that its
    /// owner has declared a feature is an identifier only if no value recurs at all.
    pub fn is_identifier(self, is_declared: bool) -> bool {
        let Self { n_distinct, n_cells, most_rows } = self;
        let most_repeats = if is_declared { 0 } else { n_cells / ROWS_PER_REPEAT };
        n_distinct > MOST_DISTINCT_LABELS
            && n_cells <= n_distinct + most_repeats
            && most_rows < FREQUENT_ROWS.max(n_cells / ROWS_PER_FREQUENT_ROW)
    }
}

/// Whether a column of text, or of row numbers, only names its rows.
pub(super) fn is_identifier(column: &Column) -> bool {
    let of_labels = |text: &Column| {
        // A dictionary may list one label twice.
        let mut counts = FxHashMap::default();
        for (label, rows) in text.label_counts() {
            *counts.entry(label).or_insert(0) += rows;
        }
        Recurrence::of(counts.into_values())
    };
    let recurrence = match &column.content {
        Content::Text(_, Role::Ordinal) => None,
        Content::Text(labels, _) => {
            (labels.len() > MOST_DISTINCT_LABELS).then(|| of_labels(column))
        }
        _ if !may_be_row_numbers(column) => None,
        _ if column.has_long_integers() => column.to_digits().as_ref().map(of_labels),
        _ => {
            let mut numbers = Vec::new();
            column.for_each(|cell| numbers.push(cell));
            numbers.sort_unstable_by(f64::total_cmp);
            Some(Recurrence::of(numbers.chunk_by(|a, b| a == b).map(<[f64]>::len)))
        }
    };
    recurrence.is_some_and(|recurrence| recurrence.is_identifier(column.is_declared))
}

/// Whether it holds integers under a row label's usual name. The name is what tells them from a
/// year or a time step.
pub(super) fn may_be_row_numbers(column: &Column) -> bool {
    let is_label = ROW_LABEL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(column.name.trim()));
    if !is_label || column.is_declared || !matches!(column.content, Content::Numbers(Unit::Number))
    {
        return false;
    }
    let mut are_whole = true;
    column.for_each(|cell| are_whole &= cell.fract() == 0.0);
    are_whole
}
