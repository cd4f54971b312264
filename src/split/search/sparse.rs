//! The search of a node of a sparse table. Only features that have a nonzero there are looked at.

use super::labels::Labels;
use super::{Search, Searcher};
use crate::data::{Expander, SparseRanks};
use crate::random::Stream;
use crate::split::best::{BestSoFar, BestSplit};
use crate::split::criterion::Criterion;
use crate::split::problem::{Draw, Problem};
use crate::split::sparse::{NodeNonzeros, SparseSweeper};
use crate::{Result, job};

/// Working memory for a sparse table.
#[derive(Default)]
pub(super) struct SparseSearch {
    nonzeros: NodeNonzeros,
    sweeper: SparseSweeper,
    expander: Expander,
}

impl Searcher {
    #[inline(never)]
    pub(super) fn search_sparse(
        &mut self,
        (problem, table): (&Problem, &SparseRanks),
        draws: &[Draw],
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        if self.labels == Labels::Constant {
            return Ok(None);
        }
        let (labelled, _) = self.labels.apply(problem, draws, self.relabelled.as_deref());
        let is_swept = is_additive(labelled.criterion);
        let mut memory = self.sparse.take().unwrap_or_default();
        let SparseSearch { nonzeros, sweeper, expander } = &mut *memory;
        if std::mem::take(&mut self.is_new_node) {
            nonzeros.begin();
            if is_swept {
                sweeper.begin(&self.node, draws);
            }
        }
        let mut best = BestSoFar::new(&self.node);
        for (turn, nonzeros) in nonzeros.find(table, draws, features) {
            let feature = features[turn];
            best.turn = turn;
            if is_swept {
                let (problem, _) = &self.labels.apply(problem, draws, self.relabelled.as_deref());
                let search = Search { problem, node: &self.node, draws, feature };
                let kernels = (&mut self.sweeper, &mut self.levels);
                if sweeper.search(search, (table, nonzeros), kernels, stream, &mut best) {
                    continue;
                }
            }
            job::checkpoint()?;
            let dense = problem.expanded(feature, draws, expander);
            if let Some(BestSplit { cut, gain, .. }) = self.search(&dense, draws, &[0], stream)? {
                best.offer(feature, (gain / self.node.gain_unit).max(0.0), || cut);
            }
        }
        self.sparse = Some(memory);
        Ok(best.choice)
    }
}

/// Whether a side's impurity follows from sums over its rows, as the sparse kernel needs.
fn is_additive(criterion: Criterion) -> bool {
    match criterion {
        Criterion::SquaredError | Criterion::Poisson | Criterion::Gini | Criterion::Entropy => true,
        Criterion::AbsoluteError | Criterion::LogRank => false,
    }
}
