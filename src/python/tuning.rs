//! What a search over settings needs: parts of a table, early checks, and many scores from one fit.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray3, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::depythonize;

use super::data::{PyDataset, PyRows, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_here};
use super::tree::PyDecisionTree;
use crate::cart::{DecisionTree, TreeSettings};
use crate::data::Rows;
use crate::data::{Dataset, Subset};
use crate::forest::{ForestSettings, Truncation};
use crate::tree::Limits;

#[pymethods]
impl PyDataset {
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

#[pymethods]
impl PyTarget {
    fn take(&self, picks: PyReadonlyArray1<u32>) -> PyResult<Self> {
        Ok(Self(self.0.take(picks.as_slice()?)?))
    }
}

#[pymethods]
impl PyForest {
    /// Raises as `fit` would. Gives whether rows can be out of bag, and the features per split.
    #[staticmethod]
    fn check(
        dataset: &PyDataset,
        target: &PyTarget,
        settings: &Bound<PyAny>,
    ) -> PyResult<(bool, usize)> {
        let (py, settings): (_, ForestSettings) = (settings.py(), depythonize(settings)?);
        let leaves_rows_out = run_here(py, || settings.check(&dataset.0, &target.0))?;
        Ok((leaves_rows_out, settings.features_per_split(dataset.0.schema())))
    }

    /// `parts` is a list of dicts in the shape of [`Truncation`].
    fn predict_truncated<'py>(
        &self,
        rows: &PyRows,
        parts: &Bound<'py, PyAny>,
        out_of_bag: bool,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (py, parts): (_, Vec<Truncation>) = (parts.py(), depythonize(parts)?);
        let predict = || self.0.predict_truncated(&*rows.0, &parts, out_of_bag);
        Ok(run(py, threads, predict)?.into_pyarray(py))
    }
}

#[pymethods]
impl PyDecisionTree {
    /// Raises as `fit` would.
    #[staticmethod]
    fn check(
        dataset: &PyDataset,
        target: &PyTarget,
        settings: &Bound<PyAny>,
        folds: &Bound<PyAny>,
    ) -> PyResult<()> {
        let (py, settings): (_, TreeSettings) = (settings.py(), depythonize(settings)?);
        let folds = depythonize(folds)?;
        run_here(py, || settings.check(&dataset.0, &target.0, &folds))
    }

    /// As `fit`, for a list of dicts in the shape of [`Limits`].
    #[staticmethod]
    fn fit_each(
        dataset: &PyDataset,
        target: &PyTarget,
        exposure: Option<PyReadonlyArray1<f64>>,
        folds: &Bound<PyAny>,
        settings: &Bound<PyAny>,
        limits: &Bound<PyAny>,
        threads: usize,
    ) -> PyResult<Vec<Self>> {
        let (py, folds, settings) = (folds.py(), depythonize(folds)?, depythonize(settings)?);
        let limits: Vec<Limits> = depythonize(limits)?;
        let exposure = exposure.as_ref().map(|array| array.as_slice()).transpose()?;
        let fit =
            || DecisionTree::fit_each(&dataset.0, &target.0, exposure, &folds, &settings, &limits);
        Ok(run(py, threads, fit)?.into_iter().map(Self).collect())
    }
}
