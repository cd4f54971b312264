//! A table as a model sees it: the model's features, in the model's order and coding.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::schema::{Feature, Kind, Levels, Schema};
use super::table::{Column, Content, Table};
use crate::{Error, Result};

/// Rows coded by a schema. Every model method that takes data takes these.
pub trait Rows: Sync {
    /// The schema that coded them.
    fn schema(&self) -> &Arc<Schema>;

    /// The number of rows.
    fn n_rows(&self) -> usize;

    /// Fills `out` with a feature's cells from row `start` on: the number, or the level's position
    /// in the schema. A missing value or a level that training never met is NaN.
    fn read(&self, feature: usize, start: usize, out: &mut [f64]);

    /// A hash of every cell, by which a model recognises its training table.
    fn fingerprint(&self) -> u64 {
        let hash = |cells: &mut Vec<f64>, feature| {
            self.read(feature, 0, cells);
            hash_cells(cells)
        };
        let features = (0..self.schema().features.len()).into_par_iter();
        combine_hashes(&features.map_init(|| vec![0.0; self.n_rows()], hash).collect::<Vec<_>>())
    }
}

/// Hashes cells, after giving zeros and NaNs one bit pattern each.
pub(super) fn hash_cells(cells: &mut [f64]) -> u64 {
    for cell in cells.iter_mut() {
        *cell = if cell.is_nan() { f64::NAN } else { *cell + 0.0 };
    }
    xxh3_64(bytemuck::cast_slice(cells))
}

pub(super) fn combine_hashes(hashes: &[u64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(hashes))
}

/// The levels of one column that training never met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnseenLevels {
    /// The column's name.
    pub column: String,
    /// The levels, sorted.
    pub levels: Vec<String>,
}

/// A [`Table`] matched to a schema by column name and level label.
pub struct TableRows<'t> {
    schema: Arc<Schema>,
    readers: Vec<Reader<'t>>,
    n_rows: usize,
}

enum Reader<'t> {
    Blank,
    Numbers(&'t Column<'t>),
    /// With the schema's position for each of the column's own labels.
    Text(&'t Column<'t>, Vec<f64>),
    /// With the schema's levels.
    Codes(&'t Column<'t>, Vec<f64>),
}

impl<'t> TableRows<'t> {
    /// Matches `table` to `schema`. Column order is irrelevant and extra columns are ignored.
    pub fn new(schema: &Arc<Schema>, table: &'t Table<'t>) -> Result<Self> {
        let by_name: FxHashMap<_, _> = table.columns.iter().map(|c| (c.name(), c)).collect();
        let reader = |feature: &Feature| match by_name.get(feature.name.as_str()) {
            _ if feature.kind == Kind::Identifier => Ok(Reader::Blank),
            Some(column) => Reader::new(&feature.kind, column),
            None => {
                Err(Error::column(&feature.name, "was a feature in training but is absent here"))
            }
        };
        let readers = schema.features.iter().map(reader).collect::<Result<_>>()?;
        Ok(Self { schema: Arc::clone(schema), readers, n_rows: table.n_rows })
    }
}

impl<'t> Reader<'t> {
    fn new(kind: &Kind, column: &'t Column<'t>) -> Result<Self> {
        match (kind, &column.content) {
            (Kind::Numeric(_), Content::Numbers(_) | Content::Codes) => Ok(Self::Numbers(column)),
            (Kind::Categorical(Levels::Numbers(levels)), Content::Numbers(_) | Content::Codes) => {
                Ok(Self::Codes(column, levels.clone()))
            }
            (
                Kind::Categorical(Levels::Text(levels)) | Kind::Ordinal(levels),
                Content::Text { labels, .. },
            ) => {
                let known: FxHashMap<_, _> = levels.iter().zip(0u32..).collect();
                let position = |label| known.get(label).map_or(f64::NAN, |&at| at.into());
                Ok(Self::Text(column, labels.iter().map(position).collect()))
            }
            _ => Err(Error::column(&column.name, "held another type of value in training")),
        }
    }
}

impl Rows for TableRows<'_> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        match &self.readers[feature] {
            Reader::Blank => out.fill(f64::NAN),
            Reader::Numbers(column) => column.values.read(start, out),
            Reader::Text(column, positions) => {
                column.values.read(start, out);
                for cell in out {
                    let position = positions.get(*cell as usize).filter(|_| *cell >= 0.0);
                    *cell = position.copied().unwrap_or(f64::NAN);
                }
            }
            Reader::Codes(column, levels) => {
                column.values.read(start, out);
                for cell in out {
                    let at = levels.partition_point(|level| *level < *cell);
                    *cell = if levels.get(at) == Some(cell) { at as f64 } else { f64::NAN };
                }
            }
        }
    }
}
