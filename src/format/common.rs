//! The parts that models of every kind have: features, outcome and the settings of growth.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::wire::{Wire, choice, ensure, record};
use crate::data::{Feature, Kind, Levels, Outcome, Schema, Unit};
use crate::forest::ClassWeight;
use crate::tree::{Growth, MaxFeatures};
use crate::{Criterion, Result, Splitter, limits};

record!(Schema { features, named });
record!(Feature { name, kind });
choice!(Kind {
    0 => Numeric(unit), 1 => Ordinal(labels), 2 => Categorical(levels), 3 => Identifier, 4 => Empty,
});
choice!(Unit { 0 => Number, 1 => Boolean, 2 => Date, 3 => Datetime, 4 => Time, 5 => Duration });
choice!(Levels { 0 => Text(labels), 1 => Numbers(codes), 2 => Times(unit, codes) });
choice!(Outcome { 0 => Number, 1 => Classes(labels) });

record!(Growth {
    criterion,
    splitter,
    max_features,
    min_samples_split,
    min_samples_leaf,
    max_depth,
    max_leaf_nodes,
    min_impurity_decrease,
    monotonic_cst,
});
choice!(Criterion { 0 => SquaredError, 1 => Poisson, 2 => Gini, 3 => Entropy });
choice!(Splitter { 0 => Best, 1 => Random });
choice!(MaxFeatures { 0 => All, 1 => Sqrt, 2 => Log2, 3 => Fraction(share), 4 => Count(count) });
choice!(ClassWeight { 0 => Balanced, 1 => Given(weights) });

pub(super) fn read_schema(input: &mut &[u8]) -> Result<Arc<Schema>> {
    let schema = Schema::read(input)?;
    let features = &schema.features;
    ensure((1..=limits::FEATURES.most).contains(&features.len()), "the number of features")?;
    let mut names = FxHashSet::default();
    for Feature { name, kind } in features {
        ensure(names.insert(name), "a feature's name")?;
        let is_searchable = match kind {
            Kind::Categorical(Levels::Text(labels)) => labels.is_sorted_by(|a, b| a < b),
            Kind::Categorical(Levels::Numbers(codes) | Levels::Times(_, codes)) => {
                codes.is_sorted_by(|a, b| a < b)
            }
            _ => true,
        };
        ensure(is_searchable && kind.n_levels() <= limits::LEVELS.most, "a list of levels")?;
    }
    Ok(Arc::new(schema))
}

pub(super) fn read_outcome(input: &mut &[u8]) -> Result<Outcome> {
    let outcome = Outcome::read(input)?;
    ensure((1..=limits::CLASSES.most).contains(&outcome.width()), "the number of classes")?;
    Ok(outcome)
}

pub(super) fn check_growth(growth: &Growth, outcome: &Outcome) -> Result<()> {
    ensure(growth.criterion.is_for_classes() == (*outcome != Outcome::Number), "the criterion")
}
