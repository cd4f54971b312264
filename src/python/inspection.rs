//! Permutation importance, correlated features, and the grids of partial dependence.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::convert::{Array1, Array2};
use super::data::{PyRows, PyTarget};
use super::forest::PyForest;
use super::run::run;
use super::schema::PySchema;
use crate::analysis::{self, Axis, ScoredRows, Shuffled};
use crate::data::{Kind, Levels, Schema};
use crate::forest::weight_fractions;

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

impl PyRows {
    pub(super) fn shuffled(
        &self,
        target: &PyTarget,
        group: &[usize],
        repeat: u64,
    ) -> crate::Result<Shuffled<'_>> {
        target.0.expect_rows(self.0.n_rows())?;
        Shuffled::new(&*self.0, group, &weight_fractions(&target.0, None), repeat)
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
    fn covariance_importance<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        target: &PyTarget,
        groups: Vec<Vec<usize>>,
        out_of_bag: bool,
        threads: usize,
    ) -> PyResult<(Array1<'py>, Array1<'py>)> {
        let scored = if out_of_bag { ScoredRows::OutOfBag } else { ScoredRows::All };
        let measure = || self.0.covariance_importance(&*rows.0, &target.0, &groups, scored);
        let found = run(py, threads, measure)?;
        Ok((found.importance.into_pyarray(py), found.std_error.into_pyarray(py)))
    }

    /// As `predict_shuffled`, but each training row by the trees that did not draw it.
    fn predict_shuffled_out_of_bag<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        target: &PyTarget,
        group: Vec<usize>,
        repeat: u64,
        threads: usize,
    ) -> PyResult<Array2<'py>> {
        let predict = || {
            let shuffled = rows.shuffled(target, &group, repeat)?;
            self.0.predict_altered_out_of_bag((&*rows.0, &target.0), &shuffled)
        };
        Ok(run(py, threads, predict)?.into_pyarray(py))
    }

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
