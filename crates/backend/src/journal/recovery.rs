//! Reading a state together with whatever a crashed or running apply has recorded.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use terrane_diag::Diagnostic;
use terrane_state::{Entry, Snapshot, State};
use terrane_syntax::Dialect;

use super::format::Contents;
use super::unsettled::{Ledger, Unsettled};
use crate::error::Context;
use crate::folder::RecoveryFolder;
use crate::session::Stored;
use crate::{Store, StoreError};

/// What was found to have become of the last journal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Absent,
    /// Its apply is still going.
    Running,
    Replayed,
    /// Replayed as far as a damaged line that has intact ones after it.
    Damaged,
    /// The state has moved on, so it was not replayed.
    Overtaken,
}

pub(crate) struct Recovery {
    pub folder: RecoveryFolder,
    pub stored: Option<Stored>,
    /// The stored lineage, or the one that the first save will have.
    pub lineage: String,
    pub fate: Fate,
    /// The state with the journal's results, where they change it.
    pub replayed: Option<Snapshot>,
    /// The journal's operations in flight, and its objects that were not replayed.
    pub left_over: Vec<Entry>,
    /// What earlier journals left.
    pub unsettled: Unsettled,
}

impl Recovery {
    pub fn load(
        store: &Store,
        read_state: impl FnOnce() -> Result<Option<Vec<u8>>, StoreError>,
    ) -> Result<Self, StoreError> {
        let folder = RecoveryFolder(store.backend.recovery_folder());
        let path = folder.journal();
        // Opened before the state is read and read after it, a running apply's journal has announced
        // whichever state we got, and can still be read if the apply ends in between.
        let journal = File::open(&path).if_exists("read", &path)?;
        let bytes = match read_state() {
            Err(StoreError::Emptied { .. } | StoreError::Blank(_)) if store.may_be_emptied => None,
            result => result?,
        };
        let seal = store.seal.as_deref();
        let stored = bytes
            .map(|bytes| Stored::decode(bytes, &store.backend.location(), seal))
            .transpose()?;
        let lineage = stored.as_ref().map(|stored| stored.snapshot.lineage.clone());
        let mut recovery = Self {
            lineage: lineage.filter(|lineage| !lineage.is_empty()).unwrap_or_else(new_lineage),
            unsettled: Unsettled::read(&folder, seal)?,
            folder,
            stored,
            fate: Fate::Absent,
            replayed: None,
            left_over: Vec::new(),
        };
        if let Some(mut file) = journal {
            let running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
                || file.metadata().doing("read", &path)?.nlink() == 0;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).doing("read", &path)?;
            recovery.replay(Contents::parse(&bytes, &path, seal)?, store);
            if running {
                (recovery.fate, recovery.left_over) = (Fate::Running, Vec::new());
            }
        }
        Ok(recovery)
    }

    fn replay(&mut self, journal: Contents, store: &Store) {
        let digest = self.stored.as_ref().map(|stored| &*stored.digest);
        let header = journal.header.filter(|header| {
            let continued =
                header.base.as_ref() == digest || digest.is_some_and(|d| journal.saves.contains(d));
            continued && header.backend == store.backend.identity()
        });
        let before = self.latest().map(|snapshot| snapshot.state.clone()).unwrap_or_default();
        let mut state = before.clone();
        journal.entries.iter().for_each(|entry| state.apply(entry.clone()));
        let changed = state != before;
        // A state that already has everything is one that a recovery wrote just before it was killed.
        self.fate = match header {
            None if changed => Fate::Overtaken,
            _ if !journal.stranded.is_empty() => Fate::Damaged,
            _ => Fate::Replayed,
        };
        if let Some(header) = header.filter(|_| changed) {
            self.lineage = header.lineage;
            self.replayed = Some(self.successor(state, store.dialect));
        }
        let mut ledger = Ledger::default();
        journal.entries.iter().chain(&journal.stranded).for_each(|entry| ledger.note(entry));
        let lacking = Unsettled::against(self.latest(), ledger.objects());
        self.left_over = lacking.entries().chain(ledger.intents()).cloned().collect();
    }

    pub fn latest(&self) -> Option<&Snapshot> {
        self.replayed.as_ref().or(self.stored.as_ref().map(|stored| &stored.snapshot))
    }

    pub fn into_latest(self) -> Option<Snapshot> {
        self.replayed.or(self.stored.map(|stored| stored.snapshot))
    }

    /// The snapshot that follows the stored one.
    pub fn successor(&self, state: State, dialect: Dialect) -> Snapshot {
        let serial =
            self.stored.as_ref().map_or(0, |stored| stored.snapshot.serial).saturating_add(1);
        Snapshot {
            lineage: self.lineage.clone(),
            serial,
            tool_version: dialect.version().into(),
            state,
        }
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        let folder = self.folder.0.display();
        let news = match self.fate {
            Fate::Replayed if self.replayed.is_some() => Some(Diagnostic::warning(
                "Recovered the results of an interrupted run",
                "The last apply ended before it had saved the state. Every result that it reported \
                 was in its journal and is included here. Other tools see them once terrane has run \
                 a plan or an apply.",
            )),
            Fate::Damaged => Some(Diagnostic::warning(
                "The journal of an interrupted run is damaged",
                format!(
                    "Its results up to the damage are included here. At least one record cannot be \
                     read, so look for objects that the run made and that the state lacks. The \
                     journal is in {folder}."
                ),
            )),
            Fate::Overtaken => Some(Diagnostic::warning(
                "The state has moved on since an interrupted run",
                format!(
                    "An apply ended before it had saved the state, and something else has changed \
                     the state since, so its results were not replayed. Its journal stays in \
                     {folder} for as long as it has objects that the state lacks."
                ),
            )),
            _ => None,
        };
        // The journal's own operations in flight are named even if the state now has their address.
        let mut unsettled = Unsettled::against(self.latest(), self.unsettled.entries());
        unsettled.extend(&self.left_over);
        news.into_iter().chain(unsettled.warnings(&self.folder)).collect()
    }
}

fn new_lineage() -> String {
    uuid::Uuid::new_v4().to_string()
}
