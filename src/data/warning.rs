//! Things about a table that do not stop the work, but that its owner should hear of.

use std::fmt::{self, Display};

use chrono::{Datelike, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

use super::schema::{Feature, Kind, Levels, Schema};
use super::spelling::variants;
use super::table::{Column, Content, Role, Table};

/// The fraction of its values that must be numbers for a text column to look misread.
const NEARLY_ALL: f64 = 0.9;
/// What files put for a missing number, in lower case.
const MISSING_MARKS: [&str; 12] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", "?", "-", "."];
/// The usual ways to write a date. `%B` also reads a month's short name.
const DATE_FORMATS: &str = "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%d-%m-%Y|%d/%m/%Y|%d.%m.%Y|%m-%d-%Y|\
    %m/%d/%Y|%m.%d.%Y|%d/%m/%y|%m/%d/%y|%d-%B-%Y|%d-%B-%y|%d %B %Y|%d %B %y|%B %d, %Y|%b. %d, %Y";
const LABELS_READ_FOR_DATES: usize = 100;
/// In a table of no more rows than this, odd spellings are plain to see.
const FEW_ROWS: usize = 20;
pub(super) const MOST_LISTED: usize = 10;

/// A warning about a table. Its `Display` gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Warning {
    /// A training column differs on nearly every row, and is left out.
    Identifier {
        /// The column's name.
        column: String,
    },
    /// A training column is text, though nearly all of its values are numbers.
    NumbersAsText {
        /// The column's name.
        column: String,
        /// The first value that is not a plain number, if there is one.
        obstacle: Option<String>,
        /// Whether it also differs on every row, and so is left out.
        is_left_out: bool,
    },
    /// A training column is text, though most of its values are dates.
    DatesAsText {
        /// The column's name.
        column: String,
        /// The first date.
        example: String,
        /// Whether it also differs on every row, and so is left out.
        is_left_out: bool,
    },
    /// A training column has levels that differ only by case or outer spaces.
    Spellings {
        /// The column's name.
        column: String,
        /// The spellings of one level.
        levels: Vec<String>,
    },
    /// A large table has no value in these columns, which training often had.
    EmptyColumns(Vec<String>),
    /// A table holds levels that training never met.
    UnseenLevels(Vec<UnseenLevels>),
}

/// The levels of one column that training never met.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnseenLevels {
    /// The column's name.
    pub column: String,
    /// The levels, sorted.
    pub levels: Vec<String>,
    /// One of them, and the known level that it differs from only by case or outer spaces.
    pub near_match: Option<(String, String)>,
}

impl Schema {
    /// What is doubtful about the table that this schema was learnt from.
    pub fn warnings(&self, table: &Table) -> Vec<Warning> {
        let features = self.features.iter().zip(&table.columns);
        let warning = |(feature, column): (_, &Column)| {
            warning_of(feature, misreading(column), table.n_rows(), column.is_declared)
        };
        features.filter_map(warning).collect()
    }
}

/// The one warning about a feature. A misreading is the likelier reason why its rows all differ.
pub(super) fn warning_of(
    feature: &Feature,
    mut misreading: Option<Warning>,
    n_rows: usize,
    is_declared: bool,
) -> Option<Warning> {
    let is_identifier = feature.kind == Kind::Identifier;
    if let Some(
        Warning::NumbersAsText { is_left_out, .. } | Warning::DatesAsText { is_left_out, .. },
    ) = &mut misreading
    {
        *is_left_out = is_identifier;
    }
    let column = || feature.name.clone();
    misreading.or_else(|| match &feature.kind {
        Kind::Identifier => Some(Warning::Identifier { column: column() }),
        Kind::Categorical(Levels::Text(levels)) if n_rows > FEW_ROWS && !is_declared => {
            Some(Warning::Spellings { column: column(), levels: variants(levels)? })
        }
        _ => None,
    })
}

/// Tells of plain text that was probably meant as dates or numbers.
pub(super) fn misreading(column: &Column) -> Option<Warning> {
    let Content::Text(_, Role::Plain) = column.content else { return None };
    let counts = column.label_counts();
    dates_as_text(&column.name, &counts).or_else(|| numbers_as_text(&column.name, &counts))
}

fn dates_as_text(column: &str, counts: &[(&str, usize)]) -> Option<Warning> {
    let labels = counts.iter().take(LABELS_READ_FOR_DATES).map(|&(label, _)| label);
    let dates: Vec<_> = labels.clone().filter(|label| looks_like_a_date(label.trim())).collect();
    // Two levels have no order to lose.
    (dates.len() > (labels.len() / 2).max(2)).then(|| Warning::DatesAsText {
        column: column.into(),
        example: dates[0].into(),
        is_left_out: false,
    })
}

