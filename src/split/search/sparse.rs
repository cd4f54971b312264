//! The search of a node of a sparse table. Only features that have a nonzero there are looked at.

use super::{Labels, Search, Searcher};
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
        let (rule, mut memory) = (self.swept_rule(problem), self.sparse.take().unwrap_or_default());
        let SparseSearch { nonzeros, sweeper, expander } = &mut *memory;
        if std::mem::take(&mut self.is_new_node) {
            nonzeros.begin();
            if rule.is_some() {
                sweeper.begin(&self.node, draws);
            }
        }
        let mut best = BestSoFar::new(&self.node);
        for (turn, nonzeros) in nonzeros.find(table, draws, features) {
            let feature = features[turn];
            best.turn = turn;
            if let Some((criterion, weighted)) = rule {
                let weights = match &self.relabelled {
                    Some(node) if !matches!(self.labels, Labels::Own | Labels::Vectors) => {
                        weighted.then_some(&node.weights[..])
                    }
                    _ => problem.weights,
                };
                let problem = &Problem { criterion, weights, ..*problem };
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

    /// The criterion that the node is searched by and whether its rows have weights, if the sparse
    /// kernel can serve it. That takes a criterion whose rows add up.
    fn swept_rule(&self, problem: &Problem) -> Option<(Criterion, bool)> {
        let (criterion, weighted) = match self.labels {
            Labels::Own | Labels::Vectors => (problem.criterion, problem.weights.is_some()),
            Labels::Relabelled { criterion, weighted } => (criterion, weighted),
            Labels::ReweightedVectors => (Criterion::SquaredError, true),
            Labels::Constant => return None,
        };
        match criterion {
            Criterion::SquaredError | Criterion::Poisson | Criterion::Gini | Criterion::Entropy => {
                Some((criterion, weighted))
            }
            Criterion::AbsoluteError | Criterion::LogRank => None,
        }
    }
}
