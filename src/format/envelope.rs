//! What every file starts with, whatever its version: a mark, the version, a length and a checksum.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// As in PNG, the high bit and the line ending show up a transfer that took the file for text.
const MARK: [u8; 8] = *b"\x89WEALD\r\n";
/// The format that this release writes, and the newest that it reads.
pub const VERSION: u64 = 2;
pub(super) const HEADER_BYTES: usize = 32;

/// A file of this body.
pub(super) fn seal(body: &impl Serialize) -> Vec<u8> {
    let mut file = vec![0; HEADER_BYTES];
    cbor4ii::serde::to_writer(&mut file, body).expect("a vector takes any bytes");
    let (header, body) = file.split_at_mut(HEADER_BYTES);
    let [version, length, checksum] =
        [VERSION, body.len() as u64, xxh3_64(body)].map(u64::to_le_bytes);
    header.copy_from_slice([MARK, version, length, checksum].as_flattened());
    file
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

/// The version and body of a file that is whole.
pub(super) fn open(file: &[u8]) -> Result<(u64, &[u8])> {
    let [version, length, checksum] = read_header(file)?;
    let body = &file[HEADER_BYTES..];
    if (body.len() as u64) < length {
        let whole = u128::from(length) + HEADER_BYTES as u128;
        let problem = format!("the file is truncated: it has {} of {whole} bytes", file.len());
        return Err(Error::File(problem));
    } else if (body.len() as u64, xxh3_64(body)) != (length, checksum) {
        return Err(Error::File("the file is damaged: its checksum does not match".into()));
    }
    Ok((version, body))
}
