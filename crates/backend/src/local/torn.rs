//! Writing a file in place so that no crash, and no reader, ends up with half of it.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::de::IgnoredAny;

use crate::StoreError;
use crate::error::Context;
use crate::folder::{RecoveryFolder, remove};

/// The first byte while a write is under way. The peers would take an empty file for no state, and
/// a mixture of old and new might parse; this they refuse.
const UNFINISHED: u8 = b'!';

/// A reader starts again when a writer got in its way, but not for ever.
const READ_ATTEMPTS: usize = 20;

pub(super) fn write(
    file: &File,
    path: &Path,
    folder: &RecoveryFolder,
    bytes: &[u8],
) -> Result<(), StoreError> {
    folder.replace(&folder.copy(), bytes)?;
    overwrite(file, bytes).doing("write", path)?;
    remove(&folder.copy())
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    let (first, rest) = bytes.split_at(bytes.len().min(1));
    file.write_all_at(&[UNFINISHED], 0)?;
    file.write_all_at(rest, 1)?;
    file.set_len(bytes.len() as u64)?;
    file.write_all_at(first, 0)?;
    file.sync_data()
}

/// The file's bytes or, if a write to it is unfinished, the bytes being written.
pub(super) fn read(
    file: &File,
    path: &Path,
    folder: &RecoveryFolder,
) -> Result<Vec<u8>, StoreError> {
    let stamp =
        || file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).doing("read", path);
    let mut bytes = Vec::new();
    for _ in 0..READ_ATTEMPTS {
        let before = stamp()?;
        bytes = read_all(file).doing("read", path)?;
        if let Some(copy) = replacement(&bytes, folder)? {
            return Ok(copy);
        }
        if stamp()? == before && bytes.first() != Some(&UNFINISHED) {
            break;
        }
    }
    Ok(bytes)
}

/// Finishes a write that a crash cut short. The caller holds the lock.
pub(super) fn repair(file: &File, path: &Path, folder: &RecoveryFolder) -> Result<(), StoreError> {
    if !folder.copy().exists() {
        return Ok(());
    }
    if let Some(copy) = replacement(&read_all(file).doing("read", path)?, folder)? {
        overwrite(file, &copy).doing("write", path)?;
    }
    remove(&folder.copy())
}

/// A whole file always wins: the write had not begun or was done, or someone has written since.
fn replacement(bytes: &[u8], folder: &RecoveryFolder) -> Result<Option<Vec<u8>>, StoreError> {
    let copy = fs::read(folder.copy()).if_exists("read", &folder.copy())?;
    Ok(copy.filter(|_| serde_json::from_slice::<IgnoredAny>(bytes).is_err()))
}

fn read_all(mut file: &File) -> io::Result<Vec<u8>> {
    file.rewind()?;
    terrane_diag::input::read_open(file)
}
