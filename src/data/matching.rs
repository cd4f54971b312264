//! Which column of a table stands for each feature, and how its cells are recoded.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cell::Cell;
use super::integers::is_long;
use super::schema::{Feature, Kind, Levels, Schema, distinct_numbers};
use super::sparse::Sparse;
use super::spelling::{near_label, near_name};
use super::table::{Column, Content, Table};
use super::unit::Unit;
use super::warning::{MOST_LISTED, UnseenLevels, listing};
use crate::{Error, Result};

/// So few labels are found sooner by looking through the levels than by indexing them.
const FEW_LABELS: usize = 8;

/// Finds each feature's column. Only one that is never read may have none.
pub(super) fn pair_columns<'t, 'a>(
    schema: &Schema,
    table: &'t Table<'a>,
) -> Result<Vec<Option<&'t Column<'a>>>> {
    if !(schema.named && table.named) {
        let (given, expected) = (table.columns.len(), schema.features.len());
        if given != expected {
            return Err(Error::Data(format!(
                "X has {given} features, but weald is expecting {expected} features as input; \
                 unless both X and the training table have names, columns are matched by position"
            )));
        }
        return Ok(table.columns.iter().map(Some).collect());
    }
    let by_name: FxHashMap<_, _> = table.columns.iter().map(|c| (c.name(), c)).collect();
    let columns: Vec<_> =
        schema.features.iter().map(|feature| by_name.get(feature.name.as_str()).copied()).collect();
    // Some column must give the number of rows.
    let needed = |feature: &Feature| feature.kind.is_read() || by_name.is_empty();
    let absent: Vec<_> = (schema.features.iter().zip(&columns))
        .filter(|(feature, column)| column.is_none() && needed(feature))
        .map(|(feature, _)| &feature.name)
        .collect();
    if absent.is_empty() {
        return Ok(columns);
    }
    let features: FxHashSet<_> = schema.features.iter().map(|f| f.name.as_str()).collect();
    let names = table.columns.iter().map(Column::name).chain(table.unread.iter().map(|n| &**n));
    let others = names.filter(|name| !features.contains(name));
    let renaming =
        |name: &&String| Some(format!("'{}' to '{name}'", near_name(name, others.clone())?));
    let renamings: Vec<_> = absent.iter().take(MOST_LISTED).filter_map(renaming).collect();
    let remedy = match (&renamings[..], absent.len()) {
        ([], 1) => "add it, with nulls if the values are unknown".into(),
        ([], _) => "add them, with nulls if the values are unknown".into(),
        _ => format!("names must match exactly, so rename {}", renamings.join(", ")),
    };
    Err(match absent[..] {
        [name] => {
            Error::column(name, format!("was a feature in training but is absent here; {remedy}"))
        }
        _ => Error::Data(format!(
            "columns {} were features in training but are absent here; {remedy}",
            listing(&absent)
        )),
    })
}

