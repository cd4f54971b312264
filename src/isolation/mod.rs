//! Isolation forests (Liu, Ting and Zhou, 2008), which score rows by how soon random splits set
//! them apart from the others.
//!
//! Each tree is grown on a small sample. A leaf holds its path length: its depth, and what a tree
//! of its rows would add on average. Rare levels and unexpected missing values, which so small a
//! sample seldom holds, shorten a row's path afterwards.

mod codec;
mod model;
mod policy;
mod rarity;
mod sampling;
mod settings;
mod train;

pub(crate) use codec::SavedIsolationForest;
pub use model::IsolationForest;
pub use settings::IsolationSettings;
