//! One forest from several.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::importance::Covariances;
use super::model::Forest;
use super::origin::Origin;
use super::out_of_bag::{OutOfBag, Votes};
use super::settings::ForestSettings;
use super::union::{ClassUnion, restate};
use crate::data::{Kind, Outcome, Schema, listing};
use crate::metrics::Metrics;
use crate::{Error, Result, job};

impl Forest {
    /// A forest of all the trees of `forests`, in order. They must agree in features and
    /// settings, apart from the number of trees, the seed and `out_of_bag`. The result has the
    /// levels and the classes of all of them.
    ///
    /// Forests of one training table keep their bags, and their out-of-bag votes are added up.
    /// The curve needs the table again: see [`grow_on`](Self::grow_on).
    ///
    /// ```
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let table = Table::new([Column::numbers("x", vec![1.0, 2.0, 3.0, 4.0])])?;
    /// let (dataset, target) = (Dataset::new(&table)?, Target::numbers([2.0, 4.0, 6.0, 8.0])?);
    /// let settings = |seed| ForestSettings { n_trees: 10, seed, ..ForestSettings::regression() };
    /// let first = Forest::fit(&dataset, &target, &settings(1))?;
    /// let second = Forest::fit(&dataset, &target, &settings(2))?;
    ///
    /// assert_eq!(Forest::merge(&[&first, &second])?.trees().len(), 20);
    /// assert!(Forest::merge(&[&first, &first]).is_err());
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn merge(forests: &[&Self]) -> Result<Self> {
        Self::merge_on(forests, &ClassUnion::of(forests))
    }

    /// Like [`merge`](Self::merge), for a caller that knows more of the classes than their text.
    pub(crate) fn merge_on(forests: &[&Self], classes: &ClassUnion) -> Result<Self> {
        let are_alike = |pair: &[&Self]| {
            (&pair[0].schema, &pair[0].outcome) == (&pair[1].schema, &pair[1].outcome)
        };
        if forests.windows(2).all(are_alike) {
            return Self::concatenate(forests);
        }
        Self::concatenate(&restate(forests, classes)?.iter().collect::<Vec<_>>())
    }

    fn concatenate(forests: &[&Self]) -> Result<Self> {
        let first = match forests {
            [] => return Err(Error::Data("there are no forests to merge".into())),
            [only] => return Ok((*only).clone()),
            [first, ..] => first,
        };
        for (at, forest) in forests.iter().enumerate().skip(1) {
            if let Some(difference) =
                first.difference(&forest.schema, &forest.outcome, &forest.settings)
            {
                return Err(Error::Data(format!(
                    "forests 0 and {at} cannot be merged, as they differ in {difference}"
                )));
            }
        }
        refuse_repeats(forests)?;
        let (origin, out_of_bag) = if forests.iter().all(|forest| forest.origin == first.origin) {
            (first.origin.clone(), add_votes(forests)?)
        } else {
            let tables = forests.iter().flat_map(|forest| forest.origin.tables()).copied();
            let mut seen = FxHashSet::default();
            (Origin::Tables(tables.filter(|&table| seen.insert(table)).collect()), None)
        };
        let trees: Vec<_> = forests.iter().flat_map(|forest| forest.trees.clone()).collect();
        Ok(Self {
            schema: Arc::new(first.schema.covering(forests.iter().map(|forest| &*forest.schema))),
            outcome: first.outcome.clone(),
            settings: ForestSettings { n_trees: trees.len(), ..first.settings.clone() },
            trees,
            keys: forests.iter().flat_map(|forest| &forest.keys).copied().collect(),
            origin,
            out_of_bag,
            covariances: Covariances::of_all(forests),
        })
    }

    /// Names the first thing that keeps other trees from joining this forest.
    pub(super) fn difference(
        &self,
        schema: &Schema,
        outcome: &Outcome,
        settings: &ForestSettings,
    ) -> Option<String> {
        let (own, other) = (self.outcome.class_lists(), outcome.class_lists());
        let outcomes = if self.outcome == *outcome {
            None
        } else if self.outcome.noun() != outcome.noun() {
            Some(format!("what they predict ({} against {})", self.outcome.noun(), outcome.noun()))
        } else if let Some((own, other)) = own.iter().zip(&other).find(|(own, other)| own != other)
        {
            Some(format!("their classes ({} against {})", listing(own), listing(other)))
        } else {
            let counts = (self.outcome.n_targets(), outcome.n_targets());
            Some(format!("the number of targets ({} against {})", counts.0, counts.1))
        };
        outcomes
            .or_else(|| schema_difference(&self.schema, schema))
            .or_else(|| self.settings.difference(settings, schema))
    }
}

fn schema_difference(own: &Schema, other: &Schema) -> Option<String> {
    let counts = (own.features.len(), other.features.len());
    let mut pairs = own.features.iter().zip(&other.features).enumerate();
    let odd = pairs.find(|(_, (a, b))| a.name != b.name || !a.kind.codes_like(&b.kind));
    Some(match odd {
        Some((at, (a, b))) if a.name != b.name => {
            format!("feature {at} (column '{}' against '{}')", a.name, b.name)
        }
        Some((_, (a, b))) => match (&a.kind, &b.kind) {
            (Kind::Ordinal(_), Kind::Ordinal(_)) => {
                format!("the ordered levels of column '{}' (declare them all in each)", a.name)
            }
            (Kind::Categorical(_), Kind::Categorical(_)) => {
                format!("the levels of column '{}'", a.name)
            }
            _ => format!("the type of column '{}'", a.name),
        },
        None if counts.0 != counts.1 => {
            format!("the number of features ({} against {})", counts.0, counts.1)
        }
        None if own.named != other.named => "whether their features have names".into(),
        None => return None,
    })
}

/// One key gives different trees on different tables, so equal keys alone prove nothing.
fn refuse_repeats(forests: &[&Forest]) -> Result<()> {
    let mut by_key = FxHashMap::<_, Vec<_>>::default();
    for (at, forest) in forests.iter().enumerate() {
        job::checkpoint()?;
        for (key, tree) in forest.keys.iter().zip(&forest.trees) {
            let twins = by_key.entry(key).or_default();
            if let Some((earlier, _)) = twins.iter().find(|&&(_, twin)| twin == tree) {
                return Err(Error::Data(format!(
                    "forests {earlier} and {at} repeat the same trees, as they were grown from \
                     one seed; fit each with its own random_state"
                )));
            }
            twins.push((at, tree));
        }
    }
    Ok(())
}

/// The results of forests that share a training table, if every one has votes.
fn add_votes(forests: &[&Forest]) -> Result<Option<OutOfBag>> {
    let parts: Option<Vec<&Votes>> =
        forests.iter().map(|forest| forest.out_of_bag.as_ref()?.votes.as_ref()).collect();
    let Some([first, rest @ ..]) = parts.as_deref() else { return Ok(None) };
    let mut votes = (*first).clone();
    for part in rest {
        votes.sums += &part.sums;
        votes.counts.iter_mut().zip(&part.counts).for_each(|(sum, count)| *sum += count);
        votes.target = votes.target.or_else(|| part.target.clone());
    }
    let (outcome, costs) = (&forests[0].outcome, forests[0].settings.costs.as_ref());
    let score = |target| Metrics::of_model(outcome, costs, votes.predictions().view(), target);
    let metrics = votes.target.as_deref().map(score).transpose()?;
    Ok(Some(OutOfBag { metrics, curve: None, votes: Some(votes) }))
}
