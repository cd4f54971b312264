//! Forests that are grown in parts: over several fits, or on several machines.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};

use super::data::{PyDataset, PyRows, PySchema, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_with_progress};
use super::table::PyTable;
use crate::data::{Dataset, Survey};
use crate::forest::{Forest, ForestSettings};

#[pymethods]
impl PyForest {
    /// Grows the trees from `start` up to `stop`, with no out-of-bag results.
    #[staticmethod]
    fn fit_part(
        dataset: &PyDataset,
        target: &PyTarget,
        settings: &Bound<PyAny>,
        start: usize,
        stop: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let py = settings.py();
        let settings = ForestSettings { out_of_bag: false, ..depythonize(settings)? };
        run(py, threads, || Forest::fit_part(&dataset.0, &target.0, &settings, start..stop))
            .map(Self)
    }

    fn grow_on(
        &self,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: &Bound<PyAny>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (py, settings): (_, ForestSettings) = (settings.py(), depythonize(settings)?);
        let grow = || self.0.grow_on(&dataset.0, &target.0, &settings);
        run_with_progress(py, threads, progress.as_ref(), grow).map(Self)
    }

    #[staticmethod]
    fn merge(py: Python, forests: Vec<Bound<Self>>) -> PyResult<Self> {
        let forests: Vec<_> = forests.iter().map(|forest| &forest.get().0).collect();
        run(py, 1, || Forest::merge(&forests)).map(Self)
    }

    /// The second result is for `from_shares` alone.
    fn as_share<'py>(&self, py: Python<'py>) -> PyResult<(Self, Bound<'py, PyAny>)> {
        let (forest, scored) = run(py, 1, || Ok(self.0.clone().into_share()))?;
        Ok((Self(forest), pythonize(py, &scored)?))
    }

    #[staticmethod]
    fn from_shares(py: Python, shares: Vec<(Bound<Self>, Bound<PyAny>)>) -> PyResult<Self> {
        let shares =
            shares.iter().map(|(forest, scored)| Ok((&forest.get().0, depythonize(scored)?)));
        let shares = shares.collect::<PyResult<Vec<_>>>()?;
        run(py, 1, || Forest::from_shares(&shares)).map(Self)
    }
}

#[pymethods]
impl PyTarget {
    fn grouped(&self, labels: PyReadonlyArray1<isize>) -> PyResult<Self> {
        Ok(Self(self.0.clone().grouped(labels.as_slice()?)?))
    }
}

#[pymethods]
impl PyDataset {
    /// Ranks rows whose schema is already agreed.
    #[staticmethod]
    fn from_rows(py: Python, rows: &PyRows, threads: usize) -> PyResult<Self> {
        run(py, threads, || Dataset::from_rows(&*rows.0)).map(|dataset| Self(Arc::new(dataset)))
    }
}

/// Schemas and surveys travel between processes as plain dicts.
#[pymethods]
impl PySchema {
    fn as_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &*self.0)?)
    }

    #[staticmethod]
    fn from_dict(schema: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(Arc::new(depythonize(schema)?)))
    }

    #[staticmethod]
    fn survey<'py>(
        py: Python<'py>,
        part: &PyTable,
        repeating: Vec<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &run(py, 1, || Ok(Survey::of(&part.0, &repeating)))?)?)
    }

    #[staticmethod]
    fn join_surveys<'py>(
        own: &Bound<'py, PyAny>,
        other: &Bound<PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(own.py(), &Survey::join(depythonize(own)?, depythonize(other)?)?)?)
    }

    #[staticmethod]
    fn in_doubt(survey: &Bound<PyAny>) -> PyResult<Vec<String>> {
        Ok(depythonize::<Survey>(survey)?.in_doubt().into_iter().map(String::from).collect())
    }

    #[staticmethod]
    fn from_survey(survey: &Bound<PyAny>, named: bool) -> PyResult<(Self, Vec<String>)> {
        let (schema, warnings) = depythonize::<Survey>(survey)?.conclude(named);
        Ok((Self(Arc::new(schema)), warnings))
    }
}
