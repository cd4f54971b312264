//! Proximities, and what is built on them.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::convert::{Array1, Array2};
use super::data::{PyDataset, PyRows, PyTarget};
use super::forest::PyForest;
use super::run::{run, run_with_progress};
use crate::analysis::{Nearest, Precision, Proximity, Scaling};
use crate::data::Rows;
use crate::{Error, Forest, ForestSettings};

/// The arguments that dense and sparse proximities share.
#[derive(FromPyObject)]
struct Request<'py>(
    PyRef<'py, PyRows>,
    Option<PyRef<'py, PyRows>>,
    String,
    Option<PyReadonlyArray1<'py, f64>>,
);

fn proximity_kind<'a>(name: &str, weights: Option<&'a [f64]>) -> crate::Result<Proximity<'a>> {
    match name {
        "auto" => Ok(Proximity::Auto),
        "all" => Ok(Proximity::All),
        "oob" => Ok(Proximity::Oob),
        "gap" => Ok(Proximity::Gap(weights)),
        _ => Err(Error::setting(
            "kind",
            format!("'{name}'"),
            "use 'all', 'oob' or 'gap', or leave it 'auto'",
        )),
    }
}

pub(super) fn precision(exact: bool) -> Precision {
    if exact { Precision::Exact } else { Precision::Bounded }
}

impl Request<'_> {
    fn parts(&self) -> PyResult<(&dyn Rows, Option<&dyn Rows>, Proximity<'_>)> {
        let Self(rows, others, kind, weights) = self;
        let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let kind = proximity_kind(kind, weights)?;
        Ok((&*rows.0, others.as_ref().map(|others| &*others.0 as &dyn Rows), kind))
    }
}

#[pymethods]
impl PyForest {
    #[staticmethod]
    fn fit_unsupervised(
        py: Python,
        dataset: &PyDataset,
        settings: ForestSettings,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let fit = || Forest::fit_unsupervised(&*dataset.0, &settings);
        run_with_progress(py, threads, progress.as_ref(), fit).map(Self)
    }

    fn proximity<'py>(
        &self,
        py: Python<'py>,
        request: Request,
        threads: usize,
    ) -> PyResult<Array2<'py>> {
        let (rows, others, kind) = request.parts()?;
        Ok(run(py, threads, || self.0.proximity(rows, others, kind))?.into_pyarray(py))
    }

    /// The three arrays of a CSR matrix, in scipy's order.
    fn nearest<'py>(
        &self,
        py: Python<'py>,
        request: Request,
        top_k: usize,
        exact: bool,
        threads: usize,
    ) -> PyResult<(Array1<'py>, Array1<'py, u32>, Array1<'py, usize>)> {
        let (rows, others, kind) = request.parts()?;
        let Nearest { starts, columns, proximities } =
            run(py, threads, || self.0.nearest_with(rows, others, kind, top_k, precision(exact)))?;
        Ok((proximities.into_pyarray(py), columns.into_pyarray(py), starts.into_pyarray(py)))
    }

    fn outlier_scores<'py>(
        &self,
        py: Python<'py>,
        rows: &PyRows,
        target: Option<&PyTarget>,
        kind: &str,
        exact: bool,
        threads: usize,
    ) -> PyResult<Array1<'py>> {
        let (target, kind) = (target.map(|target| &target.0), proximity_kind(kind, None)?);
        let score = || self.0.outlier_scores_by(&*rows.0, target, kind, precision(exact));
        Ok(run(py, threads, score)?.into_pyarray(py))
    }

    fn scaling(
        &self,
        py: Python,
        rows: &PyRows,
        kind: &str,
        threads: usize,
    ) -> PyResult<PyScaling> {
        let kind = proximity_kind(kind, None)?;
        run(py, threads, || self.0.scaling_by(&*rows.0, kind)).map(PyScaling)
    }
}

/// The matrix of classical scaling, as an operator.
#[pyclass(name = "Scaling", module = "weald._weald", frozen)]
pub struct PyScaling(Scaling);

#[pymethods]
impl PyScaling {
    fn times<'py>(
        &self,
        vector: PyReadonlyArray1<'py, f64>,
        threads: usize,
    ) -> PyResult<Array1<'py>> {
        let (py, vector) = (vector.py(), vector.as_array().to_vec());
        Ok(run(py, threads, || self.0.times(&vector))?.into_pyarray(py))
    }
}
