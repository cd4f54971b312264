//! The fitted isolation forest.

use std::collections::BTreeSet;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};

use super::arrays::{node_arrays, non_numeric_splits};
use super::convert::{Array1, Array2};
use super::data::PyRows;
use super::run::{run, run_over_rows, run_with_progress};
use super::schema::PySchema;
use super::table::PyTable;
use crate::data::{Schema, TableRows, Warning};
use crate::{Criterion, IsolationForest, IsolationSettings};

/// Random trees, and the rarity of each value.
#[pyclass(name = "IsolationForest", module = "weald._weald", frozen)]
pub struct PyIsolationForest(pub IsolationForest);

#[pymethods]
impl PyIsolationForest {
    /// Codes a training table by its own schema, and gives the warnings about it.
    #[staticmethod]
    fn encode(py: Python, table: &PyTable, threads: usize) -> PyResult<(PyRows, Vec<String>)> {
        run(py, threads, || {
            let schema = Arc::new(Schema::of(&table.0));
            let warnings = schema.warnings(&table.0).iter().map(Warning::to_string).collect();
            Ok((PyRows(Arc::new(TableRows::new(&schema, &table.0)?)), warnings))
        })
    }

    /// Grows a forest, or with an `earlier` one, the trees that it lacks.
    #[staticmethod]
    fn fit(
        settings: &Bound<PyAny>,
        rows: &PyRows,
        weights: Option<PyReadonlyArray1<f64>>,
        earlier: Option<&Self>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (py, settings) = (settings.py(), depythonize::<IsolationSettings>(settings)?);
        let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let fit = || match earlier {
            Some(earlier) => earlier.0.grow_on(&*rows.0, weights, &settings),
            None => IsolationForest::fit_rows(&*rows.0, weights, &settings),
        };
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(self.0.schema().clone())
    }

    #[getter]
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.settings())?)
    }

    #[getter]
    fn n_trees(&self) -> usize {
        self.0.trees().len()
    }

    #[getter]
    fn sample_size(&self) -> usize {
        self.0.sample_size()
    }

    #[getter]
    fn offset(&self) -> f64 {
        self.0.offset()
    }

    fn drawn_rows<'py>(&self, py: Python<'py>) -> Vec<Array1<'py, u32>> {
        self.0.drawn_rows().map(|rows| PyArray1::from_slice(py, rows)).collect()
    }

    fn drawn_features<'py>(&self, py: Python<'py>) -> Vec<Array1<'py, u32>> {
        self.0.drawn_features().map(|features| PyArray1::from_slice(py, &features)).collect()
    }

    fn score_samples<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Array1<'py>> {
        let scores = run_over_rows(py, threads, &*rows.0, |rows| self.0.score_samples(rows))?;
        Ok(scores.into_pyarray(py))
    }

    fn expected_value(&self, py: Python, threads: usize) -> PyResult<f64> {
        run(py, threads, || Ok(self.0.expected_value()))
    }

    fn shap_values<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Array2<'py>> {
        Ok(run(py, threads, || self.0.shap_values(&*rows.0))?.into_pyarray(py))
    }

    /// For every tree. The values are path lengths, and the impurities their variances.
    fn node_arrays<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let trees = self.0.trees().iter();
        trees.map(|tree| node_arrays(py, tree, tree.stats(Criterion::SquaredError), 1.0)).collect()
    }

    fn non_numeric_splits(&self) -> BTreeSet<usize> {
        non_numeric_splits(self.0.schema(), self.0.trees())
    }
}
