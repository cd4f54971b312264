//! Columns and tables as the adapter in Python hands them over.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rustc_hash::FxHashSet;

use super::convert::Array1;
use super::input::{Matrix, read_arrow};
use crate::data::{Column, Content, Table, Unit};
use crate::limits;

/// One column of a table, or a target or weights.
#[pyclass(name = "Column", module = "weald._weald", frozen)]
pub struct PyColumn(pub Column<'static>);

#[pymethods]
impl PyColumn {
    #[staticmethod]
    fn from_array(name: &str, array: &Bound<PyUntypedArray>) -> PyResult<Self> {
        Ok(Self(Arc::new(Matrix::new(array)?).column(0, name)))
    }

    #[staticmethod]
    fn from_arrow(name: &str, series: &Bound<PyAny>, training: bool) -> PyResult<Self> {
        read_arrow(name, series, training).map(Self)
    }

    /// For integers that Arrow has no type for.
    #[staticmethod]
    fn from_integers(name: &str, cells: Vec<Option<i128>>) -> Self {
        Self(Column::numbers(name, cells))
    }

    #[staticmethod]
    fn from_codes(name: &str, codes: PyReadonlyArray1<i32>, labels: Vec<String>) -> Self {
        Self(Column::dictionary(name, codes.as_array().to_vec(), labels))
    }

    /// The cells at these rows. A negative row gives a missing cell.
    fn take(&self, rows: PyReadonlyArray1<i32>) -> Self {
        Self(self.0.clone().take(rows.as_array().iter().map(|row| row.cast_unsigned()).collect()))
    }

    fn exact_levels(&self) -> Self {
        Self(self.0.clone().exact_levels())
    }

    fn categorical(&self) -> Self {
        Self(self.0.clone().categorical())
    }

    fn ordered(&self, levels: Vec<f64>) -> Self {
        Self(self.0.clone().ordered(&levels))
    }

    fn ordinal(&self) -> PyResult<Self> {
        Ok(Self(self.0.clone().ordinal()?))
    }

    /// The labels of a text column, in no particular order.
    #[getter]
    fn labels(&self) -> Option<Vec<&str>> {
        let Content::Text(labels, _) = &self.0.content else { return None };
        Some(labels.iter().map(String::as_str).collect())
    }

    #[getter]
    fn is_temporal(&self) -> bool {
        self.0.content.unit().is_some_and(Unit::is_time)
    }

    /// Each cell's number, or its position in `labels`, or NaN.
    fn cells<'py>(&self, py: Python<'py>) -> Array1<'py> {
        PyArray1::from_vec(py, self.0.to_vec())
    }
}

/// The features of some rows, not yet matched to a model.
#[pyclass(name = "Table", module = "weald._weald", frozen)]
pub struct PyTable(pub Table<'static>);

impl PyTable {
    fn new(columns: impl IntoIterator<Item = Column<'static>>, named: bool) -> PyResult<Self> {
        Ok(Self(if named { Table::new(columns) } else { Table::positional(columns) }?))
    }
}

#[pymethods]
impl PyTable {
    #[staticmethod]
    fn from_columns(columns: Vec<Bound<PyColumn>>, named: bool) -> PyResult<Self> {
        Self::new(columns.iter().map(|column| column.get().0.clone()), named)
    }

    /// Reads many columns in one call, which matters on a wide table of few rows.
    #[staticmethod]
    fn from_arrow(
        names: Vec<PyBackedStr>,
        series: Vec<Bound<PyAny>>,
        training: bool,
    ) -> PyResult<Self> {
        let read = |(name, series): (&PyBackedStr, _)| read_arrow(name, series, training);
        Self::new(names.iter().zip(&series).map(read).collect::<PyResult<Vec<_>>>()?, true)
    }

    #[staticmethod]
    fn from_matrix(array: &Bound<PyUntypedArray>, names: Option<Vec<String>>) -> PyResult<Self> {
        let matrix = Arc::new(Matrix::new(array)?);
        limits::FEATURES.check("X", matrix.shape()[1])?;
        let named = names.is_some();
        let mut names = names.into_iter().flatten();
        let column = |at| matrix.column(at, names.next().unwrap_or_default());
        Self::new((0..matrix.shape()[1]).map(column), named)
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.columns().iter().map(Column::name).collect()
    }

    fn is_text(&self, position: usize) -> bool {
        matches!(self.0.columns()[position].content, Content::Text(..))
    }

    /// The rows on which the column at a position is missing.
    fn missing_rows<'py>(&self, py: Python<'py>, position: usize) -> Array1<'py, usize> {
        let cells = self.0.columns()[position].to_vec();
        PyArray1::from_iter(py, (0..cells.len()).filter(|&row| cells[row].is_nan()))
    }

    /// Some cells of the column at a position, as a user reads them. A missing one is None.
    fn texts(&self, position: usize, rows: PyReadonlyArray1<usize>) -> Vec<Option<String>> {
        let column = self.0.columns()[position].clone().exact_levels();
        let cells = column.to_vec();
        let text = |cell: f64| match &column.content {
            Content::Text(labels, _) => labels[cell as usize].clone(),
            Content::Numbers(Unit::Boolean) => (cell != 0.0).to_string(),
            // A single-precision 0.1 would otherwise be 0.10000000149011612.
            Content::Numbers(Unit::Number) if is_widened(cell) => (cell as f32).to_string(),
            other => other.unit().unwrap_or(Unit::Number).text(cell),
        };
        let picked = rows.as_array().into_iter().map(|&row| cells[row]);
        picked.map(|cell| (!cell.is_nan()).then(|| text(cell))).collect()
    }

    /// The same table, knowing the names of the columns that were not read.
    fn beside(&self, unread: Vec<String>) -> Self {
        let mut table = self.0.clone();
        table.unread = unread;
        Self(table)
    }

    /// The same table, knowing that none of its names was text.
    fn numbered(&self) -> Self {
        let mut table = self.0.clone();
        table.has_numbered_columns = true;
        Self(table)
    }

    /// The same table, with the columns at these positions declared categorical or ordinal.
    fn declare(&self, categorical: FxHashSet<usize>, ordinal: FxHashSet<usize>) -> PyResult<Self> {
        let declare = |at, column: Column<'static>| match at {
            _ if categorical.contains(&at) => Ok(column.categorical().declared()),
            _ if ordinal.contains(&at) => column.declared().ordinal(),
            _ => Ok(column),
        };
        Ok(Self(self.0.clone().try_map(declare)?))
    }
}

/// Whether a number has many digits only because it once was an `f32`.
fn is_widened(number: f64) -> bool {
    f64::from(number as f32) == number && (number * 1024.0).fract() != 0.0
}
