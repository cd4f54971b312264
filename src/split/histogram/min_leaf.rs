//! The cuts that leave enough draws on both sides, where real weights hide the count.
//!
//! Few cuts that could take the lead have a side light enough to be in doubt. So the draws are not
//! summed with the terms, and are only counted for such a cut.

use super::bins::Histogram;
use super::edges::{Edges, MOST_BINS};
use crate::split::search::Search;

/// The draws in each bin and all before it, from the missing rows on.
pub(super) type DrawsUpTo = [u32; MOST_BINS];

impl Histogram {
    /// Whether no child is too small, for the cut that lies `moved` draws past an edge and whose
    /// lighter side has this weight.
    #[inline(always)]
    pub fn allows(
        &self,
        search: Search,
        edges: &Edges,
        (edge, moved): (usize, u32),
        lighter: f64,
    ) -> bool {
        lighter >= search.node.ample_weight || {
            let up_to = self.draws_up_to.get_or_init(|| self.count_draws(search, edges.last));
            let missing_right = if edges.missing_left { 0 } else { up_to[0] };
            let left = up_to[edge.min(edges.last)] + moved - missing_right;
            left.min(up_to[edges.last] - left) >= search.problem.min_leaf
        }
    }

    /// Strikes out those `gains` above `to_beat` whose edges leave too few draws on a side, and
    /// returns the greatest that is left.
    pub fn rule_out_small_children(
        &self,
        search: Search,
        edges: &Edges,
        gains: &mut [f64],
        to_beat: f64,
    ) -> f64 {
        let mut most = f64::NEG_INFINITY;
        for (edge, gain) in gains.iter_mut().enumerate().filter(|(_, gain)| **gain > to_beat) {
            let lighter = edges.left[edge].min(edges.right[edge]);
            if !self.allows(search, edges, (edge, 0), lighter) {
                *gain = f64::NEG_INFINITY;
            }
            most = most.max(*gain);
        }
        most
    }

    #[inline(never)]
    fn count_draws(&self, search: Search, last: usize) -> DrawsUpTo {
        let (ranks, mut counts, mut total) = (search.ranks(), [0; MOST_BINS], 0);
        for (place, draw) in search.draws.iter().enumerate() {
            counts[self.span.bin(ranks.rank(place), self.shift) as usize % MOST_BINS] += draw.count;
        }
        for count in &mut counts[..=last] {
            total += *count;
            *count = total;
        }
        counts
    }
}
