//! Models to files and bytes, and back.

use std::io::Write;
use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::auto::PyAutoForest;
use super::forest::PyForest;
use super::impute::{PyProximityImputer, PyRoughImputer};
use super::isolation::PyIsolationForest;
use super::quantiles::PyQuantiles;
use super::run::run;
use super::selection::PySelection;
use super::survival::PyCurves;
use super::tree::PyDecisionTree;
use crate::format::{Contents, Loaded, Model, ModelRef};

/// Pairs each variant of [`Model`] with the classes that wrap its parts.
macro_rules! natives {
    ($($kind:ident($($part:ident: $class:ident),+),)+) => {
        /// A native model of any kind. One of several parts is a tuple.
        #[derive(FromPyObject)]
        pub enum Native<'py> {
            $($kind($(Bound<'py, $class>),+),)+
        }

        impl Native<'_> {
            fn model(&self) -> ModelRef<'_> {
                match self {
                    $(Self::$kind($($part),+) => ModelRef::$kind($(&$part.get().0),+),)+
                }
            }
        }

        fn to_python(py: Python, model: Model) -> PyResult<Py<PyAny>> {
            match model {
                $(Model::$kind($($part),+) => ($($class($part)),+).into_py_any(py),)+
            }
        }
    };
}

natives! {
    Forest(forest: PyForest),
    Tree(tree: PyDecisionTree),
    QuantileForest(forest: PyForest, quantiles: PyQuantiles),
    AutoForest(model: PyAutoForest),
    SurvivalForest(forest: PyForest, curves: PyCurves),
    IsolationForest(forest: PyIsolationForest),
    Selection(selection: PySelection),
    RoughImputer(imputer: PyRoughImputer),
    ProximityImputer(imputer: PyProximityImputer),
}

#[pyfunction]
pub fn save(
    py: Python,
    native: Native,
    metadata: &str,
    oob_predictions: bool,
    path: PathBuf,
    threads: usize,
) -> PyResult<()> {
    let contents = Contents { model: native.model(), metadata, oob_predictions };
    run(py, threads, || contents.save(path))
}

/// Writes any file as safely as a model is written.
#[pyfunction]
pub fn replace_file(py: Python, path: PathBuf, contents: &[u8]) -> PyResult<()> {
    run(py, 1, || crate::format::replace_file(&path, |file| file.write_all(contents)))
}

/// Gives the native model, the labels of each target that has classes, and the metadata.
#[pyfunction]
pub fn load(
    py: Python,
    path: PathBuf,
    threads: usize,
) -> PyResult<(Py<PyAny>, Vec<Vec<String>>, String)> {
    let Loaded { model, metadata } = run(py, threads, || Loaded::from_path(path))?;
    let lists = match &model {
        Model::Forest(forest) => forest.outcome().class_lists(),
        Model::Tree(tree) => tree.outcome().class_lists(),
        Model::AutoForest(model) => model.outcome().class_lists(),
        _ => Vec::new(),
    };
    let lists = lists.into_iter().map(<[_]>::to_vec).collect();
    Ok((to_python(py, model)?, lists, metadata))
}

/// The bytes of a file that leaves nothing out.
#[pyfunction]
pub fn to_bytes<'py>(
    py: Python<'py>,
    native: Native,
    threads: usize,
) -> PyResult<Bound<'py, PyBytes>> {
    let contents = Contents { oob_predictions: true, ..Contents::of(native.model()) };
    Ok(PyBytes::new(py, &run(py, threads, || contents.to_bytes())?))
}

#[pyfunction]
pub fn from_bytes(py: Python, file: &[u8], threads: usize) -> PyResult<Py<PyAny>> {
    to_python(py, run(py, threads, || Loaded::from_bytes(file))?.model)
}
