//! A list of bit streams, one for each tree, which are coded in parallel.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::damaged;
use crate::bits::{BitReader, BitWriter};
use crate::{Result, job};

/// When read, the streams are borrowed from the file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Streams<'a>(#[serde(borrow)] Vec<Stream<'a>>);

#[derive(Serialize, Deserialize)]
struct Stream<'a>(#[serde(borrow, with = "serde_bytes")] Cow<'a, [u8]>);

impl Streams<'_> {
    /// Calls `encode` with each stream's position.
    pub fn encode(count: usize, encode: impl Fn(usize) -> BitWriter + Sync) -> Result<Self> {
        let encode = |at| job::checkpoint().map(|()| Stream(encode(at).finish().into()));
        (0..count).into_par_iter().map(encode).collect::<Result<_>>().map(Self)
    }

    /// Calls `decode` with working memory, a stream's position and its bits, which it must use up.
    /// `part` names what is damaged if it does not.
    pub fn decode<Memory, T: Send>(
        &self,
        part: &str,
        new_memory: impl Fn() -> Memory + Sync,
        decode: impl Fn(&mut Memory, usize, &mut BitReader) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let decode = |memory: &mut Memory, (at, stream): (usize, &Stream)| {
            job::checkpoint()?;
            let bits = &mut BitReader::new(&stream.0);
            let decoded = decode(memory, at, bits);
            decoded.filter(|_| bits.bits_left().is_some_and(|left| left < 8)).ok_or_else(|| {
                *memory = new_memory();
                damaged(part)
            })
        };
        self.0.par_iter().enumerate().map_init(&new_memory, decode).collect()
    }
}
