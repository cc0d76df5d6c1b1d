//! Where states are kept: storage, locks, and the journal that survives a crash.
//!
//! A [`Store`] adds the rules that every [`Backend`] shares. `docs/state.md` says what they promise.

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
pub use error::StoreError;
pub use journal::Journal;
pub use local::{Backup, Local};
pub use seal::{Opened, Seal, SealError};
pub use store::{Lock, Locking, Store, read_file};
