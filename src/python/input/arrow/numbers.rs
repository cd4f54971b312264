//! Arrow's numbers and times, read in place. Times become microseconds.

use std::fmt::Display;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, PrimitiveArray};
use arrow_schema::DataType;
use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};

use crate::data::{Column, EXACT_INTEGERS, Number, Unit, Values};

const MICROSECONDS_PER_DAY: f64 = 86_400e6;
/// The greatest power of ten that an `f64` holds exactly.
const LAST_EXACT_POWER: i8 = 22;

/// Reads at least one chunk, unless they hold something other than numbers or times.
pub fn read(name: &str, chunks: &[ArrayRef]) -> Option<Column<'static>> {
    macro_rules! cells {
        ($type:ty, $unit:expr, $float:expr, $integer:expr) => {
            primitive::<$type>(name, chunks, $unit, $float, $integer)
        };
    }
    macro_rules! number {
        ($type:ty) => {
            cells!($type, Unit::Number, Number::to_f64, Number::to_integer)
        };
    }
    macro_rules! time {
        ($type:ty, $unit:expr, nanoseconds) => {
            cells!($type, $unit, from_nanoseconds, |_| None)
        };
        ($type:ty, $unit:expr, $microseconds:expr) => {
            cells!($type, $unit, |ticks| ticks as f64 * $microseconds, |_| None)
        };
    }
    macro_rules! decimal {
        ($type:ty, $scale:expr, $widen:expr) => {{
            let (scale, widen) = (*$scale, $widen);
            let divisor = (0..scale).fold(1.0, |power, _| power * 10.0);
            let float = move |digits| from_decimal(digits, widen(digits), scale, divisor);
            cells!($type, Unit::Number, float, move |digits| widen(digits).filter(|_| scale == 0))
        }};
    }
    Some(match chunks[0].data_type() {
        DataType::Null => {
            Column::numbers(name, vec![f32::NAN; chunks.iter().map(|chunk| chunk.len()).sum()])
        }
        DataType::Boolean => {
            let chunks = chunks.iter().map(|chunk| Booleans(chunk.as_boolean().clone()));
            Column::measures(name, Chunked::new(chunks), Unit::Boolean)
        }
        DataType::Int8 => number!(Int8Type),
        DataType::Int16 => number!(Int16Type),
        DataType::Int32 => number!(Int32Type),
        DataType::Int64 => number!(Int64Type),
        DataType::UInt8 => number!(UInt8Type),
        DataType::UInt16 => number!(UInt16Type),
        DataType::UInt32 => number!(UInt32Type),
        DataType::UInt64 => number!(UInt64Type),
        DataType::Float16 => cells!(Float16Type, Unit::Number, half::f16::to_f64, |_| None),
        DataType::Float32 => number!(Float32Type),
        DataType::Float64 => number!(Float64Type),
        DataType::Decimal32(_, scale) => decimal!(Decimal32Type, scale, i32::to_integer),
        DataType::Decimal64(_, scale) => decimal!(Decimal64Type, scale, i64::to_integer),
        DataType::Decimal128(_, scale) => decimal!(Decimal128Type, scale, i128::to_integer),
        DataType::Decimal256(_, scale) => {
            decimal!(Decimal256Type, scale, <Decimal256Type as ArrowPrimitiveType>::Native::to_i128)
        }
        DataType::Date32 => time!(Date32Type, Unit::Date, MICROSECONDS_PER_DAY),
        DataType::Date64 => time!(Date64Type, Unit::Date, 1e3),
        DataType::Time32(Second) => time!(Time32SecondType, Unit::Time, 1e6),
        DataType::Time32(Millisecond) => time!(Time32MillisecondType, Unit::Time, 1e3),
        DataType::Time64(Microsecond) => time!(Time64MicrosecondType, Unit::Time, 1.0),
        DataType::Time64(Nanosecond) => time!(Time64NanosecondType, Unit::Time, nanoseconds),
        DataType::Duration(tick) => match tick {
            Second => time!(DurationSecondType, Unit::Duration, 1e6),
            Millisecond => time!(DurationMillisecondType, Unit::Duration, 1e3),
            Microsecond => time!(DurationMicrosecondType, Unit::Duration, 1.0),
            Nanosecond => time!(DurationNanosecondType, Unit::Duration, nanoseconds),
        },
        DataType::Timestamp(tick, zone) => {
            let unit = if zone.is_some() { Unit::ZonedDatetime } else { Unit::NaiveDatetime };
            match tick {
                Second => time!(TimestampSecondType, unit, 1e6),
                Millisecond => time!(TimestampMillisecondType, unit, 1e3),
                Microsecond => time!(TimestampMicrosecondType, unit, 1.0),
                Nanosecond => time!(TimestampNanosecondType, unit, nanoseconds),
            }
        }
        // duckdb gives durations in this type. A month has no fixed length.
        DataType::Interval(arrow_schema::IntervalUnit::MonthDayNano) => {
            let mut spans =
                chunks.iter().flat_map(|chunk| chunk.as_primitive::<IntervalMonthDayNanoType>());
            if spans.any(|span| span.is_some_and(|span| span.months != 0)) {
                return None;
            }
            let float = |span: IntervalMonthDayNano| {
                f64::from(span.days) * MICROSECONDS_PER_DAY + from_nanoseconds(span.nanoseconds)
            };
            cells!(IntervalMonthDayNanoType, Unit::Duration, float, |_| None)
        }
        _ => return None,
    })
}

