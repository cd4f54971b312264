//! Reads the ranks of scattered rows, which is the innermost loop of fitting.
//!
//! A node's rows are checked against the table's length once, rather than once for every feature.
//! That is worth about a fifth of the fit, and it is why this file holds `unsafe`.

use crate::scratch::Scratch;

/// A column's ranks: little-endian integers of `width` bytes each.
///
/// Four bytes are read at every row and masked, so one reader serves all widths, and a table that
/// mixes them has no branch to mispredict.
pub(super) struct PackedRanks {
    /// Invariant: holds at least `n_rows * width + 4` bytes.
    bytes: Vec<u8>,
    n_rows: usize,
    width: usize,
    mask: u32,
}

impl PackedRanks {
    pub fn new(ranks: &[u32], highest: usize) -> Self {
        let width = highest.max(1).ilog2() as usize / 8 + 1;
        let mut bytes = vec![0; ranks.len() * width + 4];
        if width == 1 {
            bytes.iter_mut().zip(ranks).for_each(|(byte, &rank)| *byte = rank as u8);
        } else {
            for (row, rank) in ranks.iter().enumerate() {
                bytes[row * width..][..4].copy_from_slice(&rank.to_le_bytes());
            }
        }
        Self { bytes, n_rows: ranks.len(), width, mask: u32::MAX >> (32 - 8 * width) }
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        Reader { bytes: &self.bytes, n_rows: self.n_rows, width: self.width, mask: self.mask }
    }
}

/// A copy of a [`PackedRanks`]' fields, which a loop can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    n_rows: usize,
    width: usize,
    mask: u32,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn rank(self, row: u32) -> u32 {
        assert!((row as usize) < self.n_rows);
        // SAFETY: just checked.
        unsafe { self.rank_unchecked(row) }
    }

    /// # Safety
    /// `row` is under `n_rows`.
    #[inline(always)]
    unsafe fn rank_unchecked(self, row: u32) -> u32 {
        // SAFETY: by the invariant of `PackedRanks::bytes`, four bytes follow every row's offset.
        let bytes =
            unsafe { *self.bytes.as_ptr().add(row as usize * self.width).cast::<[u8; 4]>() };
        u32::from_le_bytes(bytes) & self.mask
    }

    #[inline(always)]
    pub fn at(self, list: &'a RowList) -> Gather<'a> {
        assert!(list.end <= self.n_rows);
        Gather { reader: self, rows: &list.rows }
    }
}

/// Row numbers, with a bound on them.
#[derive(Default)]
pub(crate) struct RowList {
    rows: Scratch<u32>,
    /// Invariant: above every row.
    end: usize,
}

impl RowList {
    /// Holds `row(place)` for each place up to `length`.
    #[inline(always)]
    pub fn fill(&mut self, length: usize, mut row: impl FnMut(usize) -> u32) {
        let mut highest = 0;
        self.end = usize::MAX;
        for (place, cell) in self.rows.take(length).iter_mut().enumerate() {
            *cell = row(place);
            highest = highest.max(*cell);
        }
        self.end = highest as usize + 1;
    }
}

/// One column's ranks at a list of rows.
#[derive(Clone, Copy)]
pub(crate) struct Gather<'a> {
    reader: Reader<'a>,
    /// Invariant: all are under the reader's `n_rows`.
    rows: &'a [u32],
}

impl<'a> Gather<'a> {
    /// Keeps only the first `length` rows. A constant lets the compiler drop later bounds checks.
    #[inline(always)]
    pub fn first(self, length: usize) -> Self {
        Self { rows: &self.rows[..length], ..self }
    }

    /// The rank of the row at a place in the list.
    #[inline(always)]
    pub fn rank(self, place: usize) -> u32 {
        // SAFETY: by the invariant of `rows`.
        unsafe { self.reader.rank_unchecked(self.rows[place]) }
    }

    /// Copies out all the ranks.
    #[inline(always)]
    pub fn read(self, ranks: &mut [u32]) {
        for (rank, &row) in ranks.iter_mut().zip(self.rows) {
            // SAFETY: by the invariant of `rows`.
            *rank = unsafe { self.reader.rank_unchecked(row) };
        }
    }

    /// The ranks of a column with at most 255 values: in runs of `N`, and then the rest.
    #[inline(always)]
    pub fn bytes<const N: usize>(
        self,
    ) -> (impl Iterator<Item = [u8; N]>, impl Iterator<Item = u8>) {
        assert_eq!(self.reader.width, 1);
        // SAFETY: by the invariant of `rows`, and there is a byte for every row.
        let byte = move |row: u32| unsafe { *self.reader.bytes.get_unchecked(row as usize) };
        let (runs, rest) = self.rows.as_chunks::<N>();
        (runs.iter().map(move |run| run.map(byte)), rest.iter().map(move |&row| byte(row)))
    }
}
