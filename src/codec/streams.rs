//! A list of bit streams, one for each tree, which are coded in parallel.

use std::fmt;
use std::sync::Mutex;

use rayon::prelude::*;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};

use super::damaged;
use crate::bits::{BitReader, BitWriter};
use crate::{Result, job};

/// Streams are coded in about this many batches, and only one batch is ever held in both forms.
const BATCHES: usize = 16;
/// Streams of fewer bytes than this in all are decoded in one batch.
const NEGLIGIBLE_BYTES: usize = 1 << 20;

/// The streams lie end to end in one allocation. Decoding shrinks it from the end, which gives its
/// memory back to the system, as freeing many small ones would not.
#[derive(Default)]
pub(crate) struct Streams {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Streams {
    /// Calls `encode` with each stream's position.
    pub fn encode(count: usize, encode: impl Fn(usize) -> BitWriter + Sync) -> Result<Self> {
        let (mut all, length) = (Self::default(), batch_length(count));
        for first in (0..count).step_by(length) {
            let batch = (first..count.min(first + length)).into_par_iter();
            let batch = batch.map(|at| job::checkpoint().map(|()| encode(at).finish()));
            batch.collect::<Result<Vec<_>>>()?.iter().for_each(|stream| all.push(stream));
        }
        Ok(all)
    }

    /// Calls `decode` with working memory, a stream's position and its bits, which it must use up.
    /// `part` names what is damaged if it does not.
    pub fn decode<Memory: Send, T: Send>(
        mut self,
        part: &str,
        new_memory: impl Fn() -> Memory + Sync,
        decode: impl Fn(&mut Memory, usize, &mut BitReader) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let (count, idle) = (self.ends.len(), Mutex::new(Vec::new()));
        let idle = || idle.lock().expect("nothing panics under this lock");
        let length = if self.bytes.len() < NEGLIGIBLE_BYTES { count } else { batch_length(count) };
        let mut all = Vec::with_capacity(count);
        while !self.ends.is_empty() {
            let first = self.ends.len().saturating_sub(length);
            let batch = (first..self.ends.len()).into_par_iter().map(|at| {
                job::checkpoint()?;
                let spare = idle().pop();
                let mut memory = spare.unwrap_or_else(&new_memory);
                let bits = &mut BitReader::new(self.get(at));
                let decoded = decode(&mut memory, at, bits)
                    .filter(|_| bits.bits_left().is_some_and(|left| left < 8))
                    .ok_or_else(|| damaged(part))?;
                idle().push(memory);
                Ok(decoded)
            });
            all.extend(batch.collect::<Result<Vec<_>>>()?.into_iter().rev());
            self.bytes.truncate(self.start(first));
            self.bytes.shrink_to_fit();
            self.ends.truncate(first);
        }
        all.reverse();
        Ok(all)
    }

    fn push(&mut self, stream: &[u8]) {
        self.bytes.extend_from_slice(stream);
        self.ends.push(self.bytes.len());
    }

    fn start(&self, at: usize) -> usize {
        self.ends[..at].last().copied().unwrap_or(0)
    }

    fn get(&self, at: usize) -> &[u8] {
        &self.bytes[self.start(at)..self.ends[at]]
    }
}

fn batch_length(count: usize) -> usize {
    (count / BATCHES).max(1).next_multiple_of(rayon::current_num_threads())
}

impl Serialize for Streams {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.ends.len()).map(|at| Bytes::new(self.get(at))))
    }
}

impl<'de> Deserialize<'de> for Streams {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Streams {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of byte strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> std::result::Result<Self, A::Error> {
        while let Some(stream) = items.next_element::<ByteBuf>()? {
            self.push(&stream);
        }
        Ok(self)
    }
}
