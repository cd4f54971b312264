//! A forest without targets, which learns to tell real rows from shuffled ones.

use std::sync::Arc;

use rayon::prelude::*;

use crate::data::{Rows, Schema, SparseMatrix, SparseRows, sparse_form};
use crate::forest::Bags;
use crate::random::{self, Stream};
use crate::{Dataset, Error, Forest, ForestSettings, Result, Target};

/// Names the shuffle's stream under the seed. Trees take theirs from 0 up.
const SHUFFLE: u64 = u64::MAX;
const CLASSES: [&str; 2] = ["(real)", "(shuffled)"];

impl Forest {
    /// Grows a classifier of `rows` against a copy in which each column is shuffled on its
    /// own. Only the dependence between columns tells them apart, so its proximities
    /// follow that structure, and an out-of-bag error near a half says that there is none.
    ///
    /// The proximity methods take `rows` as its training table. Its bags and out-of-bag results
    /// cover twice as many rows: the real ones, and then the shuffled ones.
    pub fn fit_unsupervised(rows: &dyn Rows, settings: &ForestSettings) -> Result<Self> {
        let dataset = match sparse_contrast(rows, settings.seed)? {
            Some(contrast) => Dataset::from_rows(&contrast)?,
            None => Dataset::from_rows(&Contrast::new(rows, settings.seed))?,
        };
        let codes: Vec<_> =
            (0..dataset.n_rows()).map(|row| (row >= rows.n_rows()).into()).collect();
        let target = Target::classes(&codes, CLASSES.map(String::from).into())?;
        Self::fit(&dataset, &target, settings)
    }

    /// Like [`bags`](Self::bags), but an unsupervised forest is given only its real rows.
    pub(crate) fn bags_of_real(&self, rows: &dyn Rows) -> Result<Bags<'_>> {
        // A classifier may have the same labels, so it is the fingerprint of the table that
        // decides.
        let bags = self.bags(rows);
        if bags.is_ok() || self.outcome.labels().is_none_or(|labels| labels != CLASSES) {
            return bags;
        }
        let message = "out-of-bag results need the training table, with the same rows in the same \
                       order; pass the table that the forest was fitted on";
        if 2 * rows.n_rows() != self.n_training_rows() {
            return Err(Error::Data(message.into()));
        }
        let bags = match sparse_contrast(rows, self.settings.seed)? {
            // Older files were fitted against a dense shuffle, even of a sparse table.
            Some(contrast) if self.was_fitted_on_nonzeros() => self.bags(&contrast),
            _ => self.bags(&Contrast::new(rows, self.settings.seed)),
        };
        bags.map_err(|_| Error::Data(message.into()))
    }
}

/// What [`Contrast`] is for a sparse table: each column's nonzeros again, at random rows.
fn sparse_contrast(rows: &dyn Rows, seed: u64) -> Result<Option<SparseRows>> {
    let Some(real) = sparse_form(rows) else { return Ok(None) };
    let ([n_real, n_features], mut stream) =
        (real.shape(), Stream::new(random::derive(seed, SHUFFLE)));
    let (mut pool, mut picks) = (Vec::from_iter(0..n_real as u32), Vec::new());
    for count in (0..n_features).map(|feature| real.column(feature).len()) {
        (0..count).for_each(|at| pool.swap(at, at + stream.below(n_real - at)));
        picks.extend_from_slice(&pool[..count]);
    }
    let shuffled = real.triplets().zip(&picks);
    let shuffled =
        shuffled.map(|((_, feature, value), &row)| (n_real + row as usize, feature, value));
    let matrix =
        SparseMatrix::from_triplets([2 * n_real, n_features], real.triplets().chain(shuffled))?;
    Ok(Some(SparseRows { schema: Arc::clone(rows.schema()), matrix: Arc::new(matrix) }))
}

/// The real rows, and then the shuffled ones.
struct Contrast {
    schema: Arc<Schema>,
    n_rows: usize,
    columns: Vec<Vec<f64>>,
}

impl Contrast {
    fn new(rows: &dyn Rows, seed: u64) -> Self {
        let (n_real, key) = (rows.n_rows(), random::derive(seed, SHUFFLE));
        let column = |feature: usize| {
            let mut cells = vec![0.0; 2 * n_real];
            let (real, shuffled) = cells.split_at_mut(n_real);
            rows.read(feature, 0, real);
            shuffled.copy_from_slice(real);
            let mut stream = Stream::new(random::derive(key, feature as u64));
            stream.shuffle(shuffled);
            cells
        };
        let columns = (0..rows.schema().features.len()).into_par_iter().map(column).collect();
        Self { schema: Arc::clone(rows.schema()), n_rows: 2 * n_real, columns }
    }
}

impl Rows for Contrast {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        out.copy_from_slice(&self.columns[feature][start..start + out.len()]);
    }
}
