//! What every file starts with, whatever its version: a mark, the version, a length and a checksum.

use std::io::{self, BufWriter, Read, Seek, Write};

use cbor4ii::serde::EncodeError;
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

/// As in PNG, the high bit and the line ending show up a transfer that took the file for text.
const MARK: [u8; 8] = *b"\x89WEALD\r\n";
/// The format that this release writes, and the newest that it reads.
pub const VERSION: u64 = 2;
pub(super) const HEADER_BYTES: usize = 32;
/// A body passes through a buffer of this size, and is never held whole.
pub(super) const BUFFER_BYTES: usize = 1 << 16;

/// Passes on the bytes of a body, and keeps their length and checksum.
pub(super) struct Summed<T> {
    inner: T,
    length: u64,
    hasher: Xxh3,
}

impl<T> Summed<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, length: 0, hasher: Xxh3::new() }
    }

    fn add(&mut self, bytes: &[u8]) -> usize {
        self.length += bytes.len() as u64;
        self.hasher.update(bytes);
        bytes.len()
    }

    /// Fails unless the bytes that have passed are the body that a header describes.
    pub fn expect(&self, length: u64, checksum: u64) -> Result<()> {
        if self.length < length {
            let [own, whole] = [self.length, length].map(|n| u128::from(n) + HEADER_BYTES as u128);
            Err(Error::File(format!("the file is truncated: it has {own} of {whole} bytes")))
        } else if (self.length, self.hasher.digest()) != (length, checksum) {
            Err(Error::File("the file is damaged: its checksum does not match".into()))
        } else {
            Ok(())
        }
    }
}

impl<T: Read> Read for Summed<T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.inner.read(bytes).map(|count| self.add(&bytes[..count]))
    }
}

impl<T: Write> Write for Summed<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).map(|count| self.add(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Writes a file of this body to an empty `file`.
pub(super) fn seal(body: &impl Serialize, file: &mut (impl Write + Seek)) -> io::Result<()> {
    file.write_all(&[0; HEADER_BYTES])?;
    // One type of writer means one copy of every serialiser.
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, Summed::new(&mut *file as &mut dyn Write));
    cbor4ii::serde::to_writer(&mut out, body).map_err(|cause| match cause {
        EncodeError::Core(cbor4ii::core::error::EncodeError::Write(cause)) => cause,
        other => io::Error::other(other.to_string()),
    })?;
    let Summed { length, hasher, .. } = out.into_inner()?;
    let [version, length, checksum] = [VERSION, length, hasher.digest()].map(u64::to_le_bytes);
    file.rewind()?;
    file.write_all([MARK, version, length, checksum].as_flattened())
}

/// The version, and the length and checksum of the body, from the start of a file.
pub(super) fn read_header(file: &[u8]) -> Result<[u64; 3]> {
    if !file.iter().zip(MARK).all(|(&byte, expected)| byte == expected) {
        return Err(Error::File("this is not a weald model file".into()));
    }
    let &[_, version, length, checksum, ..] = file.as_chunks().0 else {
        return Err(Error::File(format!("the file is truncated: it has {} bytes", file.len())));
    };
    match u64::from_le_bytes(version) {
        1..=VERSION => Ok([version, length, checksum].map(u64::from_le_bytes)),
        0 => Err(Error::File("the file is damaged: there is no format version 0".into())),
        newer => Err(Error::File(format!(
            "the file was saved by a newer weald, in a newer format (version {newer}) than this \
             one reads (up to {VERSION}); upgrade weald"
        ))),
    }
}
