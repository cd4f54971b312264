//! Whole files, read and written.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::Path;

use super::envelope::{HEADER_BYTES, read_header};
use crate::{Error, Result};

/// Reads a file, unless its first bytes show that it is no model.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = |cause| Error::Io { path: path.into(), cause };
    let (mut file, mut bytes) = (File::open(path).map_err(failed)?, Vec::new());
    (&file).take(HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?;
    read_header(&bytes)?;
    file.read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

/// Writes a file beside `path` and renames it, so that `path` is always either the old file or the
/// new one. A link is followed, and the old file's permissions are kept.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let draft = target.with_file_name(format!(".weald-{:x}.tmp", RandomState::new().hash_one(0)));
    let write = || {
        let mut file = File::create_new(&draft)?;
        match fs::metadata(&target) {
            Ok(old) if old.is_file() => file.set_permissions(old.permissions())?,
            Ok(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => return Err(io::Error::other("it is not a regular file")),
            Err(_) => {}
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        drop(file);
        fs::rename(&draft, &target)
    };
    write().map_err(|cause| {
        // The first failure is the one to report.
        let _ = fs::remove_file(&draft);
        Error::Io { path: path.into(), cause }
    })
}
