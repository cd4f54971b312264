//! Arrays that drop the high and low bits which are zero in every item.

/// A bit-packed array of words, with access in constant time. It does not know its length, and the
/// default one is all zeros.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PackedWords {
    /// With a spare word at the end, so that any item can be read from two.
    words: Box<[u64]>,
    width: u8,
    shift: u8,
}

impl PackedWords {
    pub fn new(items: impl ExactSizeIterator<Item = u64> + Clone) -> Self {
        let used = items.clone().fold(0, |used, item| used | item);
        if used == 0 {
            return Self::default();
        }
        let shift = used.trailing_zeros();
        let width = u64::BITS - used.leading_zeros() - shift;
        let mut words = vec![0; (items.len() * width as usize).div_ceil(64) + 1];
        // Every item writes its word, as a branch on a full one would often be mispredicted.
        let (mut position, mut pending) = (0, 0);
        for item in items {
            let (item, filled) = (item >> shift, position as u32 % 64);
            pending |= item << filled;
            words[position / 64] = pending;
            let carried = item >> 1 >> (63 - filled);
            pending = std::hint::select_unpredictable(filled + width >= 64, carried, pending);
            position += width as usize;
        }
        words[position / 64] = pending;
        Self { words: words.into(), width: width as u8, shift: shift as u8 }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> u64 {
        let position = at * usize::from(self.width);
        let Some(&[first, second]) = self.words[position / 64..].first_chunk() else { return 0 };
        let pair = u128::from(second) << 64 | u128::from(first);
        ((pair >> (position % 64)) as u64 & u64::MAX >> (64 - self.width)) << self.shift
    }

    /// The memory that it takes, beyond its own size.
    pub fn n_bytes(&self) -> usize {
        size_of_val(&*self.words)
    }
}

#[cfg(test)]
mod tests {
    use super::PackedWords;

    #[test]
    fn words_of_every_width_come_back() {
        for (width, length) in (1..=64).flat_map(|width| [1, 64, 67].map(|n| (width, n))) {
            let shift = (64 - width) / 2;
            let item = |at: usize| {
                (!(at as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - width)) << shift
            };
            let packed = PackedWords::new((0..length).map(item));
            assert!((0..length).all(|at| packed.get(at) == item(at)), "{width} {length}");
            assert_eq!(packed.n_bytes(), 8 * ((length * width).div_ceil(64) + 1));
        }
        assert_eq!(PackedWords::new([0; 9].into_iter()).get(8), 0);
    }
}
