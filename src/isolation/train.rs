//! Grows an isolation forest, or more trees for a fitted one.

use std::sync::Arc;

use rayon::prelude::*;

use super::model::{IsolationForest, Sample, USUAL_OFFSET, mean_path_length};
use super::policy::Isolate;
use super::rarity::Rarity;
use super::sampling::{RowSampler, distinct_below};
use super::settings::IsolationSettings;
use crate::data::{Outcome, Rows, Schema, TableRows, check_weights};
use crate::random::{self, Stream};
use crate::split::Draw;
use crate::tree::{Branches, Growth, Tree};
use crate::{Criterion, Dataset, Error, Result, Table, Target, job, limits, memory};

/// A tree of few nodes, with its sample.
const LEAST_BYTES_PER_TREE: usize = 1024;

impl IsolationForest {
    /// Grows a forest, on the threads of the current rayon pool. It takes a table and no
    /// [`Dataset`], as its trees read too few cells to repay the ranking of all.
    pub fn fit(table: &Table, settings: &IsolationSettings) -> Result<Self> {
        Self::fit_rows(&TableRows::new(&Arc::new(Schema::of(table)), table)?, None, settings)
    }

    /// Grows a forest on rows whose schema is settled. With `weights`, rows are drawn in proportion
    /// to them, and count by them in the rarity of a value and in the contamination.
    pub fn fit_rows(
        rows: &dyn Rows,
        weights: Option<&[f64]>,
        settings: &IsolationSettings,
    ) -> Result<Self> {
        Self::grow(None, rows, weights, settings)
    }

    /// This forest with trees added up to `settings.n_trees`. On the same rows and settings, that
    /// is the forest which one fit would give. The rows may also be others with the same features
    /// and levels, and then they alone set the offset and the rarity of each value.
    pub fn grow_on(
        &self,
        rows: &dyn Rows,
        weights: Option<&[f64]>,
        settings: &IsolationSettings,
    ) -> Result<Self> {
        Self::grow(Some(self), rows, weights, settings)
    }

    fn grow(
        earlier: Option<&Self>,
        rows: &dyn Rows,
        weights: Option<&[f64]>,
        settings: &IsolationSettings,
    ) -> Result<Self> {
        let (schema, n_rows) = (rows.schema(), rows.n_rows());
        limits::expect_cells(n_rows, schema.features.len())?;
        limits::check_table(n_rows, schema.features.len(), 0)?;
        limits::check_levels(schema)?;
        settings.check(schema)?;
        weights.map(|weights| check_weights(weights, n_rows)).transpose()?;
        let sampler = RowSampler::new(n_rows, weights);
        let size = settings.max_samples.min(sampler.n_rows());
        let (mut trees, mut samples) = match earlier {
            Some(forest) => forest.parts_to_go_on(schema, size, settings)?,
            None => (Vec::new(), Vec::new()),
        };
        let bytes = settings.n_trees as u128 * (LEAST_BYTES_PER_TREE + 4 * size) as u128;
        memory::check_available(bytes, || format!("{} trees of {size} rows", settings.n_trees))?;

        let (grower, features) = (IsolationGrower::new(rows, size)?, schema.candidates());
        let n_features = settings.max_features.resolve(features.len());
        let grow = |tree: usize| {
            job::checkpoint()?;
            let mut stream = Stream::new(random::derive(settings.seed, tree as u64));
            let rows = sampler.draw(size, settings.replace, &mut stream);
            let some = (n_features < features.len()).then(|| {
                let mut picks = distinct_below(features.len(), n_features, &mut stream);
                picks.sort_unstable();
                Vec::from_iter(picks.into_iter().map(|at| features[at]))
            });
            let tree = grower.grow(&rows, some.as_ref().unwrap_or(&features), stream.key())?;
            job::advance();
            Ok((tree, Sample { rows, features: some }))
        };
        let new = (trees.len()..settings.n_trees).into_par_iter().map(grow);
        for (tree, sample) in new.collect::<Result<Vec<_>>>()? {
            trees.push(tree);
            samples.push(sample);
        }

        let mut forest = Self {
            schema: Arc::clone(schema),
            settings: settings.clone(),
            trees,
            samples,
            rarity: Rarity::learn(rows, weights)?,
            offset: USUAL_OFFSET,
        };
        if let Some(fraction) = settings.contamination {
            forest.offset = quantile(&forest.score_samples(rows)?, weights, fraction);
        }
        Ok(forest)
    }

