//! A selection of features in a file.

use serde::{Deserialize, Serialize};

use super::Selection;
use crate::Result;
use crate::codec::{Floats, SaveOptions, SavedSchema, ensure};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedSelection<'a> {
    schema: SavedSchema<'a>,
    importance: Floats,
    best_shadows: Floats,
    alpha: f64,
}

impl<'a> SavedSelection<'a> {
    pub fn encode(selection: &'a Selection, _: SaveOptions) -> Result<Self> {
        Ok(Self {
            schema: SavedSchema::encode(&selection.schema),
            importance: Floats(selection.importance.clone()),
            best_shadows: Floats(selection.best_shadows.clone()),
            alpha: selection.alpha,
        })
    }

    pub fn decode(self) -> Result<Selection> {
        let Self { schema, importance: Floats(importance), best_shadows: Floats(best), alpha } =
            self;
        let schema = schema.decode()?;
        ensure(importance.len() == schema.features.len() && best.is_sorted(), "the importance")?;
        Ok(Selection { schema, importance, best_shadows: best, alpha })
    }
}
