//! The saved model: one versioned, checksummed and portable file for models of every kind.
//!
//! `docs/format.md` describes the bytes. They are a promise to later releases, so every field is
//! written out here by name, and no layout in memory shows through. Reading checks all that a model
//! later indexes or allocates by, and takes memory in proportion to the size of the file.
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

mod cart;
mod common;
mod disk;
mod envelope;
mod forest;
mod imputers;
mod model;
mod quantiles;
mod streams;
mod trees;
mod wire;

pub use envelope::VERSION;
pub use model::{Contents, Loaded, Model, ModelRef};
