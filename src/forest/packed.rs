//! Small numbers, stored in no more bits than the largest needs.

/// One number for each row. The owner knows how many rows there are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Packed {
    pub width: u8,
    /// Lowest bits first.
    pub bytes: Vec<u8>,
}

impl Packed {
    pub fn new(numbers: &[u32]) -> Self {
        let width = numbers.iter().fold(1, |bits, number| bits | number).ilog2() as usize + 1;
        let mut bytes = vec![0; (numbers.len() * width).div_ceil(8)];
        for (at, &number) in numbers.iter().enumerate() {
            let shifted = (u64::from(number) << (at * width % 8)).to_le_bytes();
            bytes[at * width / 8..].iter_mut().zip(shifted).for_each(|(byte, bits)| *byte |= bits);
        }
        Self { width: width as u8, bytes }
    }

    /// The numbers, unless the bytes do not hold `count` of them.
    pub fn unpack(&self, count: usize) -> Option<Vec<u32>> {
        let width = usize::from(self.width);
        let number = |at: usize| {
            let bytes = self.bytes[at * width / 8..].iter().take(5);
            let bits = bytes.rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            (bits >> (at * width % 8) & ((1 << width) - 1)) as u32
        };
        let fits =
            (1..=32).contains(&width) && count.checked_mul(width)?.div_ceil(8) == self.bytes.len();
        fits.then(|| (0..count).map(number).collect())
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
