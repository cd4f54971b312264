//! Fills the gaps in a table. Observed cells never change.

mod cells;
mod filled;
mod proximity;
mod rough;

pub use filled::{Filled, Fills};
pub use proximity::ProximityImputer;
pub use rough::RoughImputer;
