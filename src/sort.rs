//! Stable sorting by integer keys, with no branch that depends on the keys.

use crate::scratch::Scratch;

/// Up to this many keys, each is placed by counting the keys below it, a vector at a time.
const MOST_COUNTED: usize = 64;
const MOST_RADIX_BITS: u32 = 11;

/// A key, and its place before sorting.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub(crate) struct Keyed {
    pub key: u32,
    pub place: u32,
}

/// Working memory for sorting.
#[derive(Default)]
pub(crate) struct Sorter {
    items: Scratch<Keyed>,
    spare: Scratch<Keyed>,
    starts: Scratch<u32>,
}

impl Sorter {
    /// Sorts keys that are at most `highest`.
    #[inline(always)]
    pub fn sort(&mut self, keys: impl ExactSizeIterator<Item = u32>, highest: u32) -> &mut [Keyed] {
        let (length, bits) = (keys.len(), highest.max(1).ilog2() + 1);
        if length <= MOST_COUNTED && bits + MOST_COUNTED.ilog2() < 31 {
            self.place_by_counting(keys);
        } else {
            for (place, (item, key)) in self.items.take(length).iter_mut().zip(keys).enumerate() {
                *item = Keyed { key, place: place as u32 };
            }
            self.radix_sort(bits);
        }
        self.items.take(length)
    }

    #[inline(always)]
    fn place_by_counting(&mut self, keys: impl ExactSizeIterator<Item = u32>) {
        const PLACES: u32 = MOST_COUNTED as u32;
        // With the place in their low bits, keys are distinct.
        let (length, mut tagged) = (keys.len(), [i32::MAX; MOST_COUNTED]);
        for (place, (tagged, key)) in tagged.iter_mut().zip(keys).enumerate() {
            *tagged = (key * PLACES + place as u32) as i32;
        }
        // Padding is above every key, so it lands just past the end.
        let mut sorted = [0; MOST_COUNTED];
        for own in &tagged.as_chunks::<16>().0[..length.div_ceil(16)] {
            let mut below = [0u32; 16];
            for &key in &tagged[..length] {
                below.iter_mut().zip(own).for_each(|(below, &own)| *below += u32::from(key < own));
            }
            below
                .iter()
                .zip(own)
                .for_each(|(&below, &own)| sorted[(below % PLACES) as usize] = own as u32);
        }
        for (item, tagged) in self.items.take(length).iter_mut().zip(&sorted) {
            *item = Keyed { key: tagged / PLACES, place: tagged % PLACES };
        }
    }

    #[inline(always)]
    fn radix_sort(&mut self, bits: u32) {
        let length = self.items.len();
        let passes = bits.div_ceil((length.max(1).ilog2() + 2).min(MOST_RADIX_BITS));
        let digit_bits = bits.div_ceil(passes);
        for pass in 0..passes {
            let (sorted, starts) = (self.spare.take(length), self.starts.take(1 << digit_bits));
            let mask = starts.len() - 1;
            let digit = |item: &Keyed| (item.key >> (pass * digit_bits)) as usize & mask;
            starts.fill(0);
            self.items.iter().for_each(|item| starts[digit(item)] += 1);
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for item in self.items.iter() {
                let start = &mut starts[digit(item)];
                sorted[*start as usize] = *item;
                *start += 1;
            }
            std::mem::swap(&mut self.items, &mut self.spare);
        }
    }
}
