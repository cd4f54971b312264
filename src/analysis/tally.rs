//! Sums by row, of which few are nonzero.

use std::mem::take;

/// Adding takes one step, and so does clearing or listing each row that was added to.
pub(crate) struct Tally {
    sums: Vec<f64>,
    /// The rows of nonzero sum come first. One spare place takes writes that are not kept.
    rows: Vec<u32>,
    length: usize,
}

impl Tally {
    pub fn new(n_rows: usize) -> Self {
        Self { sums: vec![0.0; n_rows], rows: vec![0; n_rows + 1], length: 0 }
    }

    /// Adds (row, amount) pairs. Every amount must be positive.
    #[inline(always)]
    pub fn add(&mut self, amounts: impl Iterator<Item = (u32, f64)>) {
        let (sums, rows) = (&mut self.sums[..], &mut self.rows[..]);
        self.length = amounts.fold(self.length, |length, (row, amount)| {
            let before = sums[row as usize];
            sums[row as usize] = before + amount;
            rows[length] = row;
            length + usize::from(before.to_bits() == 0)
        });
    }

    /// Puts the rows in ascending order. Otherwise they are in the order of their first addition.
    pub fn sort(&mut self) {
        self.rows[..self.length].sort_unstable();
    }

    /// Each row with its sum. Once all are taken, the tally is empty.
    #[inline(always)]
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        let (sums, rows) = (&mut self.sums[..], &self.rows[..take(&mut self.length)]);
        rows.iter().map(move |&row| (row, take(&mut sums[row as usize])))
    }
}
