//! The private folder that holds what a crashed run needs, and is gone after a clean one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use terrane_os::file::{create_private_folder, make_private, private};

use crate::StoreError;
use crate::error::Context;

const IGNORE_FILE: &str = ".gitignore";
const SCRATCH_FILE: &str = "incomplete";
const OVERTAKEN_PREFIX: &str = "overtaken-";

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = private().create(true).truncate(true).open(path)?;
    make_private(&file);
    file.write_all(bytes).map(|()| file)
}

pub(crate) fn remove(path: &Path) -> Result<(), StoreError> {
    fs::remove_file(path).if_exists("remove", path).map(drop)
}

/// The folder that holds a path, even a bare file name.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes the name of a new file durable.
pub(crate) fn sync_name(path: &Path) -> Result<(), StoreError> {
    match File::open(parent(path)).and_then(|folder| folder.sync_all()) {
        // Some network and container file systems cannot flush a folder.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        result => result.doing("flush", parent(path)),
    }
}

/// Whether a recovery folder has a dead run's results, or its unsettled operations.
pub fn awaits_recovery(folder: &Path) -> bool {
    let folder = RecoveryFolder(folder.into());
    let is_abandoned = |journal: File| journal.try_lock_shared().is_ok();
    File::open(folder.journal()).map_or_else(|_| folder.unsettled().exists(), is_abandoned)
}

#[derive(Clone)]
pub(crate) struct RecoveryFolder(pub PathBuf);

impl RecoveryFolder {
    pub fn journal(&self) -> PathBuf {
        self.0.join("run.journal")
    }

    /// What earlier runs left for the user to settle.
    pub fn unsettled(&self) -> PathBuf {
        self.0.join("unsettled.journal")
    }

    pub fn new_overtaken(&self) -> PathBuf {
        self.0.join(format!("{OVERTAKEN_PREFIX}{}.journal", uuid::Uuid::new_v4()))
    }

    /// The whole of a state that is being written in place.
    pub fn copy(&self) -> PathBuf {
        self.0.join("copy.tfstate")
    }

    pub fn create(&self) -> Result<(), StoreError> {
        create_private_folder(&self.0).doing("create", &self.0)?;
        let ignore = self.0.join(IGNORE_FILE);
        if ignore.exists() {
            return Ok(());
        }
        write_private(&ignore, b"*\n").map(drop).doing("write", &ignore)
    }

    /// Makes the names of a new file in the folder, and of the folder, durable.
    pub fn sync(&self, file: &Path) -> Result<(), StoreError> {
        sync_name(file).and_then(|()| sync_name(&self.0))
    }

    /// Durably replaces a file in the folder, all at once.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        self.create()?;
        let scratch = self.0.join(SCRATCH_FILE);
        write_private(&scratch, bytes)
            .and_then(|file| file.sync_data())
            .and_then(|()| fs::rename(&scratch, path))
            .doing("write", path)?;
        self.sync(path)
    }

    /// Removes the folder unless something in it is still needed. A leftover does no harm.
    pub fn tidy(&self) {
        let Ok(entries) = fs::read_dir(&self.0) else { return };
        let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        let spent = |name: &str| {
            [IGNORE_FILE, SCRATCH_FILE].contains(&name) || name.starts_with(OVERTAKEN_PREFIX)
        };
        if names.iter().all(|name| name.to_str().is_some_and(spent)) {
            let _ = names
                .iter()
                .try_for_each(|name| fs::remove_file(self.0.join(name)))
                .and_then(|()| fs::remove_dir(&self.0));
        }
    }
}
