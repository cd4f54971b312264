//! Sparse matrices, as the adapter in Python hands them over.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::data::PyRows;
use super::schema::PySchema;
use super::table::{PyColumn, PyTable};
use crate::data::{SparseMatrix, SparseRows, Unit};

/// Two arrays of positions, of one type.
#[derive(FromPyObject)]
enum Indices<'py> {
    Short(PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i32>),
    Long(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>),
}

/// A checked copy of a sparse matrix.
#[pyclass(name = "SparseMatrix", module = "weald._weald", frozen)]
pub struct PySparseMatrix(Arc<SparseMatrix>);

#[pymethods]
impl PySparseMatrix {
    /// `indices` are the rows and columns of "coo", or the indptr and indices of "csr" or "csc".
    #[new]
    fn new(
        layout: &str,
        shape: [usize; 2],
        indices: Indices,
        values: PyReadonlyArray1<f64>,
    ) -> PyResult<Self> {
        let values = values.as_slice()?;
        let matrix = match indices {
            Indices::Short(a, b) => read(layout, shape, [a.as_slice()?, b.as_slice()?], values),
            Indices::Long(a, b) => read(layout, shape, [a.as_slice()?, b.as_slice()?], values),
        };
        Ok(Self(Arc::new(matrix?)))
    }

    #[getter]
    fn had_duplicates(&self) -> bool {
        self.0.had_duplicates()
    }

    fn table(&self, is_boolean: bool) -> PyResult<PyTable> {
        Ok(PyTable(self.0.table(unit(is_boolean))?))
    }

    /// The only column.
    fn column(&self, name: &str, is_boolean: bool) -> PyColumn {
        PyColumn(self.0.table_column(0, name, unit(is_boolean)))
    }

    /// The rows, if no cell needs recoding. A table of many columns costs more than a few rows do.
    fn plain_rows(&self, schema: &PySchema) -> Option<PyRows> {
        let rows = SparseRows { schema: Arc::clone(&schema.0), matrix: Arc::clone(&self.0) };
        schema.is_plain(self.0.shape()[1]).then(|| PyRows(Arc::new(rows)))
    }
}

fn unit(is_boolean: bool) -> Unit {
    if is_boolean { Unit::Boolean } else { Unit::Number }
}

fn read<I: Copy + TryInto<usize>>(
    layout: &str,
    shape: [usize; 2],
    [first, second]: [&[I]; 2],
    values: &[f64],
) -> crate::Result<SparseMatrix> {
    match layout {
        "csr" => SparseMatrix::from_csr(shape, first, second, values),
        "csc" => SparseMatrix::from_csc(shape, first, second, values),
        _ => SparseMatrix::from_coo(shape, first, second, values),
    }
}
