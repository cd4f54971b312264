//! Permutation importance, SHAP values and partial dependence.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::prelude::*;

use super::data::{PyRows, PySchema, PyTarget};
use super::forest::PyForest;
use super::run::run;
use super::tree::PyDecisionTree;
use crate::analysis::{self, Axis, ScoredRows};
use crate::data::{Kind, Levels, Schema};

type Vector<'py> = Bound<'py, PyArray1<f64>>;
type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type Cube<'py> = Bound<'py, PyArray3<f64>>;

/// A feature, and the values that partial dependence sets it to.
#[pyclass(name = "Axis", module = "weald._weald", frozen)]
pub struct PyAxis {
    axis: Axis,
    schema: Arc<Schema>,
}

#[pymethods]
impl PyAxis {
    #[staticmethod]
    fn spanning(
        py: Python,
        rows: &PyRows,
        feature: usize,
        most: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let axis = run(py, threads, || Axis::spanning(&*rows.0, feature, most))?;
        Ok(Self { axis, schema: Arc::clone(rows.0.schema()) })
    }

    /// `values` are coded by `schema.only(feature)`.
    #[staticmethod]
    fn given(schema: &PySchema, feature: usize, values: &PyRows) -> Self {
        let mut cells = vec![0.0; values.0.n_rows()];
        values.0.read(0, 0, &mut cells);
        Self { axis: Axis { feature, cells }, schema: Arc::clone(&schema.0) }
    }

    /// The name of the feature's unit or kind, and the labels or numbers of a spanning axis.
    fn values<'py>(&self, py: Python<'py>) -> PyResult<(String, Bound<'py, PyAny>)> {
        Ok(match &self.schema.features[self.axis.feature].kind {
            Kind::Ordinal(levels) => ("Ordinal".into(), levels.into_pyobject(py)?),
            Kind::Categorical(Levels::Text(levels)) => ("Text".into(), levels.into_pyobject(py)?),
            Kind::Categorical(Levels::Numbers(levels)) => {
                ("Number".into(), levels.into_pyobject(py)?)
            }
            Kind::Numeric(unit) => (format!("{unit:?}"), (&self.axis.cells).into_pyobject(py)?),
            Kind::Identifier | Kind::Empty => {
                ("Number".into(), (&self.axis.cells).into_pyobject(py)?)
            }
        })
    }
}

fn unwrap(axes: &[Bound<PyAxis>]) -> Vec<Axis> {
    axes.iter().map(|axis| axis.get().axis.clone()).collect()
}

#[pymethods]
impl PySchema {
    /// The schema of one feature alone.
    fn only(&self, feature: usize) -> Self {
        Self(Arc::new(Schema { features: vec![self.0.features[feature].clone()], named: false }))
    }
}

#[pymethods]
impl PyRows {
    fn correlated_groups(
        &self,
        py: Python,
        threshold: f64,
        threads: usize,
    ) -> PyResult<Vec<Vec<usize>>> {
        run(py, threads, || analysis::correlated_groups(&*self.0, threshold))
    }
}

#[pymethods]
impl PyForest {
    fn permutation_importance<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        target: &PyTarget,
        groups: Vec<Vec<usize>>,
        out_of_bag: bool,
        threads: usize,
    ) -> PyResult<(Vector<'py>, Vector<'py>, Matrix<'py>)> {
        let scored = if out_of_bag { ScoredRows::OutOfBag } else { ScoredRows::All };
        let measure = || self.0.permutation_importance(&*rows.0, &target.0, &groups, scored);
        let rise = run(py, threads, measure)?;
        Ok((
            rise.importance.into_pyarray(py),
            rise.std_error.into_pyarray(py),
            rise.by_class.into_pyarray(py),
        ))
    }
}

/// Forests and single trees answer these alike.
macro_rules! explain {
    ($model:ty) => {
        #[pymethods]
        impl $model {
            fn expected_value<'py>(
                &self,
                py: Python<'py>,
                threads: usize,
            ) -> PyResult<Vector<'py>> {
                Ok(run(py, threads, || Ok(self.0.expected_value()))?.into_pyarray(py))
            }

            fn shap_values<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                threads: usize,
            ) -> PyResult<Cube<'py>> {
                Ok(run(py, threads, || self.0.shap_values(&*rows.0))?.into_pyarray(py))
            }

            fn partial_dependence<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                axes: Vec<Bound<PyAxis>>,
                threads: usize,
            ) -> PyResult<Matrix<'py>> {
                let axes = unwrap(&axes);
                let curve = run(py, threads, || self.0.partial_dependence(&*rows.0, &axes))?;
                Ok(curve.into_pyarray(py))
            }

            fn individual_curves<'py>(
                &self,
                py: Python<'py>,
                rows: &PyRows,
                axes: Vec<Bound<PyAxis>>,
                threads: usize,
            ) -> PyResult<Cube<'py>> {
                let axes = unwrap(&axes);
                let curves = run(py, threads, || self.0.individual_curves(&*rows.0, &axes))?;
                Ok(curves.into_pyarray(py))
            }
        }
    };
}

explain!(PyForest);
explain!(PyDecisionTree);