/// Reads bytes of which all but 0 are true.
pub fn read_bool8(name: &str, chunks: &[ArrayRef]) -> Column<'static> {
    primitive::<Int8Type>(name, chunks, Unit::Boolean, |byte| (byte != 0).into(), |_| None)
}

/// Dividing before rounding gives a whole microsecond the same value in every time unit.
fn from_nanoseconds(nanoseconds: i64) -> f64 {
    (nanoseconds / 1000) as f64 + (nanoseconds % 1000) as f64 / 1000.0
}

/// The nearest `f64`. Division gives it only if both operands are exact, and parsing always does.
fn from_decimal(digits: impl Display, integer: Option<i128>, scale: i8, divisor: f64) -> f64 {
    match integer.and_then(|integer| i64::try_from(integer).ok()).map(|integer| integer as f64) {
        Some(exact) if exact.abs() < EXACT_INTEGERS && (0..=LAST_EXACT_POWER).contains(&scale) => {
            exact / divisor
        }
        _ => format!("{digits}e{}", -i32::from(scale)).parse().expect("a decimal number"),
    }
}

fn primitive<T: ArrowPrimitiveType>(
    name: &str,
    chunks: &[ArrayRef],
    unit: Unit,
    float: impl Fn(T::Native) -> f64 + Copy + Send + Sync + 'static,
    integer: impl Fn(T::Native) -> Option<i128> + Copy + Send + Sync + 'static,
) -> Column<'static> {
    let part =
        |chunk: &ArrayRef| Primitive { array: chunk.as_primitive::<T>().clone(), float, integer };
    match chunks {
        [only] => Column::measures(name, part(only), unit),
        _ => Column::measures(name, Chunked::new(chunks.iter().map(part)), unit),
    }
}

struct Primitive<T: ArrowPrimitiveType, Float, Integer> {
    array: PrimitiveArray<T>,
    float: Float,
    integer: Integer,
}

impl<T: ArrowPrimitiveType, Float, Integer> Values for Primitive<T, Float, Integer>
where
    Float: Fn(T::Native) -> f64 + Send + Sync,
    Integer: Fn(T::Native) -> Option<i128> + Send + Sync,
{
    fn n_rows(&self) -> usize {
        self.array.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        for (cell, &value) in out.iter_mut().zip(&self.array.values()[start..]) {
            *cell = (self.float)(value);
        }
        blank_nulls(&self.array, start, out);
    }

    fn integer(&self, row: usize) -> Option<i128> {
        (self.integer)(self.array.value(row))
    }
}

struct Booleans(BooleanArray);

impl Values for Booleans {
    fn n_rows(&self) -> usize {
        self.0.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        for (cell, row) in out.iter_mut().zip(start..) {
            *cell = self.0.value(row).into();
        }
        blank_nulls(&self.0, start, out);
    }
}

fn blank_nulls(array: &dyn Array, start: usize, out: &mut [f64]) {
    let Some(nulls) = array.nulls() else { return };
    for (cell, row) in out.iter_mut().zip(start..) {
        *cell = if nulls.is_null(row) { f64::NAN } else { *cell };
    }
}

/// Chunks, end to end.
struct Chunked {
    chunks: Vec<Box<dyn Values>>,
    /// The first row of each chunk, and then the number of rows.
    starts: Vec<usize>,
}

impl Chunked {
    fn new(chunks: impl Iterator<Item = impl Values + 'static>) -> Self {
        let chunks: Vec<_> = chunks.map(|chunk| Box::new(chunk) as Box<dyn Values>).collect();
        let mut starts = vec![0];
        for (at, chunk) in chunks.iter().enumerate() {
            starts.push(starts[at] + chunk.n_rows());
        }
        Self { chunks, starts }
    }

    fn chunk_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&first| first <= row) - 1
    }
}

impl Values for Chunked {
    fn n_rows(&self) -> usize {
        self.starts[self.chunks.len()]
    }

    fn read(&self, mut start: usize, mut out: &mut [f64]) {
        while !out.is_empty() {
            let at = self.chunk_of(start);
            let (part, rest) = out.split_at_mut(out.len().min(self.starts[at + 1] - start));
            self.chunks[at].read(start - self.starts[at], part);
            (start, out) = (start + part.len(), rest);
        }
    }

    fn integer(&self, row: usize) -> Option<i128> {
        let at = self.chunk_of(row);
        self.chunks[at].integer(row - self.starts[at])
    }
}
