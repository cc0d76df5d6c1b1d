//! Reading a state, and locking it in order to change it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_diag::{Diagnostics, Reported};
use terrane_state::{Snapshot, State, StateError, file};
use terrane_syntax::Dialect;

use crate::error::Context;
use crate::journal::Recovery;
use crate::session::{Session, Stored};
use crate::{Backend, Handle, Journal, LockInfo, Seal, StoreError};

/// The first pause between attempts at a lock, and the steps in which a longer one is slept.
const LOCK_RETRY: Duration = Duration::from_millis(50);

/// `-lock` and `-lock-timeout`.
#[derive(Clone, Copy)]
pub enum Locking<'a> {
    Off,
    /// Fails at once if another run has the lock.
    Now,
    /// Tries until the timeout. `keep_waiting` is asked before each pause, so that the caller can
    /// say that it is waiting, and can give up on an interrupt.
    Wait {
        timeout: Duration,
        keep_waiting: &'a dyn Fn() -> bool,
    },
}

/// The state of one workspace.
#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) dialect: Dialect,
    /// How often an apply saves the state itself, besides the journal.
    pub save_interval: Duration,
    /// Where a state goes that the backend did not take.
    pub errored_path: PathBuf,
    /// Encrypts the state, its backup, its journal and a state that could not be saved.
    pub seal: Option<Arc<dyn Seal>>,
    /// Whether an emptied state counts as none: it is about to be replaced, or is a local one that
    /// the peers emptied when they moved it to a backend.
    pub may_be_emptied: bool,
    pub late_faults: LateFaults,
}

/// Faults that come too late for a result, because a lock is released when it is dropped.
#[derive(Clone, Default)]
pub struct LateFaults(Arc<Mutex<Diagnostics>>);

impl LateFaults {
    pub fn take(&self) -> Diagnostics {
        std::mem::take(&mut self.0.lock())
    }
}

impl Store {
    pub fn new(backend: impl Backend + 'static, dialect: Dialect) -> Self {
        Self::of(Arc::new(backend), dialect)
    }

