//! One run's hold on a state: serials, lineage, and writing back after a crash.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_os::file::private;
use terrane_state::{Entry, Snapshot, State, file};

use crate::error::Context;
use crate::folder::{RecoveryFolder, remove, sync_name};
use crate::journal::{Digest, Fate, Header, Recovery, Unsettled};
use crate::{Handle, Opened, Seal, Store, StoreError};

/// Only a journal needs a digest, and hashing a large state takes as long as reading it.
pub(crate) type LazyDigest = LazyLock<Digest, Box<dyn FnOnce() -> Digest + Send>>;

/// A state as the backend has it.
pub(crate) struct Stored {
    pub snapshot: Snapshot,
    /// Of the bytes that are stored, encrypted or not.
    pub digest: LazyDigest,
    /// Whether it is not encrypted as it now should be.
    is_stale: bool,
}

impl Stored {
    pub fn decode(
        bytes: Vec<u8>,
        location: &str,
        seal: Option<&dyn Seal>,
    ) -> Result<Self, StoreError> {
        let unreadable = |source| StoreError::Unreadable { location: location.into(), source };
        let (Opened { plain, is_stale }, sealed) = match seal.map(|seal| seal.open(&bytes)) {
            None => (Opened { plain: bytes, is_stale: false }, None),
            Some(Ok(opened)) => (opened, Some(Digest::of(&bytes))),
            Some(Err(source)) => {
                return Err(StoreError::Undecryptable { location: location.into(), source });
            }
        };
        let text = file::as_text(plain).map_err(unreadable)?;
        let snapshot = file::decode_text(&text).map_err(unreadable)?;
        let digest = move || sealed.unwrap_or_else(|| Digest::of(text.as_bytes()));
        Ok(Self { snapshot, digest: LazyLock::new(Box::new(digest)), is_stale })
    }
}

pub(crate) struct Session {
    pub store: Store,
    pub known: Recovery,
    handle: Box<dyn Handle>,
    /// Whether the recovery folder is this run's to change.
    in_charge: bool,
}

impl Session {
    pub fn start(
        store: Store,
        mut handle: Box<dyn Handle>,
        locked: bool,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        diags.extend(handle.warning());
        let known = Recovery::load(&store, || handle.read()).map_err(|error| {
            store.close(&mut *handle);
            error.report(diags)
        })?;
        diags.extend(known.warnings());
        let mut session = Self { store, known, handle, in_charge: false };
        if locked && session.known.fate != Fate::Running {
            session.write_back().map_err(|error| error.report(diags))?;
        }
        Ok(session)
    }

    pub fn latest(&self) -> Option<&Snapshot> {
        self.known.latest()
    }

    pub fn folder(&self) -> &RecoveryFolder {
        &self.known.folder
    }

    /// Without a lock, nothing is written back until it must be, and the state may have moved on.
    pub fn prepare_to_write(&mut self, diags: &mut Diagnostics) -> Result<(), Reported> {
        if self.in_charge {
            return Ok(());
        }
        let now = Recovery::load(&self.store, || self.handle.read())
            .map_err(|error| error.report(diags))?;
        if now.fate == Fate::Running || now.latest() != self.latest() {
            return Err(StoreError::Concurrent.report(diags));
        }
        self.known = now;
        self.write_back().map_err(|error| error.report(diags))
    }

    /// Each step can be cut short and done again, and the journal goes last.
    fn write_back(&mut self) -> Result<(), StoreError> {
        self.in_charge = true;
        if let Some(replayed) = self.known.replayed.take() {
            self.save(&replayed.state, false, |_| {})?;
        }
        let left_over = std::mem::take(&mut self.known.left_over);
        self.settle(&left_over)?;
        let journal = self.folder().journal();
        match self.known.fate {
            Fate::Absent | Fate::Running => Ok(()),
            Fate::Replayed => remove(&journal),
            Fate::Overtaken | Fate::Damaged => {
                fs::rename(&journal, self.folder().new_overtaken()).doing("rename", &journal)
            }
        }
    }

    /// Brings the file of unsettled matters up to date with the state, adding `new` ones.
    pub fn settle(&mut self, new: &[Entry]) -> Result<(), StoreError> {
        let unsettled =
            Unsettled::against(self.latest(), self.known.unsettled.entries().chain(new));
        self.set_unsettled(unsettled)
    }

    pub fn set_unsettled(&mut self, unsettled: Unsettled) -> Result<(), StoreError> {
        if unsettled != self.known.unsettled {
            unsettled.write(self.folder(), self.store.seal.as_deref())?;
            self.known.unsettled = unsettled;
        }
        Ok(())
    }

    pub fn header(&self) -> Header {
        let stored = self.known.stored.as_ref();
        Header {
            backend: self.store.backend.identity(),
            lineage: self.known.lineage.clone(),
            serial: stored.map_or(0, |stored| stored.snapshot.serial),
            base: stored.map(|stored| Digest::clone(&stored.digest)),
        }
    }

