//! Tables once they are coded: what models are fitted on, and what they answer about.

use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::input::Matrix;
use super::run::run;
use super::table::PyTable;
use crate::data::{Dataset, Kind, Notice, Rows, Schema, TableRows, Target, Unit};

/// What each column means to a model.
#[pyclass(name = "Schema", module = "weald._weald", frozen)]
pub struct PySchema(pub Arc<Schema>);

#[pymethods]
impl PySchema {
    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.features.iter().map(|feature| feature.name.as_str()).collect()
    }

    #[getter]
    fn named(&self) -> bool {
        self.0.named
    }

    /// Matches a table, and gives the warning about its new levels if it has any.
    fn rows(&self, table: &PyTable) -> PyResult<(PyRows, Option<String>)> {
        let rows = TableRows::new(&self.0, &table.0)?;
        let warning = rows.unseen_levels().as_ref().map(Notice::to_string);
        Ok((PyRows(Arc::new(rows)), warning))
    }

    /// A short cut for a matrix whose cells need no recoding, with no work per column.
    fn plain_rows(&self, array: &Bound<PyUntypedArray>) -> Option<PyRows> {
        let is_plain = |kind: &Kind| matches!(kind, Kind::Numeric(Unit::Number | Unit::Boolean));
        let features = &self.0.features;
        let fits = matches!(array.shape(), &[_, columns] if columns == features.len())
            && features.iter().all(|feature| is_plain(&feature.kind));
        let matrix = fits.then(|| Matrix::view(array))??;
        Some(PyRows(Arc::new(PlainRows { schema: Arc::clone(&self.0), matrix })))
    }
}

struct PlainRows {
    schema: Arc<Schema>,
    matrix: Matrix,
}

impl Rows for PlainRows {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.matrix.shape()[0]
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.matrix.read(feature, start, out);
    }
}

/// Rows in a model's coding.
#[pyclass(name = "Rows", module = "weald._weald", frozen)]
pub struct PyRows(pub Arc<dyn Rows + Send>);

#[pymethods]
impl PyRows {
    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }
}

/// A ranked training table.
#[pyclass(name = "Dataset", module = "weald._weald", frozen)]
pub struct PyDataset(pub Arc<Dataset>);

#[pymethods]
impl PyDataset {
    /// Ranks a table, and gives the warnings about it.
    #[staticmethod]
    fn encode(py: Python, table: &PyTable, threads: usize) -> PyResult<(Self, Vec<String>)> {
        run(py, threads, || {
            let dataset = Dataset::new(&table.0)?;
            let notices = dataset.schema().notices(&table.0);
            Ok((Self(Arc::new(dataset)), notices.iter().map(Notice::to_string).collect()))
        })
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(Arc::clone(self.0.schema()))
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }
}

/// Checked targets and weights.
#[pyclass(name = "Target", module = "weald._weald", frozen)]
pub struct PyTarget(pub Target);

#[pymethods]
impl PyTarget {
    #[staticmethod]
    fn numbers(values: PyReadonlyArray1<f64>) -> PyResult<Self> {
        Ok(Self(Target::numbers(values.as_slice()?)?))
    }

    #[staticmethod]
    fn classes(codes: PyReadonlyArray1<u32>, labels: Vec<String>) -> PyResult<Self> {
        Ok(Self(Target::classes(codes.as_slice()?, labels)?))
    }

    fn weighted(&self, weights: PyReadonlyArray1<f64>) -> PyResult<Self> {
        Ok(Self(self.0.clone().weighted(weights.as_slice()?)?))
    }
}
