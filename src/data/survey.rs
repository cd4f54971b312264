//! One schema for a table that is held in parts, none of which shows every level.

use serde::{Deserialize, Serialize};

use super::identifiers::{count_row_numbers, is_identifier};
use super::integers::{digits, is_long};
use super::schema::{Feature, Kind, Levels, Provenance, ROWS_PER_VALUE, Schema, sorted_labels};
use super::table::{Column, Table};
use super::unit::Unit;
use super::warning::{Warning, misreading, warning_of};
use crate::{Error, Result};

/// What some parts of a table show of its schema.
///
/// Text that differs on every row of one part may still repeat across parts. Its labels could be
/// as large as the table, so they are not listed, and the column is a [possible identifier](Self::possible_identifiers).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    columns: Vec<Finding>,
    n_rows: usize,
    has_numbered_columns: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Finding {
    feature: Feature,
    /// The cells that are not missing.
    n_values: usize,
    /// Whether the values of each part could be row numbers.
    are_row_numbers: bool,
    is_declared: bool,
    misreading: Option<Warning>,
}

impl Survey {
    /// Surveys one part. The columns in `repeating` are known not to be identifiers.
    pub fn of(part: &Table, repeating: &[String]) -> Self {
        let schema = Schema::of(part);
        let finding = |(mut feature, column): (Feature, &Column)| {
            let (is_text, repeats) =
                (column.content.unit().is_none(), repeating.contains(&feature.name));
            match feature.kind {
                Kind::Identifier if !is_text => feature.kind = Kind::Numeric(Unit::Number),
                Kind::Identifier if repeats => {
                    feature.kind = Kind::Categorical(Levels::Text(sorted_labels(column)));
                }
                _ => {}
            }
            let n_values = column.count_up_to(usize::MAX);
            Finding {
                feature,
                n_values,
                are_row_numbers: !repeats && (n_values == 0 || count_row_numbers(column).is_some()),
                is_declared: column.is_declared,
                misreading: misreading(column),
            }
        };
        Self {
            columns: schema.features.into_iter().zip(part.columns()).map(finding).collect(),
            n_rows: part.n_rows(),
            has_numbered_columns: part.has_numbered_columns,
        }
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
            own.n_values += other.n_values;
            own.are_row_numbers &= other.are_row_numbers;
            own.misreading = own.misreading.take().or(other.misreading);
        }
        self.n_rows += other.n_rows;
        Ok(self)
    }

    /// The columns that are identifiers unless one of their labels is in two parts.
    pub fn possible_identifiers(&self) -> Vec<&str> {
        let possible = self.columns.iter().filter(|column| column.may_be_identifier());
        possible.map(|column| column.feature.name.as_str()).collect()
    }

    /// The schema of the whole table, and the warnings about it. Each possible identifier is one.
    pub fn conclude(self, named: bool) -> (Schema, Vec<String>) {
        let (mut features, mut warnings, mut mostly_missing) = (Vec::new(), Vec::new(), Vec::new());
        for (at, finding) in self.columns.into_iter().enumerate() {
            let may_be_identifier = finding.may_be_identifier();
            let Finding { mut feature, n_values, is_declared, misreading, .. } = finding;
            if may_be_identifier
                || matches!(&feature.kind, Kind::Categorical(Levels::Text(levels))
                    if is_identifier(levels.len(), n_values))
            {
                feature.kind = Kind::Identifier;
            }
            if n_values < self.n_rows.div_ceil(ROWS_PER_VALUE) {
                mostly_missing.push(at);
            }
            let warning = warning_of(&feature, misreading, self.n_rows, is_declared);
            warnings.extend(warning.as_ref().map(Warning::to_string));
            features.push(feature);
        }
        let has_numbered_columns = self.has_numbered_columns;
        let provenance = Provenance { has_numbered_columns, mostly_missing };
        (Schema { features, named, provenance }, warnings)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|column| &column.feature.name)
    }
}

impl Finding {
    fn may_be_identifier(&self) -> bool {
        self.feature.kind == Kind::Identifier
            || (self.are_row_numbers && is_identifier(self.n_values, self.n_values))
    }
}

/// The kind of a column that has these kinds in two parts of a table.
pub(crate) fn join_kinds(own: Kind, other: Kind) -> std::result::Result<Kind, String> {
    use Kind::{Categorical, Empty, Identifier, Numeric, Ordinal};
    use Levels::{Integers, Numbers, Text, Times};
    Ok(match (own, other) {
        (own, other) if own == other => own,
        (Empty, kind) | (kind, Empty) => kind,
        (Identifier, Categorical(Text(_))) | (Categorical(Text(_)), Identifier) => Identifier,
        (Numeric(own), Numeric(other)) if own.stands_in_for(other) => Numeric(own.widest(other)),
        (Categorical(Text(own)), Categorical(Text(other))) => {
            Categorical(Text(union(own, other, String::cmp)))
        }
        (Categorical(Numbers(own)), Categorical(Numbers(other))) => {
            Categorical(Numbers(union(own, other, f64::total_cmp)))
        }
        (Categorical(Times(unit, own)), Categorical(Times(other_unit, other)))
            if unit.stands_in_for(other_unit) =>
        {
            Categorical(Times(unit.widest(other_unit), union(own, other, f64::total_cmp)))
        }
        (Categorical(Integers(own)), Categorical(Integers(other))) => {
            Categorical(Integers(union(own, other, String::cmp)))
        }
        (Categorical(Integers(long)), Categorical(Numbers(short)))
        | (Categorical(Numbers(short)), Categorical(Integers(long)))
            if !short.iter().any(|&code| is_long(code)) =>
        {
            Categorical(Integers(union(long, short.into_iter().map(digits).collect(), String::cmp)))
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
        _ if kind.unit() == Some(Unit::ZonedDatetime) => "times with a time zone",
        _ if kind.unit() == Some(Unit::NaiveDatetime) => "times without a time zone",
        Kind::Numeric(unit) => unit.noun(),
        Kind::Categorical(Levels::Integers(_)) => "long integers as categories",
        Kind::Categorical(Levels::Numbers(_)) => "numbered categories",
        Kind::Categorical(Levels::Times(..)) => "times as categories",
        Kind::Ordinal(_) => "ordered categories",
        _ => "text",
    }
}
