//! Predictions for one row at a time.

use super::model::Forest;
use crate::data::Cell;
use crate::task::with_task;
use crate::tree::Row;
use crate::{Error, Result};

/// Predicts rows one by one on the calling thread, without allocating. Any number of threads may
/// each have one for the same forest.
///
/// ```
/// use weald::data::Cell;
/// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
///
/// let table = Table::new([
///     Column::text("town", ["Rye", "Hove"].repeat(20)),
///     Column::numbers("floors", vec![2.0; 40]),
/// ])?;
/// let prices = Target::numbers([5.0, 9.0].repeat(20))?;
/// let forest = Forest::fit(&Dataset::new(&table)?, &prices, &ForestSettings::regression())?;
///
/// let mut predictor = forest.row_predictor();
/// assert_eq!(predictor.predict(&[Cell::Label("Hove"), Cell::Missing])?, [9.0]);
/// assert!(predictor.predict(&[Cell::Number(2.0), Cell::Label("Hove")]).is_err());
/// # Ok::<(), weald::Error>(())
/// ```
pub struct RowPredictor<'f> {
    forest: &'f Forest,
    row: Row,
    means: Vec<f64>,
}

impl Forest {
    /// Sets up for predicting single rows.
    pub fn row_predictor(&self) -> RowPredictor<'_> {
        let (row, means) = (Row::new(&self.schema), vec![0.0; self.outcome.width()]);
        RowPredictor { forest: self, row, means }
    }
}

impl RowPredictor<'_> {
    /// The same bits as [`Forest::predict`] gives, for a cell of each feature in the schema's
    /// order. A level that training never met counts as missing.
    pub fn predict(&mut self, cells: &[Cell]) -> Result<&[f64]> {
        let schema = &self.forest.schema;
        if cells.len() != schema.features.len() {
            let (given, expected) = (cells.len(), schema.features.len());
            return Err(Error::Data(format!("the row has {given} cells for {expected} features")));
        }
        let mut misfit = None;
        self.row.fill(schema, |at| {
            schema.features[at].kind.code(cells[at]).unwrap_or_else(|| {
                misfit.get_or_insert(at);
                f64::NAN
            })
        });
        if let Some(at) = misfit {
            let problem = format!("is {:?} here, but held another type in training", cells[at]);
            return Err(Error::column(&schema.features[at].name, problem));
        }
        Ok(self.average())
    }

    /// Predicts from cells as [`Rows::read`](crate::data::Rows::read) gives them.
    pub(super) fn predict_coded(&mut self, cells: &[f64]) -> &[f64] {
        self.row.fill(&self.forest.schema, |feature| cells[feature]);
        self.average()
    }

    fn average(&mut self) -> &[f64] {
        let (trees, sums) = (&self.forest.trees, &mut self.means[..]);
        sums.fill(0.0);
        self.row.walk(trees, |tree, leaf| tree.leaf(leaf).add_to(sums));
        with_task!(&self.forest.outcome, task => task.combine(sums, trees.len()));
        sums
    }
}
