//! What models of every kind have: features, and an outcome.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{damaged, ensure};
use crate::data::{Feature, Kind, Levels, Outcome, Provenance, Schema, Unit};
use crate::tree::Growth;
use crate::{Result, limits};

/// Nearly every feature of a wide table is of this kind, so a file does not spell it out.
const USUAL_KIND: Kind = Kind::Numeric(Unit::Number);

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedSchema<'a> {
    names: Vec<Cow<'a, str>>,
    /// The position and kind of each feature that is not a plain number.
    kinds: Vec<(usize, Cow<'a, Kind>)>,
    named: bool,
    #[serde(default, skip_serializing_if = "is_usual")]
    provenance: Cow<'a, Provenance>,
}

impl<'a> SavedSchema<'a> {
    pub fn encode(Schema { features, named, provenance }: &'a Schema) -> Self {
        let kinds = features.iter().map(|feature| Cow::Borrowed(&feature.kind)).enumerate();
        Self {
            names: features.iter().map(|feature| feature.name.as_str().into()).collect(),
            kinds: kinds.filter(|(_, kind)| **kind != USUAL_KIND).collect(),
            named: *named,
            provenance: Cow::Borrowed(provenance),
        }
    }

    pub fn decode(self) -> Result<Arc<Schema>> {
        let Self { names, kinds, named, provenance } = self;
        ensure((1..=limits::FEATURES.most).contains(&names.len()), "the number of features")?;
        ensure(FxHashSet::from_iter(&names).len() == names.len(), "a feature's name")?;
        let feature = |name: Cow<str>| Feature { name: name.into_owned(), kind: USUAL_KIND };
        let mut features: Vec<_> = names.into_iter().map(feature).collect();
        for (position, kind) in kinds {
            check_levels(&kind)?;
            let feature = features.get_mut(position).ok_or_else(|| damaged("a feature's kind"))?;
            feature.kind = kind.into_owned();
        }
        let ranges = &provenance.time_ranges;
        ensure(ranges.iter().all(|range| range.feature < features.len()), "a range of times")?;
        Ok(Arc::new(Schema { features, named, provenance: provenance.into_owned() }))
    }
}

fn is_usual(provenance: &Provenance) -> bool {
    *provenance == Provenance::default()
}

fn check_levels(kind: &Kind) -> Result<()> {
    let is_searchable = match kind {
        Kind::Categorical(Levels::Text(labels) | Levels::Integers(labels)) => {
            labels.is_sorted_by(|a, b| a < b)
        }
        Kind::Categorical(Levels::Numbers(codes) | Levels::Times(_, codes)) => {
            codes.is_sorted_by(|a, b| a < b)
        }
        _ => true,
    };
    ensure(is_searchable && kind.n_levels() <= limits::LEVELS.most, "a list of levels")
}

/// Fails unless trees that were grown so can have this outcome.
pub(crate) fn check_outcome(outcome: &Outcome, growth: &Growth) -> Result<()> {
    ensure((1..=limits::CLASSES.most).contains(&outcome.width()), "the number of classes")?;
    ensure(outcome.class_lists().iter().all(|labels| !labels.is_empty()), "a list of classes")?;
    ensure(outcome.check(growth.criterion).is_ok(), "the criterion")
}
