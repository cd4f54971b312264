//! A single tree in a file.
//!
//! What there is one of for each split is stored by column, so that no name is written twice.

use std::borrow::Cow;
use std::slice;

use serde::{Deserialize, Serialize};

use super::class_counts::ClassCounts;
use super::rates::{Prior, Shrinkage};
use super::split::locate;
use super::{CpRow, DecisionTree, SplitDetails, Surrogate, TreeSettings};
use crate::codec::{
    Floats, SaveOptions, SavedSchema, Streams, TreeCodec, check_outcome, damaged, ensure,
};
use crate::data::{Kind, Outcome, Schema};
use crate::tree::{Rule, Split, Tree};
use crate::{Criterion, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTree<'a> {
    schema: SavedSchema<'a>,
    outcome: Cow<'a, Outcome>,
    settings: Cow<'a, TreeSettings>,
    tree: Streams,
    splits: SavedSplits,
    /// The tree with its rates as observed, and the rate of the prior.
    unshrunken: Option<(Streams, f64)>,
    cp_table: SavedCpTable,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    class_counts: Option<ClassCounts>,
}

impl<'a> SavedTree<'a> {
    pub fn encode(model: &'a DecisionTree, _: SaveOptions) -> Result<Self> {
        let DecisionTree {
            schema,
            outcome,
            settings,
            tree,
            splits,
            shrinkage,
            class_counts,
            cp_table,
        } = model;
        let codec = TreeCodec::new(schema, outcome);
        Ok(Self {
            schema: SavedSchema::encode(schema),
            outcome: Cow::Borrowed(outcome),
            settings: Cow::Borrowed(settings),
            tree: codec.write(slice::from_ref(tree))?,
            splits: SavedSplits::encode(splits),
            unshrunken: match shrinkage {
                Some(shrinkage) => {
                    Some((codec.write(&[shrinkage.observed_tree(tree)])?, shrinkage.prior.rate))
                }
                None => None,
            },
            cp_table: SavedCpTable::encode(cp_table),
            class_counts: class_counts.clone(),
        })
    }

