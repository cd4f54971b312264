//! The fitted imputers.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::pythonize;

use super::convert::Array1;
use super::data::{PyDataset, PyRows, PyTarget};
use super::proximity::precision;
use super::run::{run, run_with_progress};
use super::schema::PySchema;
use crate::ForestSettings;
use crate::data::Schema;
use crate::impute::{Fills, ProximityImputer, RoughImputer};

/// A feature's position, its kind as serde spells it, its missing values, and what fills them.
type FeatureFills<'py> = (usize, Bound<'py, PyAny>, Array1<'py, u32>, Array1<'py>);

/// Only of the features that have any.
fn convert<'py>(
    py: Python<'py>,
    schema: &Schema,
    fills: Vec<Fills>,
) -> PyResult<Vec<FeatureFills<'py>>> {
    let convert = |(at, Fills { rows, values }): (usize, _)| {
        let kind = pythonize(py, &schema.features[at].kind)?;
        Ok((at, kind, rows.into_pyarray(py), values.into_pyarray(py)))
    };
    fills.into_iter().enumerate().filter(|(_, fills)| !fills.rows.is_empty()).map(convert).collect()
}

/// Each feature's median or mode.
#[pyclass(name = "RoughImputer", module = "weald._weald", frozen)]
pub struct PyRoughImputer(pub RoughImputer);

#[pymethods]
impl PyRoughImputer {
    #[staticmethod]
    fn fit(
        py: Python,
        dataset: &PyDataset,
        weights: Option<PyReadonlyArray1<f64>>,
        threads: usize,
    ) -> PyResult<Self> {
        let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        run(py, threads, || RoughImputer::fit_weighted(&*dataset.0, weights)).map(Self)
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(self.0.schema().clone())
    }

    fn fills<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        threads: usize,
    ) -> PyResult<Vec<FeatureFills<'py>>> {
        let fills = run(py, threads, || Ok(self.0.transform(&*rows.0)?.into_fills()))?;
        convert(py, self.0.schema(), fills)
    }
}

/// A forest, and the training rows that donate values.
#[pyclass(name = "ProximityImputer", module = "weald._weald", frozen)]
pub struct PyProximityImputer(pub ProximityImputer);

#[pymethods]
impl PyProximityImputer {
    #[staticmethod]
    #[expect(clippy::too_many_arguments, reason = "they are those of `fit_with`, and of a run")]
    fn fit(
        py: Python,
        dataset: &PyDataset,
        target: Option<&PyTarget>,
        weights: Option<PyReadonlyArray1<f64>>,
        settings: ForestSettings,
        rounds: usize,
        exact: bool,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let target = target.map(|target| &target.0);
        let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let fit = || {
            ProximityImputer::fit_with(
                &*dataset.0,
                target,
                weights,
                &settings,
                rounds,
                precision(exact),
            )
        };
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    #[getter]
    fn schema(&self) -> PySchema {
        PySchema(self.0.schema().clone())
    }

    fn fills<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        exact: bool,
        threads: usize,
    ) -> PyResult<Vec<FeatureFills<'py>>> {
        let fill = || Ok(self.0.transform_with(&*rows.0, precision(exact))?.into_fills());
        convert(py, self.0.schema(), run(py, threads, fill)?)
    }
}
