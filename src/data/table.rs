//! Input columns, borrowed in whatever form their owner holds them.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A run of cells that can be read as `f64`, with NaN for a missing one.
///
/// Implement it to fit on storage of your own without copying.
pub trait Values: Send + Sync {
    /// The number of cells.
    fn n_rows(&self) -> usize;

    /// Fills `out` with the cells from row `start` on.
    fn read(&self, start: usize, out: &mut [f64]);
}

impl<T: Copy + Into<f64> + Sync> Values for &[T] {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        for (cell, &value) in out.iter_mut().zip(&self[start..]) {
            *cell = value.into();
        }
    }
}

impl<T: Copy + Into<f64> + Send + Sync> Values for Vec<T> {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        self.as_slice().read(start, out);
    }
}

/// What a numeric column measures. Times of every sort are held in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// A plain number.
    Number,
    /// 0 or 1.
    Boolean,
    /// Midnight UTC of a day, since 1970.
    Date,
    /// An instant, since 1970 UTC.
    Datetime,
    /// A time of day, since midnight.
    Time,
    /// A length of time.
    Duration,
}

/// What a column's cells stand for.
pub(super) enum Content {
    Numbers(Unit),
    /// Numbers that only name categories.
    Codes,
    /// Positions in `labels`.
    Text {
        labels: Vec<String>,
        ordered: bool,
    },
}

/// One named column.
pub struct Column<'a> {
    pub(super) name: String,
    pub(super) values: Box<dyn Values + 'a>,
    pub(super) content: Content,
}

impl<'a> Column<'a> {
    /// A numeric column, in which NaN is missing.
    pub fn numbers(name: impl Into<String>, values: impl Values + 'a) -> Self {
        Self::measures(name, values, Unit::Number)
    }

    /// A numeric column of dates, times or truth values.
    pub fn measures(name: impl Into<String>, values: impl Values + 'a, unit: Unit) -> Self {
        Self { name: name.into(), values: Box::new(values), content: Content::Numbers(unit) }
    }

    /// A categorical column, from `&str` or `Option<&str>` cells.
    pub fn text<'s>(
        name: impl Into<String>,
        cells: impl IntoIterator<Item = impl Into<Option<&'s str>>>,
    ) -> Self {
        let mut labels = Vec::new();
        let mut positions = FxHashMap::default();
        let mut position = |label: &'s str| {
            *positions.entry(label).or_insert_with(|| {
                labels.push(label.to_owned());
                (labels.len() - 1) as f64
            })
        };
        let codes: Vec<f64> =
            cells.into_iter().map(|cell| cell.into().map_or(f64::NAN, &mut position)).collect();
        Self::dictionary(name, codes, labels)
    }

    /// A categorical column whose cells are positions in `labels`; any other cell is missing.
    pub fn dictionary(
        name: impl Into<String>,
        codes: impl Values + 'a,
        labels: Vec<String>,
    ) -> Self {
        let content = Content::Text { labels, ordered: false };
        Self { name: name.into(), values: Box::new(codes), content }
    }

    /// Treats the column's values as unordered categories, even if they are numbers.
    pub fn categorical(mut self) -> Self {
        match &mut self.content {
            Content::Text { ordered, .. } => *ordered = false,
            content => *content = Content::Codes,
        }
        self
    }

    /// Splits a [`dictionary`](Self::dictionary) column in the order of its labels.
    pub fn ordinal(mut self) -> Self {
        if let Content::Text { ordered, .. } = &mut self.content {
            *ordered = true;
        }
        self
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn to_vec(&self) -> Vec<f64> {
        let mut cells = vec![0.0; self.values.n_rows()];
        self.values.read(0, &mut cells);
        cells
    }
}

/// Columns of equal length with distinct names.
pub struct Table<'a> {
    pub(super) columns: Vec<Column<'a>>,
    pub(super) n_rows: usize,
}

impl<'a> Table<'a> {
    /// Gathers columns into a table.
    pub fn new(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let columns: Vec<_> = columns.into_iter().collect();
        let n_rows = columns.first().map_or(0, |column| column.values.n_rows());
        let mut names = FxHashSet::default();
        for column in &columns {
            let length = column.values.n_rows();
            if length != n_rows {
                let problem = format!("has {length} rows, but the first column has {n_rows}");
                return Err(Error::column(&column.name, problem));
            }
            if !names.insert(column.name()) {
                return Err(Error::column(&column.name, "occurs twice; rename one of them"));
            }
        }
        Ok(Self { columns, n_rows })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }
}
