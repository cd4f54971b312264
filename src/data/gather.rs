//! Reads the ranks of scattered rows, which is the innermost loop of fitting.
//!
//! A node's rows are checked against the table's length once, rather than once for every feature.
//! That is why this file holds `unsafe`.

use fearless_simd::{prelude::*, u32x8};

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

    /// The ranks of eight rows.
    #[inline(always)]
    pub fn octet<S: Simd>(self, rows: u32x8<S>) -> u32x8<S> {
        assert!(rows.simd_lt(self.n_rows as u32).all_true());
        // SAFETY: just checked.
        u32x8::from_fn(rows.simd, |lane| unsafe { self.rank_unchecked(rows[lane]) })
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
    /// Lets `write` fill a list of this length.
    #[inline(always)]
    pub fn fill(&mut self, length: usize, write: impl FnOnce(&mut [u32])) {
        self.end = usize::MAX;
        write(self.rows.take(length));
        self.end = self.rows.iter().fold(0, |highest, &row| row.max(highest)) as usize + 1;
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

    /// The ranks, eight at a time.
    #[inline(always)]
    pub fn octets(self) -> impl Iterator<Item = [u32; 8]> {
        // SAFETY: by the invariant of `rows`.
        let rank = move |row: u32| unsafe { self.reader.rank_unchecked(row) };
        self.rows.as_chunks::<8>().0.iter().map(move |rows| rows.map(rank))
    }

    /// The ranks of a column with at most 255 values, eight at a time.
    #[inline(always)]
    pub fn byte_octets(self) -> impl Iterator<Item = [usize; 8]> {
        assert_eq!(self.reader.width, 1);
        // SAFETY: by the invariant of `rows`, and there is a byte for every row.
        let byte =
            move |row: u32| usize::from(unsafe { *self.reader.bytes.get_unchecked(row as usize) });
        self.rows.as_chunks::<8>().0.iter().map(move |rows| rows.map(byte))
    }
}
