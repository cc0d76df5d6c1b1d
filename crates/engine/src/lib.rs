//! Validate, plan and apply, with all I/O behind traits.
//!
//! A [`Blueprint`](blueprint::Blueprint) holds what a configuration declares and what waits for
//! what. Each phase is a [`Run`](run::Run) that fills fresh cells in that order.

mod apply;
mod blueprint;
mod console;
mod engine;
mod eval;
mod explain;
mod generated;
mod host;
mod likeness;
mod object;
mod order;
mod outline;
mod plan;
mod providers;
mod replay;
mod run;
mod schedule;
mod stand_in;
mod timing;
mod twins;
mod validate;

pub use console::Console;
pub use engine::{Engine, Inputs, PlanOptions, Project};
pub use host::{Host, Launcher, Observer};
pub use outline::{outline_apply, outline_destruction};
pub use plan::{Generated, Query, Rounds};
pub use stand_in::{StandIns, Supplied};
pub use twins::MovedBlocks;
