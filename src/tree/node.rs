//! A split in eight bytes, and the integer keys that it compares.
//!
//! A key has 64 bits, but its high half nearly always decides a split. So that half is all that a
//! [`Node`] holds of its threshold, and the low half is read only when the two tie.

use std::hint::select_unpredictable;

use crate::data::Kind;

/// The key of a missing value or an unknown level. It is above every other key.
pub(super) const MISSING_KEY: u64 = u64::MAX;
/// Its high half, which no other key has.
pub(super) const MISSING_HIGH: u32 = u32::MAX;
const SIGN: u64 = 1 << 63;

/// The least key that a threshold sends right. It ends in as many zeros as the float does.
#[inline(always)]
pub(super) fn threshold_key(threshold: f64) -> u64 {
    let bits = threshold.to_bits();
    select_unpredictable(bits & SIGN == 0, bits | SIGN, bits.wrapping_neg())
}

/// The inverse of [`threshold_key`].
pub(super) fn threshold_of(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { key.wrapping_neg() } else { key & !SIGN })
}

/// Maps a number to an integer of the same order. Taking one off lowers the high half of a round
/// number, so that it does not tie with a threshold that equals it.
#[inline(always)]
pub(super) fn number_key(value: f64) -> u64 {
    if value.is_nan() { MISSING_KEY } else { threshold_key(value) - 1 }
}

/// Maps a level's position in the schema to its key, of which it is the high half.
#[inline(always)]
pub(super) fn level_key(position: f64) -> u64 {
    if position.is_nan() { MISSING_KEY } else { join(position as u32, 0) }
}

/// Maps a cell of a feature of this kind to its key.
#[inline(always)]
pub(crate) fn key(kind: &Kind, cell: f64) -> u64 {
    if kind.is_categorical() { level_key(cell) } else { number_key(cell) }
}

#[inline(always)]
pub(super) fn high(word: u64) -> u32 {
    (word >> 32) as u32
}

#[inline(always)]
pub(super) fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// A split as the walks read it. A leaf takes the same eight bytes for its prediction, so a walk
/// learns from the parent that it has arrived.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// The high half of its [`Condition::payload`].
    pub high: u32,
    /// From the lowest bit: the flags below, the feature, and the distance to the left child, which
    /// the right one follows. A distance that does not fit is 0, and the tree lists that child
    /// apart.
    pub link: u32,
}

impl Node {
    pub const LEFT_IS_SPLIT: u32 = 1;
    pub const RIGHT_IS_SPLIT: u32 = 1 << 1;
    pub const MISSING_LEFT: u32 = 1 << 2;
    /// From its highest bit down, the payload has a bit set for each level that goes right.
    pub const MASK: u32 = 1 << 3;
    /// The payload is the length and the start of one of the tree's lists of levels. Those levels
    /// do not go where missing values go.
    pub const LIST: u32 = 1 << 4;
    pub const FLAG_BITS: u32 = 5;
    /// The level whose bit in a mask stands for all later levels, and for missing values.
    pub const OTHER_LEVELS: u32 = 63;

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self { high: high(bits), link: bits as u32 }
    }

    /// `feature_bits` is the width of that field in the node's tree.
    #[inline(always)]
    pub fn feature(self, feature_bits: u32) -> usize {
        (self.link >> Self::FLAG_BITS & ((1 << feature_bits) - 1)) as usize
    }

    #[inline(always)]
    pub fn distance(self, feature_bits: u32) -> u32 {
        self.link >> (Self::FLAG_BITS + feature_bits)
    }

    #[inline(always)]
    pub fn is_on_levels(self) -> bool {
        self.link & (Self::MASK | Self::LIST) != 0
    }

    #[inline(always)]
    pub fn child_is_split(self, right: bool) -> bool {
        self.link >> u32::from(right) & 1 != 0
    }

    /// Whether a number that is not missing goes right, if the high half of its key tells.
    #[inline(always)]
    pub fn decide_number(self, key: u32) -> Option<bool> {
        (key != self.high).then_some(key > self.high)
    }

    /// The same for any key.
    #[inline(always)]
    pub fn decide(self, key: u32) -> Option<bool> {
        let (is_mask, is_missing) = (self.link & Self::MASK != 0, key == MISSING_HIGH);
        let in_mask = self.high.wrapping_shl(key).cast_signed() < 0;
        let right = select_unpredictable(is_mask, in_mask, key > self.high);
        let tells = select_unpredictable(is_mask, key < u32::BITS, key != self.high);
        let right = select_unpredictable(is_missing, self.link & Self::MISSING_LEFT == 0, right);
        (tells & (self.link & Self::LIST == 0) | is_missing).then_some(right)
    }
}

/// All that a split asks of a key.
#[derive(Clone, Copy)]
pub(super) struct Condition<'a> {
    /// A [`threshold_key`], unless the flags say otherwise.
    pub payload: u64,
    /// Those of a [`Node`].
    pub flags: u32,
    pub level_lists: &'a [u32],
}

impl<'a> Condition<'a> {
    #[inline(always)]
    pub fn sends_right(self, key: u64) -> bool {
        let missing_left = self.flags & Node::MISSING_LEFT != 0;
        if self.flags & Node::LIST != 0 {
            return is_listed(high(key), self.list()) == missing_left;
        }
        // Adding one wraps the missing key round to zero, and keeps the order of all others.
        let wrap = u64::from(missing_left);
        let above = key.wrapping_add(wrap) >= self.payload.wrapping_add(wrap);
        let in_mask = self.payload << (key >> 32).min(Node::OTHER_LEVELS.into()) & SIGN != 0;
        select_unpredictable(self.flags & Node::MASK != 0, in_mask, above)
    }

    /// The levels of a split that has the flag [`Node::LIST`].
    #[inline(always)]
    pub fn list(self) -> &'a [u32] {
        &self.level_lists[self.payload as u32 as usize..][..high(self.payload) as usize]
    }
}

#[inline(never)]
fn is_listed(level: u32, levels: &[u32]) -> bool {
    levels.binary_search(&level).is_ok()
}
