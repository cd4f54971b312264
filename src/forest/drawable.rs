//! The training rows that took part in a fit.

use super::model::Forest;
use super::origin::Origin;

impl Forest {
    /// For each training row, 0 if it or its class had no weight. `None` if all had, or if the trees
    /// were grown on several tables.
    pub(crate) fn drawable_rows(&self) -> Option<Vec<u32>> {
        let Origin::Table(table, sampler) = &self.origin else { return None };
        sampler.drawable.as_ref()?.unpack(table.n_rows)
    }
}
