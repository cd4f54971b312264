//! Grows a forest's trees in parallel: all at once, some of them, or more for a fitted forest.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::bags::BootstrapSampler;
use super::memory_check;
use super::model::Forest;
use super::origin::{Fingerprint, Origin};
use super::plan::SamplingPlan;
use super::settings::ForestSettings;
use crate::data::{Dataset, RanksByRow, Rows, Subset, Target};
use crate::split::Draw;
use crate::task::with_task;
use crate::tree::{Grower, Growth, Tree};
use crate::{Error, Result, job, random};

const MOST_TREES: usize = 10_000_000;

impl ForestSettings {
    /// Fails as [`Forest::fit`] would, but grows nothing. Tells whether rows can be out of bag.
    pub fn check(&self, dataset: &Dataset, target: &Target) -> Result<bool> {
        Ok(!self.prepare(dataset, target)?.1.draws_all())
    }

    /// Makes every check that comes before growing, and gives what the bags are drawn with.
    fn prepare(
        &self,
        dataset: &Dataset,
        target: &Target,
    ) -> Result<(SamplingPlan, BootstrapSampler)> {
        check_count(self.n_trees)?;
        self.growth.check(dataset, target)?;
        self.costs.iter().try_for_each(|costs| costs.check(target.outcome()))?;
        memory_check::for_out_of_bag(self, target)?;
        let plan = SamplingPlan::new(&self.sampling, target)?;
        let sampler = plan.sampler(dataset.n_rows())?;
        Ok((plan, sampler))
    }
}

impl Forest {
    /// Grows a forest, on the threads of the current rayon pool.
    pub fn fit(dataset: &Dataset, target: &Target, settings: &ForestSettings) -> Result<Self> {
        Self::fit_part(dataset, target, settings, 0..settings.n_trees)
    }

    /// Grows only some of the trees that [`fit`](Self::fit) would, as a forest of their own.
    /// [Merging](Self::merge) the parts in order gives the trees of the whole.
    pub fn fit_part(
        dataset: &Dataset,
        target: &Target,
        settings: &ForestSettings,
        trees: Range<usize>,
    ) -> Result<Self> {
        let (plan, sampler) = settings.prepare(dataset, target)?;
        if trees.is_empty() || trees.end > settings.n_trees {
            let remedy = format!("pick one or more of the {} trees", settings.n_trees);
            return Err(Error::setting("trees", format!("{trees:?}"), remedy));
        }
        let keys: Vec<_> = trees.map(|tree| random::derive(settings.seed, tree as u64)).collect();
        let forest = Self {
            schema: Arc::clone(dataset.schema()),
            outcome: target.outcome().clone(),
            settings: ForestSettings { n_trees: keys.len(), ..settings.clone() },
            trees: grow_trees(dataset, target, &settings.growth, &sampler, &keys)?,
            keys,
            origin: Origin::Table(Fingerprint::of(dataset, target), plan),
            out_of_bag: None,
            covariances: None,
        };
        forest.scored(dataset, target, None)
    }

    /// This forest with trees added up to `settings.n_trees`: with the same seed, the very forest
    /// that [`fit`](Self::fit) would give. Only `n_trees`, `seed` and `out_of_bag` may have
    /// changed. With no trees to add, it still fills in any out-of-bag results that are absent.
    pub fn grow_on(
        &self,
        dataset: &Dataset,
        target: &Target,
        settings: &ForestSettings,
    ) -> Result<Self> {
        check_count(settings.n_trees)?;
        let Some(n_new) = settings.n_trees.checked_sub(self.trees.len()) else {
            let remedy = format!(
                "`grow_on` only adds trees, and the forest already has {}",
                self.trees.len()
            );
            return Err(Error::setting("n_trees", settings.n_trees, remedy));
        };
        let sampler = self.sampler_to_go_on(dataset, target, settings)?;
        // A merged forest may already hold later trees of this seed.
        let taken: FxHashSet<_> = self.keys.iter().collect();
        let keys = (self.trees.len() as u64..).map(|tree| random::derive(settings.seed, tree));
        let keys: Vec<_> = keys.filter(|key| !taken.contains(key)).take(n_new).collect();
        let new = grow_trees(dataset, target, &settings.growth, &sampler, &keys)?;
        let forest = Self {
            schema: Arc::clone(dataset.schema()),
            outcome: self.outcome.clone(),
            settings: settings.clone(),
            trees: self.trees.iter().cloned().chain(new).collect(),
            keys: [&self.keys[..], &keys].concat(),
            origin: self.origin.clone(),
            out_of_bag: None,
            covariances: None,
        };
        forest.scored(dataset, target, Some(self))
    }

