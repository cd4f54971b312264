//! A numpy array of any numeric type and memory order.

use std::ops::Range;
use std::sync::Arc;

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::scalar::Scalar;
use crate::data::{Column, Unit, Values};

/// A view of a two-dimensional array, or of a one-dimensional one as a single column.
pub struct Matrix {
    /// Keeps the cells alive. numpy refuses to resize an array that has other references.
    _array: Py<PyUntypedArray>,
    first: *const u8,
    shape: [usize; 2],
    strides: [isize; 2],
    scalar: Scalar,
    unit: Unit,
}

// SAFETY: the cells are only read, and live as long as the view does.
unsafe impl Send for Matrix {}
// SAFETY: as above.
unsafe impl Sync for Matrix {}

impl Matrix {
    /// Views an array, unless its cells are not machine numbers in the machine's byte order.
    pub fn view(array: &Bound<PyUntypedArray>) -> Option<Self> {
        let dtype = array.dtype();
        let scalar = match (dtype.kind(), dtype.itemsize()) {
            _ if dtype.is_native_byteorder() == Some(false) => return None,
            (b'i', 1) => Scalar::I8,
            (b'i', 2) => Scalar::I16,
            (b'i', 4) => Scalar::I32,
            (b'i', 8) => Scalar::I64,
            (b'u' | b'b', 1) => Scalar::U8,
            (b'u', 2) => Scalar::U16,
            (b'u', 4) => Scalar::U32,
            (b'u', 8) => Scalar::U64,
            (b'f', 2) => Scalar::F16,
            (b'f', 4) => Scalar::F32,
            (b'f', 8) => Scalar::F64,
            _ => return None,
        };
        let (shape, strides) = match (array.shape(), array.strides()) {
            (&[rows], &[stride]) => ([rows, 1], [stride, 0]),
            (&[rows, columns], &[down, across]) => ([rows, columns], [down, across]),
            _ => return None,
        };
        let unit = if dtype.kind() == b'b' { Unit::Boolean } else { Unit::Number };
        // SAFETY: `array` is a live array object.
        let first = unsafe { (*array.as_array_ptr()).fields.data }.cast_const().cast();
        Some(Self { _array: array.clone().unbind(), first, shape, strides, scalar, unit })
    }

    /// Views an array that the caller has already converted.
    pub fn new(array: &Bound<PyUntypedArray>) -> PyResult<Self> {
        let refusal = || format!("cannot read an array of {} as numbers", array.dtype());
        Self::view(array).ok_or_else(|| PyTypeError::new_err(refusal()))
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Fills `out` with a column's cells from row `start` on.
    pub fn read(&self, column: usize, start: usize, out: &mut [f64]) {
        let first = self.address(column, start..start + out.len());
        // SAFETY: these cells are within the array's shape.
        unsafe { self.scalar.read(first, self.strides[0], out) }
    }

    /// Where the first of some cells of a column is.
    fn address(&self, column: usize, rows: Range<usize>) -> *const u8 {
        assert!(column < self.shape[1] && rows.end <= self.shape[0]);
        let [down, across] = self.strides;
        self.first.wrapping_offset(rows.start as isize * down + column as isize * across)
    }

    /// Whether the cells of a row lie closer together than those of a column.
    pub fn is_stored_by_row(&self) -> bool {
        self.strides[1].abs() < self.strides[0].abs()
    }

    /// Fills `out` with a row's cells.
    pub fn read_row(&self, row: usize, out: &mut [f64]) {
        assert!(row < self.shape[0] && out.len() <= self.shape[1]);
        let [down, across] = self.strides;
        // SAFETY: these cells are within the array's shape.
        unsafe { self.scalar.read(self.first.wrapping_offset(row as isize * down), across, out) }
    }

    /// One column, which keeps the array alive.
    pub fn column(self: &Arc<Self>, at: usize, name: impl Into<String>) -> Column<'static> {
        Column::measures(name, MatrixColumn(Arc::clone(self), at), self.unit)
    }
}

struct MatrixColumn(Arc<Matrix>, usize);

impl Values for MatrixColumn {
    fn n_rows(&self) -> usize {
        self.0.shape[0]
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        self.0.read(self.1, start, out);
    }

    fn integer(&self, row: usize) -> Option<i128> {
        // SAFETY: this cell is within the array's shape.
        unsafe { self.0.scalar.integer(self.0.address(self.1, row..row + 1)) }
    }
}
