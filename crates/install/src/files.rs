//! Changing files so that a failure, or another run, never sees half of a change.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tempfile::TempDir;
use terrane_diag::Diagnostic;

pub(crate) fn failure(action: &str, path: &Path, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(
        format!("Failed to {action} a file"),
        format!("Cannot {action} {}: {error}.", path.display()),
    )
}

pub(crate) fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| failure("read", path, error)),
    }
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent =
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map(|()| parent)
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let write = || -> io::Result<()> {
        let shared = Permissions::from_mode(0o666);
        let mut file =
            tempfile::Builder::new().permissions(shared).tempfile_in(make_parent(path)?)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| failure("write", path, error))
}

/// A folder beside `path`, to fill and then [`put`] there.
pub(crate) fn staging_for(path: &Path) -> io::Result<TempDir> {
    tempfile::tempdir_in(make_parent(path)?)
}

/// Moves a folder or a link to `path`, in place of whatever is there.
pub(crate) fn put(staged: &Path, path: &Path) -> io::Result<()> {
    if fs::rename(staged, path).is_ok() {
        return Ok(());
    }
    // Given a link, this removes the link and leaves what it points to.
    fs::remove_dir_all(path)?;
    fs::rename(staged, path)
}

pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
    let target = fs::canonicalize(target)?;
    if fs::canonicalize(path).is_ok_and(|existing| existing == target) {
        return Ok(());
    }
    let staging = staging_for(path)?;
    let staged = staging.path().join("link");
    symlink(target, &staged).and_then(|()| put(&staged, path))
}

/// The sorted names in a folder. One that cannot be read has none.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}