    /// Writes the state if it has changed. `announce` hears what is about to be written.
    ///
    /// After `acted`, the serial rises even if an object came back just as it was, so that the plan
    /// which did that cannot be applied twice.
    pub fn save(
        &mut self,
        state: &State,
        acted: bool,
        announce: impl FnOnce(&LazyDigest),
    ) -> Result<(), StoreError> {
        let unchanged =
            self.known.stored.as_ref().filter(|stored| !acted && stored.snapshot.state == *state);
        let snapshot = match unchanged {
            Some(stored) if stored.is_stale => {
                self.known.successor(state.clone(), self.store.dialect)
            }
            Some(_) if !self.handle.is_redirected() => return Ok(()),
            Some(stored) => stored.snapshot.clone(),
            None => self.known.successor(state.clone(), self.store.dialect),
        };
        self.put(snapshot, announce)
    }

    /// Writes a snapshot from elsewhere, with its lineage. The serial of a lineage never falls, so
    /// that no saved plan can take this state for the one that it was made from.
    pub fn adopt(&mut self, mut snapshot: Snapshot) -> Result<(), StoreError> {
        if snapshot.lineage.is_empty() {
            snapshot.lineage = self.known.lineage.clone();
        }
        if let Some(old) = self.latest() {
            if old.lineage == snapshot.lineage {
                snapshot.serial = snapshot.serial.max(old.serial);
            }
            snapshot.serial = snapshot.serial.saturating_add((old.state != snapshot.state).into());
        }
        snapshot.tool_version = self.store.dialect.version().into();
        let lineage = snapshot.lineage.clone();
        self.put(snapshot, |_| {}).map(|()| self.known.lineage = lineage)
    }

    pub fn verify(&mut self) -> Result<(), StoreError> {
        self.handle.verify()
    }

    pub fn delete(&mut self) -> Result<(), StoreError> {
        self.seal_backup()?;
        self.handle.delete().map(|()| self.known.stored = None)
    }

    fn put(
        &mut self,
        snapshot: Snapshot,
        announce: impl FnOnce(&LazyDigest),
    ) -> Result<(), StoreError> {
        log::debug!("writing the state, serial {}", snapshot.serial);
        self.seal_backup()?;
        let bytes = Arc::new(self.store.encode(&snapshot)?);
        let hashed = bytes.clone();
        let digest = LazyDigest::new(Box::new(move || Digest::of(&hashed)));
        announce(&digest);
        self.handle.write(&bytes)?;
        self.known.stored = Some(Stored { snapshot, digest, is_stale: false });
        Ok(())
    }

    /// Turning encryption on must not leave the plain state in a backup.
    fn seal_backup(&mut self) -> Result<(), StoreError> {
        if let Some(stale) = self.known.stored.as_ref().filter(|stored| stored.is_stale) {
            self.handle.back_up_as(self.store.encode(&stale.snapshot)?);
        }
        Ok(())
    }

    /// Keeps a state that could not be saved, and says where it is.
    pub fn rescue(&self, state: &State, error: StoreError, diags: &mut Diagnostics) -> Reported {
        let snapshot = self.known.successor(state.clone(), self.store.dialect);
        let kept = match self.store.encode(&snapshot).and_then(|bytes| self.write_errored(&bytes)) {
            Ok(path) => format!("The whole new state is in {}.", path.display()),
            Err(error) => format!("No copy could be kept either. {error}"),
        };
        let advice = if error.is_takeover() {
            "Do not push it over the other run's work. When that run has ended, run terrane again \
             in this folder: it names the objects that the state lacks."
        } else if self.folder().journal().exists() {
            "This run's journal has every result that was reported. Remove the cause and run \
             terrane again in this folder, which saves them. From another folder, use \"terrane \
             state push\" with the copy."
        } else {
            "Remove the cause, and save the new state with \"terrane state push\" before anything \
             else is applied."
        };
        diags.fail(Diagnostic::error("Failed to save state", format!("{error}\n\n{kept} {advice}")))
    }

    /// The temporary folder may be on another disk than a full one.
    fn write_errored(&self, bytes: &[u8]) -> Result<PathBuf, StoreError> {
        let path = &self.store.errored_path;
        write_new(path.clone(), bytes).or_else(|error| {
            let elsewhere = std::env::temp_dir().join(path.file_name().unwrap_or_default());
            write_new(elsewhere, bytes).map_err(|_| error)
        })
    }
}

/// An earlier file of that name may be the only record of an earlier run.
fn write_new(mut path: PathBuf, bytes: &[u8]) -> Result<PathBuf, StoreError> {
    if path.exists() {
        path.set_extension(format!("{}.tfstate", jiff::Timestamp::now().as_millisecond()));
    }
    let mut file = private().create_new(true).open(&path).doing("create", &path)?;
    if let Err(error) = file.write_all(bytes).and_then(|()| file.sync_data()).doing("write", &path)
    {
        return remove(&path).and(Err(error));
    }
    sync_name(&path).map(|()| path)
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.in_charge {
            self.folder().tidy();
        }
        self.store.close(&mut *self.handle);
    }
}
