//! What a provider declares, and what follows from that for a value.

mod block;
mod catalog;
mod coerce;
mod flagged;

pub use block::{Attribute, Block, Member, NestedBlock, NestedType, Nesting};
pub use catalog::{
    Capabilities, FunctionParameter, FunctionSignature, IdentitySchema, ProviderSchema,
    ResourceKind, ResourceSchema,
};
