//! The crate's errors as exceptions, in Python's names for the settings.

use std::io;

use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};

use crate::Error;

/// The crate's code, which its messages put in backticks, and what a Python user writes for it.
const SPELLINGS: [(&str, &str); 16] = [
    ("n_trees", "n_estimators"),
    ("sampling.replace", "bootstrap"),
    ("sampling.replace = true", "bootstrap=True"),
    ("sampling.size", "max_samples"),
    ("sampling.strata", "sampling"),
    ("out_of_bag = true", "oob_score=True"),
    ("grow_on", "warm_start"),
    ("folds", "cv"),
    ("Folds::Random(10)", "cv=10"),
    ("Proximity::All", "kind='all'"),
    ("ScoredRows::All", "oob=False"),
    ("rounds", "n_iter"),
    ("levels", "q"),
    ("threads", "n_jobs"),
    ("true", "True"),
    ("false", "False"),
];

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory { .. } => PyMemoryError::new_err(respell(&error)),
            Error::Io { ref cause, .. } => io::Error::new(cause.kind(), error.to_string()).into(),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            Error::Setting { name, value, remedy } => {
                let name = SPELLINGS.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
                PyValueError::new_err(respell(&Error::Setting { name, value, remedy }))
            }
            Error::Data(_) => PyValueError::new_err(respell(&error)),
            _ => PyValueError::new_err(error.to_string()),
        }
    }
}

fn respell(error: &Error) -> String {
    let message = error.to_string().replace("call `Forest::fit`", "set warm_start=False");
    SPELLINGS
        .iter()
        .fold(message, |text, (rust, python)| text.replace(&format!("`{rust}`"), python))
}
