//! Reads the ranks of scattered rows, which is the innermost loop of fitting.
//!
//! A node's rows are bounded once, rather than checked again for every feature. That is why this
//! file holds `unsafe`.

use std::ops::Range;

use fearless_simd::{i64x8, prelude::*, u32x8, u32x16, u64x8};

use crate::pages;
use crate::scratch::Scratch;

/// The ranks of one or more columns, row by row, each in as few little-endian bytes as it needs.
///
/// Four bytes are read for every rank and masked, so one reader serves all widths, and a table that
/// mixes them has no branch to mispredict.
pub(super) struct PackedRanks {
    /// Invariant: holds at least `n_rows * stride + 4` bytes, and `n_rows` is positive.
    bytes: Vec<u8>,
    n_rows: u32,
    stride: u32,
    /// Invariant: their offsets are under `stride`.
    fields: Vec<Field>,
}

/// Where in a row a column's rank lies.
#[derive(Clone, Copy)]
pub(super) struct Field {
    offset: u32,
    mask: u32,
}

impl Field {
    /// Writes a rank into each of `rows`, which are `stride` bytes long.
    #[inline(always)]
    pub fn write(self, rows: &mut [u8], stride: usize, ranks: impl Iterator<Item = u32>) {
        #[inline(always)]
        fn write<const WIDTH: usize>(
            rows: &mut [u8],
            stride: usize,
            at: usize,
            ranks: impl Iterator<Item = u32>,
        ) {
            let put = |(cell, rank): (&mut [u8], u32)| {
                cell[..WIDTH].copy_from_slice(&rank.to_le_bytes()[..WIDTH])
            };
            // With a constant stride, the loop is vectorised.
            if stride == WIDTH {
                rows.chunks_exact_mut(WIDTH).zip(ranks).for_each(put);
            } else {
                assert!(at + WIDTH <= stride);
                rows.chunks_exact_mut(stride).map(|row| &mut row[at..]).zip(ranks).for_each(put);
            }
        }
        match self.mask.count_ones() / 8 {
            1 => write::<1>(rows, stride, self.offset as usize, ranks),
            2 => write::<2>(rows, stride, self.offset as usize, ranks),
            3 => write::<3>(rows, stride, self.offset as usize, ranks),
            _ => write::<4>(rows, stride, self.offset as usize, ranks),
        }
    }
}

/// The bytes that a column with this highest rank takes in each row.
pub(super) fn width(highest: usize) -> u32 {
    highest.max(1).ilog2() / 8 + 1
}

impl PackedRanks {
    /// Makes room for columns with these highest ranks. `write` is given the rows, the length of
    /// one, and each column's field.
    pub fn new(
        n_rows: usize,
        highest: impl Iterator<Item = usize>,
        write: impl FnOnce(&mut [u8], usize, &[Field]),
    ) -> Self {
        let (mut fields, mut stride) = (Vec::new(), 0u32);
        for width in highest.map(width) {
            fields.push(Field { offset: stride, mask: u32::MAX >> (32 - 8 * width) });
            stride = stride.checked_add(width).expect("the limit on columns");
        }
        let length = n_rows * stride as usize;
        assert!(length > 0);
        let mut bytes = vec![0; length + 4];
        pages::prefer_huge(&mut bytes);
        write(&mut bytes[..length], stride as usize, &fields);
        Self { bytes, n_rows: n_rows as u32, stride, fields }
    }

