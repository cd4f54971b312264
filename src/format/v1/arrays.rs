//! Numbers and arrays, where format 1 differs from `postcard` or from format 2.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_bytes::Bytes;

use crate::codec;

/// A bit stream for each tree. Format 2 has the same bits.
pub(super) type Streams<'a> = Vec<&'a Bytes>;

/// Eight bytes, where other whole numbers have only those that they need.
#[derive(Deserialize, Serialize)]
pub(super) struct FixedU64(#[serde(deserialize_with = "postcard::fixint::le::deserialize")] u64);

#[derive(Deserialize, Serialize)]
pub(super) struct Floats(#[serde(deserialize_with = "list")] codec::Floats);

fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<codec::Floats, D::Error> {
    Vec::deserialize(deserializer).map(codec::Floats)
}

/// The shape, and then the cells without a count of their own.
#[derive(Serialize)]
pub(super) struct Matrix {
    shape: (usize, usize),
    cells: codec::Floats,
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(usize::MAX, MatrixVisitor)
    }
}

struct MatrixVisitor;

impl<'de> Visitor<'de> for MatrixVisitor {
    type Value = Matrix;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a matrix")
    }

    /// The cells grow as they are read, so a false shape runs out of input and not of memory.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Matrix, A::Error> {
        let too_short = || A::Error::custom("a matrix is cut short");
        let shape: (usize, usize) = items.next_element()?.ok_or_else(too_short)?;
        let cell = |_| items.next_element::<f64>()?.ok_or_else(too_short);
        let cells = (0..shape.0.saturating_mul(shape.1)).map(cell).collect::<Result<_, _>>()?;
        Ok(Matrix { shape, cells })
    }
}
