//! Input columns, borrowed in whatever form their owner holds them.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use ndarray::{ArrayRef2, ArrayView1};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::unit::Unit;
use super::values::Values;
use crate::{Error, Result};

/// Cells are scanned through a buffer that stays in the first-level cache.
const SCANNED_AT_ONCE: usize = 256;

/// What a column's cells stand for.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Numbers(Unit),
    /// Numbers that only name categories.
    Codes(Unit),
    /// Numbers that name categories in this order, which is not that of size. Empty if the
    /// column's parts declare no one order.
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Ordered(Arc<[f64]>),
    /// Positions in a list of labels.
    Text(Arc<[String]>, Role),
}

impl Content {
    /// What the cells measure, unless they are text.
    pub fn unit(&self) -> Option<Unit> {
        match self {
            Self::Numbers(unit) | Self::Codes(unit) => Some(*unit),
            Self::Ordered(_) => Some(Unit::Number),
            Self::Text(..) => None,
        }
    }
}

/// What the owner of a text column has said about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Nothing, so it may be numbers that were misread.
    Plain,
    /// It holds categories, whose labels are listed in no particular order.
    Categories,
    /// It holds categories, whose labels are listed in a declared order.
    Enumeration,
    /// It is to be split in the declared order.
    Ordinal,
}

/// One named column. Clones share their cells.
#[derive(Clone)]
pub struct Column<'a> {
    pub(super) name: String,
    pub(super) values: Arc<dyn Values + 'a>,
    pub(crate) content: Content,
    /// Whether its owner asked for this treatment, which settles what would be ambiguous.
    pub(super) is_declared: bool,
}

impl<'a> Column<'a> {
    /// A numeric column, in which NaN or `None` is missing.
    pub fn numbers(name: impl Into<String>, values: impl Values + 'a) -> Self {
        Self::measures(name, values, Unit::Number)
    }

    /// A numeric column of dates, times or truth values.
    pub fn measures(name: impl Into<String>, values: impl Values + 'a, unit: Unit) -> Self {
        let content = Content::Numbers(unit);
        Self { name: name.into(), values: Arc::new(values), content, is_declared: false }
    }

