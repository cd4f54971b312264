//! A single tree in a file.
//!
//! What there is one of for each split is stored by column, so that no name is written twice.

use std::borrow::Cow;
use std::slice;

use serde::{Deserialize, Serialize};

use super::risk::Prior;
use super::{CpRow, DecisionTree, Fork, Question, Surrogate, Test, TreeSettings};
use crate::codec::{
    Floats, SaveOptions, SavedSchema, Streams, TreeCodec, check_outcome, damaged, ensure,
};
use crate::data::{Kind, Outcome, Schema};
use crate::tree::Tree;
use crate::{Criterion, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTree<'a> {
    schema: SavedSchema<'a>,
    outcome: Cow<'a, Outcome>,
    settings: Cow<'a, TreeSettings>,
    #[serde(borrow)]
    tree: Streams<'a>,
    splits: SavedSplits,
    /// The tree with its rates as observed, and the rate of the prior.
    #[serde(borrow)]
    unshrunken: Option<(Streams<'a>, f64)>,
    cp_table: SavedCpTable,
}

impl<'a> SavedTree<'a> {
    pub fn encode(model: &'a DecisionTree, _: SaveOptions) -> Result<Self> {
        let DecisionTree { schema, outcome, settings, tree, forks, unshrunken, cp_table } = model;
        let codec = TreeCodec::new(schema, outcome);
        Ok(Self {
            schema: SavedSchema::encode(schema),
            outcome: Cow::Borrowed(outcome),
            settings: Cow::Borrowed(settings),
            tree: codec.write(slice::from_ref(tree))?,
            splits: SavedSplits::encode(forks),
            unshrunken: match unshrunken {
                Some((tree, prior)) => Some((codec.write(slice::from_ref(tree))?, prior.rate)),
                None => None,
            },
            cp_table: SavedCpTable::encode(cp_table),
        })
    }

    pub fn decode(self) -> Result<DecisionTree> {
        let schema = self.schema.decode()?;
        let (outcome, settings) = (self.outcome.into_owned(), self.settings.into_owned());
        check_outcome(&outcome, &settings.growth)?;
        let codec = TreeCodec::new(&schema, &outcome);
        let read_tree = |streams: &Streams| match <[Tree; 1]>::try_from(codec.read(streams)?) {
            Ok([tree]) => Ok(tree),
            Err(_) => Err(damaged("the number of trees")),
        };
        let tree = read_tree(&self.tree)?;
        let forks = self.splits.decode().ok_or_else(|| damaged("a tree's splits"))?;
        check_forks(&forks, &tree, &schema)?;
        let mut unshrunken = None;
        if let Some((streams, rate)) = self.unshrunken {
            let twin = read_tree(&streams)?;
            let is_alike = |node| twin.children(node) == tree.children(node);
            let is_twin = twin.n_nodes() == tree.n_nodes() && (0..tree.n_nodes()).all(is_alike);
            let has_rates = settings.growth.criterion == Criterion::Poisson;
            ensure(is_twin && has_rates, "the observed rates")?;
            unshrunken = Some((twin, Prior { rate }));
        }
        let cp_table = self.cp_table.decode().unwrap_or_default();
        let is_subtree = |row: &CpRow| row.n_splits <= forks.len();
        ensure(!cp_table.is_empty() && cp_table.iter().all(is_subtree), "the cp table")?;
        Ok(DecisionTree { schema, outcome, settings, tree, forks, unshrunken, cp_table })
    }
}

#[derive(Serialize, Deserialize)]
struct SavedSplits {
    rules: SavedRules,
    missing_left: Vec<bool>,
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
    fn encode(forks: &[Fork]) -> Self {
        let surrogates = || forks.iter().flat_map(|fork| &fork.surrogates);
        Self {
            rules: SavedRules::encode(forks.iter().map(|fork| &fork.question)),
            missing_left: forks.iter().map(|fork| fork.missing_left).collect(),
            met_missing: forks.iter().map(|fork| fork.met_missing).collect(),
            margin: forks.iter().map(|fork| fork.margin).collect(),
            gain: forks.iter().map(|fork| fork.gain).collect(),
            complexity: forks.iter().map(|fork| fork.complexity).collect(),
            n_surrogates: forks.iter().map(|fork| fork.surrogates.len()).collect(),
            surrogates: SavedSurrogates {
                rules: SavedRules::encode(surrogates().map(|surrogate| &surrogate.question)),
                agreement: surrogates().map(|surrogate| surrogate.agreement).collect(),
                adjusted: surrogates().map(|surrogate| surrogate.adjusted).collect(),
            },
        }
    }

    /// `None` if a column is too short.
    fn decode(self) -> Option<Vec<Fork>> {
        let SavedSurrogates { rules, agreement, adjusted } = self.surrogates;
        let mut surrogates = rules.decode().zip(agreement.0).zip(adjusted.0).map(
            |((question, agreement), adjusted)| {
                Some(Surrogate { question: question?, agreement, adjusted })
            },
        );
        let fork = |(at, question): (usize, Option<Question>)| {
            let own = (0..*self.n_surrogates.get(at)?).map(|_| surrogates.next()?);
            Some(Fork {
                question: question?,
                missing_left: *self.missing_left.get(at)?,
                met_missing: *self.met_missing.get(at)?,
                margin: *self.margin.0.get(at)?,
                gain: *self.gain.0.get(at)?,
                complexity: *self.complexity.0.get(at)?,
                surrogates: own.collect::<Option<_>>()?,
            })
        };
        self.rules.decode().enumerate().map(fork).collect()
    }
}

/// Each rule takes the next threshold or the next pair of level sets, as its form says.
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

    fn encode<'q>(questions: impl Iterator<Item = &'q Question>) -> Self {
        let mut saved = Self::default();
        for Question { feature, test } in questions {
            saved.feature.push(*feature);
            match test {
                Test::AtMost(threshold) | Test::Above(threshold) => {
                    saved.thresholds.0.push(*threshold);
                }
                Test::Levels(sides) => saved.levels.push((**sides).clone()),
            }
            saved.form.push(match test {
                Test::AtMost(_) => Self::AT_MOST,
                Test::Above(_) => Self::ABOVE,
                Test::Levels(_) => Self::LEVELS,
            });
        }
        saved
    }

    fn decode(self) -> impl Iterator<Item = Option<Question>> {
        let (mut thresholds, mut levels) = (self.thresholds.0.into_iter(), self.levels.into_iter());
        self.feature.into_iter().zip(self.form).map(move |(feature, form)| {
            let test = match form {
                Self::AT_MOST => Test::AtMost(thresholds.next()?),
                Self::ABOVE => Test::Above(thresholds.next()?),
                Self::LEVELS => Test::Levels(levels.next()?.into()),
                _ => return None,
            };
            Some(Question { feature, test })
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

fn check_forks(forks: &[Fork], tree: &Tree, schema: &Schema) -> Result<()> {
    let can_be_asked = |Question { feature, test }: &Question| match (
        schema.features.get(*feature).map(|feature| &feature.kind),
        test,
    ) {
        (Some(Kind::Numeric(_) | Kind::Ordinal(_)), Test::AtMost(at) | Test::Above(at)) => {
            !at.is_nan()
        }
        (Some(kind @ Kind::Categorical(_)), Test::Levels(sides)) => {
            sides.iter().flatten().all(|&level| (level as usize) < kind.n_levels())
        }
        _ => false,
    };
    let is_sound = |fork: &Fork| {
        can_be_asked(&fork.question) && fork.surrogates.iter().all(|s| can_be_asked(&s.question))
    };
    ensure(forks.len() == tree.n_nodes() / 2 && forks.iter().all(is_sound), "a tree's splits")
}
