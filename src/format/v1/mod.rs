//! The migration from format 1, which rewrites a body in format 2 for the usual reader to check.
//!
//! Format 1 stored fields by position, in the encoding that `postcard` has. The types here list
//! those fields in that order, under the names that format 2 has for them. They share nothing with
//! the types of live models, and so a field or variant that is added there changes nothing here.

mod arrays;
mod common;
mod forest;
#[cfg(test)]
mod tests;
mod tree;

use serde::{Deserialize, Serialize};

use self::arrays::Floats;
use self::common::Schema;
use self::forest::{Forest, ProximityImputer, QuantileForest};
use self::tree::Tree;
use crate::Result;
use crate::codec::{damaged, ensure};

#[derive(Deserialize, Serialize)]
struct Body<'a> {
    metadata: &'a str,
    #[serde(borrow)]
    model: Model<'a>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case", bound(deserialize = "'de: 'a"))]
enum Model<'a> {
    Forest(Forest<'a>),
    Tree(Tree<'a>),
    QuantileForest(QuantileForest<'a>),
    RoughImputer { schema: Schema, typical_values: Floats },
    ProximityImputer(ProximityImputer<'a>),
}

pub(super) fn migrate(old: &[u8]) -> Result<Vec<u8>> {
    let (mut body, rest): (Body, _) =
        postcard::take_from_bytes(old).map_err(|_| damaged("its structure"))?;
    match &mut body.model {
        // These were written last, without a count.
        Model::ProximityImputer(imputer) => imputer.fills = serde_bytes::Bytes::new(rest).into(),
        _ => ensure(rest.is_empty(), "its length")?,
    }
    let mut new = Vec::with_capacity(old.len() + old.len() / 8);
    cbor4ii::serde::to_writer(&mut new, &body).expect("a vector takes any bytes");
    Ok(new)
}
