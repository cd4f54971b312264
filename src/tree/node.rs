//! The 16-byte node, and the integer keys that it compares.

use crate::data::Kind;
use crate::float::ordered_bits;

/// The key of a missing value or an unknown level. It is above every other key.
pub(crate) const MISSING_KEY: u64 = u64::MAX;

/// Maps a number to an integer of the same order, since integer comparisons chain faster.
#[inline(always)]
pub(crate) fn number_key(value: f64) -> u64 {
    if value.is_nan() { MISSING_KEY } else { ordered_bits(value) }
}

/// Maps a level's position in the schema to its key.
#[inline(always)]
pub(crate) fn level_key(position: f64) -> u64 {
    if position.is_nan() { MISSING_KEY } else { (position as u32).into() }
}

/// Maps a cell of a feature of this kind to its key.
#[inline(always)]
pub(crate) fn key(kind: &Kind, cell: f64) -> u64 {
    if kind.is_categorical() { level_key(cell) } else { number_key(cell) }
}

/// A node as the walk reads it.
///
/// A row is a run of keys: a zero, and then one for each feature. A leaf tests that zero and is its
/// own left child, so a row that has arrived stays put and the walk need not ask at every step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Node {
    /// At a split: a threshold's key, a mask of levels, or a [`span`] of the tree's level lists.
    /// At a leaf: what the tree's `LeafStore` made of it.
    pub payload: u64,
    /// The position in the row of the key to test, and flags above it.
    pub test: u32,
    /// The right child follows the left one.
    pub left: u32,
}

impl Node {
    pub const SLOT: u32 = (1 << 29) - 1;
    /// The payload lists the levels that do not go where missing values go.
    pub const LIST: u32 = 1 << 29;
    /// The payload has a bit set for each level that goes right.
    pub const MASK: u32 = 1 << 30;
    pub const MISSING_LEFT: u32 = 1 << 31;
    /// The bit of a mask that stands for all later levels, and for missing values.
    pub const OTHER_LEVELS: u32 = 63;

    /// A leaf with this number, and no prediction yet.
    #[inline(always)]
    pub fn leaf(number: usize) -> Self {
        Self { payload: 0, test: 0, left: number as u32 }
    }

    #[inline(always)]
    pub fn slot(self) -> usize {
        (self.test & Self::SLOT) as usize
    }

    /// The slot times `step`, which is a multiple of eight, and so carries the flags off the top.
    #[inline(always)]
    pub fn slot_times(self, step: u32) -> usize {
        self.test.wrapping_mul(step) as usize
    }

    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.test == 0
    }

    /// The decision on a key that is a number, and not missing.
    #[inline(always)]
    pub fn sends_number_right(self, key: u64) -> bool {
        key > self.payload
    }

    /// The decision on any key.
    #[inline(always)]
    pub fn sends_right(self, key: u64, level_lists: &[u32]) -> bool {
        let missing_left = self.test & Self::MISSING_LEFT != 0;
        if self.test & Self::LIST != 0 {
            return is_listed(key, &level_lists[range(self.payload)]) == missing_left;
        }
        // Adding one wraps the missing key round to zero, and keeps the order of all others.
        let wrap = u64::from(missing_left);
        let above = key.wrapping_add(wrap) > self.payload.wrapping_add(wrap);
        let in_mask = self.payload >> key.min(Self::OTHER_LEVELS.into()) & 1 != 0;
        std::hint::select_unpredictable(self.test & Self::MASK != 0, in_mask, above)
    }
}

#[inline(never)]
fn is_listed(key: u64, levels: &[u32]) -> bool {
    levels.binary_search(&(key as u32)).is_ok()
}

/// Packs a range of one of the tree's side arrays into a payload.
pub(super) fn span(start: usize, length: usize) -> u64 {
    (length as u64) << 32 | start as u64
}

#[inline(always)]
pub(super) fn range(span: u64) -> std::ops::Range<usize> {
    let start = span as u32 as usize;
    start..start + (span >> 32) as usize
}
