//! The crate's one error type.

use std::fmt::Display;

/// Everything that can go wrong. Each message names the cause and, where there is one, the remedy.
/// Code that it mentions is in backticks.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or does not suit the data.
    #[error("{name}={value} is not valid: {remedy}")]
    Setting {
        /// The name of the setting or argument in this crate, such as `sampling.size`.
        name: &'static str,
        /// The value that it was given.
        value: String,
        /// What it should be instead.
        remedy: String,
    },
    /// One column cannot be used.
    #[error("column '{name}' {problem}")]
    Column {
        /// The column's name.
        name: String,
        /// The rest of the sentence.
        problem: String,
    },
    /// The table, the target or the weights cannot be used.
    #[error("{0}")]
    Data(String),
    /// Bytes are not a model that this release can read.
    #[error("cannot load the model: {0}")]
    File(String),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: std::path::PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A result would not fit in memory.
    #[error("{what} needs {:.1} GB, which is more memory than is available", *bytes as f64 / 1e9)]
    OutOfMemory {
        /// What was asked for.
        what: String,
        /// Its size.
        bytes: u128,
    },
    /// The work was stopped through its [`Workers`](crate::job::Workers).
    #[error("interrupted")]
    Interrupted,
}

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn setting(name: &'static str, value: impl Display, remedy: impl Display) -> Self {
        Self::Setting { name, value: value.to_string(), remedy: remedy.to_string() }
    }

    pub(crate) fn column(name: &str, problem: impl Display) -> Self {
        Self::Column { name: name.to_owned(), problem: problem.to_string() }
    }
}
