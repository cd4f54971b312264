//! An isolation forest in a file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::model::{IsolationForest, Sample};
use super::rarity::Rarity;
use super::settings::IsolationSettings;
use crate::Result;
use crate::codec::{SaveOptions, SavedSchema, Streams, TreeCodec, ensure};
use crate::data::Outcome;
use crate::tree::Tree;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedIsolationForest<'a> {
    schema: SavedSchema<'a>,
    settings: Cow<'a, IsolationSettings>,
    trees: Streams,
    samples: Cow<'a, [Sample]>,
    rarity: Cow<'a, Rarity>,
    offset: f64,
}

impl<'a> SavedIsolationForest<'a> {
    pub fn encode(forest: &'a IsolationForest, _: SaveOptions) -> Result<Self> {
        let IsolationForest { schema, settings, trees, samples, rarity, offset } = forest;
        Ok(Self {
            schema: SavedSchema::encode(schema),
            settings: Cow::Borrowed(settings),
            trees: TreeCodec::new(schema, &Outcome::Number).write(trees)?,
            samples: Cow::Borrowed(samples),
            rarity: Cow::Borrowed(rarity),
            offset: *offset,
        })
    }

    pub fn decode(self) -> Result<IsolationForest> {
        let Self { schema, settings, trees, samples, rarity, offset } = self;
        let schema = schema.decode()?;
        let trees = TreeCodec::new(&schema, &Outcome::Number).read(trees)?;
        let is_counted = [trees.len(), samples.len()] == [settings.n_trees.max(1); 2];
        ensure(is_counted, "the number of trees")?;
        let suits = |(Sample { rows, features }, tree): (&Sample, &Tree)| {
            let lists_its_splits = |features: &Vec<u32>| {
                let mut used = (0..tree.n_nodes()).filter_map(|node| tree.feature(node));
                features.iter().all(|&feature| (feature as usize) < schema.features.len())
                    && used.all(|feature| features.binary_search(&(feature as u32)).is_ok())
            };
            rows.len() == samples[0].rows.len().max(1) && features.iter().all(lists_its_splits)
        };
        ensure(samples.iter().zip(&trees).all(suits), "the record of the samples")?;
        ensure(rarity.suits(&schema), "the rarity of the values")?;
        let (settings, samples) = (settings.into_owned(), samples.into_owned());
        Ok(IsolationForest {
            schema,
            settings,
            trees,
            samples,
            rarity: rarity.into_owned(),
            offset,
        })
    }
}
