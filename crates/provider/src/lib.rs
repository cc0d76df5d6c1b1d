//! Schemas, the provider interface and the plan contract.

pub mod builtin;
pub mod contract;
pub mod remote_state;

mod block;
mod catalog;
mod coerce;
mod echo;
mod flagged;
mod operations;
mod provider;
mod provisioner;
mod reply;
mod secrets;

pub use block::{Attribute, Block, Member, NestedBlock, NestedType, Nesting};
pub use catalog::{
    Capabilities, FunctionParameter, FunctionSignature, IdentitySchema, ProviderSchema,
    ResourceKind, ResourceSchema,
};
pub use echo::echoed_argument;
pub use operations::{ActionProgress, ListRequest, Listed};
pub use provider::{
    Applied, ApplyRequest, FunctionError, ImportTarget, Imported, Lease, MoveRequest, Opened,
    PlanRequest, Planned, Provider, Remote, Stored,
};
pub use provisioner::{CONNECTION_SCHEMA, Provisioner};
pub use reply::{Deferral, Problem, Reply};
pub use secrets::Secrets;
