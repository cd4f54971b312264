//! Which rows each tree is grown on: the settings, and the plan that they give for one target.

use serde::{Deserialize, Serialize};

use super::bags::{BootstrapSampler, Stratum};
use super::packed::Packed;
use crate::data::Target;
use crate::{Error, Result};

/// How each tree's rows are drawn. Rows of weight 0 are never drawn, and count towards no size.
///
/// Where the target is [grouped](Target::grouped), whole groups are drawn, and sizes count groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// Whether a row can be drawn more than once.
    pub replace: bool,
    /// The number of draws.
    pub size: SampleSize,
    /// How the draws are divided among the classes.
    #[serde(default)]
    pub strata: Strata,
    /// Thins the sample: a draw is kept with probability (its class's weight / the largest).
    /// Weighting the criterion instead would do little, since weights cancel in pure leaves.
    pub class_weight: Option<ClassWeight>,
}

impl Default for Sampling {
    /// The bootstrap.
    fn default() -> Self {
        let size = SampleSize::Fraction(1.0);
        Self { replace: true, size, strata: Strata::Uniform, class_weight: None }
    }
}

/// How a tree's draws are divided among the classes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strata {
    /// By chance: every row is as likely as any other.
    #[default]
    Uniform,
    /// In proportion to their sizes, with at least one draw each.
    Stratified,
    /// Equally. A [`SampleSize::Fraction`] is then a fraction of the smallest class, for each class.
    Balanced,
    /// This many draws from each class, in their order.
    Counts(Vec<usize>),
}

impl Sampling {
    /// The draws from each stratum, given how many rows or groups each one holds.
    fn sizes(&self, available: &[usize]) -> Result<Vec<usize>> {
        let occupied = || available.iter().copied().filter(|&units| units > 0);
        let whole = match self.strata {
            Strata::Balanced => occupied().min().unwrap_or(0),
            _ => occupied().sum(),
        };
        let (asked, size) = match self.size {
            SampleSize::Fraction(fraction) => {
                (fraction, (fraction * whole as f64).round() as usize)
            }
            SampleSize::Count(count) => (count as f64, count),
        };
        if asked.is_nan() || asked <= 0.0 {
            return Err(Error::setting("sampling.size", asked, "draw at least one row"));
        }
        let sizes = match (&self.strata, self.size) {
            (Strata::Uniform | Strata::Stratified, _) => apportion(size, available),
            (Strata::Balanced, SampleSize::Fraction(_)) => vec![size.max(1); available.len()],
            (Strata::Balanced, _) => vec![(size / occupied().count()).max(1); available.len()],
            (Strata::Counts(counts), _) if counts.len() != available.len() => {
                let remedy = format!("give a count for each of the {} classes", available.len());
                return Err(Error::setting("sampling.strata", format!("{counts:?}"), remedy));
            }
            (Strata::Counts(counts), SampleSize::Fraction(1.0)) => counts.clone(),
            (Strata::Counts(_), _) => {
                let remedy =
                    "`sampling.strata` already gives each class's draws, so leave it unset";
                return Err(Error::setting("sampling.size", asked, remedy));
            }
        };
        let if_occupied = |(size, &units)| if units > 0 { size } else { 0 };
        Ok(sizes.into_iter().zip(available).map(if_occupied).collect())
    }

    /// The error for sizes that cannot be drawn, which blames the setting that gave them.
    fn refuse_sizes(&self, remedy: impl std::fmt::Display) -> Error {
        match (&self.strata, self.size) {
            (Strata::Counts(counts), _) => {
                Error::setting("sampling.strata", format!("{counts:?}"), remedy)
            }
            (_, SampleSize::Fraction(fraction)) => {
                Error::setting("sampling.size", fraction, remedy)
            }
            (_, SampleSize::Count(count)) => Error::setting("sampling.size", count, remedy),
        }
    }
}

/// Divides `total` in proportion to `parts` by largest remainder, and then gives each at least one.
fn apportion(total: usize, parts: &[usize]) -> Vec<usize> {
    let whole = parts.iter().sum::<usize>() as u128;
    let quota = |at: usize| total as u128 * parts[at] as u128;
    let mut sizes: Vec<_> = (0..parts.len()).map(|at| (quota(at) / whole) as usize).collect();
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(quota(at) % whole));
    order[..total - sizes.iter().sum::<usize>()].iter().for_each(|&at| sizes[at] += 1);
    sizes.into_iter().map(|size| size.max(1)).collect()
}

