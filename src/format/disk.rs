//! Files that are replaced whole, or not at all.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::Builder;

use crate::{Error, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Writes a file beside `path` and renames it, so that `path` is always either the old file or the
/// new one. Links are followed. A protected file is refused, and any other keeps its owner and
/// mode.
pub(crate) fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let write = || {
        let target = follow_links(path)?;
        let old = replaceable(&target)?;
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        // Unlike a usual temporary file, the draft gets the permissions of any new file.
        let mut draft =
            Builder::new().prefix(".weald-").make_in(folder, |at| File::create_new(at))?;
        if let Some(old) = old {
            #[cfg(unix)]
            keep_owner(draft.as_file(), &old)?;
            draft.as_file().set_permissions(old.permissions())?;
        }
        fill(draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        Ok(draft.into_temp_path().persist(&target)?)
    };
    write().map_err(|cause| Error::Io { path: path.into(), cause })
}

/// Where a chain of links ends. Unlike `fs::canonicalize`, this needs no file to be there.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// The file at `path`, if there is one. A rename heeds only the folder's permissions, so the
/// file's own are checked here.
fn replaceable(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(_) => Ok(None),
        Ok(old) if old.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(old) if !old.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(old) if old.permissions().readonly() => Err(refusal("it is read-only")),
        Ok(old) => File::options().write(true).open(path).map(|_| Some(old)),
    }
}

#[cfg(unix)]
fn keep_owner(draft: &File, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let new = draft.metadata()?;
    if (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(draft, Some(old.uid()), Some(old.gid()))
        .map_err(|_| refusal("replacing it would change its owner or its group"))
}

fn refusal(cause: &str) -> io::Error {
    let message = format!("{cause}; remove it first, or save under another name");
    io::Error::new(io::ErrorKind::PermissionDenied, message)
}
