//! One schema for a table that is held in parts, none of which shows every level.

use serde::{Deserialize, Serialize};

use super::identifiers::{Recurrence, may_be_row_numbers};
use super::integers::{digits, is_long};
use super::schema::{Feature, Kind, Levels, Provenance, ROWS_PER_VALUE, Schema, sorted_labels};
use super::table::{Column, Table};
use super::time_range::TimeRange;
use super::unit::Unit;
use super::warning::{Warning, misreading, warning_of};
use crate::{Error, Result};

/// What some parts of a table show of its schema.
///
/// Text that differs on every row of one part may still repeat across parts. Its labels could be
/// as large as the table, so they are not listed, and the column is a [possible
/// identifier](Self::possible_identifiers).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    columns: Vec<Finding>,
    n_rows: usize,
    has_numbered_columns: bool,
    time_ranges: Vec<TimeRange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Finding {
    feature: Feature,
    /// The cells that are not missing.
    n_values: usize,
    /// Whether the values of each part could be row numbers.
    are_row_numbers: bool,
    /// Whether it is known to be no identifier.
    repeats: bool,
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
                are_row_numbers: n_values == 0 || may_be_row_numbers(column),
                repeats,
                is_declared: column.is_declared,
                misreading: misreading(column),
            }
        };
        Self {
            columns: schema.features.into_iter().zip(part.columns()).map(finding).collect(),
            n_rows: part.n_rows(),
            has_numbered_columns: part.has_numbered_columns,
            time_ranges: schema.provenance.time_ranges,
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
        self.time_ranges = TimeRange::union([self.time_ranges, other.time_ranges].concat());
        Ok(self)
    }

    /// The columns that are identifiers unless their values recur too often over all the parts.
    pub fn possible_identifiers(&self) -> Vec<&str> {
        let possible = self.columns.iter().filter(|column| column.may_be_identifier());
        possible.map(|column| column.feature.name.as_str()).collect()
    }

    /// Whether a possible identifier is one, given its distinct values over all the parts, and the
    /// rows of the most frequent.
    pub fn is_identifier(&self, name: &str, n_distinct: usize, most_rows: usize) -> bool {
        self.columns.iter().filter(|column| column.feature.name == name).any(|column| {
            let recurrence = Recurrence { n_distinct, n_cells: column.n_values, most_rows };
            recurrence.is_identifier(column.is_declared)
        })
    }

    /// The schema of the whole table, and the warnings about it. Each possible identifier is one.
    pub fn conclude(self, named: bool) -> (Schema, Vec<String>) {
        let (mut features, mut warnings, mut mostly_missing) = (Vec::new(), Vec::new(), Vec::new());
        for (at, finding) in self.columns.into_iter().enumerate() {
            let may_be_identifier = finding.may_be_identifier();
            let Finding { mut feature, n_values, is_declared, misreading, .. } = finding;
            if may_be_identifier {
                feature.kind = Kind::Identifier;
            }
            if n_values < self.n_rows.div_ceil(ROWS_PER_VALUE) {
                mostly_missing.push(at);
            }
            let warning = warning_of(&feature, misreading, self.n_rows, is_declared);
            warnings.extend(warning.as_ref().map(Warning::to_string));
            features.push(feature);
        }
        let Self { has_numbered_columns, time_ranges, .. } = self;
        let provenance = Provenance {
            has_numbered_columns,
            mostly_missing,
            time_ranges,
            resolutions: Vec::new(),
        };
        (Schema { features, named, provenance }, warnings)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|column| &column.feature.name)
    }
}

impl Finding {
    fn may_be_identifier(&self) -> bool {
        let n_distinct = match &self.feature.kind {
            _ if self.repeats => return false,
            Kind::Identifier => return true,
            Kind::Categorical(Levels::Text(levels)) => levels.len(),
            _ if self.are_row_numbers => self.n_values,
            _ => return false,
        };
        Recurrence { n_distinct, n_cells: self.n_values, most_rows: 1 }
            .is_identifier(self.is_declared)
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
            let (own, other) = (describe(&own), describe(&other));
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

fn describe(kind: &Kind) -> &'static str {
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
