//! A list of bit streams, one for each tree, which are coded in parallel.

use rayon::prelude::*;

use super::wire::{Wire, damaged, read_bytes, write_bytes};
use crate::bits::{BitReader, BitWriter};
use crate::{Result, job};

pub(super) fn write(
    count: usize,
    encode: impl Fn(usize) -> BitWriter + Sync,
    out: &mut Vec<u8>,
) -> Result<()> {
    let encode = |at| job::checkpoint().map(|()| encode(at).finish());
    let streams: Vec<_> = (0..count).into_par_iter().map(encode).collect::<Result<_>>()?;
    count.write(out);
    streams.into_iter().for_each(|stream| write_bytes(&stream, out));
    Ok(())
}

/// Calls `decode` with working memory, a stream's position and its bits, which it must use up.
/// `part` names what is damaged if it does not.
pub(super) fn read<Memory, T: Send>(
    input: &mut &[u8],
    part: &str,
    new_memory: impl Fn() -> Memory + Sync,
    decode: impl Fn(&mut Memory, usize, &mut BitReader) -> Option<T> + Sync,
) -> Result<Vec<T>> {
    let streams = (0..usize::read(input)?).map(|_| read_bytes(input));
    let decode = |memory: &mut Memory, (at, stream)| {
        job::checkpoint()?;
        let bits = &mut BitReader::new(stream);
        let decoded = decode(memory, at, bits);
        decoded.filter(|_| bits.bits_left().is_some_and(|left| left < 8)).ok_or_else(|| {
            *memory = new_memory();
            damaged(part)
        })
    };
    let streams = streams.collect::<Result<Vec<_>>>()?.into_par_iter().enumerate();
    streams.map_init(&new_memory, decode).collect()
}
