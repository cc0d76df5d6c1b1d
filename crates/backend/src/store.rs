//! Reading a state, and locking it in order to change it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use terrane_diag::{Diagnostics, Reported};
use terrane_state::{Snapshot, State};
use terrane_syntax::Dialect;

use crate::error::Context;
use crate::journal::Recovery;
use crate::session::{Session, Stored, hold};
use crate::{Backend, Handle, Journal, LockInfo, StoreError};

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
}

impl Store {
    pub fn new(backend: impl Backend + 'static, dialect: Dialect) -> Self {
        let (save_interval, errored_path) = (Duration::from_secs(10), "errored.tfstate".into());
        Self { backend: Arc::new(backend), dialect, save_interval, errored_path }
    }

    /// The latest state, with the results of a crashed or running apply. Takes no lock and writes
    /// nothing. Warns of whatever a crash left unsettled.
    pub fn read(&self, diags: &mut Diagnostics) -> Result<Option<Snapshot>, Reported> {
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
        let handle = self.open(operation, locking).map_err(|error| error.report(diags))?;
        let session =
            Session::start(self.clone(), handle, !matches!(locking, Locking::Off), diags)?;
        Ok(Lock(Arc::new(Mutex::new(session))))
    }

    fn open(&self, operation: &str, locking: Locking) -> Result<Box<dyn Handle>, StoreError> {
        let started = Instant::now();
        loop {
            let info = LockInfo::new(operation, self.dialect, self.backend.location());
            let info = (!matches!(locking, Locking::Off)).then_some(&info);
            match (self.backend.open(info), locking) {
                (Err(StoreError::Locked(_)), Locking::Wait { timeout, keep_waiting })
                    if started.elapsed() < timeout && keep_waiting() =>
                {
                    std::thread::sleep(LOCK_RETRY);
                }
                (result, _) => return result,
            }
        }
    }
}

/// Reads one state file as it is, with no journal, as `show FILE` does.
pub fn read_file(path: &Path, diags: &mut Diagnostics) -> Result<Snapshot, Reported> {
    std::fs::read(path)
        .doing("read", path)
        .and_then(|bytes| Stored::decode(&bytes, path.display().to_string()))
        .map(|stored| stored.snapshot)
        .map_err(|error| error.report(diags))
}

/// The right to change a state. It is released when this and its journal have been dropped.
pub struct Lock(Arc<Mutex<Session>>);

impl Lock {
    /// The latest state, if there is one.
    pub fn read(&self) -> Option<Snapshot> {
        hold(&self.0).latest().cloned()
    }

    /// Saves a state under the next serial, unless its content is what is already stored.
    pub fn write(&self, state: State, diags: &mut Diagnostics) -> Result<(), Reported> {
        let mut session = hold(&self.0);
        session.prepare_to_write(diags)?;
        session
            .save(&state, false, |_| {})
            .map_err(|error| session.rescue(&state, error, diags))?;
        session.settle(&[]).map_err(|error| error.report(diags))
    }

    /// Starts an apply from `starting`: the stored state after the plan's refreshes and moves.
    pub fn begin(&self, starting: State, diags: &mut Diagnostics) -> Result<Journal, Reported> {
        hold(&self.0).prepare_to_write(diags)?;
        Ok(Journal::start(self.0.clone(), starting))
    }
}