    fn sampler_to_go_on(
        &self,
        dataset: &Dataset,
        target: &Target,
        settings: &ForestSettings,
    ) -> Result<BootstrapSampler> {
        let refuse = |problem: String| {
            Err(Error::Data(format!(
                "cannot go on from the earlier fit, as {problem}; call `Forest::fit` to start \
                 afresh, or fit another forest and merge the two"
            )))
        };
        let Origin::Table(table, plan) = &self.origin else {
            return refuse("its trees were grown on several tables".into());
        };
        target.expect_rows(dataset.n_rows())?;
        let difference = self.difference(dataset.schema(), target.outcome(), settings);
        let difference = difference.or_else(|| table.difference(dataset, target).map(Into::into));
        match difference {
            Some(difference) => refuse(format!("the two fits differ in {difference}")),
            None => {
                settings.growth.check(dataset, target).and_then(|()| plan.sampler(table.n_rows))
            }
        }
    }
}

pub(crate) fn check_count(n_trees: usize) -> Result<()> {
    if (1..=MOST_TREES).contains(&n_trees) {
        return Ok(());
    }
    Err(Error::setting("n_trees", n_trees, format!("use 1 to {MOST_TREES} trees")))
}

/// Grows one tree for each key.
fn grow_trees(
    dataset: &Dataset,
    target: &Target,
    growth: &Growth,
    sampler: &BootstrapSampler,
    keys: &[u64],
) -> Result<Vec<Tree>> {
    let drawn = &*sampler.for_trees(target);
    let arranged = with_task!(target.outcome(), task => task.arrange(target, drawn.weights()));
    let order = arranged.as_ref().map(|(order, _)| order);
    let reorder = |order: &Vec<u32>| Dataset::from_rows(&Subset::new(dataset, order.clone())?);
    let reordered = order.map(reorder).transpose()?;
    let dataset = reordered.as_ref().unwrap_or(dataset);
    let target = arranged.as_ref().map_or(drawn, |(_, target)| target);
    let by_row = RanksByRow::new(dataset.columns())?;
    // Each worker takes the next tree from a counter, and so keeps its memory for the whole fit.
    let next = AtomicUsize::new(0);
    let work = |_| {
        let mut grower = Grower::new(dataset, target, growth, &by_row);
        let (mut counts, mut sample, mut grown) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let tree = next.fetch_add(1, Relaxed);
            let Some(&key) = keys.get(tree) else { return Ok(grown) };
            job::checkpoint()?;
            sampler.draw_counts(key, &mut counts);
            if let Some(order) = order {
                counts = order.iter().map(|&row| counts[row as usize]).collect();
            }
            Draw::gather(&counts, target, &mut sample);
            grown.push((tree, grower.grow(&mut sample, random::derive(key, 1))?));
            if tree == 0 {
                let stop_the_others = |_: &Error| next.store(keys.len(), Relaxed);
                memory_check::for_trees(&grown[0].1, keys.len()).inspect_err(stop_the_others)?;
            }
            job::advance();
        }
    };
    let workers = (0..rayon::current_num_threads().min(keys.len())).into_par_iter();
    let mut grown: Vec<_> =
        workers.map(work).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    grown.sort_unstable_by_key(|&(tree, _)| tree);
    Ok(grown.into_iter().map(|(_, tree)| tree).collect())
}

#[cfg(test)]
mod tests {
    use crate::{Column, Dataset, ForestSettings, Table, Target};

    #[test]
    fn checking_refuses_out_of_bag_results_that_cannot_fit() -> crate::Result<()> {
        let cells = vec![0.0; 4_000_000];
        let dataset = Dataset::new(&Table::new([Column::numbers("x", &cells[..])])?)?;
        let settings =
            ForestSettings { n_trees: super::MOST_TREES, ..ForestSettings::regression() };
        let error = settings.check(&dataset, &Target::numbers(cells)?).unwrap_err();
        assert!(error.to_string().contains("out_of_bag = true"));
        Ok(())
    }
}
