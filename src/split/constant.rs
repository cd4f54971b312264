//! The features that a node need not search.

/// The bit of all later features, which is never set.
const UNNOTED: u32 = u64::BITS - 1;

/// Features that were seen to be constant in a node or one above it. Only the first 63 are noted,
/// since it is in narrow tables that a branch draws the same feature again and again.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ConstantFeatures(u64);

impl ConstantFeatures {
    #[inline(always)]
    pub(super) fn note(&mut self, feature: u32, is_constant: bool) {
        self.0 |= u64::from(is_constant) << feature.min(UNNOTED) & !(1 << UNNOTED);
    }

    /// Writes those of `features` that may vary to `kept`, in order, and returns their number.
    #[inline(always)]
    pub fn keep_others(self, features: impl Iterator<Item = u32>, kept: &mut [u32]) -> usize {
        let mut n_kept = 0;
        for feature in features {
            kept[n_kept] = feature;
            n_kept += usize::from((self.0 >> feature.min(UNNOTED)) & 1 == 0);
        }
        n_kept
    }
}
