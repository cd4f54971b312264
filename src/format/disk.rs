//! Whole files, read and written.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::Builder;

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
    let write = || {
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        // Unlike a usual temporary file, the draft gets the permissions of any new file.
        let mut draft =
            Builder::new().prefix(".weald-").make_in(folder, |at| File::create_new(at))?;
        match fs::metadata(&target) {
            Ok(old) if old.is_file() => draft.as_file().set_permissions(old.permissions())?,
            Ok(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => return Err(io::Error::other("it is not a regular file")),
            Err(_) => {}
        }
        draft.as_file_mut().write_all(bytes)?;
        draft.as_file().sync_all()?;
        Ok(draft.into_temp_path().persist(&target)?)
    };
    write().map_err(|cause| Error::Io { path: path.into(), cause })
}
