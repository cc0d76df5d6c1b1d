//! What a place that keeps a state must do. It deals in bytes, and never looks inside them.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use terrane_diag::Diagnostic;
use terrane_syntax::Dialect;

use crate::StoreError;

/// The stored state of one workspace.
pub trait Backend: Send + Sync {
    /// Where the state is read from, for people.
    fn location(&self) -> String;

    /// Ties a journal to this backend and workspace. It stays the same when the project moves.
    fn identity(&self) -> String;

    /// The folder on this machine for the journal.
    fn recovery_folder(&self) -> PathBuf;

    /// The state, if there is one, without a lock.
    fn read(&self) -> Result<Option<Vec<u8>>, StoreError>;

    /// Whether having no state here counts as having an empty one, which the peers would write.
    fn starts_empty(&self) -> bool {
        false
    }

    /// Prepares to write. With `lock`, takes the lock or fails at once with [`StoreError::Locked`].
    fn open(&self, lock: Option<&LockInfo>) -> Result<Box<dyn Handle>, StoreError>;

    /// The longest pause between two attempts at a lock that is taken.
    fn lock_pause(&self) -> Duration;

    /// Releases the lock with this ID, whoever holds it.
    fn force_unlock(&self, id: &str) -> Result<(), StoreError>;
}

/// Access for one run. It ends with [`Self::close`].
pub trait Handle: Send {
    fn read(&mut self) -> Result<Option<Vec<u8>>, StoreError>;

    /// Replaces the state durably. After a crash, a read gives all of the old bytes or of the new.
    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError>;

    /// Whether the state that was read is not yet in the place that is written.
    fn is_redirected(&self) -> bool {
        false
    }

    /// Keeps these bytes, in place of the stored ones, if the first write makes a backup.
    fn back_up_as(&mut self, _bytes: Vec<u8>) {}

    /// Fails if another run has taken the lock or changed the state since it was read.
    fn verify(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Removes the state.
    fn delete(&mut self) -> Result<(), StoreError>;

    /// What the user should know of how the lock was taken.
    fn warning(&self) -> Option<Diagnostic> {
        None
    }

    /// Releases the lock, unless dropping does.
    fn close(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Who holds a lock, in the form that the peers read and write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
}

impl LockInfo {
    pub fn new(operation: &str, dialect: Dialect, path: String) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.into(),
            info: concat!("terrane ", env!("CARGO_PKG_VERSION")).into(),
            who: terrane_os::process::owner(),
            version: dialect.version().into(),
            created: jiff::Timestamp::now().to_string(),
            path,
        }
    }

    /// Some servers replace a lock's ID, and others its time.
    pub fn is_same_lock(&self, other: &Self) -> bool {
        let time = |info: &Self| info.created.parse::<jiff::Timestamp>().ok();
        self.id == other.id || (self.who == other.who && time(self) == time(other))
    }
}
