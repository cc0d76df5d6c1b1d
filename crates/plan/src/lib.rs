//! Changes, their ordering graph and the plan file.

mod change;
mod event;
pub mod explanation;
pub mod file;
mod graph;
mod guard;
mod invocation;
mod listing;
mod milestone;
mod operations;
mod outline;
mod plan;
mod put_off;
pub mod report;

pub use change::{Action, Change, Importing, OutputChange, Reason};
pub use event::{Activity, Event, Stage};
pub use graph::{Graph, Vertex};
pub use guard::{Guard, Loss, Stakes};
pub use invocation::{Invocation, Timing, Trigger};
pub use listing::{Adoption, Found, Listing, QueryEvent};
pub use milestone::{Leg, Milestone, Work};
pub use operations::{Item, Operation, Operations};
pub use outline::{Role, Step};
pub use plan::{Plan, PlanMode, RelevantAttribute, Selection, Totals};
pub use put_off::{PutOff, Wait};
