//! What can go wrong with stored state, and how it is explained.

use std::io;
use std::path::{Path, PathBuf};

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_state::StateError;

use crate::LockInfo;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Cannot {action} {}: {source}.", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    #[error(
        "Another run is using this state.{}\n\nLet it finish, or wait for it with \
         -lock-timeout=5m.",
        holder(.0.as_deref())
    )]
    Locked(Option<Box<LockInfo>>),

    #[error("{location} cannot be used as a state. {source}\n\nIt was left as it is.")]
    Unreadable { location: String, source: StateError },

    #[error(
        "{} is empty, but {} is not, so a write was probably cut short. Copy the backup over the \
         state to restore it, or delete the empty file to start with no state.",
        .state.display(), .backup.display()
    )]
    Emptied { state: PathBuf, backup: PathBuf },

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

fn holder(info: Option<&LockInfo>) -> String {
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
        let summary = match self {
            Self::Io { .. } => "Failed to access the state",
            Self::Locked(_) => "Error acquiring the state lock",
            Self::Concurrent => "State is in use",
            _ => "Failed to load state",
        };
        diags.fail(Diagnostic::error(summary, self.to_string()))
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
        match self {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).doing(action, path),
        }
    }
}
