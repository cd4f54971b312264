//! The deviance of every prefix of some order of a node's rows.
//!
//! Take any median `m` of a set, and call the rows up to it lower and the others upper. The
//! deviance is then `(upper sum - lower sum) + m * (lower weight - upper weight)`, where sums are
//! weighted.

use super::sorted::{SortedTarget, halfway};
use crate::scratch::Scratch;
use crate::sort::Keyed;

/// Removing a row moves the median past at most its own weight of others. So a list takes about
/// as many steps for each row as the mean weight is times the least, and is the faster up to this.
const MOST_UNEVEN_FOR_LIST: f64 = 32.0;

/// What is known of each prefix, by its length, from 1 to all but one of the rows.
#[derive(Default)]
pub(super) struct Prefixes {
    /// Summed over the targets.
    pub deviances: Scratch<f64>,
    /// Only if they were asked for, which needs a single target.
    pub medians: Scratch<f64>,
    links: Scratch<[u32; 2]>,
    fenwick: Scratch<[f64; 2]>,
}

impl Prefixes {
    pub fn measure(&mut self, targets: &[SortedTarget], order: &[Keyed], needs_medians: bool) {
        self.deviances.take(order.len()).fill(0.0);
        self.medians.take(if needs_medians { order.len() } else { 0 });
        for target in targets {
            if target.unevenness <= MOST_UNEVEN_FOR_LIST && !needs_medians {
                self.add_by_removing(target, order);
            } else {
                self.add_by_inserting(target, order);
            }
        }
    }

    /// Links all rows in the order of their targets, and removes them from the last to the second.
    /// The median walks along the list. Link `k + 1` is that of point `k`, between two ends.
    fn add_by_removing(&mut self, target: &SortedTarget, order: &[Keyed]) {
        let (residuals, links) = (&target.residuals[..], self.links.take(order.len() + 2));
        for (link, at) in links.iter_mut().zip(0u32..) {
            *link = [at.wrapping_sub(1), at + 1];
        }
        // Lower less upper, of the weights and of the weighted residuals.
        let (mut median, mut balance, mut moment) = (0, 0.0, 0.0);
        for &[weight, residual] in residuals {
            (balance, moment) = (balance - weight, moment - weight * residual);
        }
        for (row, deviance) in order.iter().zip(self.deviances.iter_mut()).skip(1).rev() {
            let removed = target.positions[row.place as usize] as usize + 1;
            let ([weight, residual], [before, after]) = (residuals[removed - 1], links[removed]);
            let weight = std::hint::select_unpredictable(removed <= median, weight, -weight);
            (balance, moment) = (balance - weight, moment - weight * residual);
            (links[before as usize][1], links[after as usize][0]) = (after, before);
            if removed == median {
                median = before as usize;
            }
            // Some weight is left, and far more than rounding, so neither loop runs off the list.
            while balance < 0.0 {
                median = links[median][1] as usize;
                let [weight, residual] = residuals[median - 1];
                (balance, moment) = (balance + 2.0 * weight, moment + 2.0 * weight * residual);
            }
            let [mut weight, mut residual] = residuals[median - 1];
            while balance > 2.0 * weight {
                (balance, moment) = (balance - 2.0 * weight, moment - 2.0 * weight * residual);
                median = links[median][0] as usize;
                [weight, residual] = residuals[median - 1];
            }
            *deviance += residual * balance - moment;
        }
    }

    /// Inserts the rows into a Fenwick tree over the order of their targets, and searches it for
    /// each median. That takes `log n` steps a row, whatever the weights.
    fn add_by_inserting(&mut self, target: &SortedTarget, order: &[Keyed]) {
        // No search reads the last point's entry, so none ends beyond that point.
        let fenwick = self.fenwick.take(order.len());
        fenwick.fill([0.0; 2]);
        let mut total = [0.0; 2];
        for (row, length) in order.iter().zip(1..order.len()) {
            let position = target.positions[row.place as usize] as usize;
            let [weight, residual] = target.residuals[position];
            let (term, mut at) = ([weight, weight * residual], position + 1);
            while let Some(cell) = fenwick.get_mut(at) {
                *cell = [cell[0] + term[0], cell[1] + term[1]];
                at += at & at.wrapping_neg();
            }
            total = [total[0] + term[0], total[1] + term[1]];
            let (median, lower) = reach(fenwick, total[0] / 2.0);
            self.deviances[length] += total[1] - 2.0 * lower[1]
                + target.residuals[median][1] * (2.0 * lower[0] - total[0]);
            if let Some(median) = self.medians.get_mut(length) {
                let [lower, upper] = halfway(total[0]).map(|weight| reach(fenwick, weight).0);
                *median = target.points[lower].value().midpoint(target.points[upper].value());
            }
        }
    }
}

/// The position at which a Fenwick tree's weights add up to `weight`, and the sums before it.
#[inline]
fn reach(fenwick: &[[f64; 2]], weight: f64) -> (usize, [f64; 2]) {
    let (mut position, mut sums) = (0, [0.0; 2]);
    for step in (0..=fenwick.len().ilog2()).rev().map(|power| 1 << power) {
        let cell = fenwick.get(position + step).unwrap_or(&[f64::INFINITY; 2]);
        let further = (position + step, [sums[0] + cell[0], sums[1] + cell[1]]);
        (position, sums) =
            std::hint::select_unpredictable(further.1[0] < weight, further, (position, sums));
    }
    (position, sums)
}
