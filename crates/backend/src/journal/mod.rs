//! The journal: written during an apply, and read by whatever runs after a crash.

mod cipher;
mod format;
#[cfg(fuzzing)]
pub mod fuzzing;
mod log;
mod recorder;
mod recovery;
mod unsettled;

pub(crate) use format::{Digest, Header};
pub use recorder::Journal;
pub(crate) use recovery::{Fate, Recovery};
pub(crate) use unsettled::Unsettled;
