//! Permutation importance, correlated features, and the grids of partial dependence.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::convert::{Array1, Array2};
use super::data::{PyRows, PyTarget};
use super::forest::PyForest;
use super::run::run;
use super::schema::PySchema;
use crate::analysis::{self, Axis, ScoredRows};
use crate::data::{Kind, Levels, Schema};

/// A feature, and the values that partial dependence sets it to.
#[pyclass(name = "Axis", module = "weald._weald", frozen)]
pub struct PyAxis {
    pub axis: Axis,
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
            Kind::Categorical(Levels::Integers(digits)) => {
                ("Integers".into(), digits.into_pyobject(py)?)
            }
            Kind::Categorical(Levels::Numbers(levels)) => {
                ("Number".into(), levels.into_pyobject(py)?)
            }
            Kind::Categorical(Levels::Times(unit, levels)) => {
                (format!("{unit:?}"), levels.into_pyobject(py)?)
            }
            Kind::Numeric(unit) => (format!("{unit:?}"), (&self.axis.cells).into_pyobject(py)?),
            Kind::Identifier | Kind::Empty => {
                ("Number".into(), (&self.axis.cells).into_pyobject(py)?)
            }
        })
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
    ) -> PyResult<(Array1<'py>, Array1<'py>, Array2<'py>)> {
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
