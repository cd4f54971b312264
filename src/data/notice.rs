//! Things about a table that do not stop the work, but that its owner should hear of.

use std::fmt::{self, Display};

use super::schema::{Kind, Schema};
use super::table::{Column, Content, Role, Table};

/// The share of its values that must be numbers for a text column to look misread.
const NEARLY_ALL: f64 = 0.9;
/// What files put for a missing number, in lower case.
const GAP_MARKS: [&str; 12] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", "?", "-", "."];
const MOST_LISTED: usize = 10;

/// A warning about a table. Its `Display` gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A training column differs on every row, and is left out.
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
    },
    /// A table holds levels that training never met.
    UnseenLevels(Vec<UnseenLevels>),
}

/// The levels of one column that training never met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnseenLevels {
    /// The column's name.
    pub column: String,
    /// The levels, sorted.
    pub levels: Vec<String>,
}

impl Schema {
    /// What is doubtful about the table that this schema was learnt from.
    pub fn notices(&self, table: &Table) -> Vec<Notice> {
        let mut notices = Vec::new();
        for (feature, column) in self.features.iter().zip(&table.columns) {
            notices.extend(numbers_as_text(column));
            if feature.kind == Kind::Identifier {
                notices.push(Notice::Identifier { column: feature.name.clone() });
            }
        }
        notices
    }
}

pub(super) fn numbers_as_text(column: &Column) -> Option<Notice> {
    let Content::Text(_, Role::Plain) = column.content else { return None };
    let counts = column.label_counts();
    let (mut numbers, mut words) = (0, 0);
    for &(label, rows) in &counts {
        if looks_like_a_number(label) {
            numbers += rows;
        } else if !is_gap_mark(label) {
            words += rows;
        }
    }
    (numbers > 0 && numbers as f64 >= NEARLY_ALL * (numbers + words) as f64).then(|| {
        let obstacle = counts.iter().find(|(label, _)| label.parse::<f64>().is_err());
        let obstacle = obstacle.map(|&(label, _)| label.to_owned());
        Notice::NumbersAsText { column: column.name.clone(), obstacle }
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

fn is_gap_mark(label: &str) -> bool {
    GAP_MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(label.trim()))
}

/// Quotes the first few items, and counts the rest.
pub(super) fn listing(items: &[impl Display]) -> String {
    let quoted: Vec<_> = items.iter().take(MOST_LISTED).map(|item| format!("'{item}'")).collect();
    match items.len() - quoted.len() {
        0 => quoted.join(", "),
        rest => format!("{} and {rest} more", quoted.join(", ")),
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Identifier { column } => write!(
                f,
                "column '{column}' is text that differs on every row, so it is taken for an \
                 identifier and never split on; drop it to silence this warning"
            ),
            Self::NumbersAsText { column, obstacle } => {
                write!(
                    f,
                    "column '{column}' is text but nearly all numbers, so its order is lost"
                )?;
                match obstacle {
                    Some(mark) if is_gap_mark(mark) => {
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
                write!(f, " (if these are categories, list it in categorical_features)")
            }
            Self::UnseenLevels(columns) => {
                write!(f, "levels not seen in training are treated as missing")?;
                for (at, UnseenLevels { column, levels }) in columns.iter().enumerate() {
                    let mark = if at == 0 { ':' } else { ';' };
                    write!(f, "{mark} column '{column}' has {}", listing(levels))?;
                }
                Ok(())
            }
        }
    }
}
