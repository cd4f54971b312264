//! Finds the best split of a node, exactly.
//!
//! Every kernel works on ranks. The [`Searcher`] gives each node and feature to the cheapest kernel
//! that is exact for it:
//!
//! | kernel | serves | idea |
//! |---|---|---|
//! | `lanes` | squared error and Gini, 256 rows or fewer | gives every cut a vector lane, and sums in fixed point |
//! | `histogram` | squared error and Gini, more rows | a histogram, and bounds on what hides inside its bins |
//! | `sweep` | any criterion | passes over the rows in order, from both ends |
//! | `levels` | categories | orders the levels for a sweep, or tries every subset |
//! | `vectors` | several labels for each row | a sweep and a search of levels of their own, beside `histogram` and `random` |
//! | `sparse` | tables that are nearly all 0 | sweeps the nonzeros, and the zeros as one group |
//! | `medians` | absolute error | follows the median of a growing side, in the order of the targets |
//! | `random` | extremely randomised trees | scores one random cut |
//!
//! Gini in a node that holds just two classes is twice the variance of a 0/1 target, and is
//! searched as that.

mod best;
mod bounds;
mod constant;
mod criterion;
mod groups;
mod histogram;
mod impurity;
mod lanes;
mod levels;
mod medians;
mod octets;
mod problem;
mod random;
mod search;
mod sparse;
mod summary;
mod sweep;
mod terms;
#[cfg(test)]
mod tests;
mod vectors;

pub(crate) use best::{BestSplit, Cut, RankCut};
pub(crate) use bounds::Bounds;
pub(crate) use constant::ConstantFeatures;
pub use criterion::Criterion;
pub(crate) use medians::medians_of;
pub(crate) use octets::{Octet, Octets, low_halves, low_halves_in_draw_order};
pub use problem::Splitter;
pub(crate) use problem::{Draw, Problem, Role};
pub(crate) use search::Searcher;
pub(crate) use summary::{MOST_CLASSES_COUNTED, Summary};
pub(crate) use vectors::quad_at;
