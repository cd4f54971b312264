//! Stable sorting of a node's rows by rank, with no branch that depends on the ranks.

use super::groups::Span;
use crate::scratch::Scratch;

/// Up to this many rows, each is placed by counting the rows below it, a vector at a time.
const MOST_COUNTED: usize = 64;
const MOST_RADIX_BITS: u32 = 11;

/// Working memory for sorting.
#[derive(Default)]
pub(super) struct Sorter {
    order: Scratch<u32>,
    spare: Scratch<u32>,
    starts: Scratch<u32>,
}

impl Sorter {
    /// The places of `ranks`, which lie in `span`, from the lowest rank to the highest.
    #[inline(always)]
    pub fn order(&mut self, ranks: &[u32], span: Span) -> &[u32] {
        let bits = span.bucket(span.highest, 0).ilog2() + 1;
        if ranks.len() <= MOST_COUNTED && bits + MOST_COUNTED.ilog2() < 31 {
            self.place_by_counting(ranks, span);
        } else {
            self.radix_sort(ranks, span, bits);
        }
        &self.order
    }

    #[inline(always)]
    fn place_by_counting(&mut self, ranks: &[u32], span: Span) {
        // With the place in their low bits, keys are distinct.
        let mut keys = [i32::MAX; MOST_COUNTED];
        for ((key, &rank), at) in keys.iter_mut().zip(ranks).zip(0..) {
            *key = (span.bucket(rank, 0) * MOST_COUNTED as u32 + at) as i32;
        }
        let order = self.order.take(MOST_COUNTED + 1);
        for first in (0..ranks.len()).step_by(16) {
            let own: [i32; 16] = std::array::from_fn(|lane| keys[(first + lane) % MOST_COUNTED]);
            let mut below = [0; 16];
            for &key in &keys[..ranks.len()] {
                below.iter_mut().zip(own).for_each(|(below, own)| *below += i32::from(key < own));
            }
            // Padding is above every row, so it lands just past the end.
            below.iter().zip(first as u32..).for_each(|(&below, at)| order[below as usize] = at);
        }
        self.order.take(ranks.len());
    }

    fn radix_sort(&mut self, ranks: &[u32], span: Span, bits: u32) {
        let passes = bits.div_ceil((ranks.len().ilog2() + 2).min(MOST_RADIX_BITS));
        let digit_bits = bits.div_ceil(passes);
        self.order.take(ranks.len()).iter_mut().zip(0..).for_each(|(place, at)| *place = at);
        for pass in 0..passes {
            let (sorted, starts) =
                (self.spare.take(ranks.len()), self.starts.take(1 << digit_bits));
            let mask = starts.len() - 1;
            let digit = |rank: u32| (span.bucket(rank, 0) >> (pass * digit_bits)) as usize & mask;
            starts.fill(0);
            ranks.iter().for_each(|&rank| starts[digit(rank)] += 1);
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &place in self.order.iter() {
                let start = &mut starts[digit(ranks[place as usize])];
                sorted[*start as usize] = place;
                *start += 1;
            }
            std::mem::swap(&mut self.order, &mut self.spare);
        }
    }
}