    #[inline(always)]
    pub fn reader(&self, column: usize) -> Reader<'_> {
        let Field { offset, mask } = self.fields[column];
        // SAFETY: by the invariants, the offset lies within the first row.
        let bytes = unsafe { self.bytes.get_unchecked(offset as usize..) };
        Reader { bytes, n_rows: self.n_rows, stride: self.stride, mask }
    }

    /// Its rows, as they were listed with its stride.
    #[inline(always)]
    pub fn at<'a>(&'a self, list: &'a RowList) -> ListedRows<'a> {
        assert!(list.last <= (self.n_rows as usize - 1) * self.stride as usize);
        ListedRows { bytes: &self.bytes, fields: &self.fields, places: &list.places }
    }

    /// Writes ranks at some rows of its only column.
    #[inline]
    pub fn scatter(&mut self, ranks: impl Iterator<Item = (u32, u32)>) {
        let bytes = &mut self.bytes[..];
        match self.stride as usize {
            1 => ranks.for_each(|(row, rank)| bytes[row as usize] = rank as u8),
            width => ranks.for_each(|(row, rank)| {
                let cell = bytes[row as usize * width..][..width].iter_mut();
                cell.zip(rank.to_le_bytes()).for_each(|(byte, own)| *byte = own);
            }),
        }
    }

    /// Writes one rank at `rows` of its only column, and at all others too if that is faster.
    #[inline]
    pub fn fill(&mut self, rows: impl ExactSizeIterator<Item = u32>, rank: u32) {
        const BYTES_PER_STORE: usize = 32;
        match self.stride == 1 && self.bytes.len() < BYTES_PER_STORE * rows.len() {
            true => self.bytes.fill(rank as u8),
            false => self.scatter(rows.map(|row| (row, rank))),
        }
    }

    pub fn n_rows(&self) -> u32 {
        self.n_rows
    }

    pub fn stride(&self) -> u32 {
        self.stride
    }
}

/// One column of a [`PackedRanks`], in a form that a loop can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    /// Invariant: holds four bytes from `row * stride` on, for every row under `n_rows`.
    bytes: &'a [u8],
    n_rows: u32,
    stride: u32,
    mask: u32,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn rank(self, row: u32) -> u32 {
        self.word(row) & self.mask
    }

    /// The ranks of a run of rows.
    #[inline(always)]
    pub fn run(self, rows: Range<u32>) -> impl Iterator<Item = u32> {
        assert!(rows.end <= self.n_rows);
        let places = rows.start as usize..rows.end as usize;
        // SAFETY: by the invariant of `bytes`.
        places
            .map(move |row| self.mask & unsafe { word_at(self.bytes, row * self.stride as usize) })
    }

    /// The ranks of eight rows.
    #[inline(always)]
    pub fn octet<S: Simd>(self, simd: S, rows: [u32; 8]) -> u32x8<S> {
        u32x8::from_fn(simd, |lane| self.word(rows[lane])) & self.mask
    }

    #[inline(always)]
    fn word(self, row: u32) -> u32 {
        let row = row as usize;
        assert!(row < self.n_rows as usize);
        // SAFETY: by the invariant of `bytes`.
        unsafe { word_at(self.bytes, row * self.stride as usize) }
    }

    /// The ranks at rows that were listed with a stride of one.
    #[inline(always)]
    pub fn at(self, list: &'a RowList) -> Gather<'a> {
        assert!(list.last < self.n_rows as usize);
        Gather {
            bytes: self.bytes,
            places: &list.places,
            scale: self.stride as usize,
            mask: self.mask,
        }
    }
}

/// # Safety
/// `bytes` holds four bytes from `at` on.
#[inline(always)]
unsafe fn word_at(bytes: &[u8], at: usize) -> u32 {
    // SAFETY: the caller's promise.
    u32::from_le_bytes(unsafe { *bytes.as_ptr().add(at).cast() })
}

/// Row numbers, each multiplied by a stride, with a bound on them.
#[derive(Default)]
pub(crate) struct RowList {
    places: Scratch<usize>,
    /// Invariant: no place, even a stale one, is above it. So a list serves one table and stride.
    last: usize,
}

/// Fills a [`RowList`].
pub(crate) struct RowWriter<'a> {
    octets: &'a mut [[usize; 8]],
    last_row: u32,
    stride: u32,
}

impl RowList {
    /// Starts a list of `8 * n_octets` rows, of a table that has `n_rows`.
    #[inline(always)]
    pub fn begin(&mut self, n_octets: usize, n_rows: u32, stride: u32) -> RowWriter<'_> {
        let last_row = n_rows - 1;
        self.last = self.last.max(last_row as usize * stride as usize);
        let octets = &mut self.places.take(8 * n_octets).as_chunks_mut().0[..n_octets];
        RowWriter { octets, last_row, stride }
    }
}

