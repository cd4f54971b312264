//! What numbers measure, and how times are written.

use chrono::DateTime;
use serde::{Deserialize, Serialize};

pub(crate) const MICROSECONDS_PER_SECOND: f64 = 1e6;

/// What a numeric column measures. Times of every sort are held in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// A plain number.
    Number,
    /// 0 or 1.
    Boolean,
    /// Midnight UTC of a day, since 1970.
    Date,
    /// An instant, since 1970 UTC.
    Datetime,
    /// A time of day, since midnight.
    Time,
    /// A length of time.
    Duration,
}

impl Unit {
    pub(crate) fn is_time(self) -> bool {
        !matches!(self, Self::Number | Self::Boolean)
    }

    /// What its values are called. Units of one name share a scale, and so stand in for each other.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Number | Self::Boolean => "numbers",
            Self::Date | Self::Datetime => "dates",
            Self::Time => "times of day",
            Self::Duration => "durations",
        }
    }

    /// Of two units of one name, the one that holds the values of both.
    pub(super) fn widest(self, other: Self) -> Self {
        if matches!(self, Self::Boolean | Self::Date) { other } else { self }
    }

    /// A value in full. A time beyond the calendar stays a number.
    pub(crate) fn text(self, value: f64) -> String {
        let seconds = value.div_euclid(MICROSECONDS_PER_SECOND);
        let nanoseconds = value.rem_euclid(MICROSECONDS_PER_SECOND) * 1e3;
        match (self, DateTime::from_timestamp(seconds as i64, nanoseconds as u32)) {
            (Self::Date, Some(instant)) => instant.date_naive().to_string(),
            (Self::Datetime, Some(instant)) => instant.to_string(),
            (Self::Time, Some(instant)) => instant.time().to_string(),
            (Self::Duration, _) => format!("{} s", value / MICROSECONDS_PER_SECOND),
            _ => value.to_string(),
        }
    }
}
