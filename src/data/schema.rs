//! What each column means to a model.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::table::{Column, Content, Role, Table};
use super::unit::Unit;

/// A text column with more values than this, all distinct, is an identifier.
const MOST_DISTINCT_LABELS: usize = 50;

/// The features of a model, in training order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// One for each training column.
    pub features: Vec<Feature>,
    /// Whether the training table had names of its own. If not, tables are matched by position.
    pub named: bool,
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
pub enum Kind {
    /// Split at a threshold.
    Numeric(Unit),
    /// Labels in a declared order, split at a threshold on their position.
    Ordinal(Vec<String>),
    /// Split into two sets of levels.
    Categorical(Levels),
    /// Text that differs on every row. It is never read or split.
    Identifier,
    /// Missing on every row, so that its type is unknown. It is never read or split.
    Empty,
}

/// The levels met in training. They are sorted, so that no model depends on its input's codes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Levels {
    /// From a text column.
    Text(Vec<String>),
    /// From a numeric column that was declared categorical.
    Numbers(Vec<f64>),
    /// From a column of times that was declared categorical.
    Times(Unit, Vec<f64>),
}

impl Levels {
    pub(super) fn of_codes(unit: Unit, codes: Vec<f64>) -> Self {
        if unit.is_time() { Self::Times(unit, codes) } else { Self::Numbers(codes) }
    }
}

impl Schema {
    /// The features that a tree may split on: all but identifiers.
    pub(crate) fn candidates(&self) -> Vec<u32> {
        let features = self.features.iter().zip(0..);
        features.filter(|(feature, _)| feature.kind != Kind::Identifier).map(|(_, at)| at).collect()
    }

    /// Learns the schema of a training table.
    pub fn of(table: &Table) -> Self {
        let feature =
            |column: &Column| Feature { name: column.name.clone(), kind: Kind::of(column) };
        Self { features: table.columns.par_iter().map(feature).collect(), named: table.named }
    }
}

impl Kind {
    fn of(column: &Column) -> Self {
        match &column.content {
            _ if column.first().is_none() => Self::Empty,
            Content::Numbers(unit) => Self::Numeric(*unit),
            Content::Codes(unit) => {
                Self::Categorical(Levels::of_codes(*unit, distinct_numbers(column, |_| true)))
            }
            Content::Ordered(levels) => Self::Ordinal(levels.iter().map(f64::to_string).collect()),
            Content::Text(labels, Role::Ordinal) => Self::Ordinal(labels.to_vec()),
            Content::Text(..) => {
                let (mut levels, counts): (Vec<_>, Vec<_>) =
                    column.label_counts().into_iter().unzip();
                levels.sort_unstable();
                levels.dedup();
                if is_identifier(levels.len(), counts.iter().sum()) {
                    return Self::Identifier;
                }
                Self::Categorical(Levels::Text(levels.into_iter().map(String::from).collect()))
            }
        }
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

    /// How the level at a position is written, wherever a user reads it.
    pub(crate) fn label(&self, level: usize) -> Option<String> {
        match self {
            Self::Ordinal(labels) | Self::Categorical(Levels::Text(labels)) => {
                labels.get(level).cloned()
            }
            _ => self.codes().and_then(|(unit, codes)| Some(unit.text(*codes.get(level)?))),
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
            Self::Ordinal(labels) | Self::Categorical(Levels::Text(labels)) => labels.len(),
            Self::Categorical(Levels::Numbers(codes) | Levels::Times(_, codes)) => codes.len(),
            Self::Numeric(_) | Self::Identifier | Self::Empty => 0,
        }
    }

    /// Whether the feature is split into sets of levels.
    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Categorical(_))
    }
}

/// Whether text with this many distinct labels, in this many cells, only names its rows.
pub(super) fn is_identifier(n_labels: usize, n_cells: usize) -> bool {
    n_labels > MOST_DISTINCT_LABELS && n_labels == n_cells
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