    pub fn decode(self) -> Result<DecisionTree> {
        let schema = self.schema.decode()?;
        let (outcome, settings) = (self.outcome.into_owned(), self.settings.into_owned());
        check_outcome(&outcome, &settings.growth)?;
        let codec = TreeCodec::new(&schema, &outcome);
        let read_tree = |streams: Streams| match <[Tree; 1]>::try_from(codec.read(streams)?) {
            Ok([tree]) => Ok(tree),
            Err(_) => Err(damaged("the number of trees")),
        };
        let tree = read_tree(self.tree)?;
        let splits = self.splits.decode().ok_or_else(|| damaged("a tree's splits"))?;
        check_splits(&splits, &tree, &schema)?;
        let mut shrinkage = None;
        if let Some((streams, rate)) = self.unshrunken {
            let twin = read_tree(streams)?;
            let is_alike = |node| twin.children(node) == tree.children(node);
            let is_twin = twin.n_nodes() == tree.n_nodes() && (0..tree.n_nodes()).all(is_alike);
            let has_rates = settings.growth.criterion == Criterion::Poisson;
            ensure(is_twin && has_rates, "the observed rates")?;
            shrinkage = Some(Shrinkage::new(Prior { rate }, &twin));
        }
        let cp_table = self.cp_table.decode().unwrap_or_default();
        let is_subtree = |row: &CpRow| row.n_splits <= splits.len();
        ensure(!cp_table.is_empty() && cp_table.iter().all(is_subtree), "the cp table")?;
        let class_counts = self.class_counts;
        ensure(class_counts.iter().all(|counts| counts.suits(&tree)), "the counts of classes")?;
        Ok(DecisionTree {
            schema,
            outcome,
            settings,
            tree,
            splits,
            shrinkage,
            class_counts,
            cp_table,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct SavedSplits {
    other_levels: Vec<Option<Vec<u32>>>,
    met_missing: Vec<bool>,
    margin: Floats,
    gain: Floats,
    complexity: Floats,
    n_surrogates: Vec<usize>,
    /// Those of the first split, then of the second, and so on.
    surrogates: SavedSurrogates,
}

#[derive(Serialize, Deserialize)]
struct SavedSurrogates {
    rules: SavedRules,
    agreement: Floats,
    adjusted: Floats,
}

impl SavedSplits {
    fn encode(splits: &[SplitDetails]) -> Self {
        let surrogates = || splits.iter().flat_map(|split| &split.surrogates);
        Self {
            other_levels: splits.iter().map(|split| split.other_levels.clone()).collect(),
            met_missing: splits.iter().map(|split| split.met_missing).collect(),
            margin: splits.iter().map(|split| split.margin).collect(),
            gain: splits.iter().map(|split| split.gain).collect(),
            complexity: splits.iter().map(|split| split.complexity).collect(),
            n_surrogates: splits.iter().map(|split| split.surrogates.len()).collect(),
            surrogates: SavedSurrogates {
                rules: SavedRules::encode(surrogates()),
                agreement: surrogates().map(|surrogate| surrogate.agreement).collect(),
                adjusted: surrogates().map(|surrogate| surrogate.adjusted).collect(),
            },
        }
    }

    /// `None` if a column is too short.
    fn decode(self) -> Option<Vec<SplitDetails>> {
        let SavedSurrogates { rules, agreement, adjusted } = self.surrogates;
        let mut surrogates =
            rules.decode().zip(agreement.0).zip(adjusted.0).map(|((rule, agreement), adjusted)| {
                let (split, reversed, other_levels) = rule?;
                Some(Surrogate { split, reversed, other_levels, agreement, adjusted })
            });
        let split = |(at, other_levels): (usize, Option<Vec<u32>>)| {
            let own = (0..*self.n_surrogates.get(at)?).map(|_| surrogates.next()?);
            Some(SplitDetails {
                other_levels,
                met_missing: *self.met_missing.get(at)?,
                margin: *self.margin.0.get(at)?,
                gain: *self.gain.0.get(at)?,
                complexity: *self.complexity.0.get(at)?,
                surrogates: own.collect::<Option<_>>()?,
            })
        };
        self.other_levels.into_iter().enumerate().map(split).collect()
    }
}

/// Each surrogate's rule takes the next threshold or the next pair of level sets, as its form says.
#[derive(Default, Serialize, Deserialize)]
struct SavedRules {
    feature: Vec<usize>,
    form: Vec<u8>,
    thresholds: Floats,
    levels: Vec<[Vec<u32>; 2]>,
}

impl SavedRules {
    const AT_MOST: u8 = 0;
    const ABOVE: u8 = 1;
    const LEVELS: u8 = 2;

    fn encode<'s>(surrogates: impl Iterator<Item = &'s Surrogate>) -> Self {
        let mut saved = Self::default();
        for Surrogate { split, reversed, other_levels, .. } in surrogates {
            saved.feature.push(split.feature);
            match &split.rule {
                Rule::AtMost(threshold) => {
                    saved.form.push(if *reversed { Self::ABOVE } else { Self::AT_MOST });
                    saved.thresholds.0.push(*threshold);
                }
                Rule::Apart(left) => {
                    saved.form.push(Self::LEVELS);
                    saved.levels.push([left.clone(), other_levels.clone().unwrap_or_default()]);
                }
            }
        }
        saved
    }

    /// Each surrogate's split, whether it is reversed, and its other levels.
    fn decode(self) -> impl Iterator<Item = Option<(Split, bool, Option<Vec<u32>>)>> {
        let (mut thresholds, mut levels) = (self.thresholds.0.into_iter(), self.levels.into_iter());
        self.feature.into_iter().zip(self.form).map(move |(feature, form)| {
            let (rule, other_levels) = match form {
                Self::AT_MOST | Self::ABOVE => (Rule::AtMost(thresholds.next()?), None),
                Self::LEVELS => {
                    levels.next().map(|[left, right]| (Rule::Apart(left), Some(right)))?
                }
                _ => return None,
            };
            Some((Split { feature, rule, missing_left: false }, form == Self::ABOVE, other_levels))
        })
    }
}

#[derive(Serialize, Deserialize)]
struct SavedCpTable {
    cp: Floats,
    n_splits: Vec<usize>,
    rel_error: Floats,
    cv_error: Vec<Option<f64>>,
    cv_std: Vec<Option<f64>>,
}

impl SavedCpTable {
    fn encode(rows: &[CpRow]) -> Self {
        Self {
            cp: rows.iter().map(|row| row.cp).collect(),
            n_splits: rows.iter().map(|row| row.n_splits).collect(),
            rel_error: rows.iter().map(|row| row.rel_error).collect(),
            cv_error: rows.iter().map(|row| row.cv_error).collect(),
            cv_std: rows.iter().map(|row| row.cv_std).collect(),
        }
    }

    /// `None` if a column is too short.
    fn decode(self) -> Option<Vec<CpRow>> {
        let row = |(at, &cp): (usize, &f64)| {
            Some(CpRow {
                cp,
                n_splits: *self.n_splits.get(at)?,
                rel_error: *self.rel_error.0.get(at)?,
                cv_error: *self.cv_error.get(at)?,
                cv_std: *self.cv_std.get(at)?,
            })
        };
        self.cp.0.iter().enumerate().map(row).collect()
    }
}

fn check_splits(splits: &[SplitDetails], tree: &Tree, schema: &Schema) -> Result<()> {
    let suits_schema = |split: &Split, other_levels: &Option<Vec<u32>>| match (
        schema.features.get(split.feature).map(|feature| &feature.kind),
        &split.rule,
    ) {
        (Some(Kind::Numeric(_) | Kind::Ordinal(_)), Rule::AtMost(threshold)) => {
            !threshold.is_nan() && other_levels.is_none()
        }
        (Some(kind @ Kind::Categorical(_)), Rule::Apart(levels)) => (levels.iter())
            .chain(other_levels.iter().flatten())
            .all(|&level| (level as usize) < kind.n_levels()),
        _ => false,
    };
    let is_sound = |node| {
        tree.split(node).zip(locate(tree, node)).is_none_or(|(split, (at, _))| {
            let SplitDetails { other_levels, surrogates, .. } = &splits[at];
            suits_schema(&split, other_levels)
                && surrogates.iter().all(|other| suits_schema(&other.split, &other.other_levels))
        })
    };
    let n_nodes = tree.n_nodes();
    ensure(splits.len() == n_nodes / 2 && (0..n_nodes).all(is_sound), "a tree's splits")
}
