//! The rows, groups and classes that a plan draws from.

use super::bags::Stratum;
use super::packed::Packed;
use super::sampling::{Sampling, Strata, apportion};
use super::weights::{HIGHEST_ODDS, Odds, WeightedDraws, group_weight, whole_odds};
use crate::{Error, Result};

/// Draws are counted in 32 bits, and a tree may have two nodes for each.
const MOST_DRAWS: f64 = (1u32 << 31) as f64;

/// A plan's facts about each row, unpacked.
pub(super) struct Layout {
    pub n_rows: usize,
    pub drawable: Option<Vec<u32>>,
    pub classes: Option<Vec<u32>>,
    pub groups: Option<Vec<u32>>,
}

impl Layout {
    pub fn is_drawable(&self, row: usize) -> bool {
        self.drawable.as_ref().is_none_or(|drawable| drawable[row] != 0)
    }

    pub fn class(&self, row: usize) -> usize {
        self.classes.as_ref().map_or(0, |classes| classes[row] as usize)
    }

    /// What is drawn for a row: its group, or else the row itself.
    pub fn unit(&self, row: usize) -> usize {
        self.groups.as_ref().map_or(row, |groups| groups[row] as usize)
    }

    /// The units of a stratum, where `None` stands for every row.
    pub fn listed(&self, units: Option<&[u32]>) -> impl Iterator<Item = usize> {
        let n_units = units.map_or(self.n_rows, <[_]>::len);
        (0..n_units).map(move |at| units.map_or(at, |units| units[at] as usize))
    }

    pub fn drawable_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.n_rows).filter(|&row| self.is_drawable(row))
    }

    /// Gives each row odds by its weight. Unless the settings fix them, the strata's `sizes` then
    /// follow their odds.
    pub fn weigh(
        &self,
        weights: &[f64],
        strata: &[Option<Vec<u32>>],
        sampling: &Sampling,
        sizes: &mut Vec<usize>,
    ) -> WeightedDraws {
        let mut unit_weights = weights.to_vec();
        if self.groups.is_some() {
            let mut rows: Vec<_> = self.drawable_rows().collect();
            rows.sort_by_key(|&row| self.unit(row));
            for rows in rows.chunk_by(|&a, &b| self.unit(a) == self.unit(b)) {
                let own: Vec<_> = rows.iter().map(|&row| weights[row]).collect();
                unit_weights[self.unit(rows[0])] = group_weight(&own);
            }
        }
        let within_classes = matches!(sampling.strata, Strata::Balanced | Strata::Counts(_));
        let together = if within_classes { 1 } else { strata.len() };
        let (mut unit_odds, mut n_draws) = (vec![0.0; self.n_rows], 0.0);
        for (strata, sizes) in strata.chunks(together).zip(sizes.chunks(together)) {
            let units = || strata.iter().flat_map(|units| self.listed(units.as_deref()));
            let (own, size) =
                (Vec::from_iter(units().map(|at| unit_weights[at])), sizes.iter().sum());
            if size > 0 {
                let odds = Odds::new(&own, size, sampling.replace, within_classes);
                units().zip(odds.of_units).for_each(|(unit, odds)| unit_odds[unit] = odds);
                n_draws += size as f64 * odds.kept;
            }
        }
        let mut odds = vec![0; self.n_rows];
        for (row, unit) in self.drawable_rows().map(|row| (row, self.unit(row))) {
            odds[row] = whole_odds(unit_odds[unit] * (weights[row] / unit_weights[unit]).min(1.0));
        }
        if odds.iter().all(|own| [0, HIGHEST_ODDS].contains(own)) {
            odds.iter_mut().for_each(|own| *own /= HIGHEST_ODDS);
        } else if !within_classes {
            let by_unit = self.unit_odds(&odds);
            let units = || strata.iter().map(|units| self.listed(units.as_deref()));
            let totals =
                Vec::from_iter(units().map(|all| all.map(|at| by_unit[at] as usize).sum()));
            *sizes = apportion(n_draws.round() as usize, &totals);
            for (size, n_units) in sizes.iter_mut().zip(units().map(Iterator::count)) {
                *size = if sampling.replace && n_units > 0 { *size } else { n_units.min(*size) };
            }
        }
        WeightedDraws { odds: Packed::new(&odds), within_classes }
    }

    /// Each unit has the highest odds of its rows.
    pub fn unit_odds(&self, row_odds: &[u32]) -> Vec<u32> {
        let mut highest = vec![0; self.n_rows];
        for (row, unit) in self.drawable_rows().map(|row| (row, self.unit(row))) {
            highest[unit] = row_odds[row].max(highest[unit]);
        }
        highest
    }

    /// The odds of each row and of each unit, unless they are damaged.
    pub fn unpack_odds(&self, packed: &Packed) -> Option<(Vec<u32>, Vec<u32>)> {
        let by_row = packed.unpack(self.n_rows)?;
        self.drawable_rows().all(|row| (1..=HIGHEST_ODDS).contains(&by_row[row])).then_some(())?;
        let by_unit = self.unit_odds(&by_row);
        Some((by_row, by_unit))
    }

    /// The part of each row's weight that is applied by drawing it more often. With
    /// `within_classes`, odds are relative to the mean of the row's class.
    pub fn row_odds(&self, odds: &[u32], strata: &[Stratum], within_classes: bool) -> Vec<f64> {
        let mean = |stratum: &Stratum| {
            let odds = stratum.odds.as_deref().unwrap_or_default();
            odds.iter().map(|&own| f64::from(own)).sum::<f64>() / odds.len().max(1) as f64
        };
        let means =
            (within_classes && strata.len() > 1).then(|| Vec::from_iter(strata.iter().map(mean)));
        let mean = |row| means.as_ref().map_or(1.0, |means| means[self.class(row)].max(1.0));
        (0..self.n_rows).map(|row| f64::from(odds[row]) / mean(row)).collect()
    }

    /// The rows or groups that each stratum can draw. `None` stands for every row.
    pub fn units(&self, n_strata: usize) -> Result<Vec<Option<Vec<u32>>>> {
        if n_strata == 1 && self.drawable.is_none() && self.groups.is_none() {
            return Ok(vec![None]);
        }
        let stratum = |row| if n_strata == 1 { 0 } else { self.class(row) };
        let (mut units, mut first_rows) = (vec![Vec::new(); n_strata], vec![None; self.n_rows]);
        for row in self.drawable_rows() {
            let unit = self.unit(row) as u32;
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
    pub fn check_sizes(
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
