//! The sampling settings, resolved against one target.

use serde::{Deserialize, Serialize};

use super::bags::{BootstrapSampler, Stratum};
use super::class_weight::ClassWeight;
use super::layout::Layout;
use super::packed::Packed;
use super::sampling::{Sampling, Strata};
use super::weights::WeightedDraws;
use crate::data::Target;
use crate::literal::literal;
use crate::{Error, Result};

/// Up to this many rows or groups, automatic strata are the classes. Beyond it, a bag's classes
/// stray too little from the table's to bias the out-of-bag error.
const SMALL_TABLE: usize = 500;

/// The sampling settings, resolved against one target. A forest keeps it to draw any bag again.
///
/// Its packed fields are all that it holds about single rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SamplingPlan {
    pub n_rows: usize,
    pub replace: bool,
    /// The draws from all rows together, or from each class.
    pub sizes: Vec<usize>,
    /// Each class's chance that a draw is kept, unless all are kept.
    pub keep_chances: Option<Vec<f64>>,
    /// Whether each row has any weight, unless all have.
    pub drawable: Option<Packed>,
    /// Each row's class, where strata or thinning need it.
    pub classes: Option<Packed>,
    /// Each row's group, numbered in order of first appearance.
    pub groups: Option<Packed>,
    /// Without this, a weight only counts in the criterion and the leaves.
    pub by_weight: Option<Box<WeightedDraws>>,
}

impl SamplingPlan {
    pub fn new(sampling: &Sampling, target: &Target) -> Result<Self> {
        if sampling.strata == Strata::Auto {
            let with = |strata| Self::new(&Sampling { strata, ..sampling.clone() }, target);
            let stratified = is_small(target).then(|| with(Strata::Stratified).ok()).flatten();
            return stratified
                .filter(Self::keeps_proportions)
                .map_or_else(|| with(Strata::Uniform), Ok);
        }
        let n_strata = count_strata(sampling, target)?;
        let weighted = sampling.class_weight.as_ref().map(|own| own.resolve(target)).transpose()?;
        let keep_chances = weighted.as_ref().and_then(|(_, weights)| keep_chances(weights));
        let class = |row: usize| match &weighted {
            Some((classes, _)) => classes[row],
            None => target.row(row)[0] as u32,
        };
        let is_drawable = |row: usize| {
            let kept = keep_chances.as_ref().is_none_or(|own| own[class(row) as usize] > 0.0);
            u32::from(kept && target.weight(row) > 0.0)
        };
        let drawable: Vec<_> = (0..target.n_rows()).map(is_drawable).collect();
        // The class of a row of no weight is not needed, and so is not kept.
        let class = |row| if target.weight(row) > 0.0 { class(row) } else { 0 };
        let classes: Option<Vec<_>> = (n_strata > 1 || keep_chances.is_some())
            .then(|| (0..target.n_rows()).map(class).collect());
        let layout = Layout {
            n_rows: drawable.len(),
            drawable: drawable.contains(&0).then_some(drawable),
            classes,
            groups: target.groups().map(<[u32]>::to_vec),
        };
        let units = layout.units(n_strata)?;
        let available: Vec<_> =
            units.iter().map(|units| units.as_ref().map_or(layout.n_rows, Vec::len)).collect();
        let mut sizes = sampling.sizes(&available)?;
        layout.check_sizes(&sizes, &available, sampling.replace).map_err(
            |(stratum, remedy)| match (stratum, target.outcome().labels()) {
                (Some(class), Some(labels)) if n_strata > 1 => {
                    sampling.refuse_sizes(format!("in class '{}', {remedy}", labels[class]))
                }
                _ => sampling.refuse_sizes(remedy),
            },
        )?;
        let weights = target.weights().filter(|_| sampling.replace || sizes != available);
        let by_weight = weights.map(|weights| layout.weigh(weights, &units, sampling, &mut sizes));
        Ok(Self {
            by_weight: by_weight.map(Box::new),
            n_rows: layout.n_rows,
            replace: sampling.replace,
            sizes,
            keep_chances,
            drawable: layout.drawable.as_deref().map(Packed::new),
            classes: layout.classes.as_deref().map(Packed::new),
            groups: layout.groups.as_deref().map(Packed::new),
        })
    }

    /// Whether each class has rows out of bag, and draws enough that rounding them matters little.
    fn keeps_proportions(&self) -> bool {
        let Some(sampler) = self.unpack() else { return false };
        let suits = |stratum: &Stratum| match (sampler.n_units(stratum), stratum.size) {
            (0, _) => true,
            (n_units, size) => n_units.min(size) >= 2 && (self.replace || size < n_units),
        };
        let n_units: usize = sampler.strata.iter().map(|stratum| sampler.n_units(stratum)).sum();
        sampler.strata.iter().all(suits) && 2 * self.sizes.iter().sum::<usize>() >= n_units
    }

