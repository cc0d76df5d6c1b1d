//! Backends that keep states on a server.
//!
//! Each is one module that declares its [`Argument`]s and implements the single steps of
//! [`Service`] and [`Slot`]. Retries, lost locks and the rules of workspaces are shared.

pub mod argument;
mod arguments;
mod kinds;
mod runtime;
mod service;

pub use argument::Argument;
pub use arguments::{Arguments, Surroundings};
pub use kinds::{KINDS, Kind};
pub use runtime::block_on;
pub use service::{Expected, Fault, Naming, Patience, Service, Slot, Stored, Version};
