//! Tables once they are coded: what models are fitted on, and what they answer about.

use std::collections::BTreeMap;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use super::convert::Array1;
use super::run::run;
use super::schema::PySchema;
use super::table::{PyColumn, PyTable};
use crate::data::{Dataset, Rows, Subset, TableRows, Target, TimeRange, Warning};

#[pymethods]
impl PySchema {
    /// Matches a table, and gives the warnings about it.
    fn rows(&self, table: &PyTable) -> PyResult<(PyRows, Vec<String>)> {
        let rows = TableRows::new(&self.0, &table.0)?;
        let warnings = [rows.unseen_levels(), rows.empty_columns()];
        let warnings = warnings.iter().flatten().map(Warning::to_string).collect();
        Ok((PyRows(Arc::new(rows)), warnings))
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

    /// One feature's cells, as a model reads them.
    fn column<'py>(&self, py: Python<'py>, feature: usize) -> PyResult<Array1<'py>> {
        if !self.0.schema().features.get(feature).is_some_and(|own| own.kind.is_read()) {
            return Err(PyIndexError::new_err(format!("feature {feature} is not read")));
        }
        let mut cells = vec![0.0; self.0.n_rows()];
        self.0.read(feature, 0, &mut cells);
        Ok(cells.into_pyarray(py))
    }

    fn fingerprint(&self, py: Python, threads: usize) -> PyResult<u64> {
        run(py, threads, || Ok(self.0.fingerprint()))
    }

    fn has_fingerprint(&self, py: Python, kept: u64, threads: usize) -> PyResult<bool> {
        run(py, threads, || Ok(self.0.has_fingerprint(kept)))
    }

    /// The dates or times that most rows lie beyond the training range of.
    fn beyond_training_range(&self) -> Vec<usize> {
        TimeRange::exceeded_by(&*self.0).map(|range| range.feature).collect()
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
            let warnings = dataset.schema().warnings(&table.0);
            Ok((Self(Arc::new(dataset)), warnings.iter().map(Warning::to_string).collect()))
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

    /// The features that have a column's value on every row.
    fn copies_of(&self, column: &PyColumn) -> Vec<&str> {
        self.0.copies_of(&column.0)
    }

    /// By feature, the values of each column whose rows can lie on a threshold.
    fn grid_values<'py>(&self, py: Python<'py>) -> BTreeMap<usize, Array1<'py>> {
        self.0.grid_values().map(|(feature, values)| (feature, values.into_pyarray(py))).collect()
    }

    fn repeated_fraction(&self, py: Python, target: &PyTarget) -> PyResult<Option<f64>> {
        run(py, 1, || Ok(self.0.repeated_fraction(&target.0)))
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

    #[staticmethod]
    fn from_columns(columns: Vec<Bound<Self>>) -> PyResult<Self> {
        let columns: Vec<_> = columns.iter().map(|column| column.get().0.clone()).collect();
        Ok(Self(Target::from_columns(&columns)?))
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
