//! What each row loses when each group of features is shuffled, and the mean of that over rows.

use ndarray::{Array1, Array2, Zip};
use rustc_hash::FxHashMap;

use crate::data::Rows;
use crate::{Result, job, memory};

/// With more groups than this, a row of a sparse table is moved by few of them.
const MOST_DENSE_GROUPS: usize = 128;

/// Rows x groups.
pub(super) enum Decreases {
    Dense(Array2<f64>),
    /// For each row, the groups that moved it. The number is that of all groups.
    Sparse(Vec<FxHashMap<usize, f64>>, usize),
}

/// Those of a block of rows. Dense ones come with the number of groups.
pub(super) enum BlockDecreases<'a> {
    Dense(&'a mut [f64], usize),
    Sparse(&'a mut [FxHashMap<usize, f64>]),
}

impl BlockDecreases<'_> {
    #[inline(always)]
    pub fn add(&mut self, row: usize, group: usize, decrease: f64) {
        match self {
            Self::Dense(decreases, width) => decreases[row * *width + group] += decrease,
            Self::Sparse(rows) => *rows[row].entry(group).or_default() += decrease,
        }
    }

    pub fn divide(&mut self, row: usize, count: f64) {
        let divide = |decrease: &mut f64| *decrease /= count;
        match self {
            Self::Dense(decreases, width) => {
                decreases[row * *width..][..*width].iter_mut().for_each(divide)
            }
            Self::Sparse(rows) => rows[row].values_mut().for_each(divide),
        }
    }
}

impl Decreases {
    pub fn zeros(rows: &dyn Rows, n_groups: usize) -> Result<Self> {
        if n_groups > MOST_DENSE_GROUPS && rows.nonzeros().is_some() {
            return Ok(Self::Sparse(vec![FxHashMap::default(); rows.n_rows()], n_groups));
        }
        memory::zeros([rows.n_rows(), n_groups], "the rows' importances").map(Self::Dense)
    }

    /// Cuts them into blocks of `length` rows. Without groups there are none.
    pub fn blocks(&mut self, length: usize) -> Vec<BlockDecreases<'_>> {
        match self {
            Self::Dense(decreases) => {
                let width = decreases.ncols();
                let blocks = decreases
                    .as_slice_mut()
                    .expect("a new array")
                    .chunks_mut(length * width.max(1));
                blocks.map(|block| BlockDecreases::Dense(block, width)).collect()
            }
            Self::Sparse(rows, _) => rows.chunks_mut(length).map(BlockDecreases::Sparse).collect(),
        }
    }

    /// For each group, the mean over rows by their `fractions` of the weight, and the root of the
    /// sum over units of each one's squared weighted deviation. A unit is a row or a group of rows,
    /// and its number is at most that of its first row.
    ///
    /// The decreases are squares already, so theirs could overflow. Hence `hypot`.
    pub fn means_and_spreads(
        self,
        fractions: &[f64],
        unit: impl Fn(usize) -> usize,
    ) -> Result<[Array1<f64>; 2]> {
        match self {
            Self::Dense(decreases) => of_dense(decreases, fractions, unit),
            Self::Sparse(rows, n_groups) => of_sparse(rows, n_groups, fractions, unit),
        }
    }
}

fn of_dense(
    mut decreases: Array2<f64>,
    fractions: &[f64],
    unit: impl Fn(usize) -> usize,
) -> Result<[Array1<f64>; 2]> {
    let [mut means, mut spreads] = [(); 2].map(|()| Array1::<f64>::zeros(decreases.ncols()));
    decreases
        .outer_iter()
        .zip(fractions)
        .for_each(|(row, &fraction)| means.scaled_add(fraction, &row));
    // A unit's sum takes the place of a row that has been read.
    for (row, fraction) in fractions.iter().enumerate() {
        for (column, mean) in means.iter().enumerate() {
            let decrease = std::mem::take(&mut decreases[[row, column]]);
            decreases[[unit(row), column]] += fraction * (decrease - mean);
        }
    }
    for unit in decreases.outer_iter() {
        job::checkpoint()?;
        Zip::from(&mut spreads).and(unit).for_each(|spread, &own| *spread = spread.hypot(own));
    }
    Ok([means, spreads])
}

fn of_sparse(
    mut rows: Vec<FxHashMap<usize, f64>>,
    n_groups: usize,
    fractions: &[f64],
    unit: impl Fn(usize) -> usize,
) -> Result<[Array1<f64>; 2]> {
    let [mut means, mut spreads] = [(); 2].map(|()| Array1::<f64>::zeros(n_groups));
    let mut unit_fractions = vec![0.0; rows.len()];
    for (row, fraction) in fractions.iter().enumerate() {
        job::checkpoint()?;
        unit_fractions[unit(row)] += fraction;
        for (group, decrease) in std::mem::take(&mut rows[row]) {
            means[group] += fraction * decrease;
            *rows[unit(row)].entry(group).or_default() += fraction * decrease;
        }
    }
    // A unit that a group never moved deviates by its fraction of the mean, so those go together.
    let mut unmoved = vec![unit_fractions.iter().map(|own| own * own).sum::<f64>(); n_groups];
    for (sums, fraction) in rows.iter().zip(unit_fractions) {
        for (&group, sum) in sums {
            spreads[group] = spreads[group].hypot(sum - fraction * means[group]);
            unmoved[group] -= fraction * fraction;
        }
    }
    Zip::from(&mut spreads).and(&means).and(&unmoved).for_each(|spread, mean, squares| {
        *spread = spread.hypot(mean * squares.max(0.0).sqrt());
    });
    Ok([means, spreads])
}
