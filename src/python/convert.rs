//! The Python forms of results and settings.

use numpy::{PyArray1, PyArray2, PyArray3};
use pyo3::prelude::*;

use crate::auto::AutoForestSettings;
use crate::cart::{Folds, Pruning, TreeSettings};
use crate::data::{Schema, Survey};
use crate::forest::{ForestSettings, TargetMoments, Truncation};
use crate::survival::Curve;
use crate::tree::{Growth, Limits};

pub type Array1<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type Array2<'py, T = f64> = Bound<'py, PyArray2<T>>;
pub type Array3<'py, T = f64> = Bound<'py, PyArray3<T>>;

/// Lets a type be an argument, which Python gives as dicts and lists in serde's shape.
macro_rules! from_plain_data {
    ($($type:ty),+) => {$(
        impl FromPyObject<'_, '_> for $type {
            type Error = PyErr;

            fn extract(data: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                Ok(pythonize::depythonize(&data)?)
            }
        }
    )+};
}

from_plain_data!(ForestSettings, TreeSettings, Folds, Pruning, Growth, Limits, Truncation);
from_plain_data!(AutoForestSettings);
from_plain_data!(Schema, Survey, TargetMoments, Curve);
