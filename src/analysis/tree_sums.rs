//! Sums over trees that are the same on any number of threads.

use rayon::prelude::*;

use crate::{Result, job};

/// Trees are summed in this many runs, which are then added up in order.
pub(super) const RUNS: usize = 16;

/// The `length` sums that result from calling `add(memory, tree, sums)` for each tree. `start`
/// makes a thread's working memory.
pub(super) fn sum_over_trees<M>(
    n_trees: usize,
    length: usize,
    start: impl Fn() -> M + Sync + Send,
    add: impl Fn(&mut M, usize, &mut [f64]) -> Result<()> + Sync,
) -> Result<Vec<f64>> {
    let sum_run = |memory: &mut M, first: usize| {
        let mut sums = vec![0.0; length];
        for tree in (first..n_trees).step_by(RUNS) {
            job::checkpoint()?;
            add(memory, tree, &mut sums)?;
        }
        Ok(sums)
    };
    let mut total = vec![0.0; length];
    for sums in (0..RUNS).into_par_iter().map_init(start, sum_run).collect::<Result<Vec<_>>>()? {
        total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
    }
    Ok(total)
}
