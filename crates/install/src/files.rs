//! Changing files so that a failure, or another run, never sees half of a change.

use std::ffi::OsStr;
use std::fs::{self, FileType, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use terrane_config::{Disk, Files};
use terrane_diag::{Diagnostic, input};

pub(crate) fn failure(action: &str, path: &Path, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(
        format!("Failed to {action} a file"),
        format!("Cannot {action} {}: {error}.", path.display()),
    )
}

pub(crate) fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    input::if_exists(Disk.read(path)).map_err(|error| failure("read", path, error))
}

pub(crate) fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent =
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map(|()| parent)
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    write_with_mode(path, bytes, 0o666)
}

pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    write_with_mode(path, bytes, 0o600)
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Diagnostic> {
    let write = || -> io::Result<()> {
        let mode = Permissions::from_mode(mode);
        let mut file =
            tempfile::Builder::new().permissions(mode).tempfile_in(make_parent(path)?)?;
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
    /// Other runs may be putting theirs at the same place.
    const ATTEMPTS: usize = 16;
    let mut outcome = fs::rename(staged, path);
    for _ in 0..ATTEMPTS {
        if outcome.is_ok() || staged.symlink_metadata().is_err() {
            break;
        }
        // A run that was killed while it removed a folder in place would leave a part that looks whole.
        let bin = staging_for(path)?;
        match fs::rename(path, bin.path().join("old")) {
            // A container cannot move a folder of its image.
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => remove(path)?,
            _ => {}
        }
        outcome = fs::rename(staged, path);
    }
    outcome
}

/// Removes a folder that is where a cache has a file, since a rename cannot replace it.
pub(crate) fn make_way(path: &Path) -> io::Result<()> {
    if path.is_dir() { remove(path) } else { Ok(()) }
}

/// Given a link, this removes the link and leaves what it points to.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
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

/// Everything below a folder, by its path within it, with parents first. Links are not followed,
/// and an entry whose name `keep` turns down is left out with all that it holds.
pub(crate) fn walk(
    folder: &Path,
    keep: impl Fn(&OsStr) -> bool,
) -> io::Result<Vec<(PathBuf, FileType)>> {
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(inner) = pending.pop() {
        for entry in fs::read_dir(folder.join(&inner))? {
            let entry = entry?;
            if keep(&entry.file_name()) {
                let (name, kind) = (inner.join(entry.file_name()), entry.file_type()?);
                pending.extend(kind.is_dir().then(|| name.clone()));
                found.push((name, kind));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// Runs work that waits for the disk or fills a core, beside the downloads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let result = tokio::task::spawn_blocking(work).await;
    result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
