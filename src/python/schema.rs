//! The features of a model.

use std::sync::Arc;

use pyo3::prelude::*;
use pythonize::pythonize;

use crate::data::{Kind, Levels, Provenance, Schema, TimeRange, Unit};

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

    #[getter]
    fn has_numbered_columns(&self) -> bool {
        self.0.provenance.has_numbered_columns
    }

    /// The name of each feature that holds dates or times of day, and whether it is the latter.
    #[getter]
    fn times(&self) -> Vec<(&str, bool)> {
        let features = self.0.features.iter();
        let units = features.filter_map(|feature| Some((&*feature.name, feature.kind.unit()?)));
        let times = units.filter(|&(_, unit)| unit.is_time() && unit != Unit::Duration);
        times.map(|(name, unit)| (name, unit == Unit::Time)).collect()
    }

    /// The position and the first and last training values of each feature whose range is kept.
    fn time_ranges(&self) -> Vec<(usize, String, String)> {
        let describe = |&TimeRange { feature, first, last }| {
            let unit = self.0.features.get(feature)?.kind.unit()?;
            Some((feature, unit.text(first as f64), unit.text(last as f64)))
        };
        self.0.provenance.time_ranges.iter().filter_map(describe).collect()
    }

    /// The schema of one feature alone.
    fn only(&self, feature: usize) -> Self {
        let features = vec![self.0.features[feature].clone()];
        Self(Arc::new(Schema { features, named: false, provenance: Provenance::default() }))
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
            Kind::Categorical(Levels::Text(labels) | Levels::Integers(labels)) => {
                ("categorical", LevelList::Text(labels))
            }
            Kind::Categorical(Levels::Numbers(codes) | Levels::Times(_, codes)) => {
                ("categorical", LevelList::Numbers(codes))
            }
            Kind::Identifier | Kind::Empty => ("unread", LevelList::Text(&[])),
        };
        self.0.features.iter().map(|feature| coding(&feature.kind)).collect()
    }
}
