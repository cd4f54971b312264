//! A quantile forest in a file: a forest, and the training targets in each of its leaves.

use serde::{Deserialize, Serialize};

use super::Quantiles;
use crate::analysis::leaves::LeafLists;
use crate::codec::{Floats, SaveOptions, Streams, ensure};
use crate::data::Outcome;
use crate::forest::SavedForest;
use crate::{Forest, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedQuantileForest<'a> {
    #[serde(borrow)]
    forest: SavedForest<'a>,
    targets: Floats,
    depths: Floats,
    running_weights: Floats,
    leaves: Streams,
}

impl<'a> SavedQuantileForest<'a> {
    pub fn encode(forest: &'a Forest, quantiles: &Quantiles, options: SaveOptions) -> Result<Self> {
        let Quantiles { targets, lists, depths } = quantiles;
        Ok(Self {
            forest: SavedForest::encode(forest, options)?,
            targets: Floats(targets.clone()),
            depths: depths.iter().map(|&(depth, _)| depth).collect(),
            running_weights: depths.iter().map(|&(_, weight)| weight).collect(),
            leaves: lists.encode(forest)?,
        })
    }

    pub fn decode(self) -> Result<(Forest, Quantiles)> {
        let (forest, Floats(targets)) = (self.forest.decode()?, self.targets);
        let n_rows = targets.len();
        let suits = forest.outcome == Outcome::Number && n_rows == forest.n_training_rows();
        ensure(suits && targets.is_sorted(), "the training targets")?;
        ensure(self.depths.0.len() == self.running_weights.0.len(), "the calibration")?;
        let depths = self.depths.0.into_iter().zip(self.running_weights.0).collect();
        let lists = LeafLists::decode(self.leaves, &forest, n_rows)?;
        Ok((forest, Quantiles { targets, lists, depths }))
    }
}
