//! The features that a node need not search.

/// Features that were seen to be constant in a node or one above it. Only the first 64 are noted,
/// since it is in narrow tables that a branch draws the same feature again and again.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ConstantFeatures(u64);

impl ConstantFeatures {
    #[inline(always)]
    pub(super) fn note(&mut self, feature: u32, is_constant: bool) {
        self.0 |= u64::from(is_constant).unbounded_shl(feature);
    }

    /// Those of `features` that may vary, in order. They are written to `buffer` if any is left
    /// out.
    #[inline(always)]
    pub fn others_among<'a>(self, features: &'a [u32], buffer: &'a mut [u32]) -> &'a [u32] {
        if self == Self::default() {
            return features;
        }
        let mut n_kept = 0;
        for &feature in features {
            buffer[n_kept] = feature;
            n_kept += usize::from(self.0.unbounded_shr(feature) & 1 == 0);
        }
        &buffer[..n_kept]
    }
}
