//! Large leaves cut down to a bounded number of rows, which have nearly the same curves.

use super::Curves;
use crate::analysis::leaves::{LeafLists, TreeLists};
use crate::random::{self, Stream};

impl Curves {
    /// The most rows that a thinned leaf keeps of the censored ones, and of each cause. The errors
    /// of the trees cancel, so a larger forest needs fewer.
    pub(super) fn thinned_size(&self) -> usize {
        (512 / self.lists.trees.len()).max(16)
    }

    /// The lists, where the rows of each kind in a leaf are replaced by some at even steps through
    /// their order of time. Each kind keeps its weight, so rare events are not lost.
    pub(super) fn thinned_lists(&self) -> &LeafLists {
        // On one thread, since the others may be waiting for it.
        self.thinned.get_or_init(|| {
            let trees = (0..self.lists.trees.len()).map(|tree| self.thin(tree)).collect();
            LeafLists { n_rows: self.lists.n_rows, trees }
        })
    }

    fn thin(&self, tree: usize) -> TreeLists {
        let (most, mut stream) = (self.thinned_size(), Stream::new(random::derive(0, tree as u64)));
        let mut lists =
            TreeLists { starts: vec![0], members: Vec::new(), running_fractions: Vec::new() };
        let cause = |&(row, _): &(u32, f64)| self.outcomes.spell(row as usize).cause;
        let (mut all, mut kept) = (Vec::new(), Vec::new());
        for leaf in self.lists.trees[tree].leaves() {
            all.clear();
            all.extend(leaf.fractions());
            all.sort_by_key(cause);
            for kind in all.chunk_by(|a, b| cause(a) == cause(b)) {
                if kind.len() <= most {
                    kept.extend(kind);
                    continue;
                }
                let step = kind.iter().map(|row| row.1).sum::<f64>() / most as f64;
                let mut reached = stream.fraction() * step;
                for &(row, fraction) in kind {
                    reached += fraction;
                    let n_steps = (reached / step).floor();
                    reached -= n_steps * step;
                    kept.extend((n_steps > 0.0).then_some((row, n_steps * step)));
                }
            }
            kept.sort_by_key(|&(row, _)| row);
            let mut total = 0.0;
            for (row, fraction) in kept.drain(..) {
                total += fraction;
                lists.members.push(row);
                lists.running_fractions.push(total);
            }
            lists.starts.push(lists.members.len() as u32);
        }
        lists
    }
}