    /// A categorical column, from `&str` or `Option<&str>` cells.
    pub fn text<'s>(
        name: impl Into<String>,
        cells: impl IntoIterator<Item = impl Into<Option<&'s str>>>,
    ) -> Self {
        let cells = cells.into_iter().map(|cell| cell.into().map(str::as_bytes));
        let (codes, labels) = intern(cells);
        Self::labelled(name, codes, labels, Role::Plain)
    }

    /// A categorical column whose cells are positions in `labels`; any other cell is missing.
    pub fn dictionary(
        name: impl Into<String>,
        codes: impl Values + 'a,
        labels: Vec<String>,
    ) -> Self {
        Self::labelled(name, codes, labels, Role::Enumeration)
    }

    pub(crate) fn labelled(
        name: impl Into<String>,
        codes: impl Values + 'a,
        labels: Vec<String>,
        role: Role,
    ) -> Self {
        let content = Content::Text(labels.into(), role);
        Self { name: name.into(), values: Arc::new(codes), content, is_declared: false }
    }

    /// The cells at these rows. Any row past the last gives a missing cell.
    #[cfg(feature = "python")]
    pub(crate) fn take(self, rows: Vec<u32>) -> Self {
        let cells = self.to_vec();
        Self { values: Arc::new(Taken { source: self.values, cells, rows }), ..self }
    }

    /// Marks the column as one whose treatment its owner has chosen. Distinct integers are then a
    /// feature under any name, and levels that are spelled nearly alike bring no warning.
    pub fn declared(self) -> Self {
        Self { is_declared: true, ..self }
    }

    /// Treats the column's values as unordered categories, even if they are numbers.
    pub fn categorical(mut self) -> Self {
        match &mut self.content {
            Content::Text(_, role) => *role = Role::Categories,
            Content::Numbers(unit) | Content::Codes(unit) if unit.is_time() => {
                self.content = Content::Codes(*unit);
            }
            _ => self.content = Content::Codes(Unit::Number),
        }
        self
    }

    /// Splits a numeric column in the order of these distinct `levels`, which list all its values.
    #[cfg(feature = "python")]
    pub(crate) fn ordered(mut self, levels: &[f64]) -> Self {
        if levels.is_empty() || !(levels.is_sorted() || levels.iter().rev().is_sorted()) {
            self.content = Content::Ordered(levels.into());
        }
        self
    }

    /// Splits a [`dictionary`](Self::dictionary) column in the order of its labels, and a numeric
    /// one by size. Plain [`text`](Self::text) has no order, and is refused.
    pub fn ordinal(mut self) -> Result<Self> {
        match &mut self.content {
            Content::Text(_, role @ (Role::Enumeration | Role::Ordinal)) => *role = Role::Ordinal,
            Content::Codes(unit) => self.content = Content::Numbers(*unit),
            Content::Numbers(_) => {}
            Content::Ordered(levels) if !levels.is_empty() => {}
            Content::Text(..) | Content::Ordered(_) => {
                let problem = "cannot be ordinal, as its levels have no one declared order; \
                               make it an Enum or an ordered category";
                return Err(Error::column(&self.name, problem));
            }
        }
        Ok(self)
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of cells.
    pub fn n_rows(&self) -> usize {
        self.values.n_rows()
    }

    /// Each cell's number, or the position of its label, or NaN if it is missing.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut cells = vec![0.0; self.n_rows()];
        self.values.read(0, &mut cells);
        cells.into_iter().map(|cell| if self.is_present(cell) { cell } else { f64::NAN }).collect()
    }

    pub(super) fn is_present(&self, cell: f64) -> bool {
        match &self.content {
            Content::Text(labels, _) => (0.0..labels.len() as f64).contains(&cell),
            _ => !cell.is_nan(),
        }
    }

    /// Visits the cells that are not missing, in order, until `visit` breaks.
    fn scan<T>(&self, mut visit: impl FnMut(f64) -> ControlFlow<T>) -> Option<T> {
        let present = |&cell: &f64| self.is_present(cell);
        let mut buffer = [0.0; SCANNED_AT_ONCE];
        (0..self.n_rows()).step_by(SCANNED_AT_ONCE).find_map(|start| {
            let cells = &mut buffer[..SCANNED_AT_ONCE.min(self.n_rows() - start)];
            self.values.read(start, cells);
            cells.iter().copied().filter(present).try_for_each(&mut visit).break_value()
        })
    }

    /// Visits every cell that is not missing.
    pub(super) fn for_each(&self, mut visit: impl FnMut(f64)) {
        self.scan(|cell| {
            visit(cell);
            ControlFlow::<()>::Continue(())
        });
    }

    /// The first cell that is not missing.
    pub(super) fn first(&self) -> Option<f64> {
        self.scan(ControlFlow::Break)
    }

    /// The number of cells that are not missing, or `most` if there are more.
    pub(super) fn count_up_to(&self, most: usize) -> usize {
        if let (Some(sparse), Some(_)) = (self.values.as_sparse(), self.content.unit()) {
            let missing = sparse.entries().iter().filter(|entry| { entry.value }.is_nan());
            return most.min(self.n_rows() - missing.count());
        }
        let mut count = 0;
        self.scan(|_| {
            count += 1;
            if count < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        count.min(most)
    }

    /// The labels that occur, each with its number of rows. Only text has any.
    pub(super) fn label_counts(&self) -> Vec<(&str, usize)> {
        let Content::Text(labels, _) = &self.content else { return Vec::new() };
        let mut counts = vec![0; labels.len()];
        self.for_each(|code| counts[code as usize] += 1);
        labels.iter().map(String::as_str).zip(counts).filter(|&(_, rows)| rows > 0).collect()
    }
}

/// Some rows of a column, whose `cells` were read once.
#[cfg(feature = "python")]
struct Taken<'a> {
    source: Arc<dyn Values + 'a>,
    cells: Vec<f64>,
    rows: Vec<u32>,
}

#[cfg(feature = "python")]
impl Values for Taken<'_> {
    fn n_rows(&self) -> usize {
        self.rows.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        for (cell, &row) in out.iter_mut().zip(&self.rows[start..]) {
            *cell = self.cells.get(row as usize).copied().unwrap_or(f64::NAN);
        }
    }

    fn integer(&self, row: usize) -> Option<i128> {
        let row = self.rows[row] as usize;
        (row < self.cells.len()).then(|| self.source.integer(row))?
    }
}

