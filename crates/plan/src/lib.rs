//! Changes, their ordering graph and the plan file.

mod change;
mod event;
pub mod file;
mod graph;
mod operations;
mod plan;

pub use change::{Action, Change, Importing, OutputChange, Reason};
pub use event::{Activity, Event, Stage};
pub use graph::{Graph, Vertex};
pub use operations::{Item, Operation, Operations};
pub use plan::{Plan, PlanMode, RelevantAttribute, Selection, Totals};
