//! The lock on a local state, which Terraform and OpenTofu respect.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use terrane_os::file::{try_lock_records, unlock_records};

use super::{companion, open_state};
use crate::error::Context;
use crate::folder::write_private;
use crate::{LockInfo, StoreError};

pub(super) struct FileLock {
    pub file: File,
    /// Whether the file was made only to be locked.
    pub created: bool,
    path: PathBuf,
}

impl FileLock {
    pub fn take(path: &Path, info: &LockInfo) -> Result<Self, StoreError> {
        let info_path = info_path(path);
        let created = !path.exists();
        let file = open_state(path)?;
        match try_lock_records(&file) {
            // The last holder may have removed an empty file after we opened it.
            Ok(()) if !is_at(&file, path) => return Self::take(path, info),
            Err(TryLockError::WouldBlock) => {
                let holder =
                    fs::read(&info_path).ok().and_then(|text| serde_json::from_slice(&text).ok());
                return Err(StoreError::Locked { holder, outlives_run: false });
            }
            result => result.map_err(Into::into).doing("lock", path)?,
        }
        let lock = Self { file, created, path: path.into() };
        let text = serde_json::to_vec(info).expect("lock information is only strings");
        write_private(&info_path, &text).doing("write", &info_path)?;
        Ok(lock)
    }

    pub fn is_in_place(&self) -> bool {
        is_at(&self.file, &self.path)
    }
}

/// What cannot be removed is harmless: neither file holds the lock by existing.
impl Drop for FileLock {
    fn drop(&mut self) {
        if self.created
            && self.is_in_place()
            && self.file.metadata().is_ok_and(|file| file.len() == 0)
        {
            let _ = fs::remove_file(&self.path);
        }
        let _ = fs::remove_file(info_path(&self.path));
        // A child between its fork and its exec shares the descriptor, so closing is not enough.
        let _ = unlock_records(&self.file);
    }
}

fn info_path(state: &Path) -> PathBuf {
    companion(state, "lock.info")
}

fn is_at(file: &File, path: &Path) -> bool {
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    file.metadata()
        .map(identity)
        .is_ok_and(|ours| fs::metadata(path).map(identity).ok() == Some(ours))
}
