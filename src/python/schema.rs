//! The features of a model.

use std::sync::Arc;

use pyo3::prelude::*;
use pythonize::pythonize;

use crate::data::{Kind, Levels, Schema};

/// What each column means to a model.
#[pyclass(name = "Schema", module = "weald._weald", frozen)]
pub struct PySchema(pub Arc<Schema>);

#[derive(IntoPyObject)]
enum LevelList<'a> {
    Text(&'a [String]),
    Numbers(&'a [f64]),
}

#[pymethods]
impl PySchema {
    #[staticmethod]
    fn from_dict(schema: Schema) -> Self {
        Self(Arc::new(schema))
    }

    fn as_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &*self.0)?)
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.features.iter().map(|feature| feature.name.as_str()).collect()
    }

    #[getter]
    fn named(&self) -> bool {
        self.0.named
    }

    /// The schema of one feature alone.
    fn only(&self, feature: usize) -> Self {
        Self(Arc::new(Schema { features: vec![self.0.features[feature].clone()], named: false }))
    }

    /// A feature's levels, as a tree's splits write them.
    fn labels(&self, feature: usize) -> Vec<String> {
        let kind = &self.0.features[feature].kind;
        (0..).map_while(|level| kind.label(level)).collect()
    }

    /// How each feature is coded ("number", "ordinal", "categorical" or "unread"), and its levels.
    fn codings(&self) -> Vec<(&str, LevelList<'_>)> {
        let coding = |kind| match kind {
            &Kind::Numeric(_) => ("number", LevelList::Text(&[])),
            Kind::Ordinal(labels) => ("ordinal", LevelList::Text(labels)),
            Kind::Categorical(Levels::Text(labels)) => ("categorical", LevelList::Text(labels)),
            Kind::Categorical(Levels::Numbers(codes) | Levels::Times(_, codes)) => {
                ("categorical", LevelList::Numbers(codes))
            }
            Kind::Identifier | Kind::Empty => ("unread", LevelList::Text(&[])),
        };
        self.0.features.iter().map(|feature| coding(&feature.kind)).collect()
    }
}
