//! Fills the missing values in a table. Observed cells never change.

mod cells;
mod codec;
mod donors;
mod filled;
mod proximity;
mod rough;

pub(crate) use codec::{SavedProximityImputer, SavedRoughImputer};
pub use filled::{Filled, Fills};
pub use proximity::ProximityImputer;
pub use rough::RoughImputer;
