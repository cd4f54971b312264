//! Rows that can be coded without building a table, which costs more than predicting one row does.
//!
//! Each fast path declines anything unusual, so that every error and warning has one source.

use std::sync::Arc;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{
    PyBool, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyInt, PyString, PyTuple, PyTzInfo,
};
use rustc_hash::FxHashMap;

use super::data::PyRows;
use super::input::{Matrix, read_arrow};
use super::schema::PySchema;
use crate::data::{Cell, Feature, Kind, Rows, Schema, Unit};

#[pymethods]
impl PySchema {
    /// Views a matrix whose cells need no recoding.
    fn plain_rows(&self, array: &Bound<PyUntypedArray>) -> Option<PyRows> {
        let fits = matches!(array.shape(), &[_, columns] if self.is_plain(columns));
        let cells = fits.then(|| Matrix::view(array))??;
        Some(PyRows(Arc::new(Coded { schema: Arc::clone(&self.0), cells })))
    }

    /// Codes the only `row` of a polars `frame`, whose columns have these `names`.
    fn one_row(
        &self,
        frame: &Bound<PyAny>,
        names: Vec<PyBackedStr>,
        row: &Bound<PyTuple>,
    ) -> Option<PyRows> {
        let by_name: FxHashMap<&str, _> = names.iter().map(|name| &**name).zip(row).collect();
        self.code_row(|Feature { name, kind }| {
            // Python's times have no nanoseconds, so these are read from the column.
            code(kind, by_name.get(name.as_str()), |_| {
                let series = frame.call_method1(intern!(frame.py(), "get_column"), (name,)).ok()?;
                let column = read_arrow(name, &series, false).ok()?;
                Some((column.content.unit()?, *column.to_vec().first()?))
            })
        })
    }

    /// Codes one record.
    fn one_record(&self, record: &Bound<PyDict>) -> Option<PyRows> {
        self.code_row(|Feature { name, kind }| {
            code(kind, record.get_item(name).ok()?.as_ref(), |cell| since_1970(cell).ok()?)
        })
    }
}

impl PySchema {
    /// Whether a matrix of this many columns needs no recoding.
    pub(super) fn is_plain(&self, n_columns: usize) -> bool {
        let features = &self.0.features;
        n_columns == features.len() && features.iter().all(|feature| feature.kind.is_plain_number())
    }

    fn code_row(&self, code: impl Fn(&Feature) -> Option<f64>) -> Option<PyRows> {
        let features = self.0.named.then_some(&self.0.features)?;
        let cells: Vec<_> = features.iter().map(code).collect::<Option<_>>()?;
        Some(PyRows(Arc::new(Coded { schema: Arc::clone(&self.0), cells })))
    }
}

/// Codes a number, a known level, or a cell that `read_time` gives in the feature's own scale.
fn code(
    kind: &Kind,
    cell: Option<&Bound<PyAny>>,
    read_time: impl Fn(&Bound<PyAny>) -> Option<(Unit, f64)>,
) -> Option<f64> {
    let cell = match (kind, cell) {
        (Kind::Identifier | Kind::Empty, _) => return Some(f64::NAN),
        (_, Some(cell)) if cell.is_none() => return Some(f64::NAN),
        (_, cell) => cell?,
    };
    let value = if let Some(unit) = kind.unit().filter(|unit| unit.is_time()) {
        Cell::Number(read_time(cell).filter(|(own, _)| unit.stands_in_for(*own))?.1)
    } else if cell.is_instance_of::<PyFloat>() || cell.is_instance_of::<PyInt>() {
        if kind.unit().is_none() && cell.is_instance_of::<PyBool>() {
            return None;
        }
        Cell::Number(cell.extract().ok()?)
    } else {
        Cell::Label(cell.cast::<PyString>().ok()?.to_str().ok()?)
    };
    kind.code(value).filter(|code| !code.is_nan() || matches!(kind, Kind::Numeric(_)))
}

/// A Python date or datetime in microseconds.
fn since_1970(cell: &Bound<PyAny>) -> PyResult<Option<(Unit, f64)>> {
    let py = cell.py();
    let midnight = |zone| PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, zone).map(Bound::into_any);
    let utc = PyTzInfo::utc(py)?;
    let (unit, epoch) = if cell.is_exact_instance_of::<PyDate>() {
        (Unit::Date, PyDate::new(py, 1970, 1, 1)?.into_any())
    } else if !cell.is_exact_instance_of::<PyDateTime>() {
        return Ok(None);
    } else if cell.getattr(intern!(py, "tzinfo"))?.is_none() {
        (Unit::NaiveDatetime, midnight(None)?)
    } else {
        (Unit::ZonedDatetime, midnight(Some(&utc))?)
    };
    Ok(Some((unit, cell.sub(epoch)?.div(PyDelta::new(py, 0, 0, 1, false)?)?.extract()?)))
}

/// Cells that are already in a schema's order and coding.
struct Coded<Cells> {
    schema: Arc<Schema>,
    cells: Cells,
}

impl Rows for Coded<Matrix> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.cells.shape()[0]
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.cells.read(feature, start, out);
    }

    fn is_stored_by_row(&self) -> bool {
        self.cells.is_stored_by_row()
    }

    fn read_row(&self, row: usize, out: &mut [f64]) {
        self.cells.read_row(row, out);
    }
}

impl Rows for Coded<Vec<f64>> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        1
    }

    fn read(&self, feature: usize, _: usize, out: &mut [f64]) {
        out.fill(self.cells[feature]);
    }
}