/// The number of draws for one tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SampleSize {
    /// This fraction of the rows, rounded, and at least one.
    Fraction(f64),
    /// This many.
    Count(usize),
}

/// How much each class counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClassWeight {
    /// In inverse proportion to its total weight.
    Balanced,
    /// One weight for each class, in their order.
    Given(Vec<f64>),
}

impl ClassWeight {
    /// One weight for each class. A class that has no weight in `target` gets 0.
    pub(crate) fn resolve(&self, target: &Target) -> Result<Vec<f64>> {
        let refuse = |remedy| Err(Error::setting("class_weight", format!("{self:?}"), remedy));
        let labels = match target.outcome().expect_labels() {
            Ok(labels) => labels,
            Err(problem) => return refuse(problem),
        };
        let mut totals = vec![0.0; labels.len()];
        for (row, &class) in target.values().iter().enumerate() {
            totals[class as usize] += target.weight(row);
        }
        let mean = totals.iter().sum::<f64>() / totals.iter().filter(|&&t| t > 0.0).count() as f64;
        let mut weights = match self {
            Self::Balanced => totals.iter().map(|total| (mean / total).min(f64::MAX)).collect(),
            Self::Given(weights)
                if weights.len() == labels.len()
                    && weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0) =>
            {
                weights.clone()
            }
            Self::Given(_) => return refuse("give each class a finite weight of 0 or more"),
        };
        weights.iter_mut().zip(&totals).filter(|(_, t)| **t == 0.0).for_each(|(w, _)| *w = 0.0);
        if weights.iter().all(|&weight| weight == 0.0) {
            return refuse("give a positive weight to a class that occurs in y");
        }
        Ok(weights)
    }
}

/// Draws are counted in 32 bits, and a tree may have two nodes for each.
const MOST_DRAWS: f64 = (1u32 << 31) as f64;

/// The sampling settings, resolved against one target. A forest keeps it to draw any bag again.
///
/// Under default settings it holds nothing about any row. Its three packed fields are all that it
/// ever does.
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
}

impl SamplingPlan {
    pub fn new(sampling: &Sampling, target: &Target) -> Result<Self> {
        let n_strata = count_strata(sampling, target)?;
        let keep_chances = keep_chances(sampling, target)?;
        let is_drawable = |row: usize| {
            let class = target.row(row)[0] as usize;
            let kept = keep_chances.as_ref().is_none_or(|chances| chances[class] > 0.0);
            u32::from(kept && target.weight(row) > 0.0)
        };
        let drawable: Vec<_> = (0..target.n_rows()).map(is_drawable).collect();
        let classes: Option<Vec<_>> = (n_strata > 1 || keep_chances.is_some())
            .then(|| target.values().iter().map(|&y| y as u32).collect());
        let layout = Layout {
            n_rows: drawable.len(),
            drawable: drawable.contains(&0).then_some(drawable),
            classes,
            groups: target.groups().map(<[u32]>::to_vec),
        };
        let units = layout.units(n_strata)?;
        let available: Vec<_> =
            units.iter().map(|units| units.as_ref().map_or(layout.n_rows, Vec::len)).collect();
        let sizes = sampling.sizes(&available)?;
        layout.check_sizes(&sizes, &available, sampling.replace).map_err(
            |(stratum, remedy)| match (stratum, target.outcome().labels()) {
                (Some(class), Some(labels)) if n_strata > 1 => {
                    sampling.refuse_sizes(format!("in class '{}', {remedy}", labels[class]))
                }
                _ => sampling.refuse_sizes(remedy),
            },
        )?;
        Ok(Self {
            n_rows: layout.n_rows,
            replace: sampling.replace,
            sizes,
            keep_chances,
            drawable: layout.drawable.as_deref().map(Packed::new),
            classes: layout.classes.as_deref().map(Packed::new),
            groups: layout.groups.as_deref().map(Packed::new),
        })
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

        // A row of no weight comes along with its group, and has to be thinned out again.
        let thins =
            self.keep_chances.is_some() || (self.groups.is_some() && self.drawable.is_some());
        let keep_chance = |row| match &self.keep_chances {
            _ if !layout.is_drawable(row) => 0.0,
            Some(chances) => chances[layout.class(row)],
            None => 1.0,
        };
        let keep_chances = thins.then(|| (0..n_rows).map(keep_chance).collect());
        let strata = units.into_iter().zip(&self.sizes);
        let strata = strata.map(|(units, &size)| Stratum { units, size }).collect();
        Some(BootstrapSampler { n_rows, replace, strata, keep_chances, groups: layout.groups })
    }
}

