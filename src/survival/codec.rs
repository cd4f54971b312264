//! A survival forest in a file: a forest, and the training outcomes in each of its leaves.

use serde::{Deserialize, Serialize};

use super::Curves;
use crate::analysis::leaves::LeafLists;
use crate::codec::{Floats, SaveOptions, Streams, damaged, ensure};
use crate::data::Target;
use crate::forest::SavedForest;
use crate::task::Spell;
use crate::{Forest, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedSurvivalForest<'a> {
    #[serde(borrow)]
    forest: SavedForest<'a>,
    times: Floats,
    #[serde(with = "serde_bytes")]
    events: Vec<u8>,
    entries: Option<Floats>,
    leaves: Streams,
}

impl<'a> SavedSurvivalForest<'a> {
    pub fn encode(forest: &'a Forest, curves: &Curves, options: SaveOptions) -> Result<Self> {
        let Curves { outcomes, lists, .. } = curves;
        let spells = || (0..outcomes.n_rows()).map(|row| outcomes.spell(row));
        Ok(Self {
            forest: SavedForest::encode(forest, options)?,
            times: spells().map(|spell| spell.time).collect(),
            events: spells().map(|spell| spell.cause as u8).collect(),
            entries: outcomes.has_entries().then(|| spells().map(|spell| spell.entry).collect()),
            leaves: lists.encode(forest)?,
        })
    }

    pub fn decode(self) -> Result<(Forest, Curves)> {
        const PART: &str = "the training outcomes";
        let forest = self.forest.decode()?;
        let events: Vec<_> = self.events.into_iter().map(f64::from).collect();
        let entries = self.entries.as_ref().map(|entries| &entries.0[..]);
        let read = Target::survival(&self.times.0, &events, entries).map_err(|_| damaged(PART))?;
        let outcomes =
            read.with_values(forest.outcome.clone(), read.values().to_vec(), read.n_columns());
        let n_causes = outcomes.expect_causes().map_err(|_| damaged(PART))?;
        let ending = |row| {
            let Spell { time, cause, .. } = outcomes.spell(row);
            (time, cause == 0)
        };
        let n_rows = outcomes.n_rows();
        let is_sound = read.expect_causes()? <= n_causes
            && n_rows == forest.n_training_rows()
            && (0..n_rows).map(ending).is_sorted();
        ensure(is_sound, PART)?;
        let lists = LeafLists::decode(self.leaves, &forest, n_rows)?;
        Ok((forest, Curves { outcomes, n_causes, lists, thinned: Default::default() }))
    }
}
