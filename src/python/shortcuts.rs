//! Rows that can be coded without building a table, which costs more than predicting one row does.
//!
//! Each short cut declines anything unusual, so that every error and warning has one source.

use std::sync::Arc;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyFloat, PyInt, PyString, PyTuple};
use rustc_hash::FxHashMap;

use super::data::PyRows;
use super::input::Matrix;
use super::schema::PySchema;
use crate::data::{Cell, Feature, Kind, Rows, Schema, Unit};

#[pymethods]
impl PySchema {
    /// Views a matrix whose cells need no recoding.
    fn plain_rows(&self, array: &Bound<PyUntypedArray>) -> Option<PyRows> {
        let features = &self.0.features;
        let fits = matches!(array.shape(), &[_, columns] if columns == features.len())
            && features.iter().all(|feature| is_plain(&feature.kind));
        let cells = fits.then(|| Matrix::view(array))??;
        Some(PyRows(Arc::new(Coded { schema: Arc::clone(&self.0), cells })))
    }

    /// Codes one row of plain numbers and known labels.
    fn one_row(&self, names: Vec<PyBackedStr>, row: &Bound<PyTuple>) -> Option<PyRows> {
        if !self.0.named {
            return None;
        }
        let by_name: FxHashMap<&str, _> = names.iter().map(|name| &**name).zip(row).collect();
        let code = |feature: &Feature| code(&feature.kind, by_name.get(feature.name.as_str())?);
        let cells: Vec<_> = self.0.features.iter().map(code).collect::<Option<_>>()?;
        Some(PyRows(Arc::new(Coded { schema: Arc::clone(&self.0), cells })))
    }
}

fn is_plain(kind: &Kind) -> bool {
    matches!(kind, Kind::Numeric(Unit::Number | Unit::Boolean))
}

fn code(kind: &Kind, cell: &Bound<PyAny>) -> Option<f64> {
    let is_number = || cell.is_instance_of::<PyFloat>() || cell.is_instance_of::<PyInt>();
    match kind {
        Kind::Identifier | Kind::Empty => Some(f64::NAN),
        _ if cell.is_none() => Some(f64::NAN),
        _ if is_plain(kind) && is_number() => cell.extract().ok(),
        _ => {
            let label = cell.cast::<PyString>().ok()?.to_str().ok()?;
            kind.code(Cell::Label(label)).filter(|position| !position.is_nan())
        }
    }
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