fn count_strata(sampling: &Sampling, target: &Target) -> Result<usize> {
    match (&sampling.strata, target.outcome().expect_labels()) {
        (Strata::Uniform, _) => Ok(1),
        (strata, Err(problem)) => {
            Err(Error::setting("sampling.strata", format!("{strata:?}"), problem))
        }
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

fn keep_chances(sampling: &Sampling, target: &Target) -> Result<Option<Vec<f64>>> {
    let Some(class_weight) = &sampling.class_weight else { return Ok(None) };
    let weights = class_weight.resolve(target)?;
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let chances: Vec<_> = weights.iter().map(|weight| weight / largest).collect();
    Ok(chances.iter().any(|&chance| chance < 1.0).then_some(chances))
}

/// A plan's facts about each row, unpacked.
struct Layout {
    n_rows: usize,
    drawable: Option<Vec<u32>>,
    classes: Option<Vec<u32>>,
    groups: Option<Vec<u32>>,
}

impl Layout {
    fn is_drawable(&self, row: usize) -> bool {
        self.drawable.as_ref().is_none_or(|drawable| drawable[row] != 0)
    }

    fn class(&self, row: usize) -> usize {
        self.classes.as_ref().map_or(0, |classes| classes[row] as usize)
    }

    /// The rows or groups that each stratum can draw. `None` stands for every row.
    fn units(&self, n_strata: usize) -> Result<Vec<Option<Vec<u32>>>> {
        if n_strata == 1 && self.drawable.is_none() && self.groups.is_none() {
            return Ok(vec![None]);
        }
        let stratum = |row| if n_strata == 1 { 0 } else { self.class(row) };
        let (mut units, mut first_rows) = (vec![Vec::new(); n_strata], vec![None; self.n_rows]);
        for row in (0..self.n_rows).filter(|&row| self.is_drawable(row)) {
            let unit = self.groups.as_ref().map_or(row as u32, |groups| groups[row]);
            let first = *first_rows[unit as usize].get_or_insert(row as u32) as usize;
            if first == row {
                units[stratum(row)].push(unit);
            } else if stratum(first) != stratum(row) {
                return Err(Error::Data(format!(
                    "sampling by class draws whole groups, but rows {first} and {row} are in one \
                     group and differ in class; use sampling='uniform', with \
                     class_weight='balanced' to balance the classes"
                )));
            }
        }
        Ok(units.into_iter().map(Some).collect())
    }

    /// Fails with a remedy, and the stratum at fault if there is one.
    fn check_sizes(
        &self,
        sizes: &[usize],
        available: &[usize],
        replace: bool,
    ) -> std::result::Result<(), (Option<usize>, String)> {
        let too_many = |(&size, &units)| size > units && !(replace && units > 0);
        if let Some(stratum) = sizes.iter().zip(available).position(too_many) {
            let (count, units) =
                (available[stratum], self.groups.as_ref().map_or("rows", |_| "groups"));
            let remedy = format!("only {count} {units} can be drawn without replacement");
            return Err((Some(stratum), remedy));
        }
        let n_units = available.iter().sum::<usize>() as f64;
        let rows_per_unit = self.groups.as_ref().map_or(1.0, |_| self.n_rows as f64 / n_units);
        let draws = sizes.iter().map(|&size| size as f64).sum::<f64>() * rows_per_unit;
        if !(1.0..MOST_DRAWS).contains(&draws) {
            return Err((None, "draw from 1 to 2^31 rows".into()));
        }
        Ok(())
    }
}
