//! A forest in a file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::importance::Covariances;
use super::origin::{Fingerprint, Origin};
use super::{Forest, ForestSettings, OutOfBag, Votes};
use crate::codec::{
    CommonThresholds, SaveOptions, SavedSchema, Streams, TreeCodec, check_outcome, ensure,
};
use crate::data::Outcome;
use crate::task::with_task;
use crate::tree::Tree;
use crate::{Result, limits};

/// The file of a forest with fewer nodes is small anyway, and is written in the plainest form.
const FEWEST_NODES_TO_SHORTEN: usize = 1 << 12;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedForest<'a> {
    schema: SavedSchema<'a>,
    outcome: Cow<'a, Outcome>,
    settings: Cow<'a, ForestSettings>,
    keys: Cow<'a, [u64]>,
    origin: Cow<'a, Origin>,
    out_of_bag: Option<Cow<'a, OutOfBag>>,
    covariances: Option<Cow<'a, Covariances>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thresholds: Option<Streams>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    short_reals: bool,
    trees: Streams,
}

impl<'a> SavedForest<'a> {
    pub fn encode(forest: &'a Forest, options: SaveOptions) -> Result<Self> {
        let Forest { schema, outcome, settings, trees, keys, origin, out_of_bag, covariances } =
            forest;
        let kept = |all: &'a OutOfBag| match options.oob_predictions {
            true => Cow::Borrowed(all),
            false => {
                let (metrics, curve) = (all.metrics.clone(), all.curve.clone());
                Cow::Owned(OutOfBag { metrics, curve, votes: None })
            }
        };
        let is_large = trees.iter().map(Tree::n_nodes).sum::<usize>() >= FEWEST_NODES_TO_SHORTEN;
        let thresholds = match is_large {
            true => CommonThresholds::of(trees, schema.features.len()),
            false => CommonThresholds::default(),
        };
        Ok(Self {
            schema: SavedSchema::encode(schema),
            outcome: Cow::Borrowed(outcome),
            settings: Cow::Borrowed(settings),
            keys: Cow::Borrowed(keys),
            origin: Cow::Borrowed(origin),
            out_of_bag: out_of_bag.as_ref().map(kept),
            covariances: covariances.as_ref().map(Cow::Borrowed),
            thresholds: thresholds.encode()?,
            short_reals: is_large,
            trees: TreeCodec::new(schema, outcome)
                .with_thresholds(thresholds)
                .with_short_reals(is_large)
                .write(trees)?,
        })
    }

    pub fn decode(self) -> Result<Forest> {
        let schema = self.schema.decode()?;
        check_outcome(&self.outcome, &self.settings.growth)?;
        check_origin(&self.origin)?;
        let thresholds = CommonThresholds::decode(self.thresholds, schema.features.len())?;
        let trees = TreeCodec::new(&schema, &self.outcome)
            .with_thresholds(thresholds)
            .with_short_reals(self.short_reals)
            .read(self.trees)?;
        let n_trees = self.settings.n_trees;
        let is_counted = n_trees > 0 && [trees.len(), self.keys.len()] == [n_trees; 2];
        ensure(is_counted, "the number of trees")?;
        let suits = |own: &Covariances| own.sums.len() == schema.features.len() && own.weight > 0.0;
        ensure(self.covariances.as_deref().is_none_or(suits), "the corrected importance")?;
        let forest = Forest {
            schema,
            outcome: self.outcome.into_owned(),
            settings: self.settings.into_owned(),
            trees,
            keys: self.keys.into_owned(),
            origin: self.origin.into_owned(),
            out_of_bag: self.out_of_bag.map(Cow::into_owned),
            covariances: self.covariances.map(Cow::into_owned),
        };
        forest.out_of_bag.iter().try_for_each(|results| check_out_of_bag(results, &forest))?;
        Ok(forest)
    }
}

fn check_origin(origin: &Origin) -> Result<()> {
    let is_possible = |table: &Fingerprint| (1..=limits::ROWS.most).contains(&table.n_rows);
    let tables = origin.tables();
    ensure(!tables.is_empty() && tables.iter().all(is_possible), "the number of training rows")?;
    let Origin::Table(table, sampler) = origin else { return Ok(()) };
    // A sampler takes memory for each row only if the file holds something for each row.
    let is_by_class = sampler.sizes.len() > 1 || sampler.keep_chances.is_some();
    let is_sound =
        is_by_class == sampler.classes.is_some() && sampler.sampler(table.n_rows).is_ok();
    ensure(is_sound, "the record of the samples")
}

fn check_out_of_bag(out_of_bag: &OutOfBag, forest: &Forest) -> Result<()> {
    let (n_rows, width) = (forest.n_training_rows(), forest.outcome.width());
    let suits_metrics = |metrics| with_task!(&forest.outcome, task => task.could_give(metrics));
    let suits_votes = |votes: &Votes| {
        (votes.sums.dim(), votes.counts.len()) == ((n_rows, width), n_rows)
            && votes.counts.iter().all(|&count| count as usize <= forest.trees.len())
    };
    let OutOfBag { metrics, curve, votes } = out_of_bag;
    let is_sound = metrics.iter().all(suits_metrics)
        && curve.iter().all(|curve| curve.len() == forest.trees.len())
        && votes.iter().all(suits_votes);
    ensure(is_sound, "the out-of-bag results")
}
