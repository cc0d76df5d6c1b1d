//! The state: its model, its file format, and the entries that change it.
//!
//! This crate does no I/O, and does not know provider schemas: stored attributes stay raw JSON.

mod checks;
mod entry;
pub mod file;
mod format3;
mod model;
mod object;
mod raw;
mod wire;

pub use checks::{CheckKind, CheckObject, CheckResult, CheckStatus};
pub use entry::{Entry, Haste, Operation, RecordError, Recorder, Ticket};
pub use file::StateError;
pub use model::{InstanceState, OutputValue, ResourceState, Snapshot, State};
pub use object::{Attributes, Object};
pub use raw::{Extra, RawJson};
