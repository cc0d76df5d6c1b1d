//! Backends that keep states on a server.
//!
//! Each is one module that declares its [`Argument`]s and implements the single steps of
//! [`Service`] and [`Slot`]. Retries, lost locks and the rules of workspaces are shared.

pub mod accounts;
pub mod argument;
mod arguments;
mod azurerm;
mod bridge;
mod claim;
mod consul;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gcs;
mod gzip;
mod hold;
pub mod hosted;
mod http;
mod kinds;
mod kubernetes;
mod objects;
mod pg;
mod retry;
mod runtime;
mod s3;
mod service;

pub use argument::Argument;
pub use arguments::{Arguments, Intent, Surroundings};
pub use bridge::{Folders, Remote};
pub use kinds::{KINDS, Kind};
pub use runtime::block_on;
pub use service::{Expected, Fault, MAX_STATE_BYTES, Patience, Service, Slot, Stored, Version};
pub use terrane_backend::workspace::Naming;
