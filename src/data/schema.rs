//! What each column means to a model.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::identifiers::is_identifier;
use super::integers::is_long;
use super::table::{Column, Content, Role, Table};
use super::time_range::TimeRange;
use super::unit::Unit;

/// A feature is mostly missing unless one row in this many has a value.
pub(super) const ROWS_PER_VALUE: usize = 10;

/// The features of a model, in training order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    /// One for each training column.
    pub features: Vec<Feature>,
    /// Whether the training table had names of its own. If not, tables are matched by position.
    pub named: bool,
    /// What else is remembered of the training table.
    #[serde(default)]
    pub provenance: Provenance,
}

/// Two schemas are equal if they code every table alike.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        let alike = |(a, b): (&Feature, &Feature)| a.name == b.name && a.kind.codes_like(&b.kind);
        self.named == other.named
            && self.features.len() == other.features.len()
            && self.features.iter().zip(&other.features).all(alike)
    }
}

/// Facts about a training table that change no prediction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// Whether no column's name was text, as in a pandas frame that was made from an array.
    pub has_numbered_columns: bool,
    /// The features that were missing on over nine rows in ten, in order.
    pub mostly_missing: Vec<usize>,
    /// The span of each feature of dates or times, in order.
    pub time_ranges: Vec<TimeRange>,
    /// For each feature, the exponent of a power of ten that no two of its values were closer than.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resolutions: Vec<Option<i16>>,
}

/// A column as a model knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The name by which later tables are matched.
    pub name: String,
    /// How it is read and split.
    pub kind: Kind,
}

/// How a feature is read and split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// Split at a threshold.
    Numeric(Unit),
    /// Labels in a declared order, split at a threshold on their position.
    Ordinal(Vec<String>),
    /// Split into two sets of levels.
    Categorical(Levels),
    /// Text or row numbers that differ on nearly every row. It is never read or split.
    Identifier,
    /// Missing on every row, so that its type is unknown. It is never read or split.
    Empty,
}

/// The levels met in training. They are sorted, so that no model depends on its input's codes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Levels {
    /// From a text column.
    Text(Vec<String>),
    /// From a numeric column that was declared categorical.
    Numbers(Vec<f64>),
    /// From a column of times that was declared categorical.
    Times(Unit, Vec<f64>),
    /// From categorical integers of which some are beyond 2⁵³: their digits, sorted as text.
    Integers(Vec<String>),
}

impl Levels {
    fn of_codes(unit: Unit, column: &Column) -> Self {
        let codes = distinct_numbers(column, |_| true);
        if unit.is_time() {
            return Self::Times(unit, codes);
        }
        let text = codes.iter().any(|&code| is_long(code)).then(|| column.to_digits()).flatten();
        text.map_or(Self::Numbers(codes), |text| Self::Integers(sorted_labels(&text)))
    }
}

impl Schema {
    /// The features that a tree may split on: all but identifiers and empty columns.
    pub(crate) fn candidates(&self) -> Vec<u32> {
        let features = self.features.iter().zip(0..);
        features.filter(|(feature, _)| feature.kind.is_read()).map(|(_, at)| at).collect()
    }

    /// Learns the schema of a training table.
    pub fn of(table: &Table) -> Self {
        let feature =
            |column: &Column| Feature { name: column.name.clone(), kind: Kind::of(column) };
        let enough = table.n_rows().div_ceil(ROWS_PER_VALUE);
        let is_mostly_missing = |&at: &usize| table.columns[at].count_up_to(enough) < enough;
        let positions = (0..table.columns.len()).into_par_iter();
        let provenance = Provenance {
            has_numbered_columns: table.has_numbered_columns,
            mostly_missing: positions.filter(is_mostly_missing).collect(),
            time_ranges: table.columns.par_iter().enumerate().filter_map(TimeRange::of).collect(),
            resolutions: Vec::new(),
        };
        let features = table.columns.par_iter().map(feature).collect();
        Self { features, named: table.named, provenance }
    }
}

