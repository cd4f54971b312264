//! Groups of features that carry much the same information.

use ndarray::Array1;
use rayon::prelude::*;

use crate::data::Rows;
use crate::random::Stream;
use crate::{Error, Result, job};

/// This many rows give a correlation to within 0.01.
const MOST_ROWS: usize = 10_000;
/// Columns that are known together on fewer rows could agree by chance.
const FEWEST_ROWS: f64 = 10.0;

/// Divides the features into groups, in each of which every pair has a rank correlation of at least
/// `min_correlation` in size. The strongest pairs are joined first.
///
/// A pair is compared on the rows where both are known, in a sample of at most 10,000. A category
/// of more than two levels has no ranks, and stays alone. Groups and members are in schema order.
pub fn correlated_groups(rows: &dyn Rows, min_correlation: f64) -> Result<Vec<Vec<usize>>> {
    if !(min_correlation > 0.0 && min_correlation <= 1.0) {
        return Err(Error::setting("min_correlation", min_correlation, "give a number in (0, 1]"));
    }
    let (n_features, sample) = (rows.schema().features.len(), sample(rows.n_rows()));
    let rank = |cells: &mut Vec<f64>, feature: usize| {
        job::checkpoint()?;
        rows.read(feature, 0, cells);
        let kind = &rows.schema().features[feature].kind;
        let ordered = !kind.is_categorical() || kind.n_levels() <= 2;
        Ok(ordered.then(|| Ranks::of(sample.iter().map(|&row| cells[row]).collect())))
    };
    let ranks = (0..n_features).into_par_iter().map_init(|| vec![0.0; rows.n_rows()], rank);
    let ranks: Vec<_> = ranks.collect::<Result<_>>()?;
    let partners = |a: usize| {
        job::checkpoint()?;
        let strength = |b: usize| Some(ranks[a].as_ref()?.correlation(ranks[b].as_ref()?).abs());
        Ok((0..a)
            .filter_map(|b| Some((b, strength(b).filter(|&r| r >= min_correlation)?)))
            .collect())
    };
    Ok(join(&(0..n_features).into_par_iter().map(partners).collect::<Result<Vec<_>>>()?))
}

/// One row from each of equal stretches of the table, at random so that no cycle in it shows.
fn sample(n_rows: usize) -> Vec<usize> {
    let (size, mut stream) = (n_rows.min(MOST_ROWS), Stream::new(0));
    let start = |stretch: usize| stretch * n_rows / size;
    (0..size).map(|at| start(at) + stream.below(start(at + 1) - start(at))).collect()
}

/// Takes, for each feature, the earlier ones that it is correlated with, and how strongly.
fn join(partners: &[Vec<(usize, f64)>]) -> Vec<Vec<usize>> {
    let pairs = partners.iter().enumerate().flat_map(|(a, to)| to.iter().map(move |to| (a, *to)));
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_by(|(_, (_, first)), (_, (_, second))| second.total_cmp(first));
    let linked =
        |a: usize, b: usize| partners[a.max(b)].binary_search_by_key(&a.min(b), |to| to.0).is_ok();
    let mut group_of: Vec<_> = (0..partners.len()).collect();
    let mut groups: Vec<_> = group_of.iter().map(|&feature| vec![feature]).collect();
    for (a, (b, _)) in pairs {
        let (first, second) = (group_of[a].min(group_of[b]), group_of[a].max(group_of[b]));
        let suits = |&a: &usize| groups[second].iter().all(|&b| linked(a, b));
        if first != second && groups[first].iter().all(suits) {
            let moved = std::mem::take(&mut groups[second]);
            moved.iter().for_each(|&feature| group_of[feature] = first);
            groups[first].extend(moved);
            groups[first].sort_unstable();
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// A column's ranks, in the forms that make every sum over a pair's common rows a dot product.
struct Ranks {
    /// Twice the mean rank among ties, centred. These are whole, so their sums are exact.
    centred: Array1<f64>,
    squares: Array1<f64>,
    /// 1 where the cell is known. All three are 0 where it is missing.
    known: Array1<f64>,
    /// The sum of the squares, unless a cell is missing.
    complete: Option<f64>,
}

impl Ranks {
    fn of(cells: Array1<f64>) -> Self {
        let mut order: Vec<_> = (0..cells.len()).filter(|&row| !cells[row].is_nan()).collect();
        order.sort_unstable_by(|&a, &b| cells[a].total_cmp(&cells[b]));
        let (mut centred, mut below) = (Array1::zeros(cells.len()), 0);
        for ties in order.chunk_by(|&a, &b| cells[a] == cells[b]) {
            let rank = (2 * below + ties.len()) as f64 - order.len() as f64;
            ties.iter().for_each(|&row| centred[row] = rank);
            below += ties.len();
        }
        let (squares, known) = (&centred * &centred, cells.mapv(|x| f64::from(!x.is_nan())));
        let complete = (order.len() == cells.len()).then(|| squares.sum());
        Self { centred, squares, known, complete }
    }

    /// NaN if either is constant on their common rows, or those are too few.
    fn correlation(&self, other: &Self) -> f64 {
        let products = self.centred.dot(&other.centred);
        if let (Some(own), Some(others)) = (self.complete, other.complete) {
            return products / (own * others).sqrt();
        }
        let count = self.known.dot(&other.known);
        let [(a, a_squares), (b, b_squares)] = [(self, other), (other, self)]
            .map(|(x, y)| (x.centred.dot(&y.known), x.squares.dot(&y.known)));
        let spread = ((a_squares - a / count * a) * (b_squares - b / count * b)).sqrt();
        if count < FEWEST_ROWS || spread == 0.0 {
            f64::NAN
        } else {
            (products - a / count * b) / spread
        }
    }
}
