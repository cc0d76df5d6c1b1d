//! What differs between operating systems, and all unsafe code.
//!
//! Other crates use only what the standard library and tokio offer on every Unix.
#![allow(unsafe_code)]

pub mod allocator;
pub mod desktop;
pub mod file;
pub mod process;
pub mod socket;
pub mod terminal;
