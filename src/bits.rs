//! Streams of bits, which fill each byte from its lowest.

/// The count of digits that stands for zero, which then needs no exponent.
const ZERO: u64 = 15;
const MANTISSA_BITS: u32 = 52;
/// The sign and the exponent of 1.0.
const UNIT_SCALE: u64 = 1023;

/// Where the sign is, among a float's top bits.
const SIGN_BIT: u32 = 11;

/// What the last nonzero number of one sort was like, which the next is likely to be near.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// Its sign and exponent.
    top: u64,
    /// The hexadecimal digits of its mantissa, if numbers take the short form. That spends one bit
    /// on a sign and a count of digits which repeat, and only one on a change of sign.
    digits: Option<u64>,
}

impl Scale {
    pub fn new(is_short: bool) -> Self {
        Self { top: UNIT_SCALE, digits: is_short.then_some((MANTISSA_BITS / 4).into()) }
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self::new(false)
    }
}

/// The bits that can tell `count` things apart.
pub(crate) fn width_for(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// About as many bits as [`BitWriter::real`] takes for a value.
pub(crate) fn real_width(value: f64) -> u32 {
    const DIGITS_AND_STEP: u32 = 8;
    DIGITS_AND_STEP + MANTISSA_BITS - dropped_bits(value.to_bits())
}

/// The bits in the hexadecimal zeros that end a float's mantissa.
#[inline(always)]
fn dropped_bits(bits: u64) -> u32 {
    bits.trailing_zeros().min(MANTISSA_BITS) / 4 * 4
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

#[derive(Default)]
pub(crate) struct BitWriter {
    bytes: Vec<u8>,
    pending: u128,
    n_pending: u32,
}

impl BitWriter {
    /// Writes a number that fits in `width` bits, of which there are at most 56.
    #[inline]
    pub fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= u128::from(value) << self.n_pending;
        self.n_pending += width;
        if self.n_pending >= 64 {
            self.bytes.extend((self.pending as u64).to_le_bytes());
            (self.pending, self.n_pending) = (self.pending >> 64, self.n_pending - 64);
        }
    }

    #[inline]
    pub fn flag(&mut self, flag: bool) {
        self.fixed(flag.into(), 1);
    }

    /// Writes a number that is likely to be small, in Elias's gamma code.
    #[inline]
    pub fn small(&mut self, value: u32) {
        let value = u64::from(value) + 1;
        let width = value.ilog2();
        self.fixed(1 << width, width + 1);
        self.fixed(value ^ 1 << width, width);
    }

    /// Writes a float exactly, without the zeros that end its mantissa.
    #[inline]
    pub fn real(&mut self, value: f64, last: &mut Scale) {
        let bits = value.to_bits();
        let (dropped, top) = (dropped_bits(bits), bits >> MANTISSA_BITS);
        let width = MANTISSA_BITS - dropped;
        let digits = if bits == 0 { ZERO } else { (width / 4).into() };
        let flips = (top ^ last.top) >> SIGN_BIT != 0;
        let repeats = last.digits == Some(digits) && !flips;
        if last.digits.is_some() {
            self.flag(repeats);
        }
        if !repeats {
            self.fixed(digits, 4);
        }
        if bits == 0 {
            return;
        } else if last.digits.is_some() && !repeats {
            self.flag(flips);
            (last.top, last.digits) = (last.top ^ u64::from(flips) << SIGN_BIT, Some(digits));
        }
        let step = top as i32 - std::mem::replace(&mut last.top, top) as i32;
        self.small((step << 1 ^ step >> 31) as u32);
        self.fixed(bits >> dropped & ((1 << width) - 1), width);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(&self.pending.to_le_bytes()[..self.n_pending.div_ceil(8) as usize]);
        self.bytes
    }
}

/// Reads what a [`BitWriter`] wrote. No read fails: past the end all bits are zero, and the caller
/// asks [`bits_left`](Self::bits_left) before it trusts a count.
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// `None` once more has been read than there was.
    #[inline]
    pub fn bits_left(&self) -> Option<usize> {
        (self.bytes.len() * 8).checked_sub(self.position)
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(rest),
        };
        word >> (self.position % 8)
    }

    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    #[inline(always)]
    pub fn flag(&mut self) -> bool {
        self.fixed(1) != 0
    }

    #[inline(always)]
    pub fn small(&mut self) -> u32 {
        let word = self.peek();
        let width = (word | 1 << 32).trailing_zeros();
        self.position += width as usize + 1;
        let rest = if width <= 28 { word >> (width + 1) } else { self.peek() };
        self.position += width as usize;
        ((1 << width | rest & ((1 << width) - 1)) - 1) as u32
    }

    #[inline(always)]
    pub fn real(&mut self, last: &mut Scale) -> f64 {
        let repeated = last.digits.filter(|_| self.flag());
        let digits = repeated.unwrap_or_else(|| self.fixed(4));
        if digits == ZERO {
            return 0.0;
        } else if last.digits.is_some() && repeated.is_none() {
            (last.top, last.digits) = (last.top ^ self.fixed(1) << SIGN_BIT, Some(digits));
        }
        let (step, width) = (u64::from(self.small()), (digits as u32 * 4).min(MANTISSA_BITS));
        last.top = last.top.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg());
        f64::from_bits(last.top << MANTISSA_BITS | self.fixed(width) << (MANTISSA_BITS - width))
    }
}

#[cold]
fn last_word(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(0),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_bit_comes_back(items: Vec<(u32, u64, u8)>, is_short: bool) {
            // Shifts make numbers of every length, and zeros.
            let items: Vec<_> = items.into_iter().map(|(count, bits, shift)| {
                (count >> (shift % 32), bits.unbounded_shl(u32::from(shift) % 70))
            }).chain([(u32::MAX, 1 << 63)]).collect();
            let (mut writer, mut scale) = (BitWriter::default(), Scale::new(is_short));
            for &(count, bits) in &items {
                writer.small(count);
                writer.real(f64::from_bits(bits), &mut scale);
            }
            let bytes = writer.finish();
            let (mut reader, mut scale) = (BitReader::new(&bytes), Scale::new(is_short));
            for &item in &items {
                prop_assert_eq!((reader.small(), reader.real(&mut scale).to_bits()), item);
            }
            prop_assert!(reader.bits_left().is_some_and(|left| left < 8));
        }
    }
}
