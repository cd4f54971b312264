//! Random streams that are named by a key, so that no draw depends on the order of work.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The key of the `index`th stream under `key`. Neighbouring keys give unrelated streams.
pub(crate) fn derive(key: u64, index: u64) -> u64 {
    xxh3_64_with_seed(&index.to_le_bytes(), key)
}

/// A stream of random numbers, the same on every platform and in every release.
pub(crate) struct Stream(SplitMix64);

impl Stream {
    #[inline]
    pub fn new(key: u64) -> Self {
        Self(SplitMix64::seed_from_u64(key))
    }

    #[inline]
    pub fn key(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform on `0..bound`, with a bias under `bound / 2^64`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.key()) * bound as u128) >> 64) as usize
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last + 1)));
    }

    /// Uniform on `[0, 1)`.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        (self.key() >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Small numbers from a stream, several to each key.
///
/// A key is a fraction. Multiplied by a bound, its whole part is the number and what is left is a
/// fresh fraction. At most half of its bits are used, so the bias is under `2^-32`.
pub(crate) struct RandomIntegers<'a> {
    stream: &'a mut Stream,
    fraction: u64,
    bits_each: u32,
    bits_left: i32,
}

impl<'a> RandomIntegers<'a> {
    /// No bound may be above `largest`.
    #[inline(always)]
    pub fn new(stream: &'a mut Stream, largest: usize) -> Self {
        Self {
            fraction: stream.key(),
            stream,
            bits_each: usize::BITS - largest.leading_zeros(),
            bits_left: 32,
        }
    }

    /// Uniform on `0..bound`.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        self.bits_left -= self.bits_each as i32;
        if self.bits_left < 0 {
            (self.fraction, self.bits_left) = (self.stream.key(), 32 - self.bits_each as i32);
        }
        let product = u128::from(self.fraction) * bound as u128;
        self.fraction = product as u64;
        (product >> 64) as usize
    }
}
