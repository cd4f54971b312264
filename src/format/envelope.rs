//! What every file starts with, whatever its version: a mark, the version, a length and a checksum.

use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// As in PNG, the high bit and the line ending show up a transfer that took the file for text.
const MARK: [u8; 8] = *b"\x89WEALD\r\n";
/// The format that this release writes, and the newest that it reads.
pub const VERSION: u64 = 1;
pub(super) const HEADER_BYTES: usize = 32;

/// A file of the body that `write` appends.
pub(super) fn seal(write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Vec<u8>> {
    let mut file = vec![0; HEADER_BYTES];
    write(&mut file)?;
    let (header, body) = file.split_at_mut(HEADER_BYTES);
    let [version, length, checksum] =
        [VERSION, body.len() as u64, xxh3_64(body)].map(u64::to_le_bytes);
    header.copy_from_slice([MARK, version, length, checksum].as_flattened());
    Ok(file)
}

/// The length and checksum of the body, from the start of a file.
pub(super) fn read_header(file: &[u8]) -> Result<(u64, u64)> {
    if !file.iter().zip(MARK).all(|(&byte, expected)| byte == expected) {
        return Err(Error::File("this is not a weald model file".into()));
    }
    let &[_, version, length, checksum, ..] = file.as_chunks().0 else {
        return Err(Error::File(format!("the file is truncated: it has {} bytes", file.len())));
    };
    match u64::from_le_bytes(version) {
        VERSION => Ok((u64::from_le_bytes(length), u64::from_le_bytes(checksum))),
        0 => Err(Error::File("the file is damaged: there is no format version 0".into())),
        newer => Err(Error::File(format!(
            "the file is in a newer format (version {newer}) than this weald reads (up to \
             {VERSION}); upgrade weald"
        ))),
    }
}

/// The body of a file that is whole.
pub(super) fn open(file: &[u8]) -> Result<&[u8]> {
    let (length, checksum) = read_header(file)?;
    let body = &file[HEADER_BYTES..];
    if (body.len() as u64) < length {
        let whole = u128::from(length) + HEADER_BYTES as u128;
        let problem = format!("the file is truncated: it has {} of {whole} bytes", file.len());
        return Err(Error::File(problem));
    } else if (body.len() as u64, xxh3_64(body)) != (length, checksum) {
        return Err(Error::File("the file is damaged: its checksum does not match".into()));
    }
    Ok(body)
}
