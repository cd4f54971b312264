//! One schema for a table that is held in parts, none of which shows every level.

use serde::{Deserialize, Serialize};

use super::notice::{Notice, misreading, notice_of};
use super::schema::{Feature, Kind, Levels, Schema, is_identifier};
use super::table::{Column, Table};
use crate::{Error, Result};

/// What some parts of a table show of its schema.
///
/// Text that differs on every row of one part may still repeat across parts. Its labels could be
/// as large as the table, so they are not listed, and the column is [in doubt](Self::in_doubt).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    columns: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Finding {
    feature: Feature,
    /// The cells of text that are not missing.
    n_labelled: usize,
    misreading: Option<Notice>,
}

impl Survey {
    /// Surveys one part. The columns in `repeating` are known not to be identifiers.
    pub fn of(part: &Table, repeating: &[String]) -> Self {
        let schema = Schema::of(part);
        let finding = |(mut feature, column): (Feature, &Column)| {
            let counts = column.label_counts();
            if feature.kind == Kind::Identifier && repeating.contains(&feature.name) {
                let mut labels: Vec<_> = counts.iter().map(|&(label, _)| label.into()).collect();
                labels.sort_unstable();
                feature.kind = Kind::Categorical(Levels::Text(labels));
            }
            let n_labelled = counts.iter().map(|(_, rows)| rows).sum();
            Finding { feature, n_labelled, misreading: misreading(column) }
        };
        Self { columns: schema.features.into_iter().zip(part.columns()).map(finding).collect() }
    }

    /// Adds what other parts show. They must have the same columns, in the same order.
    pub fn join(mut self, other: Self) -> Result<Self> {
        if !self.names().eq(other.names()) {
            return Err(Error::Data("the partitions of X differ in their columns".into()));
        }
        for (own, other) in self.columns.iter_mut().zip(other.columns) {
            let kind = std::mem::replace(&mut own.feature.kind, Kind::Empty);
            own.feature.kind = join_kinds(kind, other.feature.kind)
                .map_err(|problem| Error::column(&own.feature.name, problem))?;
            own.n_labelled += other.n_labelled;
            own.misreading = own.misreading.take().or(other.misreading);
        }
        Ok(self)
    }

    /// The columns that are identifiers unless one of their labels is in two parts.
    pub fn in_doubt(&self) -> Vec<&str> {
        let features = self.columns.iter().map(|column| &column.feature);
        features.filter(|f| f.kind == Kind::Identifier).map(|f| f.name.as_str()).collect()
    }

    /// The schema of the whole table, and the warnings about it. Columns in doubt are identifiers.
    pub fn conclude(self, named: bool) -> (Schema, Vec<String>) {
        let (mut features, mut warnings) = (Vec::new(), Vec::new());
        for Finding { mut feature, n_labelled, misreading } in self.columns {
            if let Kind::Categorical(Levels::Text(levels)) = &feature.kind
                && is_identifier(levels.len(), n_labelled)
            {
                feature.kind = Kind::Identifier;
            }
            warnings.extend(notice_of(&feature, misreading).as_ref().map(Notice::to_string));
            features.push(feature);
        }
        (Schema { features, named }, warnings)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|column| &column.feature.name)
    }
}

/// The kind of a column that has these kinds in two parts of a table.
pub(crate) fn join_kinds(own: Kind, other: Kind) -> std::result::Result<Kind, String> {
    use Kind::{Categorical, Empty, Identifier, Numeric, Ordinal};
    use Levels::{Numbers, Text, Times};
    Ok(match (own, other) {
        (own, other) if own == other => own,
        (Empty, kind) | (kind, Empty) => kind,
        (Identifier, Categorical(Text(_))) | (Categorical(Text(_)), Identifier) => Identifier,
        (Numeric(own), Numeric(other)) if own.noun() == other.noun() => Numeric(own.widest(other)),
        (Categorical(Text(own)), Categorical(Text(other))) => {
            Categorical(Text(union(own, other, String::cmp)))
        }
        (Categorical(Numbers(own)), Categorical(Numbers(other))) => {
            Categorical(Numbers(union(own, other, f64::total_cmp)))
        }
        (Categorical(Times(unit, own)), Categorical(Times(other_unit, other)))
            if unit.noun() == other_unit.noun() =>
        {
            Categorical(Times(unit.widest(other_unit), union(own, other, f64::total_cmp)))
        }
        (Ordinal(_), Ordinal(_)) => {
            let problem = "declares different ordered levels in different partitions; \
                           cast it to one ordered category";
            return Err(problem.into());
        }
        (own, other) => {
            let (own, other) = (contents(&own), contents(&other));
            return Err(format!(
                "holds {own} in one partition but {other} in another; cast it to one type"
            ));
        }
    })
}

fn union<T: PartialEq>(
    mut own: Vec<T>,
    other: Vec<T>,
    order: fn(&T, &T) -> std::cmp::Ordering,
) -> Vec<T> {
    own.extend(other);
    own.sort_by(order); // The stable sort merges the two runs.
    own.dedup();
    own
}

fn contents(kind: &Kind) -> &'static str {
    match kind {
        Kind::Numeric(unit) => unit.noun(),
        Kind::Categorical(Levels::Numbers(_)) => "numbered categories",
        Kind::Categorical(Levels::Times(..)) => "times as categories",
        Kind::Ordinal(_) => "ordered categories",
        _ => "text",
    }
}
