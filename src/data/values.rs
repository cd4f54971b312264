//! The storage behind a column.

use ndarray::{ArrayView1, s};

/// A run of cells that can be read as `f64`, with NaN for a missing one.
///
/// Implement it to fit on storage of your own without copying.
pub trait Values: Send + Sync {
    /// The number of cells.
    fn n_rows(&self) -> usize;

    /// Fills `out` with the cells from row `start` on.
    fn read(&self, start: usize, out: &mut [f64]);
}

impl<T: Copy + Into<f64> + Sync> Values for &[T] {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        for (cell, &value) in out.iter_mut().zip(&self[start..]) {
            *cell = value.into();
        }
    }
}

impl<T: Copy + Into<f64> + Send + Sync> Values for Vec<T> {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        self.as_slice().read(start, out);
    }
}

impl<T: Copy + Into<f64> + Sync> Values for ArrayView1<'_, T> {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        let values = self.slice(s![start..start + out.len()]);
        values.iter().zip(out).for_each(|(&value, cell)| *cell = value.into());
    }
}

/// A column that is zero but for a few cells.
pub struct Sparse {
    n_rows: usize,
    cells: Vec<(usize, f64)>,
}

impl Sparse {
    /// Takes `(row, value)` pairs in any order. Values of one row add up.
    pub fn new(n_rows: usize, cells: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let mut cells: Vec<_> = cells.into_iter().collect();
        cells.sort_by_key(|&(row, _)| row);
        Self { n_rows, cells }
    }
}

impl Values for Sparse {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        out.fill(0.0);
        let first = self.cells.partition_point(|&(row, _)| row < start);
        for &(row, value) in &self.cells[first..] {
            let Some(cell) = out.get_mut(row - start) else { break };
            *cell += value;
        }
    }
}
