//! The span of time that training covered, beyond which a tree can only repeat its last answer.

use serde::{Deserialize, Serialize};

use super::rows::Rows;
use super::schema::{Provenance, Schema};
use super::table::{Column, Content};
use super::unit::Unit;

/// Of a larger batch, this many evenly spaced rows are looked at.
const MOST_ROWS_READ: usize = 512;

/// The first and last training values of a feature of dates or times, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeRange {
    /// The feature's position in the schema.
    pub feature: usize,
    /// The earliest value, rounded down.
    pub first: i64,
    /// The latest value, rounded up.
    pub last: i64,
}

impl TimeRange {
    /// That of the column at a position, if it holds dates or times that are split by their order.
    pub(super) fn of((feature, column): (usize, &Column)) -> Option<Self> {
        let Content::Numbers(unit) = column.content else { return None };
        if !unit.is_time() || unit == Unit::Duration {
            return None;
        }
        let (mut first, mut last) = (f64::INFINITY, f64::NEG_INFINITY);
        column.for_each(|cell| (first, last) = (first.min(cell), last.max(cell)));
        (first <= last).then(|| Self {
            feature,
            first: first.floor() as i64,
            last: last.ceil() as i64,
        })
    }

    /// One range for each feature, which covers all of its ranges.
    pub(super) fn union(mut ranges: Vec<Self>) -> Vec<Self> {
        ranges.sort_unstable_by_key(|range| (range.feature, range.first));
        ranges.dedup_by(|later, kept| {
            let is_same = later.feature == kept.feature;
            if is_same {
                kept.last = kept.last.max(later.last);
            }
            is_same
        });
        ranges
    }

    /// The ranges that most of `rows` lie outside.
    pub fn exceeded_by(rows: &dyn Rows) -> impl Iterator<Item = &Self> {
        let (schema, n_rows) = (rows.schema(), rows.n_rows());
        schema.provenance.time_ranges.iter().filter(move |range| {
            let picks = (0..n_rows).step_by(n_rows.div_ceil(MOST_ROWS_READ).max(1));
            let is_outside = |&row: &usize| {
                let cell = rows.cell(range.feature, row);
                cell < range.first as f64 || cell > range.last as f64
            };
            2 * picks.clone().filter(is_outside).count() > picks.len()
        })
    }
}

impl Schema {
    /// This schema, with time ranges and resolutions that suit the training tables of all of
    /// `schemas`. What one of them has not kept is unknown.
    pub(crate) fn covering<'a>(&self, schemas: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let is_known = |range: &TimeRange| {
            schemas.clone().all(|schema| {
                !schema.features[range.feature].kind.is_read()
                    || schema.provenance.time_ranges.iter().any(|own| own.feature == range.feature)
            })
        };
        let all = schemas.clone().flat_map(|schema| &schema.provenance.time_ranges);
        let mut time_ranges = TimeRange::union(all.copied().collect());
        time_ranges.retain(is_known);
        let finest = |feature: usize| {
            let own = |schema: &Self| schema.provenance.resolutions.get(feature).copied().flatten();
            schemas.clone().map(own).min().flatten()
        };
        let resolutions = (0..self.provenance.resolutions.len()).map(finest).collect();
        Self {
            provenance: Provenance { time_ranges, resolutions, ..self.provenance.clone() },
            ..self.clone()
        }
    }
}
