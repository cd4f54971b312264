//! What forests, single trees and AutoForests answer alike.

use numpy::{IntoPyArray, PyArray4, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pythonize::pythonize;

use super::auto::PyAutoForest;
use super::convert::{Array1, Array2, Array3};
use super::data::{PyRows, PyTarget};
use super::forest::PyForest;
use super::inspection::PyAxis;
use super::metrics::PyMetrics;
use super::onnx;
use super::run::{run, run_here, run_over_rows};
use super::schema::PySchema;
use super::tree::PyDecisionTree;
use crate::analysis::{Axis, held_out_importance, leading_reasons};
use crate::data::Rows;
use crate::metrics::Metrics;

fn plain_axes(axes: &[Bound<PyAxis>]) -> Vec<Axis> {
    axes.iter().map(|axis| axis.get().axis.clone()).collect()
}

macro_rules! model_methods {
    ($model:ty) => {
        #[pymethods]
        impl $model {
            #[getter]
            fn schema(&self) -> PySchema {
                PySchema(self.0.schema().clone())
            }

            #[getter]
            fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                Ok(pythonize(py, self.0.settings())?)
            }

            #[getter]
            fn costs(&self) -> Option<Vec<(String, String, f64)>> {
                self.0.settings().costs.clone().map(Into::into)
            }

            #[getter]
            fn n_targets(&self) -> usize {
                self.0.outcome().n_targets()
            }

            #[getter]
            fn class_lists(&self) -> Vec<&[String]> {
                self.0.outcome().class_lists()
            }

            /// Scores its own predictions. The target's classes are matched to its own by label.
            fn metrics(
                &self,
                py: Python,
                predictions: PyReadonlyArray2<f64>,
                target: &PyTarget,
            ) -> PyResult<PyMetrics> {
                let (predictions, outcome) = (predictions.as_array(), self.0.outcome());
                let coded = target.0.coded_as(outcome)?;
                let costs = self.0.settings().costs.as_ref();
                run_here(py, || Metrics::of_model(outcome, costs, predictions, &coded))
                    .map(PyMetrics)
            }

            fn predict<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                threads: usize,
            ) -> PyResult<Array2<'py>> {
                let values = run_over_rows(py, threads, &*rows.0, |rows| self.0.predict(rows))?;
                Ok(values.into_pyarray(py))
            }

            /// Predicts with a group of features shuffled. Each `repeat` is another shuffle.
            fn predict_shuffled<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                target: &PyTarget,
                group: Vec<usize>,
                repeat: u64,
                threads: usize,
            ) -> PyResult<Array2<'py>> {
                let predict = || self.0.predict(&rows.shuffled(target, &group, repeat)?);
                Ok(run(py, threads, predict)?.into_pyarray(py))
            }

            fn held_out_importance<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                target: &PyTarget,
                groups: Vec<Vec<usize>>,
                n_repeats: usize,
                threads: usize,
            ) -> PyResult<(Array1<'py>, Array1<'py>)> {
                let (outcome, predict) = (self.0.outcome(), |rows: &dyn Rows| self.0.predict(rows));
                let found = run(py, threads, || {
                    held_out_importance(outcome, predict, &*rows.0, &target.0, &groups, n_repeats)
                })?;
                Ok((found.importance.into_pyarray(py), found.std_error.into_pyarray(py)))
            }

            fn to_onnx(&self, py: Python, name: &str, classes: Option<&[u8]>) -> PyResult<Vec<u8>> {
                onnx::to_onnx(py, &self.0, name, classes)
            }

            fn expected_value<'py>(
                &self,
                py: Python<'py>,
                threads: usize,
            ) -> PyResult<Array1<'py>> {
                Ok(run(py, threads, || Ok(self.0.expected_value()))?.into_pyarray(py))
            }

            fn shap_values<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                threads: usize,
            ) -> PyResult<Array3<'py>> {
                Ok(run(py, threads, || self.0.shap_values(&*rows.0))?.into_pyarray(py))
            }

            fn shap_interaction_values<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                threads: usize,
            ) -> PyResult<Bound<'py, PyArray4<f64>>> {
                Ok(run(py, threads, || self.0.shap_interaction_values(&*rows.0))?.into_pyarray(py))
            }

            /// Gives the outputs, the features and their contributions.
            fn leading_reasons<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                choices: Vec<(usize, usize)>,
                top: usize,
                threads: usize,
            ) -> PyResult<(Array2<'py, u32>, Array3<'py, u32>, Array3<'py>)> {
                let choices: Vec<_> = choices.into_iter().map(|(start, end)| start..end).collect();
                let found = run(py, threads, || leading_reasons(&self.0, &*rows.0, &choices, top))?;
                Ok((
                    found.outputs.into_pyarray(py),
                    found.features.into_pyarray(py),
                    found.contributions.into_pyarray(py),
                ))
            }

            fn partial_dependence<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                axes: Vec<Bound<PyAxis>>,
                weights: Option<PyReadonlyArray1<f64>>,
                exact: bool,
                threads: usize,
            ) -> PyResult<Array2<'py>> {
                let (rows, axes) = (&*rows.0, plain_axes(&axes));
                let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
                let curve = || match weights {
                    _ if !exact => self.0.estimated_partial_dependence(rows, &axes, weights),
                    Some(weights) => self.0.weighted_partial_dependence(rows, &axes, weights),
                    None => self.0.partial_dependence(rows, &axes),
                };
                Ok(run(py, threads, curve)?.into_pyarray(py))
            }

            fn individual_curves<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                axes: Vec<Bound<PyAxis>>,
                threads: usize,
            ) -> PyResult<Array3<'py>> {
                let axes = plain_axes(&axes);
                let curves = run(py, threads, || self.0.individual_curves(&*rows.0, &axes))?;
                Ok(curves.into_pyarray(py))
            }
        }
    };
}

model_methods!(PyAutoForest);
model_methods!(PyForest);
model_methods!(PyDecisionTree);
