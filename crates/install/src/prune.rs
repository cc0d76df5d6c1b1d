//! Removing from the user's cache what has not been used for a long time.
//!
//! A use is a read, which the file system notes about once a day. Where it does not, an entry is as
//! old as its last write, and the only cost is that it is made again.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::files::{self, names_in};
use crate::store;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub entries: usize,
    pub bytes: u64,
}

/// Removes the entries last used before `cutoff`, after waiting for the runs that are installing.
/// Other runs need no warning: they read an entry in one go, and do without one that is missing.
pub fn prune(cache_dir: &Path, cutoff: SystemTime) -> io::Result<Pruned> {
    let (mut pruned, mut entries) = (Pruned::default(), Vec::new());
    let root = cache_dir.join(store::FOLDER);
    let _alone = root.is_dir().then(|| store::lock_out_users(&root)).transpose()?;
    for folder in children(cache_dir).filter(|folder| is_cache(folder)) {
        entries.extend(if folder == root {
            store::entries(&root)
        } else {
            children(&folder).collect()
        });
    }
    for entry in entries {
        match remove_if_unused(&entry, cutoff) {
            Ok(Some(bytes)) => {
                pruned = Pruned { entries: pruned.entries + 1, bytes: pruned.bytes + bytes }
            }
            // A run may have renamed its temporary file meanwhile.
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(pruned)
}

/// A cache's name ends in the version of its format.
fn is_cache(folder: &Path) -> bool {
    let parts = folder.file_name().and_then(|name| name.to_str()?.rsplit_once("-v"));
    parts.is_some_and(|(_, version)| version.parse::<u32>().is_ok())
}

pub(crate) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = folder.to_owned();
    names_in(&folder).into_iter().map(move |name| folder.join(name))
}

/// Returns the bytes that were freed.
fn remove_if_unused(entry: &Path, cutoff: SystemTime) -> io::Result<Option<u64>> {
    let metadata = entry.symlink_metadata()?;
    if metadata.accessed()?.max(metadata.modified()?) >= cutoff {
        return Ok(None);
    }
    let mut held = vec![metadata];
    if held[0].is_dir() {
        for (name, _) in files::walk(entry, |_| true)? {
            held.push(fs::symlink_metadata(entry.join(name))?);
        }
    }
    held.retain(Metadata::is_file);
    // A project shares it, so removing it would free nothing.
    if held.iter().any(|file| file.nlink() > 1) {
        return Ok(None);
    }
    files::remove(entry).map(|()| Some(held.iter().map(Metadata::len).sum()))
}
