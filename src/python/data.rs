//! Tables once they are coded: what models are fitted on, and what they answer about.

use std::sync::Arc;

use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::run::run;
use super::schema::PySchema;
use super::table::PyTable;
use crate::data::{Dataset, Notice, Rows, Subset, TableRows, Target};

#[pymethods]
impl PySchema {
    /// Matches a table, and gives the warning about its new levels if it has any.
    fn rows(&self, table: &PyTable) -> PyResult<(PyRows, Option<String>)> {
        let rows = TableRows::new(&self.0, &table.0)?;
        let warning = rows.unseen_levels().as_ref().map(Notice::to_string);
        Ok((PyRows(Arc::new(rows)), warning))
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

    /// Ranks rows whose schema is already agreed.
    #[staticmethod]
    fn from_rows(py: Python, rows: &PyRows, threads: usize) -> PyResult<Self> {
        run(py, threads, || Dataset::from_rows(&*rows.0)).map(|dataset| Self(Arc::new(dataset)))
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(Arc::clone(self.0.schema()))
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    /// Some rows to predict, or without `picks`, all.
    fn pick(&self, picks: Option<PyReadonlyArray1<u32>>) -> PyResult<PyRows> {
        let dataset = Arc::clone(&self.0);
        Ok(PyRows(match picks {
            Some(picks) => Arc::new(Subset::new(dataset, picks.to_vec()?)?),
            None => dataset,
        }))
    }

    /// Some rows to fit on.
    fn take(&self, py: Python, picks: PyReadonlyArray1<u32>, threads: usize) -> PyResult<Self> {
        let subset = Subset::new(Arc::clone(&self.0), picks.to_vec()?)?;
        Ok(Self(Arc::new(run(py, threads, || Dataset::from_rows(&subset))?)))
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

    fn grouped(&self, labels: PyReadonlyArray1<isize>) -> PyResult<Self> {
        Ok(Self(self.0.clone().grouped(labels.as_slice()?)?))
    }

    fn take(&self, picks: PyReadonlyArray1<u32>) -> PyResult<Self> {
        Ok(Self(self.0.take(picks.as_slice()?)?))
    }
}
