//! A single tree in the file.

use std::slice;

use super::common::{check_growth, read_outcome, read_schema};
use super::trees::TreeCodec;
use super::wire::{Wire, choice, damaged, ensure, record};
use crate::cart::{CpRow, Fork, Missing, Prior, Question, Surrogate, Test};
use crate::data::{Kind, Schema};
use crate::tree::Tree;
use crate::{Criterion, DecisionTree, Result, TreeSettings};

record!(TreeSettings { growth, cp, missing, max_surrogates, class_weight, seed });
choice!(Missing { 0 => Learn, 1 => Surrogate });
record!(Fork { question, missing_left, met_missing, margin, gain, complexity, surrogates });
record!(Surrogate { question, agreement, adjusted });
record!(Question { feature, test });
choice!(Test { 0 => AtMost(threshold), 1 => Above(threshold), 2 => Levels(sides) });
record!(Prior { rate });
record!(CpRow { cp, n_splits, rel_error, cv_error, cv_std });

impl Wire for Box<[Vec<u32>; 2]> {
    fn write(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|side| side.write(out));
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        Ok(Self::new([Wire::read(input)?, Wire::read(input)?]))
    }
}

pub(super) fn write(model: &DecisionTree, out: &mut Vec<u8>) -> Result<()> {
    let DecisionTree { schema, outcome, settings, tree, forks, unshrunken, cp_table } = model;
    let codec = TreeCodec::new(schema, outcome);
    schema.write(out);
    outcome.write(out);
    settings.write(out);
    codec.write(slice::from_ref(tree), out)?;
    forks.write(out);
    unshrunken.is_some().write(out);
    if let Some((tree, prior)) = unshrunken {
        codec.write(slice::from_ref(tree), out)?;
        prior.write(out);
    }
    cp_table.write(out);
    Ok(())
}

pub(super) fn read(input: &mut &[u8]) -> Result<DecisionTree> {
    let (schema, outcome) = (read_schema(input)?, read_outcome(input)?);
    let settings = TreeSettings::read(input)?;
    check_growth(&settings.growth, &outcome)?;
    let codec = TreeCodec::new(&schema, &outcome);
    let read_tree = |input: &mut &[u8]| match <[Tree; 1]>::try_from(codec.read(input)?) {
        Ok([tree]) => Ok(tree),
        Err(_) => Err(damaged("the number of trees")),
    };
    let tree = read_tree(input)?;
    let forks = Vec::read(input)?;
    check_forks(&forks, &tree, &schema)?;
    let mut unshrunken = None;
    if bool::read(input)? {
        let twin = read_tree(input)?;
        let is_alike = |node| twin.children(node) == tree.children(node);
        let is_twin = twin.n_nodes() == tree.n_nodes() && (0..tree.n_nodes()).all(is_alike);
        ensure(is_twin && settings.growth.criterion == Criterion::Poisson, "the observed rates")?;
        unshrunken = Some((twin, Prior::read(input)?));
    }
    let cp_table = Vec::<CpRow>::read(input)?;
    let is_subtree = |row: &CpRow| row.n_splits <= forks.len();
    ensure(!cp_table.is_empty() && cp_table.iter().all(is_subtree), "the cp table")?;
    Ok(DecisionTree { schema, outcome, settings, tree, forks, unshrunken, cp_table })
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
