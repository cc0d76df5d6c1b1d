//! A state in a file on this machine.
//!
//! The peers lock the file itself, and renaming another over it would let them in. So it is written
//! in place, after a durable copy has been made.

mod lock;
mod torn;

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::lock::FileLock;

use terrane_diag::input;
use terrane_os::file::private;

use crate::error::Context;
use crate::folder::{self, RecoveryFolder, write_private};
use crate::{Backend, Handle, LockInfo, StoreError};

/// Where the state from before a run is kept, if the run changes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Backup {
    /// `NAME.backup`, beside the file that is written.
    #[default]
    Beside,
    /// `NAME.SECONDS.backup`, as the `state` commands make.
    Timestamped,
    At(PathBuf),
    None,
}

impl Backup {
    /// Reads the value of `-backup`.
    pub fn from_flag(text: &str) -> Self {
        if text == "-" { Self::None } else { Self::At(text.into()) }
    }

    fn path(&self, state: &Path) -> Option<PathBuf> {
        let beside = state.with_added_extension("backup");
        match self {
            Self::Beside => Some(beside),
            Self::Timestamped => Some(
                beside.with_extension(format!("{}.backup", jiff::Timestamp::now().as_second())),
            ),
            Self::At(path) => Some(path.clone()),
            Self::None => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Local {
    /// `-state`, or the workspace's file.
    pub path: PathBuf,
    /// `-state-out`: the file that is locked and written, if it is another.
    pub out: Option<PathBuf>,
    pub backup: Backup,
}

impl Local {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), out: None, backup: Backup::default() }
    }

    fn written(&self) -> &Path {
        self.out.as_ref().unwrap_or(&self.path)
    }
}

/// `.NAME.suffix`, beside a state.
fn companion(state: &Path, suffix: &str) -> PathBuf {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    state.with_file_name(format!(".{}.{suffix}", name.strip_prefix('.').unwrap_or(&name)))
}

fn recovery_folder(state: &Path) -> RecoveryFolder {
    RecoveryFolder(companion(state, "recovery"))
}

fn read_path(path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    match input::open(path).if_exists("read", path)? {
        Some(file) => read_state(&file, path, false),
        None => Ok(None),
    }
}

/// Taking the lock creates an empty file, which means no state. An emptied state is an accident.
fn read_state(file: &File, path: &Path, just_created: bool) -> Result<Option<Vec<u8>>, StoreError> {
    let folder = recovery_folder(path);
    let bytes = torn::read(file, path, &folder)?;
    if !bytes.is_empty() {
        return Ok(Some(bytes));
    }
    let backup = path.with_added_extension("backup");
    if !just_created
        && !folder.0.exists()
        && fs::metadata(&backup).is_ok_and(|backup| backup.len() > 0)
    {
        return Err(StoreError::Emptied { state: path.into(), backup });
    }
    Ok(None)
}

impl Backend for Local {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn identity(&self) -> String {
        format!("local:{}", self.written().file_name().unwrap_or_default().display())
    }

    fn recovery_folder(&self) -> PathBuf {
        recovery_folder(self.written()).0
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        read_path(&self.path)
    }

    fn open(&self, info: Option<&LockInfo>) -> Result<Box<dyn Handle>, StoreError> {
        let path = self.written().to_owned();
        let lock = info.map(|info| FileLock::take(&path, info)).transpose()?;
        let same_file =
            |a, b| fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b));
        let source =
            (self.path != path && !same_file(&self.path, &path)).then(|| self.path.clone());
        if source.as_ref().is_some_and(|source| recovery_folder(source).journal().exists()) {
            return Err(StoreError::Unrecovered(self.location()));
        }
        if let Some(lock) = &lock {
            torn::repair(&lock.file, &path, &recovery_folder(&path))?;
        }
        Ok(Box::new(Opened { backup: self.backup.path(&path), previous: None, source, path, lock }))
    }

    fn lock_pause(&self) -> Duration {
        Duration::ZERO
    }

    fn force_unlock(&self, _: &str) -> Result<(), StoreError> {
        Err(StoreError::NoLock(self.location()))
    }
}

struct Opened {
    path: PathBuf,
    /// Where the state is read from until the first write, if not from `path`.
    source: Option<PathBuf>,
    /// Taken by the first write.
    backup: Option<PathBuf>,
    /// What to back up, if not the stored bytes.
    previous: Option<Vec<u8>>,
    lock: Option<FileLock>,
}

impl Opened {
    /// Keeps what `file` is about to lose or, if it is new, the state that was read.
    fn back_up(&self, file: &File) -> Result<(), StoreError> {
        let Some(backup) = &self.backup else { return Ok(()) };
        // Under the lock the file is whole, so the system can copy it without our reading it.
        let is_whole = self.lock.as_ref().is_some_and(FileLock::is_in_place);
        if is_whole && self.previous.is_none() && file.metadata().is_ok_and(|it| it.len() > 0) {
            let copy = |mut from: &File| {
                from.rewind()?;
                io::copy(&mut from, &mut write_private(backup, &[])?).map(drop)
            };
            return copy(file).doing("write", backup);
        }
        let previous = match (read_state(file, &self.path, true)?, &self.source) {
            (None, Some(source)) => read_path(source)?,
            (previous, _) => previous,
        };
        self.previous
            .as_ref()
            .or(previous.as_ref())
            .iter()
            .try_for_each(|bytes| write_private(backup, bytes).map(drop).doing("write", backup))
    }
}

impl Handle for Opened {
    fn read(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        match (&self.source, &self.lock) {
            (None, Some(lock)) => read_state(&lock.file, &self.path, lock.created),
            (source, _) => read_path(source.as_ref().unwrap_or(&self.path)),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let reopened;
        let file = match &self.lock {
            Some(lock) if lock.is_in_place() => &lock.file,
            // Without a lock, or when an editor or git has replaced the file that we locked.
            _ => {
                reopened = open_state(&self.path)?;
                &reopened
            }
        };
        self.back_up(file)?;
        (self.backup, self.source) = (None, None);
        torn::write(file, &self.path, &recovery_folder(&self.path), bytes)
    }

    fn is_redirected(&self) -> bool {
        self.source.is_some()
    }

    fn back_up_as(&mut self, bytes: Vec<u8>) {
        self.previous = Some(bytes);
    }

    fn delete(&mut self) -> Result<(), StoreError> {
        self.back_up(&open_state(&self.path)?)?;
        folder::remove(&self.path)
    }
}

fn open_state(path: &Path) -> Result<File, StoreError> {
    // A link that leads nowhere may be to a volume that is not mounted, so it is not a new state.
    if path.is_symlink() {
        input::open(path).doing("open", path)?;
    }
    fs::create_dir_all(folder::parent(path))
        .and_then(|()| private().read(true).create(true).open(path))
        .doing("open", path)
}
