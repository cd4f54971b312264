//! What each column means to a model.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::table::{Column, Content, Table, Unit};

/// A text column with more values than this, all distinct, is an identifier.
const MOST_DISTINCT_LABELS: usize = 50;

/// The features of a model, in training order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// One for each training column.
    pub features: Vec<Feature>,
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
}

/// The levels met in training. They are sorted, so that no model depends on its input's codes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Levels {
    /// From a text column.
    Text(Vec<String>),
    /// From a numeric column that was declared categorical.
    Numbers(Vec<f64>),
}

impl Schema {
    /// Learns the schema of a training table.
    pub fn of(table: &Table) -> Self {
        let feature =
            |column: &Column| Feature { name: column.name.clone(), kind: Kind::of(column) };
        Self { features: table.columns.par_iter().map(feature).collect() }
    }
}

impl Kind {
    fn of(column: &Column) -> Self {
        match &column.content {
            Content::Numbers(unit) => Self::Numeric(*unit),
            Content::Codes => {
                let mut levels = column.to_vec();
                levels.retain(|level| !level.is_nan());
                levels.sort_unstable_by(f64::total_cmp);
                levels.dedup();
                Self::Categorical(Levels::Numbers(levels))
            }
            Content::Text { labels, ordered: true } => Self::Ordinal(labels.clone()),
            Content::Text { labels, ordered: false } => {
                let mut counts = vec![0; labels.len()];
                for code in column.to_vec().into_iter().filter(|&code| code >= 0.0) {
                    if let Some(count) = counts.get_mut(code as usize) {
                        *count += 1;
                    }
                }
                let mut levels: Vec<_> =
                    labels.iter().zip(&counts).filter(|(_, n)| **n > 0).map(|(l, _)| l).collect();
                levels.sort_unstable();
                levels.dedup();
                if levels.len() > MOST_DISTINCT_LABELS && levels.len() == counts.iter().sum() {
                    return Self::Identifier;
                }
                Self::Categorical(Levels::Text(levels.into_iter().cloned().collect()))
            }
        }
    }

    /// Whether the feature is split into sets of levels.
    pub fn is_categorical(&self) -> bool {
        matches!(self, Self::Categorical(_))
    }
}
