//! What a search over settings needs: early checks, and many scores from one fit.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::convert::Array3;
use super::data::{PyDataset, PyRows, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_here};
use super::tree::PyDecisionTree;
use crate::cart::{DecisionTree, Folds, TreeSettings};
use crate::data::Rows;
use crate::forest::{ForestSettings, Truncation};
use crate::tree::{Growth, Limits};

#[pymethods]
impl PyTarget {
    fn can_be_truncated(&self, growth: Growth, reweighted: bool) -> bool {
        growth.can_be_truncated(&self.0, reweighted)
    }
}

#[pymethods]
impl PyForest {
    /// Raises as `fit` would. Gives whether rows can be out of bag, and the features per split.
    #[staticmethod]
    fn check(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: ForestSettings,
    ) -> PyResult<(bool, usize)> {
        let leaves_rows_out = run_here(py, || settings.check(&dataset.0, &target.0))?;
        Ok((leaves_rows_out, settings.features_per_split(dataset.0.schema())))
    }

    fn predict_truncated<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        parts: Vec<Truncation>,
        out_of_bag: bool,
        threads: usize,
    ) -> PyResult<Array3<'py>> {
        let predict = || self.0.predict_truncated(&*rows.0, &parts, out_of_bag);
        Ok(run(py, threads, predict)?.into_pyarray(py))
    }
}

#[pymethods]
impl PyDecisionTree {
    /// Raises as `fit` would.
    #[staticmethod]
    fn check(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: TreeSettings,
        folds: Folds,
    ) -> PyResult<()> {
        run_here(py, || settings.check(&dataset.0, &target.0, &folds))
    }

    #[staticmethod]
    #[expect(clippy::too_many_arguments, reason = "they are those of `fit`, and the limits")]
    fn fit_each(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        exposure: Option<PyReadonlyArray1<f64>>,
        folds: Folds,
        settings: TreeSettings,
        limits: Vec<Limits>,
        threads: usize,
    ) -> PyResult<Vec<Self>> {
        let exposure = exposure.as_ref().map(|array| array.as_slice()).transpose()?;
        let fit =
            || DecisionTree::fit_each(&dataset.0, &target.0, exposure, &folds, &settings, &limits);
        Ok(run(py, threads, fit)?.into_iter().map(Self).collect())
    }
}