    /// Lays out a table of `n_rows` for drawing. It fails only on a plan from a damaged file,
    /// and a sampler that it gives can be drawn from without a panic.
    pub fn sampler(&self, n_rows: usize) -> Result<BootstrapSampler> {
        let sampler = (n_rows == self.n_rows).then(|| self.unpack()).flatten();
        sampler.ok_or_else(|| Error::Data("this forest's record of its samples is damaged".into()))
    }

    fn unpack(&self) -> Option<BootstrapSampler> {
        let Self { n_rows, replace, .. } = *self;
        let unpack = |packed: &Option<Packed>| match packed {
            Some(packed) => packed.unpack(n_rows).map(Some),
            None => Some(None),
        };
        let layout = Layout {
            n_rows,
            drawable: unpack(&self.drawable)?,
            classes: unpack(&self.classes)?,
            groups: unpack(&self.groups)?,
        };
        let n_classes = self.keep_chances.as_ref().map_or(self.sizes.len(), Vec::len);
        let sound = (1..=u32::MAX as usize).contains(&n_rows)
            && [1, n_classes.max(1)].contains(&self.sizes.len())
            && n_classes > 0
            && layout.classes.iter().flatten().all(|&class| (class as usize) < n_classes)
            && layout.groups.iter().flatten().zip(0..).all(|(&group, row)| group <= row);
        let units = sound.then(|| layout.units(self.sizes.len()).ok())??;
        let available: Vec<_> = units.iter().map(|u| u.as_ref().map_or(n_rows, Vec::len)).collect();
        layout.check_sizes(&self.sizes, &available, replace).ok()?;

        let odds = match &self.by_weight {
            Some(draws) => Some(layout.unpack_odds(&draws.odds)?),
            None => None,
        };
        let stratum = |(units, &size): (Option<Vec<u32>>, &usize)| {
            let odds = odds.as_ref().map(|(_, by_unit)| {
                Vec::from_iter(layout.listed(units.as_deref()).map(|unit| by_unit[unit] as u8))
            });
            Stratum { units, size, odds }
        };
        let mut strata: Vec<_> = units.into_iter().zip(&self.sizes).map(stratum).collect();
        let within_classes = self.by_weight.as_ref().is_some_and(|draws| draws.within_classes);
        let row_odds =
            odds.as_ref().map(|(by_row, _)| layout.row_odds(by_row, &strata, within_classes));
        for stratum in &mut strata {
            stratum.odds.take_if(|odds| odds.iter().all(|&own| own == odds[0]));
        }

        // A light row comes along with its group, and has to be thinned out again.
        let thins = self.keep_chances.is_some()
            || (self.groups.is_some() && (self.drawable.is_some() || odds.is_some()));
        let keep_chance = |row| {
            if !layout.is_drawable(row) {
                return 0.0;
            }
            let in_group = odds.as_ref().map_or(1.0, |(by_row, by_unit)| {
                f64::from(by_row[row]) / f64::from(by_unit[layout.unit(row)])
            });
            in_group * self.keep_chances.as_ref().map_or(1.0, |chances| chances[layout.class(row)])
        };
        let keep_chances = thins.then(|| (0..n_rows).map(keep_chance).collect());
        let groups = layout.groups;
        Some(BootstrapSampler { n_rows, replace, strata, keep_chances, row_odds, groups })
    }
}

fn is_small(target: &Target) -> bool {
    let n_units = match target.groups() {
        Some(groups) => groups.iter().max().map_or(0, |&last| last as usize + 1),
        None => (0..target.n_rows()).filter(|&row| target.weight(row) > 0.0).count(),
    };
    n_units <= SMALL_TABLE
}

fn count_strata(sampling: &Sampling, target: &Target) -> Result<usize> {
    match (&sampling.strata, target.outcome().expect_labels()) {
        (Strata::Uniform, _) => Ok(1),
        (strata, Err(problem)) => Err(Error::setting("sampling.strata", literal(strata), problem)),
        (Strata::Balanced | Strata::Counts(_), _)
            if sampling.class_weight == Some(ClassWeight::Balanced) =>
        {
            let remedy =
                "sampling already sets the classes' proportions, so use only one of the two";
            Err(Error::setting("class_weight", "'balanced'", remedy))
        }
        (_, Ok(labels)) => Ok(labels.len()),
    }
}

fn keep_chances(weights: &[f64]) -> Option<Vec<f64>> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let chances: Vec<_> = weights.iter().map(|weight| weight / largest).collect();
    chances.iter().any(|&chance| chance < 1.0).then_some(chances)
}
