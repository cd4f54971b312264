//! A training table beside its shadows: the same columns, with the rows in another order.

use std::sync::Arc;

use crate::Result;
use crate::data::{Dataset, MISSING, Provenance, Rows, Schema, SparseMatrix, Target};
use crate::random::Stream;

/// Groups trade rows within sets of at least this many, of the nearest sizes.
const GROUPS_THAT_TRADE: usize = 20;

/// The features, and then their shadows. A number is read as its rank, so nothing is sorted again.
///
/// All shadows of a row come from one donor. They are then as correlated as the features are, and
/// where no feature matters, the two halves of the table are exchangeable.
pub(super) struct Shadowed<'a> {
    dataset: &'a Dataset,
    schema: Arc<Schema>,
    donors: Vec<u32>,
    /// Both halves of a sparse table, which stays sparse.
    nonzeros: Option<Arc<SparseMatrix>>,
}

impl<'a> Shadowed<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        let own = &dataset.schema().features;
        let features = own.iter().chain(own).cloned().collect();
        let schema = Arc::new(Schema { features, named: false, provenance: Provenance::default() });
        Self { dataset, schema, donors: (0..dataset.n_rows() as u32).collect(), nonzeros: None }
    }

    /// Makes new shadows.
    pub fn shuffle(&mut self, target: &Target, stream: &mut Stream) -> Result<()> {
        self.draw_donors(target, stream);
        if let Some((own, sparse)) = self.dataset.nonzeros().zip(self.dataset.sparse()) {
            let shadows = sparse.take_rows(self.dataset.columns(), &self.donors)?;
            let [n_rows, n_features] = shadows.shape();
            let halves = [own, &shadows].map(|half| (0..n_features).map(|at| half.column(at)));
            let columns: Vec<_> = halves.into_iter().flatten().collect();
            self.nonzeros = Some(Arc::new(SparseMatrix::from_columns(n_rows, &columns)));
        }
        Ok(())
    }

    /// Rows of weight 0 neither give nor take.
    fn draw_donors(&mut self, target: &Target, stream: &mut Stream) {
        let all = 0..target.n_rows() as u32;
        let mut rows: Vec<_> = all.filter(|&row| target.weight(row as usize) > 0.0).collect();
        let mut shuffled = rows.clone();
        stream.shuffle(&mut shuffled);
        let Some(labels) = target.groups() else {
            let pairs = rows.into_iter().zip(shuffled);
            return pairs.for_each(|(row, donor)| self.donors[row as usize] = donor);
        };
        // A feature that is alike within groups has few independent values, and so gains much by
        // chance. Its shadow does the same only if each group takes its rows from one other.
        let label = |&row: &u32| labels[row as usize];
        rows.sort_by_key(label);
        shuffled.sort_by_key(label);
        let same_group = |a: &u32, b: &u32| label(a) == label(b);
        let mut groups: Vec<_> =
            rows.chunk_by(same_group).zip(shuffled.chunk_by(same_group)).collect();
        stream.shuffle(&mut groups);
        groups.sort_by_key(|(rows, _)| rows.len());
        let n_sets = (groups.len() / GROUPS_THAT_TRADE).max(1);
        for set in 0..n_sets {
            let takers = &groups[set * groups.len() / n_sets..(set + 1) * groups.len() / n_sets];
            let mut givers = takers.to_vec();
            stream.shuffle(&mut givers);
            for ((rows, _), (_, donors)) in takers.iter().zip(givers) {
                let pairs = rows.iter().zip(donors.iter().cycle());
                pairs.for_each(|(&row, &donor)| self.donors[row as usize] = donor);
            }
        }
    }
}

impl Rows for Shadowed<'_> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.donors.len()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        if let Some(matrix) = &self.nonzeros {
            return matrix.read(feature, start, out);
        }
        let columns = self.dataset.columns();
        let (column, is_shadow) = (&columns[feature % columns.len()], feature >= columns.len());
        let has_levels = self.schema.features[feature].kind.n_levels() > 0;
        for (cell, row) in out.iter_mut().zip(start..) {
            *cell = match column.rank(if is_shadow { self.donors[row] } else { row as u32 }) {
                rank if has_levels || rank == MISSING => column.value(rank),
                rank => rank.into(),
            };
        }
    }

    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        self.nonzeros.as_ref()
    }
}
