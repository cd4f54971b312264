//! An AutoForest in a file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::additive::{Additive, Ensemble};
use super::intervals::Intervals;
use super::linear::Effect;
use super::link::Link;
use super::model::{AutoForest, Validation};
use super::objective::link_and_width;
use super::part::Component;
use super::settings::AutoForestSettings;
use crate::codec::{Floats, SaveOptions, SavedSchema, Streams, TreeCodec, damaged, ensure};
use crate::data::{Outcome, Schema};
use crate::task::with_task;
use crate::{Result, limits};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedAutoForest<'a> {
    schema: SavedSchema<'a>,
    outcome: Cow<'a, Outcome>,
    settings: Cow<'a, AutoForestSettings>,
    link: Link,
    #[serde(borrow)]
    scores: SavedAdditive<'a>,
    components: Cow<'a, [Component]>,
    importance: Floats,
    validation: Cow<'a, Validation>,
    #[serde(borrow)]
    intervals: Option<SavedIntervals<'a>>,
}

#[derive(Serialize, Deserialize)]
struct SavedIntervals<'a> {
    #[serde(borrow)]
    size: SavedAdditive<'a>,
    quantiles: Floats,
}

#[derive(Serialize, Deserialize)]
struct SavedAdditive<'a> {
    intercept: Floats,
    effects: Cow<'a, [Effect]>,
    #[serde(borrow)]
    ensembles: Vec<SavedEnsemble<'a>>,
}

#[derive(Serialize, Deserialize)]
struct SavedEnsemble<'a> {
    outcome: Cow<'a, Outcome>,
    weight: f64,
    trees: Streams,
}

impl<'a> SavedAutoForest<'a> {
    pub fn encode(model: &'a AutoForest, _: SaveOptions) -> Result<Self> {
        let intervals = |Intervals { size, quantiles }: &'a Intervals| {
            let size = SavedAdditive::encode(size, &model.schema)?;
            Ok(SavedIntervals { size, quantiles: Floats(quantiles.clone()) })
        };
        Ok(Self {
            schema: SavedSchema::encode(&model.schema),
            outcome: Cow::Borrowed(&model.outcome),
            settings: Cow::Borrowed(&model.settings),
            link: model.link,
            scores: SavedAdditive::encode(&model.additive, &model.schema)?,
            components: Cow::Borrowed(&model.components),
            importance: Floats(model.importance.clone()),
            validation: Cow::Borrowed(&model.validation),
            intervals: model.intervals.as_ref().map(intervals).transpose()?,
        })
    }

    pub fn decode(self) -> Result<AutoForest> {
        let (schema, outcome) = (self.schema.decode()?, self.outcome.into_owned());
        let n_features = schema.features.len();
        let (link, width) = link_and_width(&outcome).map_err(|_| damaged("the target"))?;
        ensure((1..=limits::CLASSES.most).contains(&width), "the number of classes")?;
        ensure([link, Link::Identity].contains(&self.link), "the link")?;
        ensure(self.importance.0.len() == n_features, "the importances")?;
        let Validation { metrics, left_out, .. } = &*self.validation;
        let is_sound = with_task!(&outcome, task => task.could_give(metrics))
            && left_out.iter().all(|&at| at < n_features);
        ensure(is_sound, "the held-out results")?;
        let intervals = |SavedIntervals { size, quantiles: Floats(quantiles) }| {
            ensure(!quantiles.is_empty() && link == Link::Identity, "the intervals")?;
            Ok(Intervals { size: size.decode(&schema, 1)?, quantiles })
        };
        Ok(AutoForest {
            additive: self.scores.decode(&schema, width)?,
            intervals: self.intervals.map(intervals).transpose()?,
            schema,
            outcome,
            settings: self.settings.into_owned(),
            link: self.link,
            components: self.components.into_owned(),
            importance: self.importance.0,
            validation: self.validation.into_owned(),
        })
    }
}

impl<'a> SavedAdditive<'a> {
    fn encode(additive: &'a Additive, schema: &Schema) -> Result<Self> {
        let ensemble = |Ensemble { outcome, weight, trees }: &'a Ensemble| {
            let trees = TreeCodec::new(schema, outcome).write(trees)?;
            Ok(SavedEnsemble { outcome: Cow::Borrowed(outcome), weight: *weight, trees })
        };
        Ok(Self {
            intercept: additive.intercept.iter().copied().collect(),
            effects: Cow::Borrowed(&additive.effects),
            ensembles: additive.ensembles.iter().map(ensemble).collect::<Result<_>>()?,
        })
    }

    fn decode(self, schema: &Schema, width: usize) -> Result<Additive> {
        let suits = |effect: &Effect| effect.width() == width && effect.suits(schema);
        ensure(
            self.intercept.0.len() == width && self.effects.iter().all(suits),
            "the linear part",
        )?;
        let ensemble = |SavedEnsemble { outcome, weight, trees }| {
            ensure(outcome.width() == width, "the leaves")?;
            let trees = TreeCodec::new(schema, &outcome).read(trees)?;
            ensure(!trees.is_empty(), "the number of trees")?;
            Ok(Ensemble { outcome: outcome.into_owned(), weight, trees })
        };
        Ok(Additive {
            intercept: self.intercept.0.into(),
            effects: self.effects.into_owned(),
            ensembles: self.ensembles.into_iter().map(ensemble).collect::<Result<_>>()?,
        })
    }
}