    pub fn of(backend: Arc<dyn Backend>, dialect: Dialect) -> Self {
        Self {
            backend,
            dialect,
            save_interval: Duration::from_secs(10),
            errored_path: "errored.tfstate".into(),
            seal: None,
            may_be_emptied: false,
            late_faults: LateFaults::default(),
        }
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    /// The latest state, with the results of a crashed or running apply. Takes no lock and writes
    /// nothing. Warns of whatever a crash left unsettled.
    pub fn read(&self, diags: &mut Diagnostics) -> Result<Option<Snapshot>, Reported> {
        log::debug!("reading the state");
        let recovery =
            Recovery::load(self, || self.backend.read()).map_err(|error| error.report(diags))?;
        diags.extend(recovery.warnings());
        Ok(recovery.into_latest())
    }

    /// Takes the lock, reads the state, and writes back what a crashed run left in its journal.
    ///
    /// `operation` is shown to whoever finds the state locked: `OperationTypeApply`, `state-rm`.
    pub fn lock(
        &self,
        operation: &str,
        locking: Locking,
        diags: &mut Diagnostics,
    ) -> Result<Lock, Reported> {
        log::debug!("opening the state for {operation}");
        let handle = self.open(operation, locking).map_err(|error| error.report(diags))?;
        let session =
            Session::start(self.clone(), handle, !matches!(locking, Locking::Off), diags)?;
        Ok(Lock(Arc::new(Mutex::new(session))))
    }

    fn open(&self, operation: &str, locking: Locking) -> Result<Box<dyn Handle>, StoreError> {
        let (started, mut pause) = (Instant::now(), LOCK_RETRY);
        loop {
            let info = LockInfo::new(operation, self.dialect, self.backend.location());
            let info = (!matches!(locking, Locking::Off)).then_some(&info);
            match (self.backend.open(info), locking) {
                (
                    Err(error @ StoreError::Locked { .. }),
                    Locking::Wait { timeout, keep_waiting },
                ) if started.elapsed() < timeout => {
                    log::info!("the state is locked; waiting");
                    let until = (started.elapsed() + pause).min(timeout);
                    while started.elapsed() < until {
                        if !keep_waiting() {
                            return Err(error);
                        }
                        std::thread::sleep(LOCK_RETRY);
                    }
                    pause = (pause * 2).min(self.backend.lock_pause()).max(LOCK_RETRY);
                }
                (result, _) => return result,
            }
        }
    }

    pub(crate) fn close(&self, handle: &mut dyn Handle) {
        self.late_faults.0.lock().extend(handle.close().err().map(Into::into));
    }

    pub(crate) fn encode(&self, snapshot: &Snapshot) -> Result<Vec<u8>, StoreError> {
        let plain = file::encode(snapshot, self.dialect);
        match &self.seal {
            Some(seal) => seal.seal(&plain).map_err(StoreError::Unencryptable),
            None => Ok(plain),
        }
    }
}

/// Reads one state file as it is, with no journal, as `show FILE` does.
pub fn read_file(path: &Path, seal: Option<&dyn Seal>) -> Result<Snapshot, StoreError> {
    decode_file(
        terrane_diag::input::read(path).doing("read", path)?,
        path.display().to_string(),
        seal,
    )
}

/// A file that the user names need not be encrypted: `state pull` gives plain text.
pub fn decode_file(
    bytes: Vec<u8>,
    location: String,
    seal: Option<&dyn Seal>,
) -> Result<Snapshot, StoreError> {
    match file::decode(bytes.clone()) {
        Err(StateError::Encrypted) => Ok(Stored::decode(bytes, &location, seal)?.snapshot),
        result => result.map_err(|source| StoreError::Unreadable { location, source }),
    }
}

/// The right to change a state. It is released when this and its journal have been dropped.
pub struct Lock(Arc<Mutex<Session>>);

impl Lock {
    /// The latest state, if there is one.
    pub fn read(&self) -> Option<Snapshot> {
        self.0.lock().latest().cloned()
    }

    /// Saves a state under the next serial, unless its content is what is already stored.
    pub fn write(&self, state: State, diags: &mut Diagnostics) -> Result<(), Reported> {
        let mut session = self.0.lock();
        session.prepare_to_write(diags)?;
        session
            .save(&state, false, |_| {})
            .map_err(|error| session.rescue(&state, error, diags))?;
        session.settle(&[]).map_err(|error| error.report(diags))
    }

    /// Replaces the state with one from elsewhere, and takes on its lineage.
    pub fn replace(&self, snapshot: Snapshot, diags: &mut Diagnostics) -> Result<(), Reported> {
        let mut session = self.0.lock();
        session.prepare_to_write(diags)?;
        session
            .adopt(snapshot)
            .and_then(|()| session.settle(&[]))
            .map_err(|error| error.report(diags))
    }

    /// Takes over what crashes left unsettled about a state that has been copied here.
    pub fn inherit(&self, source: &Self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let (mut heir, mut source) = (self.0.lock(), source.0.lock());
        if heir.folder().0 == source.folder().0 {
            return Ok(());
        }
        heir.settle(&Vec::from_iter(source.known.unsettled.entries().cloned()))
            .and_then(|()| source.set_unsettled(Default::default()))
            .map_err(|error| error.report(diags))
    }

    /// Removes the state. A local one is backed up.
    pub fn delete(self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let mut session = self.0.lock();
        session.prepare_to_write(diags)?;
        session.delete().map_err(|error| error.report(diags))
    }

    /// Starts an apply from `starting`: the stored state after the plan's refreshes and moves.
    pub fn begin(&self, starting: State, diags: &mut Diagnostics) -> Result<Journal, Reported> {
        self.0.lock().prepare_to_write(diags)?;
        // The plan may have waited hours for its approval.
        self.0.lock().verify().map_err(|error| error.report(diags))?;
        Journal::start(self.0.clone(), starting).map_err(|error| error.report(diags))
    }
}
