//! Forests that are grown in parts: over several fits, or on several machines.

use pyo3::prelude::*;
use pythonize::pythonize;

use super::data::{PyDataset, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_with_progress};
use crate::forest::{ClassUnion, Forest, ForestSettings, TargetMoments};

#[pymethods]
impl PyForest {
    /// Grows the trees from `start` up to `stop`, with no out-of-bag results.
    #[staticmethod]
    fn fit_part(
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: ForestSettings,
        start: usize,
        stop: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let settings = ForestSettings { out_of_bag: false, ..settings };
        run(py, threads, || Forest::fit_part(&dataset.0, &target.0, &settings, start..stop))
            .map(Self)
    }

    fn grow_on(
        &self,
        py: Python,
        dataset: &PyDataset,
        target: &PyTarget,
        settings: ForestSettings,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let grow = || self.0.grow_on(&dataset.0, &target.0, &settings);
        run_with_progress(py, threads, progress.as_ref(), grow).map(Self)
    }

    /// `classes` has the labels of all, and the position among them of each forest's classes.
    #[staticmethod]
    #[pyo3(signature = (forests, classes=None))]
    fn merge(
        py: Python,
        forests: Vec<Bound<Self>>,
        classes: Option<(Vec<String>, Vec<Vec<u32>>)>,
    ) -> PyResult<Self> {
        let forests: Vec<_> = forests.iter().map(|forest| &forest.get().0).collect();
        let given = |(labels, positions)| ClassUnion { labels, positions };
        let classes = classes.map_or_else(|| ClassUnion::of(&forests), given);
        run(py, 1, || Forest::merge_on(&forests, &classes)).map(Self)
    }

    /// The second result is for `from_shards` alone.
    fn as_shard<'py>(&self, py: Python<'py>) -> PyResult<(Self, Bound<'py, PyAny>)> {
        let (forest, moments) = run(py, 1, || Ok(self.0.clone().into_shard()))?;
        Ok((Self(forest), pythonize(py, &moments)?))
    }

    #[staticmethod]
    fn from_shards(
        py: Python,
        shards: Vec<(Bound<Self>, Option<TargetMoments>)>,
    ) -> PyResult<Self> {
        let shards: Vec<_> =
            shards.iter().map(|(forest, moments)| (&forest.get().0, moments.clone())).collect();
        run(py, 1, || Forest::from_shards(&shards)).map(Self)
    }
}