impl RowWriter<'_> {
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, octet: usize, rows: i64x8<S>) {
        // Clamping keeps the invariant more cheaply than a check would.
        let rows: u64x8<S> = rows.bitcast::<u32x16<S>>().min(self.last_row).bitcast();
        let places = (rows & u64::from(u32::MAX)) * u64::from(self.stride);
        self.octets[octet] = places.to_array().map(|place| place as usize);
    }
}

/// Every column's ranks at a list of rows.
#[derive(Clone, Copy)]
pub(crate) struct ListedRows<'a> {
    /// Invariant: holds four bytes from any place plus any field's offset on.
    bytes: &'a [u8],
    fields: &'a [Field],
    places: &'a [usize],
}

impl<'a> ListedRows<'a> {
    /// Keeps only the first `length` rows. A constant lets the compiler unroll loops over them.
    #[inline(always)]
    pub fn first(self, length: usize) -> Self {
        Self { places: &self.places[..length], ..self }
    }

    #[inline(always)]
    pub fn column(self, column: u32) -> Gather<'a> {
        let Field { offset, mask } = self.fields[column as usize];
        // SAFETY: as in `PackedRanks::reader`.
        let bytes = unsafe { self.bytes.get_unchecked(offset as usize..) };
        Gather { bytes, places: self.places, scale: 1, mask }
    }
}

/// One column's ranks at a list of rows.
#[derive(Clone, Copy)]
pub(crate) struct Gather<'a> {
    /// Invariant: holds four bytes from `place * scale` on, for each of `places`.
    bytes: &'a [u8],
    places: &'a [usize],
    scale: usize,
    mask: u32,
}

impl<'a> Gather<'a> {
    /// The rank of the row at a position in the list.
    #[inline(always)]
    pub fn rank(self, at: usize) -> u32 {
        // SAFETY: by the invariant of `bytes`.
        self.mask & unsafe { word_at(self.bytes, self.places[at] * self.scale) }
    }

    /// Calls `visit` with each item of `beside`, and the next eight ranks.
    #[inline(always)]
    pub fn for_each_octet<S: Simd, T>(
        self,
        simd: S,
        beside: impl IntoIterator<Item = T>,
        mut visit: impl FnMut(T, u32x8<S>),
    ) {
        let octets = beside.into_iter().zip(self.places.as_chunks().0);
        // Most nodes have no need of the multiplication, which is a third of the work.
        if self.scale == 1 {
            for (item, places) in octets {
                visit(item, self.octet(simd, places, 1));
            }
        } else {
            for (item, places) in octets {
                visit(item, self.octet(simd, places, self.scale));
            }
        }
    }

    /// The same sixteen at a time. If eight are left over, they come twice.
    #[inline(always)]
    pub fn for_each_sixteen<S: Simd, T>(
        self,
        simd: S,
        beside: impl IntoIterator<Item = T>,
        mut visit: impl FnMut(T, u32x16<S>),
    ) {
        for (item, places) in beside.into_iter().zip(self.places.as_chunks().0.chunks(2)) {
            let first = self.octet(simd, &places[0], self.scale);
            let second = match places {
                [_, places] => self.octet(simd, places, self.scale),
                _ => first,
            };
            visit(item, first.combine(second));
        }
    }

    /// `places` are among its own, and `scale` is its own.
    #[inline(always)]
    fn octet<S: Simd>(self, simd: S, places: &[usize; 8], scale: usize) -> u32x8<S> {
        // SAFETY: by the invariant of `bytes`.
        u32x8::from_fn(simd, |lane| unsafe { word_at(self.bytes, places[lane] * scale) })
            & self.mask
    }

    /// The ranks of a column with at most 255 values, eight at a time.
    #[inline(always)]
    pub fn byte_octets(self) -> impl Iterator<Item = [usize; 8]> {
        assert!(self.mask == 255 && self.scale == 1);
        // SAFETY: by the invariant of `bytes`.
        let byte = move |place: usize| usize::from(unsafe { *self.bytes.get_unchecked(place) });
        self.places.as_chunks::<8>().0.iter().map(move |places| places.map(byte))
    }
}
