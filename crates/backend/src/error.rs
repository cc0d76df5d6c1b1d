//! What can go wrong with stored state, and how it is explained.

use std::io;
use std::path::{Path, PathBuf};

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_state::StateError;

use crate::{LockInfo, SealError};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Cannot {action} {}: {source}.", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    #[error(
        "Another run is using this state.{}\n\nLet it finish, or wait for it with \
         -lock-timeout=5m.{}",
        describe(.holder.as_deref()),
        if *.outlives_run { " If it is dead, run \"terrane force-unlock\" with the lock's ID." } else { "" }
    )]
    Locked { holder: Option<Box<LockInfo>>, outlives_run: bool },

    #[error("The lock has another ID, so it was left alone.{}", describe(.0.as_deref()))]
    OtherLock(Option<Box<LockInfo>>),

    #[error("{0} has no lock that outlives its run, so there is none to release.")]
    NoLock(String),

    #[error(
        "This run has lost its lock, which was broken or has expired, and another run has it now. \
         The state was not written.{}",
        describe(.0.as_deref())
    )]
    LockLost(Option<Box<LockInfo>>),

    #[error("Something else has changed {0} since this run read it, so it was not overwritten.")]
    Changed(String),

    #[error("Cannot {action} {location}: {reason}")]
    Server { action: Action, location: String, reason: String },

    #[error("{location} cannot be decrypted. {source}\n\nIt was left as it is.")]
    Undecryptable { location: String, source: SealError },

    #[error("The state cannot be encrypted. {0}")]
    Unencryptable(SealError),

    #[error("{0:?} cannot name a workspace. Use letters, digits, dashes and underscores.")]
    WorkspaceName(String),

    #[error("{0}")]
    NoSuchWorkspace(String),

    #[error("{location} cannot be used as a state. {source}\n\nIt was left as it is.")]
    Unreadable { location: String, source: StateError },

    #[error(
        "{} is empty, but {} is not, so a write was probably cut short. Copy the backup over the \
         state to restore it, or delete the empty file to start with no state.",
        .state.display(), .backup.display()
    )]
    Emptied { state: PathBuf, backup: PathBuf },

    #[error(
        "{0} is empty, which no state is. Restore an earlier version of it, replace it with \
         \"terrane state push\", or delete it to start with no state.\n\nIt was left as it is."
    )]
    Blank(String),

    #[error(
        "{} holds the results of an interrupted run, in a form that this version of terrane does \
         not know. Run a plan with the version that wrote it.",
        .0.display()
    )]
    UnknownJournal(PathBuf),

    #[error(
        "A run on {0} is unfinished, and its results are not in that file yet. Run a plan with \
         -state={0} first, which recovers them."
    )]
    Unrecovered(String),

    #[error(
        "Another run is changing this state, or has changed it since it was read, and one of the \
         two has -lock=false. Nothing was written. Try again when it has finished."
    )]
    Concurrent,
}

/// What a server was asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Action {
    #[error("read")]
    Read,
    #[error("write")]
    Write,
    #[error("create")]
    Create,
    #[error("delete")]
    Delete,
    #[error("list the workspaces of")]
    List,
    #[error("lock")]
    Lock,
    #[error("unlock")]
    Unlock,
}

fn describe(info: Option<&LockInfo>) -> String {
    let Some(info) = info else { return String::new() };
    let fields = [
        ("ID:", &info.id),
        ("Path:", &info.path),
        ("Operation:", &info.operation),
        ("Who:", &info.who),
        ("Version:", &info.version),
        ("Created:", &info.created),
        ("Info:", &info.info),
    ];
    let lines = fields.map(|(name, value)| format!("\n  {name:<10} {}", value.escape_debug()));
    format!("\n\nLock Info:{}", lines.concat())
}

impl StoreError {
    pub(crate) fn report(self, diags: &mut Diagnostics) -> Reported {
        diags.fail(self.into())
    }

    /// Whether another run has taken over the state, so that this one can never save it.
    pub(crate) fn is_takeover(&self) -> bool {
        matches!(self, Self::LockLost(_) | Self::Changed(_))
    }
}

impl From<StoreError> for Diagnostic {
    fn from(error: StoreError) -> Self {
        use StoreError::*;
        let summary = match error {
            Locked { .. } | Server { action: Action::Lock, .. } => "Error acquiring the state lock",
            OtherLock(_) | NoLock(_) | Server { action: Action::Unlock, .. } => {
                "Error releasing the state lock"
            }
            Server { action: Action::Read, .. } => "Failed to load state",
            Io { .. } | Server { .. } => "Failed to access the state",
            LockLost(_) | Changed(_) => "Another run has taken over the state",
            Unencryptable(_) => "Failed to save state",
            Concurrent => "State is in use",
            WorkspaceName(_) => "Invalid workspace name",
            NoSuchWorkspace(_) => "Unsupported workspace",
            _ => "Failed to load state",
        };
        Self::error(summary, error.to_string())
    }
}

/// Names the file in an I/O error.
pub(crate) trait Context<T>: Sized {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError>;

    /// The same, for a file that need not exist.
    fn if_exists(self, action: &'static str, path: &Path) -> Result<Option<T>, StoreError>;
}

impl<T> Context<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|source| StoreError::Io { action, path: path.into(), source })
    }

    fn if_exists(self, action: &'static str, path: &Path) -> Result<Option<T>, StoreError> {
        terrane_diag::input::if_exists(self).doing(action, path)
    }
}