    fn parts_to_go_on(
        &self,
        schema: &Schema,
        sample_size: usize,
        settings: &IsolationSettings,
    ) -> Result<(Vec<Tree>, Vec<Sample>)> {
        let (n_trees, own_size) = (self.trees.len(), self.sample_size());
        let difference = if settings.n_trees < n_trees {
            let remedy = format!("`grow_on` only adds trees, and the forest already has {n_trees}");
            return Err(Error::setting("n_trees", settings.n_trees, remedy));
        } else if *self.schema != *schema {
            "the two tables differ in their features or levels".into()
        } else if own_size != sample_size {
            format!("its trees drew {own_size} rows, and the new ones would draw {sample_size}")
        } else {
            return Ok((self.trees.clone(), self.samples.clone()));
        };
        Err(Error::Data(format!(
            "cannot go on from the earlier fit, as {difference}; fit without `grow_on` to start afresh"
        )))
    }
}

/// Grows trees on samples of one size.
struct IsolationGrower<'a> {
    rows: &'a dyn Rows,
    /// What the grower sees of any sample. Its target is the position, so that only a node of one
    /// row is pure.
    positions: Dataset,
    target: Target,
    growth: Growth,
}

impl<'a> IsolationGrower<'a> {
    fn new(rows: &'a dyn Rows, size: usize) -> Result<Self> {
        let numbers: Vec<_> = (0..size as u32).map(f64::from).collect();
        let positions = Dataset::unranked(rows.schema(), size)?;
        // Outliers are isolated above the depth of a balanced tree, so more would add little.
        let max_depth = Some(size.next_power_of_two().ilog2());
        let growth = Growth { max_depth, ..Growth::full(Criterion::SquaredError) };
        Ok(Self { rows, positions, target: Target::numbers(numbers)?, growth })
    }

    fn grow(&self, sample: &[u32], features: &[u32], key: u64) -> Result<Tree> {
        let Self { rows, positions: dataset, target, growth } = self;
        let mut draws = Vec::new();
        Draw::gather(&vec![1; sample.len()], target, &mut draws);
        let new_policy = || Isolate::new(*rows, sample, features.to_vec());
        let branches = Branches { dataset, target, growth, threads: 1, new_policy };
        Ok(with_path_lengths(branches.grow(&mut draws, key)?.0))
    }
}

fn with_path_lengths(tree: Tree) -> Tree {
    let length = |(depth, size): (u32, f64)| f64::from(depth) + mean_path_length(size);
    let lengths: Vec<_> = tree.depths().into_iter().zip(tree.covers()).map(length).collect();
    tree.with_values(&Outcome::Number, &lengths)
}

/// The quantile by linear interpolation, where each score lies at the weight of those before it.
/// Without weights, that is numpy's default.
fn quantile(scores: &[f64], weights: Option<&[f64]>, level: f64) -> f64 {
    let weighted = (0..scores.len()).map(|row| (scores[row], weights.map_or(1.0, |all| all[row])));
    let mut rows: Vec<_> = weighted.filter(|&(_, weight)| weight > 0.0).collect();
    rows.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let steps = || rows.windows(2).map(|pair| (pair[0], pair[1].0));
    let mut remaining = level * steps().map(|((_, weight), _)| weight).sum::<f64>();
    for ((score, weight), next) in steps() {
        if remaining < weight {
            return score + (next - score) * (remaining / weight);
        }
        remaining -= weight;
    }
    rows[rows.len() - 1].0
}
