//! Backends that keep states on a server.
//!
//! Each is one module that declares its [`Argument`]s and implements the single steps of
//! [`Service`] and [`Slot`]. Retries, lost locks and the rules of workspaces are shared.

mod access;
mod backends;
#[cfg(fuzzing)]
pub mod fuzzing;
mod service;
mod settings;

pub use access::bridge::{Folders, Remote};
pub use access::runtime::block_on;
pub use backends::{KINDS, Kind, hosted};
pub use service::{Expected, Fault, MAX_STATE_BYTES, Patience, Service, Slot, Stored, Version};
pub use settings::argument::Argument;
pub use settings::arguments::{Arguments, Intent, Surroundings};
pub use settings::{accounts, argument};
pub use terrane_backend::workspace::Naming;
