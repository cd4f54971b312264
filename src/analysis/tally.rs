//! Sums by row, of which few are nonzero.

/// Adding takes one step, and so does clearing or listing each row that was added to.
pub(super) struct Tally {
    sums: Vec<f64>,
    /// The rows of nonzero sum come first. One spare place takes writes that are not kept.
    rows: Vec<u32>,
    length: usize,
}

impl Tally {
    pub fn new(n_rows: usize) -> Self {
        Self { sums: vec![0.0; n_rows], rows: vec![0; n_rows + 1], length: 0 }
    }

    /// `amount` must be positive.
    #[inline(always)]
    pub fn add(&mut self, row: u32, amount: f64) {
        let sum = &mut self.sums[row as usize];
        self.rows[self.length] = row;
        self.length += usize::from(sum.to_bits() == 0);
        *sum += amount;
    }

    /// Puts the rows in ascending order. Otherwise they are in the order of their first addition.
    pub fn sort(&mut self) {
        self.rows[..self.length].sort_unstable();
    }

    /// Visits each row with its sum, and leaves the tally empty.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        for &row in &self.rows[..std::mem::take(&mut self.length)] {
            visit(row, std::mem::take(&mut self.sums[row as usize]));
        }
    }
}
