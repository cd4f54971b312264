//! Small numbers, stored in no more bits than the largest needs.

use serde::{Deserialize, Serialize};

use crate::bits::{BitReader, BitWriter};

/// One number for each row. The owner knows how many rows there are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Packed {
    pub width: u8,
    /// Lowest bits first.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Packed {
    pub fn new(numbers: &[u32]) -> Self {
        let width = numbers.iter().fold(1, |bits, number| bits | number).ilog2() + 1;
        let mut bits = BitWriter::default();
        numbers.iter().for_each(|&number| bits.fixed(number.into(), width));
        Self { width: width as u8, bytes: bits.finish() }
    }

    /// The numbers, unless the bytes do not hold `count` of them.
    pub fn unpack(&self, count: usize) -> Option<Vec<u32>> {
        let (width, mut bits) = (self.width, BitReader::new(&self.bytes));
        let n_bytes = count.checked_mul(width.into())?.div_ceil(8);
        let fits = (1..=32).contains(&width) && n_bytes == self.bytes.len();
        fits.then(|| (0..count).map(|_| bits.fixed(width.into()) as u32).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Packed;

    #[test]
    fn numbers_of_every_width_come_back() {
        for width in 1..=32 {
            let spread = |at: u32| at.wrapping_mul(0x9E37_79B9) >> (32 - width);
            let numbers: Vec<_> = (0..67).map(spread).collect();
            let packed = Packed::new(&numbers);
            assert_eq!(packed.bytes.len(), (67 * width as usize).div_ceil(8));
            assert_eq!(packed.unpack(67), Some(numbers));
            assert_eq!(packed.unpack(80), None);
        }
    }
}
