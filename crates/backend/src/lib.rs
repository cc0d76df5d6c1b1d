//! Where states are kept: storage, locks, and the journal that survives a crash.
//!
//! A [`Store`] adds the rules that every [`Backend`] shares. `docs/state/README.md` says what they promise.

mod backend;
mod error;
mod folder;
mod journal;
mod local;
mod seal;
mod session;
mod store;
pub mod workspace;

pub use backend::{Backend, Handle, LockInfo};
pub use error::{Action, StoreError};
pub use folder::{awaits_recovery, write_private};
pub use journal::Journal;
#[cfg(fuzzing)]
pub use journal::fuzzing;
pub use local::{Backup, Local};
pub use seal::{Opened, Seal, SealError};
pub use store::{LateFaults, Lock, Locking, Store, decode_file, read_file};