fn looks_like_a_date(label: &str) -> bool {
    let is_time = |text| NaiveTime::parse_and_remainder(text, "%H:%M").is_ok();
    let fits = |format| {
        // A short year after `%Y` is more likely a part of a version or a code.
        NaiveDate::parse_and_remainder(label, format).is_ok_and(|(date, rest)| {
            date.year() >= 1000
                && (rest.is_empty() || rest.strip_prefix([' ', 'T']).is_some_and(is_time))
        })
    };
    label.contains(|c: char| c.is_ascii_digit()) && DATE_FORMATS.split('|').any(fits)
}

fn numbers_as_text(column: &str, counts: &[(&str, usize)]) -> Option<Warning> {
    let (mut numbers, mut words) = (0, 0);
    for &(label, rows) in counts {
        if looks_like_a_number(label) {
            numbers += rows;
        } else if !is_missing_mark(label) {
            words += rows;
        }
    }
    (numbers > 0 && numbers as f64 >= NEARLY_ALL * (numbers + words) as f64).then(|| {
        let obstacle = counts.iter().find(|(label, _)| label.parse::<f64>().is_err());
        let obstacle = obstacle.map(|&(label, _)| label.to_owned());
        Warning::NumbersAsText { column: column.into(), obstacle, is_left_out: false }
    })
}

/// Whether a person would read a number, through any grouping, currency sign or decimal comma.
fn looks_like_a_number(label: &str) -> bool {
    let ornament = |c: char| c.is_whitespace() || ",.'’$€£¥%()".contains(c);
    let bare = || label.replace(ornament, "").replace('−', "-");
    // Between two points stand three digits, unless this is a date, a version or an address.
    let before_last = label.rsplit_once('.').map_or("", |(before, _)| before);
    let grouped = before_last.split('.').skip(1).all(|group| group.len() == 3);
    grouped && label.contains(|c: char| c.is_ascii_digit()) && bare().parse::<f64>().is_ok()
}

fn is_missing_mark(label: &str) -> bool {
    MISSING_MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(label.trim()))
}

/// Quotes the first few items, and counts the rest.
pub(crate) fn listing(items: &[impl Display]) -> String {
    let quoted: Vec<_> = items.iter().take(MOST_LISTED).map(|item| format!("'{item}'")).collect();
    match items.len() - quoted.len() {
        0 => quoted.join(", "),
        rest => format!("{} and {rest} more", quoted.join(", ")),
    }
}

/// What comes of a misreading, and what to do if it is none.
fn effect_and_alternative(is_left_out: bool) -> (&'static str, &'static str) {
    if is_left_out {
        (
            "and no two are alike (or hardly any), so it is never split on",
            "if it is an identifier, leave it out",
        )
    } else {
        ("so its order is lost", "if these are categories, list it in categorical_features")
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Identifier { column } => write!(
                f,
                "column '{column}' differs on every row, or nearly, so it is taken for an \
                 identifier and never split on; drop it, or list it in ordinal_features if its \
                 order matters"
            ),
            Self::Spellings { column, levels } => write!(
                f,
                "column '{column}' has the levels {}, which differ only by case or spaces but are \
                 kept apart; clean them, as with str.strip_chars() and str.to_lowercase() (if they \
                 do differ, list the column in categorical_features)",
                listing(levels)
            ),
            Self::EmptyColumns(columns) => write!(
                f,
                "every row is missing in column{} {}, which had values in training; an empty \
                 column often comes of a failed join, cast or parse, so check how it was made",
                if columns.len() == 1 { "" } else { "s" },
                listing(columns)
            ),
            Self::NumbersAsText { column, obstacle, is_left_out } => {
                let (effect, otherwise) = effect_and_alternative(*is_left_out);
                write!(f, "column '{column}' is text but nearly all numbers, {effect}")?;
                match obstacle {
                    Some(mark) if is_missing_mark(mark) => {
                        write!(f, "; it holds '{mark}': read the file with null_values={mark:?}")?;
                    }
                    Some(value) if value.contains(',') => write!(
                        f,
                        "; it holds '{value}': read the file with decimal_comma=True, or remove \
                         the thousands separators"
                    )?,
                    Some(value) => write!(f, "; it holds '{value}': clean it and cast it")?,
                    None => write!(f, "; cast it to a numeric type")?,
                }
                write!(f, " ({otherwise})")
            }
            Self::DatesAsText { column, example, is_left_out } => {
                let (effect, otherwise) = effect_and_alternative(*is_left_out);
                write!(
                    f,
                    "column '{column}' is text but holds dates (such as '{example}'), {effect}; \
                     parse it, as with str.to_datetime(format) or pandas.to_datetime ({otherwise})"
                )
            }
            Self::UnseenLevels(columns) => {
                write!(f, "levels not seen in training are treated as missing")?;
                for (at, UnseenLevels { column, levels, near_match }) in columns.iter().enumerate()
                {
                    let mark = if at == 0 { ':' } else { ';' };
                    write!(f, "{mark} column '{column}' has {}", listing(levels))?;
                    if let Some((new, known)) = near_match {
                        write!(f, " (if '{new}' is training's '{known}', spell it that way)")?;
                    }
                }
                Ok(())
            }
        }
    }
}
