//! What numbers measure, and how times are written.

use chrono::DateTime;
use serde::{Deserialize, Serialize};

pub(crate) const MICROSECONDS_PER_SECOND: f64 = 1e6;

/// What a numeric column measures. Times of every sort are held in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Unit {
    /// A plain number.
    Number,
    /// 0 or 1.
    Boolean,
    /// Midnight UTC of a day, since 1970.
    Date,
    /// An instant since 1970 UTC, of which it is not known whether it had a time zone.
    Datetime,
    /// A time of day, since midnight.
    Time,
    /// A length of time.
    Duration,
    /// An instant since 1970 UTC, which had a time zone.
    ZonedDatetime,
    /// A date and a clock time without a time zone, since 1970 on that clock.
    NaiveDatetime,
}

impl Unit {
    pub(crate) fn is_time(self) -> bool {
        !matches!(self, Self::Number | Self::Boolean)
    }

    /// What its values are called.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Number | Self::Boolean => "numbers",
            Self::Date | Self::Datetime => "dates",
            Self::ZonedDatetime | Self::NaiveDatetime => "dates",
            Self::Time => "times of day",
            Self::Duration => "durations",
        }
    }

    /// Whether the two share a scale. A clock time is no instant until its zone is known.
    pub(crate) fn stands_in_for(self, other: Self) -> bool {
        self.noun() == other.noun() && !self.differs_in_zone(other)
    }

    pub(super) fn differs_in_zone(self, other: Self) -> bool {
        use Unit::{NaiveDatetime, ZonedDatetime};
        matches!((self, other), (ZonedDatetime, NaiveDatetime) | (NaiveDatetime, ZonedDatetime))
    }

    /// Of two units that share a scale, the one that holds the values of both.
    pub(crate) fn widest(self, other: Self) -> Self {
        match (self, other) {
            (Self::Datetime, Self::Date) => self,
            (Self::Boolean | Self::Date | Self::Datetime, _) => other,
            _ => self,
        }
    }

    /// A value in full. A time beyond the calendar stays a number.
    pub(crate) fn text(self, value: f64) -> String {
        let seconds = value.div_euclid(MICROSECONDS_PER_SECOND);
        let nanoseconds = value.rem_euclid(MICROSECONDS_PER_SECOND) * 1e3;
        match (self, DateTime::from_timestamp(seconds as i64, nanoseconds as u32)) {
            (Self::Date, Some(instant)) => instant.date_naive().to_string(),
            (Self::Datetime | Self::ZonedDatetime | Self::NaiveDatetime, Some(instant)) => {
                instant.to_string()
            }
            (Self::Time, Some(instant)) => instant.time().to_string(),
            (Self::Duration, _) => format!("{} s", value / MICROSECONDS_PER_SECOND),
            _ => value.to_string(),
        }
    }
}
