//! Tests the engine's life cycle against a strict fake cloud, in process.
//!
//! A [scenario] is a list of edits and runs. [`check`] plays one on a [`Bench`] and judges every
//! run; [`peer`] plays one with Terraform and with terrane, and compares them.

mod bench;
pub mod fake;
mod judge;
mod limits;
pub mod peer;
mod reference;
pub mod scenario;
mod shrink;

pub use bench::{Bench, Files, Session};
pub use judge::{Tally, check};
pub use shrink::{fuzz, shrink};