impl fmt::Debug for Column<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        (out.debug_struct("Column").field("name", &self.name))
            .field("n_rows", &self.n_rows())
            .field("content", &self.content)
            .finish()
    }
}

/// Gives each cell's position in a list of the distinct labels, or `u32::MAX` if it is missing.
pub(crate) fn intern<'s>(cells: impl Iterator<Item = Option<&'s [u8]>>) -> (Vec<u32>, Vec<String>) {
    let mut labels = Vec::new();
    let (mut short, mut long) = (FxHashMap::default(), FxHashMap::default());
    let mut position = |label: &'s [u8]| {
        let add = || {
            labels.push(String::from_utf8_lossy(label).into_owned());
            labels.len() as u32 - 1
        };
        if label.len() >= size_of::<u64>() {
            return *long.entry(label).or_insert_with(add);
        }
        // Many labels are short codes, and as one number those are found twice as fast.
        let number = label.iter().fold(1, |number: u64, &byte| number << 8 | u64::from(byte));
        short.get(&number).copied().unwrap_or_else(|| *short.entry(number).or_insert_with(add))
    };
    let mut codes = Vec::new();
    // Unlike `collect`, this runs a chain of chunks as one tight loop for each.
    cells.for_each(|cell| codes.push(cell.map_or(u32::MAX, &mut position)));
    (codes, labels)
}

/// Columns of equal length with distinct names.
///
/// ```
/// use weald::{Column, Table};
///
/// let table = Table::new([
///     Column::numbers("area", vec![71.0, f64::NAN, 120.5]),
///     Column::text("street", [Some("Elm"), Some("Oak"), None]),
/// ])?;
/// assert_eq!(table.n_rows(), 3);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table<'a> {
    pub(super) columns: Vec<Column<'a>>,
    pub(super) named: bool,
    /// Whether the names stand for numbers, or for anything else that is not text.
    pub(crate) has_numbered_columns: bool,
    /// The names of columns that were not read, for the message about one that is absent.
    pub(crate) unread: Vec<String>,
}

impl<'a> Table<'a> {
    /// Gathers columns into a table.
    pub fn new(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let columns = columns.into_iter().collect();
        let table = Self { columns, named: true, has_numbered_columns: false, unread: Vec::new() };
        let n_rows = table.n_rows();
        let mut names = FxHashSet::with_capacity_and_hasher(table.columns.len(), FxBuildHasher);
        for column in &table.columns {
            let length = column.n_rows();
            if length != n_rows {
                let problem = format!("has {length} rows, but the first column has {n_rows}");
                return Err(Error::column(&column.name, problem));
            }
            if !names.insert(column.name()) {
                return Err(Error::column(&column.name, "occurs twice; rename one of them"));
            }
            column.values.as_sparse().map_or(Ok(()), |sparse| sparse.check(&column.name))?;
        }
        Ok(table)
    }

    /// Gathers columns that are matched by position, as those of a matrix are. They are renamed
    /// `x0`, `x1` and so on.
    ///
    /// ```
    /// use weald::ndarray::array;
    /// use weald::{Column, Table};
    ///
    /// let matrix = array![[1.0f32, 2.0], [3.0, 4.0]];
    /// let table = Table::positional(matrix.columns().into_iter().map(|x| Column::numbers("", x)))?;
    /// assert_eq!(table.columns()[1].to_vec(), [2.0, 4.0]);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn positional(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let rename = |(at, column)| Column { name: format!("x{at}"), ..column };
        Ok(Self { named: false, ..Self::new(columns.into_iter().enumerate().map(rename))? })
    }

    /// Borrows an array of rows x features, whose columns are matched by position. NaN is missing.
    pub fn from_array<T>(array: &'a ArrayRef2<T>) -> Result<Self>
    where
        ArrayView1<'a, T>: Values,
    {
        Self::positional((0..array.ncols()).map(|at| Column::numbers("", array.column(at))))
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.columns.first().map_or(0, Column::n_rows)
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// Replaces each column by what `change` makes of it and its position.
    pub fn try_map(
        self,
        mut change: impl FnMut(usize, Column<'a>) -> Result<Column<'a>>,
    ) -> Result<Self> {
        let columns = self.columns.into_iter().enumerate().map(|(at, column)| change(at, column));
        Ok(Self { columns: Self::new(columns.collect::<Result<Vec<_>>>()?)?.columns, ..self })
    }
}
