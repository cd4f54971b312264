//! The saved model: one versioned, checksummed and portable file for models of every kind.
//!
//! `docs/format.md` describes the bytes, which are a promise to later releases. Reading checks all
//! that a model later indexes or allocates by, and takes memory in proportion to the file's size.
//!
//! ```
//! use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
//!
//! let towns = Table::new([Column::text("town", ["Rye", "Hove"].repeat(20))])?;
//! let prices = Target::numbers([5.0, 9.0].repeat(20))?;
//! let path = std::env::temp_dir().join(format!("prices-{}.weald", std::process::id()));
//! Forest::fit(&Dataset::new(&towns)?, &prices, &ForestSettings::regression())?.save(&path)?;
//!
//! let forest = Forest::load(&path)?;
//! let hove = Table::new([Column::text("town", ["Hove"])])?;
//! assert_eq!(forest.predict(&forest.rows(&hove)?)?[[0, 0]], 9.0);
//! # std::fs::remove_file(path).unwrap();
//! # Ok::<(), weald::Error>(())
//! ```

mod disk;
mod envelope;
mod file;
mod kinds;
mod v1;

#[cfg(feature = "python")]
pub(crate) use disk::replace as replace_file;
pub use envelope::VERSION;
pub use file::{Contents, Loaded};
pub use kinds::{Model, ModelRef};