/// Reads one column in its feature's coding.
pub(super) enum Reader<'a> {
    Blank,
    Numbers(Column<'a>),
    /// With the schema's position for each of the column's own labels.
    Text(Column<'a>, Vec<f64>),
    /// Numbers that are looked up among the schema's levels.
    Codes(Column<'a>),
}

impl<'a> Reader<'a> {
    pub fn new(feature: &Feature, column: Option<&Column<'a>>) -> Result<Self> {
        let Some(column) = column else { return Ok(Self::Blank) };
        let (then, now) = (feature.kind.unit(), column.content.unit());
        let shares_scale = then.zip(now).is_some_and(|(then, now)| then.stands_in_for(now));
        if now == Some(Unit::Number) {
            let levels = feature.kind.numbered_levels();
            let are_long = levels.iter().flatten().any(|&level| is_long(level));
            if matches!(feature.kind, Kind::Categorical(Levels::Integers(_)))
                || (are_long && column.has_long_integers())
            {
                let text = column.to_digits().ok_or_else(|| rounded_codes(feature))?;
                return Self::new(feature, Some(&text));
            }
            if let Some(levels) = levels {
                return Ok(Self::numbered_levels(&levels, column));
            }
        }
        Ok(match (&feature.kind, &column.content) {
            (Kind::Identifier | Kind::Empty, _) => Self::Blank,
            (Kind::Numeric(_), _) if shares_scale => Self::Numbers(column.clone()),
            (Kind::Categorical(_), _) if shares_scale => Self::Codes(column.clone()),
            (
                Kind::Categorical(Levels::Text(levels) | Levels::Integers(levels)),
                Content::Text(labels, _),
            ) => {
                let position = |label| levels.binary_search(label).map_or(f64::NAN, |at| at as f64);
                Self::Text(column.clone(), labels.iter().map(position).collect())
            }
            (Kind::Ordinal(_), Content::Text(labels, _)) if labels.len() <= FEW_LABELS => {
                let position = |label: &String| feature.kind.code(Cell::Label(label));
                Self::Text(column.clone(), labels.iter().filter_map(position).collect())
            }
            (Kind::Ordinal(levels), Content::Text(labels, _)) => {
                let known: FxHashMap<_, _> = levels.iter().zip(0u32..).collect();
                let position = |label| known.get(label).map_or(f64::NAN, |&at| at.into());
                Self::Text(column.clone(), labels.iter().map(position).collect())
            }
            // Readers guess a type for a column that has no values, so that type means nothing.
            _ => match column.first() {
                None => Self::Blank,
                Some(first) => return Err(mismatch(feature, column, first)),
            },
        })
    }

    /// Reads numbers as the ordered levels whose labels spell them.
    fn numbered_levels(levels: &[f64], column: &Column) -> Self {
        let numbers = distinct_numbers(column, |_| true);
        let mut positions = vec![f64::NAN; numbers.len()];
        for (&level, position) in levels.iter().zip(0u32..) {
            if let Some(at) = position_among(&numbers, level) {
                positions[at] = position.into();
            }
        }
        let code = |cell| position_among(&numbers, cell).map_or(u32::MAX, |at| at as u32);
        let codes: Vec<_> = column.to_vec().into_iter().map(code).collect();
        let labels = numbers.iter().map(f64::to_string).collect();
        Self::Text(Column::dictionary(&column.name, codes, labels), positions)
    }

    pub fn read(&self, kind: &Kind, start: usize, out: &mut [f64]) {
        match self {
            Self::Blank => out.fill(f64::NAN),
            Self::Numbers(column) => column.values.read(start, out),
            Self::Text(column, positions) => {
                column.values.read(start, out);
                for cell in out {
                    let position = positions.get(*cell as usize).filter(|_| *cell >= 0.0);
                    *cell = position.copied().unwrap_or(f64::NAN);
                }
            }
            Self::Codes(column) => {
                column.values.read(start, out);
                for cell in out {
                    *cell = position_of_code(kind, *cell).map_or(f64::NAN, |at| at as f64);
                }
            }
        }
    }

    /// Whether the column has a value in a row, be it one that training met or not.
    pub fn has_value(&self, row: usize) -> bool {
        let (Self::Numbers(column) | Self::Text(column, _) | Self::Codes(column)) = self else {
            return false;
        };
        let mut cell = [0.0];
        column.values.read(row, &mut cell);
        column.is_present(cell[0])
    }

    /// The levels that occur in this column but did not in training.
    pub fn unseen(&self, feature: &Feature) -> Option<UnseenLevels> {
        let levels: Vec<String> = match self {
            Self::Text(column, positions) if positions.iter().any(|at| at.is_nan()) => {
                let Content::Text(labels, _) = &column.content else { return None };
                let codes = distinct_numbers(column, |code| positions[code as usize].is_nan());
                let mut levels: Vec<_> =
                    codes.iter().map(|&at| labels[at as usize].clone()).collect();
                levels.sort_unstable();
                levels
            }
            Self::Codes(column) => {
                let is_new = |code| position_of_code(&feature.kind, code).is_none();
                let unit = feature.kind.unit()?;
                distinct_numbers(column, is_new).into_iter().map(|code| unit.text(code)).collect()
            }
            _ => return None,
        };
        let known = feature.kind.labels().unwrap_or_default();
        let near = |level: &String| Some((level.clone(), near_label(level, known)?.clone()));
        let near_match = levels.iter().take(MOST_LISTED).find_map(near);
        (!levels.is_empty()).then(|| UnseenLevels {
            column: feature.name.clone(),
            levels,
            near_match,
        })
    }

    /// Its cells, if they are stored as their nonzeros and need no recoding.
    pub fn as_sparse(&self) -> Option<&Sparse> {
        let Self::Numbers(column) = self else { return None };
        column.values.as_sparse()
    }

    /// Whether every cell is missing.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Blank => true,
            Self::Numbers(column) | Self::Text(column, _) | Self::Codes(column) => {
                column.first().is_none()
            }
        }
    }
}

pub(super) fn position_of_code(kind: &Kind, code: f64) -> Option<usize> {
    position_among(kind.codes()?.1, code)
}

fn position_among(ascending: &[f64], number: f64) -> Option<usize> {
    let at = ascending.partition_point(|&other| other < number);
    (ascending.get(at) == Some(&number)).then_some(at)
}

fn rounded_codes(feature: &Feature) -> Error {
    let problem = "held long integer codes in training but holds floats here, which have lost \
                   their last digits; read it as integers or as text";
    Error::column(&feature.name, problem)
}

fn mismatch(feature: &Feature, column: &Column, first: f64) -> Error {
    if let (Some(then), Some(now)) = (feature.kind.unit(), column.content.unit())
        && then.differs_in_zone(now)
    {
        let change = match then {
            Unit::ZonedDatetime => "had a time zone in training but has none here; state its zone",
            _ => {
                "had no time zone in training but has one here; convert it to the clock that \
                  training used, and remove the zone"
            }
        };
        let means = "as with dt.replace_time_zone, or dt.tz_localize in pandas";
        return Error::column(&feature.name, format!("{change}, {means}"));
    }
    let then = match feature.kind.unit() {
        Some(Unit::Boolean) => "booleans",
        _ if matches!(feature.kind, Kind::Categorical(Levels::Integers(_))) => "numbers",
        unit => unit.map_or("text", Unit::noun),
    };
    let mut remedy = "cast it to the type that it had in training".to_owned();
    let now = match &column.content {
        Content::Text(labels, _) => {
            let mut example = labels[first as usize].as_str();
            // The cell that kept a file's reader from seeing numbers is the one to show.
            let mut labels = column.label_counts().into_iter().map(|(label, _)| label);
            let is_number = |label: &str| label.parse::<f64>().is_ok();
            if then == "numbers"
                && let Some(odd) = labels.find(|label| !is_number(label))
            {
                example = odd;
                remedy +=
                    &format!(", or read the file with null_values={odd:?} if that means missing");
            }
            format!("text here (such as '{example}')")
        }
        Content::Numbers(Unit::Boolean) => format!("booleans here (such as {})", first != 0.0),
        Content::Numbers(Unit::Number) | Content::Codes(Unit::Number) | Content::Ordered(_) => {
            format!("numbers here (such as {first})")
        }
        Content::Numbers(unit) | Content::Codes(unit) => format!("{} here", unit.noun()),
    };
    Error::column(&feature.name, format!("held {then} in training but holds {now}; {remedy}"))
}