impl Kind {
    fn of(column: &Column) -> Self {
        match &column.content {
            _ if column.first().is_none() => Self::Empty,
            _ if is_identifier(column) => Self::Identifier,
            Content::Numbers(unit) => Self::Numeric(*unit),
            Content::Codes(unit) => Self::Categorical(Levels::of_codes(*unit, column)),
            Content::Ordered(levels) => Self::Ordinal(levels.iter().map(f64::to_string).collect()),
            Content::Text(labels, Role::Ordinal) => Self::Ordinal(labels.to_vec()),
            Content::Text(..) => Self::Categorical(Levels::Text(sorted_labels(column))),
        }
    }

    /// Whether the feature's column matters to a model.
    pub(crate) fn is_read(&self) -> bool {
        !matches!(self, Self::Identifier | Self::Empty)
    }

    /// Whether its cells are numbers or truth values, which are read as they are.
    #[cfg(feature = "python")]
    pub(crate) fn is_plain_number(&self) -> bool {
        matches!(self, Self::Numeric(Unit::Number | Unit::Boolean))
    }

    /// The levels of a categorical feature that is not text, and what they measure.
    #[inline]
    pub(crate) fn codes(&self) -> Option<(Unit, &[f64])> {
        match self {
            Self::Categorical(Levels::Numbers(codes)) => Some((Unit::Number, codes)),
            Self::Categorical(Levels::Times(unit, codes)) => Some((*unit, codes)),
            _ => None,
        }
    }

    /// Whether the two give every cell one code. Times of unknown zone do so with any others.
    pub(crate) fn codes_like(&self, other: &Self) -> bool {
        let units = self.unit().zip(other.unit()).map(<[Unit; 2]>::from);
        let is_unknown = units.is_some_and(|units| {
            units.contains(&Unit::Datetime) && units[0].stands_in_for(units[1])
        });
        let [own_codes, codes] = [self, other].map(|kind| kind.codes().map(|(_, codes)| codes));
        self == other || (is_unknown && own_codes == codes)
    }

    /// The levels of a feature that knows them by their labels.
    pub(crate) fn labels(&self) -> Option<&[String]> {
        match self {
            Self::Ordinal(labels)
            | Self::Categorical(Levels::Text(labels) | Levels::Integers(labels)) => Some(labels),
            _ => None,
        }
    }

    /// How the level at a position is written, wherever a user reads it.
    pub(crate) fn label(&self, level: usize) -> Option<String> {
        match self.codes() {
            Some((unit, codes)) => Some(unit.text(*codes.get(level)?)),
            None => self.labels()?.get(level).cloned(),
        }
    }

    /// The levels of an ordinal feature as numbers, if every label spells one.
    pub(super) fn numbered_levels(&self) -> Option<Vec<f64>> {
        let Self::Ordinal(labels) = self else { return None };
        labels.iter().map(|label| label.parse().ok()).collect()
    }

    /// What the feature's values measure, if they are read as numbers.
    pub(crate) fn unit(&self) -> Option<Unit> {
        match self {
            Self::Numeric(unit) => Some(*unit),
            _ => self.codes().map(|(unit, _)| unit),
        }
    }

    /// The number of levels of a categorical or ordinal feature, and otherwise 0.
    pub fn n_levels(&self) -> usize {
        match self {
            Self::Ordinal(labels)
            | Self::Categorical(Levels::Text(labels) | Levels::Integers(labels)) => labels.len(),
            Self::Categorical(Levels::Numbers(codes) | Levels::Times(_, codes)) => codes.len(),
            Self::Numeric(_) | Self::Identifier | Self::Empty => 0,
        }
    }

    /// Whether the feature is split into sets of levels.
    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Categorical(_))
    }
}

/// The labels that occur in a column of text.
pub(super) fn sorted_labels(column: &Column) -> Vec<String> {
    let mut labels: Vec<String> =
        column.label_counts().into_iter().map(|(label, _)| label.into()).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

/// The distinct values of a column that pass `keep`, ascending.
pub(super) fn distinct_numbers(column: &Column, keep: impl Fn(f64) -> bool) -> Vec<f64> {
    let mut seen = FxHashSet::default();
    let mut levels = Vec::new();
    column.for_each(|cell| {
        let level = cell + 0.0; // One zero, not two.
        if keep(level) && seen.insert(level.to_bits().swap_bytes()) {
            levels.push(level);
        }
    });
    levels.sort_unstable_by(f64::total_cmp);
    levels
}
