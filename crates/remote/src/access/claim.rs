//! A note of the lock that a run has asked for, by which the next run knows it for a dead run's.
//!
//! The note is a file on which the run holds an `flock`, and so outlives it only if it is killed.
//! Without one the lock merely needs `force-unlock`, so no fault here is reported.

use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use terrane_backend::LockInfo;

const PREFIX: &str = ".lock-claim-";

/// A copy of a live run's note has no `flock`, so a note names the very file that it was written in.
#[derive(Serialize, Deserialize)]
struct Note {
    lock: LockInfo,
    file: FileId,
}

/// Device, inode and time of creation.
type FileId = (u64, u64, Option<SystemTime>);

fn identify(file: &File) -> Option<FileId> {
    file.metadata().ok().map(|it| (it.dev(), it.ino(), it.created().ok()))
}

pub(crate) struct Claim {
    path: PathBuf,
    _held: File,
}

impl Claim {
    pub fn make(folder: &Path, info: &LockInfo) -> Option<Self> {
        let path = folder.join(format!("{PREFIX}{}", info.id));
        let file = File::create_new(&path).ok()?;
        // Locked before it is written, so that a readable note that is free is a dead run's.
        file.lock().ok()?;
        let note = serde_json::to_vec(&Note { lock: info.clone(), file: identify(&file)? }).ok()?;
        (&file).write_all(&note).ok()?;
        Some(Self { path, _held: file })
    }

    /// Takes over the notes of the dead runs of this user and machine on this state.
    pub fn abandoned(folder: &Path, ours: &LockInfo) -> Vec<(Self, LockInfo)> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let notes = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
        let take = |path: PathBuf| {
            let file = File::options().read(true).write(true).open(&path).ok()?;
            let Note { lock: info, file: id } =
                serde_json::from_reader(BufReader::new(&file)).ok()?;
            // Whoever ends with a note removes it before letting go of it.
            let is_dead = (&info.who, &info.path) == (&ours.who, &ours.path)
                && identify(&file) == Some(id)
                && file.try_lock().is_ok()
                && file.metadata().ok()?.nlink() > 0;
            is_dead.then_some((Self { path, _held: file }, info))
        };
        notes.filter_map(|entry| take(entry.path())).collect()
    }

    /// For when the lock is known not to be held. Dropping leaves the note for the next run.
    pub fn withdraw(self) {
        let _ = fs::remove_file(&self.path);
    }
}
