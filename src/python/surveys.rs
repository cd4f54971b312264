//! One schema for a table in partitions. Their surveys travel between processes as plain dicts.

use std::sync::Arc;

use pyo3::prelude::*;
use pythonize::pythonize;

use super::run::run;
use super::schema::PySchema;
use super::table::PyTable;
use crate::data::Survey;

#[pymethods]
impl PySchema {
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
        py: Python<'py>,
        own: Survey,
        other: Survey,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &own.join(other)?)?)
    }

    #[staticmethod]
    fn possible_identifiers(survey: Survey) -> Vec<String> {
        survey.possible_identifiers().into_iter().map(String::from).collect()
    }

    #[staticmethod]
    fn is_identifier(survey: Survey, name: &str, n_distinct: usize, most_rows: usize) -> bool {
        survey.is_identifier(name, n_distinct, most_rows)
    }

    #[staticmethod]
    fn from_survey(survey: Survey, named: bool) -> (Self, Vec<String>) {
        let (schema, warnings) = survey.conclude(named);
        (Self(Arc::new(schema)), warnings)
    }
}
