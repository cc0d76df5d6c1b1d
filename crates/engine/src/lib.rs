//! Validate, plan and apply, with all I/O behind traits.
//!
//! A [`Blueprint`](blueprint::Blueprint) holds what a configuration declares and what waits for
//! what. Each phase is a [`Run`](run::Run) that fills fresh cells in that order.

mod apply;
mod blueprint;
mod engine;
mod eval;
mod host;
mod inspect;
mod object;
mod order;
mod plan;
mod run;
mod validate;

pub use engine::{Engine, Inputs, PlanOptions, Project};
pub use host::stand_in::{StandIns, Supplied};
pub use host::{Host, Launcher, Observer, Parallelism};
pub use inspect::console::Console;
pub use inspect::outline::{outline_apply, outline_destruction};
pub use inspect::twins::MovedBlocks;
pub use plan::{Generated, Query, Rounds};
