//! Schemas, the provider interface and the plan contract.

pub mod builtin;
pub mod contract;

mod echo;
mod operations;
mod provider;
mod provisioner;
mod reply;
mod schema;
mod secrets;

pub use builtin::remote_state;
pub use echo::{echo_source, echoed_argument, echoing_type};
pub use operations::{ActionProgress, ListRequest, Listed};
pub use provider::{
    Applied, ApplyRequest, FunctionError, ImportTarget, Imported, Lease, MoveRequest, Opened,
    PlanRequest, Planned, Provider, Remote, Stored,
};
pub use provisioner::{CONNECTION_SCHEMA, Provisioner};
pub use reply::{Deferral, Problem, Reply};
pub use schema::*;
pub use secrets::{Hoard, Secrets};
