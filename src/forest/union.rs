//! Forests of different tables, restated on the union of their levels and classes.
//!
//! Each predicts as it did: a level that a forest never met already follows its missing values,
//! and a class that it never met has probability 0.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::class_weight::ClassWeight;
use super::model::Forest;
use super::origin::Origin;
use super::sampling::Strata;
use super::settings::ForestSettings;
use crate::data::{Kind, Levels, Outcome, Schema, join_kinds};
use crate::{Result, job, limits};

/// The classes of several forests together.
pub(crate) struct ClassUnion {
    pub labels: Vec<String>,
    /// For each forest, the position in `labels` of each of its classes.
    pub positions: Vec<Vec<u32>>,
}

impl ClassUnion {
    /// Matches classes by label. Unless all forests have the same, they are sorted.
    pub fn of(forests: &[&Forest]) -> Self {
        let lists: Vec<_> =
            forests.iter().map(|forest| forest.outcome.labels().unwrap_or_default()).collect();
        let mut labels = lists.first().copied().unwrap_or_default().to_vec();
        if lists.iter().any(|&list| list != labels) {
            labels = lists.concat();
            labels.sort_unstable();
            labels.dedup();
        }
        let position: FxHashMap<_, _> = labels.iter().zip(0..).collect();
        let place = |list: &&[String]| list.iter().map(|label| position[label]).collect();
        Self { positions: lists.iter().map(place).collect(), labels }
    }

    /// Restates a setting that has a value for each class. A forest takes the others' values for
    /// the classes that it lacks, so that only a real disagreement is left as a difference.
    fn spread<T: Copy + Default>(
        &self,
        forests: &mut [Forest],
        setting: impl Fn(&mut ForestSettings) -> Option<&mut Vec<T>>,
    ) {
        let lists = forests.iter_mut().map(|forest| setting(&mut forest.settings));
        let lists: Vec<_> = lists.zip(&self.positions).filter_map(|(a, b)| Some((a?, b))).collect();
        let overlay = |mut all: Vec<T>, own: &[T], positions: &[u32]| {
            own.iter().zip(positions).for_each(|(&value, &at)| all[at as usize] = value);
            all
        };
        let none = vec![T::default(); self.labels.len()];
        let all = lists.iter().fold(none, |all, (own, positions)| overlay(all, own, positions));
        for (own, positions) in lists {
            *own = overlay(all.clone(), own, positions);
        }
    }
}

/// Copies of the forests, with the levels and classes of all. Features that cannot be joined stay
/// as they are, for the caller to name.
pub(super) fn restate(forests: &[&Forest], classes: &ClassUnion) -> Result<Vec<Forest>> {
    let mut union = Schema::clone(&forests[0].schema);
    for forest in &forests[1..] {
        for (own, other) in union.features.iter_mut().zip(&forest.schema.features) {
            if let Some(kind) = join(&own.kind, &other.kind) {
                own.kind = kind;
            }
        }
    }
    limits::check_levels(&union)?;
    limits::CLASSES.check("the merged forest", classes.labels.len())?;

    let mut restated = Vec::new();
    for (forest, positions) in forests.iter().zip(&classes.positions) {
        let (mut schema, mut levels) = (Schema::clone(&forest.schema), Vec::new());
        for (at, feature) in schema.features.iter_mut().enumerate() {
            let joined = union.features.get(at).and_then(|all| join(&all.kind, &feature.kind));
            let joined = joined.unwrap_or_else(|| feature.kind.clone());
            levels.push(level_positions(&feature.kind, &joined));
            feature.kind = joined;
        }
        let labelled = |_| Outcome::Classes(classes.labels.clone());
        let outcome = forest.outcome.labels().map_or_else(|| forest.outcome.clone(), labelled);
        let recode = |tree: &crate::tree::Tree| {
            job::checkpoint().map(|()| tree.recode(&levels, positions, outcome.leaf_store()))
        };
        let names: Vec<_> = positions.iter().map(|&at| &classes.labels[at as usize]).collect();
        let costs = forest.settings.costs.as_ref().zip(forest.outcome.labels());
        let costs = costs.map(|(costs, labels)| costs.renamed(labels, &names));
        restated.push(Forest {
            schema: Arc::new(schema),
            outcome: outcome.clone(),
            settings: ForestSettings { costs, ..forest.settings.clone() },
            trees: forest.trees.iter().map(recode).collect::<Result<_>>()?,
            keys: forest.keys.clone(),
            // A fingerprint is of the old codes, and so no longer identifies a training table.
            origin: Origin::Tables(forest.origin.tables().to_vec()),
            out_of_bag: None,
            covariances: forest.covariances.clone(),
        });
    }
    classes.spread(&mut restated, |settings| match &mut settings.sampling.strata {
        Strata::Counts(counts) => Some(counts),
        _ => None,
    });
    classes.spread(&mut restated, |settings| match &mut settings.sampling.class_weight {
        Some(ClassWeight::Given(weights)) => Some(weights),
        _ => None,
    });
    Ok(restated)
}

fn join(own: &Kind, other: &Kind) -> Option<Kind> {
    match (own, other) {
        // Only the forest that took the column for an identifier can do without it.
        (Kind::Identifier, kind) | (kind, Kind::Identifier) if *kind != Kind::Empty => {
            Some(kind.clone())
        }
        _ => join_kinds(own.clone(), other.clone()).ok(),
    }
}

/// Where each level of a categorical feature stands among the sorted levels of `union`.
fn level_positions(own: &Kind, union: &Kind) -> Vec<u32> {
    fn positions<T: PartialOrd>(own: &[T], all: &[T]) -> Vec<u32> {
        own.iter().map(|level| all.partition_point(|other| other < level) as u32).collect()
    }
    match (own, union, own.codes().zip(union.codes())) {
        (Kind::Categorical(Levels::Text(own)), Kind::Categorical(Levels::Text(all)), _) => {
            positions(own, all)
        }
        (_, Kind::Categorical(Levels::Integers(all)), _) => {
            positions(&Vec::from_iter((0..).map_while(|level| own.label(level))), all)
        }
        (.., Some(((_, own), (_, all)))) => positions(own, all),
        _ => Vec::new(),
    }
}
