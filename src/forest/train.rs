//! Grows a forest's trees in parallel.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::model::Forest;
use super::out_of_bag::OutOfBag;
use super::sampling::Sampler;
use super::settings::ForestSettings;
use crate::data::{Dataset, Rows, Target};
use crate::split::{Draw, Role};
use crate::tree::{Grower, Growth, Tree};
use crate::{Error, Result, job, random};

const MOST_TREES: usize = 10_000_000;

impl Forest {
    /// Grows a forest, on the threads of the current rayon pool.
    pub fn fit(dataset: &Dataset, target: &Target, settings: &ForestSettings) -> Result<Self> {
        if !(1..=MOST_TREES).contains(&settings.n_trees) {
            let remedy = format!("use 1 to {MOST_TREES} trees");
            return Err(Error::setting("n_estimators", settings.n_trees, remedy));
        }
        settings.growth.check(dataset, target)?;
        let sampler = Sampler::new(&settings.sampling, target)?;
        let keys: Vec<_> =
            (0..settings.n_trees as u64).map(|tree| random::derive(settings.seed, tree)).collect();
        let mut forest = Self {
            schema: Arc::clone(dataset.schema()),
            outcome: target.outcome().clone(),
            settings: settings.clone(),
            trees: grow_trees(dataset, target, &settings.growth, &sampler, &keys)?,
            keys,
            sampler,
            fingerprint: dataset.fingerprint(),
            out_of_bag: None,
        };
        if settings.out_of_bag {
            forest.out_of_bag = OutOfBag::of(&forest, dataset, target)?;
        }
        Ok(forest)
    }
}

/// Grows one tree for each key.
pub(super) fn grow_trees(
    dataset: &Dataset,
    target: &Target,
    growth: &Growth,
    sampler: &Sampler,
    keys: &[u64],
) -> Result<Vec<Tree>> {
    // Each worker takes the next tree from a counter, and so keeps its memory for the whole fit.
    let next = AtomicUsize::new(0);
    let work = |_| {
        let mut grower = Grower::new(dataset, target, growth, Role::Ensemble);
        let (mut counts, mut sample, mut grown) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let tree = next.fetch_add(1, Relaxed);
            let Some(&key) = keys.get(tree) else { return Ok(grown) };
            job::checkpoint()?;
            sampler.draw_counts(key, &mut counts);
            Draw::gather(&counts, target.values(), &mut sample);
            grown.push((tree, grower.grow(&mut sample, random::derive(key, 1))?));
            job::advance();
        }
    };
    let workers = (0..rayon::current_num_threads().min(keys.len())).into_par_iter();
    let mut grown: Vec<_> =
        workers.map(work).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    grown.sort_unstable_by_key(|&(tree, _)| tree);
    Ok(grown.into_iter().map(|(_, tree)| tree).collect())
}
