//! Write a provider for terrane, Terraform and OpenTofu in Rust. `docs/providers/sdk.md` is the tutorial.
//!
//! A [`Table`] of [`Field`]s gives a type's schema, and the mapping to and from the JSON of its API.
//! A [`Resource`] makes the calls. The SDK validates, plans, and decides what is stored.

pub mod check;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod harness;
pub mod same;

mod access;
mod call;
mod convert;
mod data;
mod error;
mod function;
mod planning;
mod provider;
mod resource;
mod rest;
mod schema;
mod table;

pub use access::Access;
pub use call::Call;
pub use call::context::Context;
pub use call::deadline::{Deadline, Progress};
pub use convert::{merge_patch, plain_json};
pub use data::{DataSource, Ephemeral};
pub use error::{Error, Found, Result};
pub use function::Function;
pub use provider::reference::reference_of;
pub use provider::serve::serve;
pub use provider::{Api, Builder, Environment, Identities, Provider, Setup};
pub use resource::{Plan, RawResource, Resource};
pub use rest::{Endpoint, Rest};
pub use schema::{Identity, Operation, Schema, minutes};
pub use table::kinds::*;
pub use table::{Convention, Field, Naming, Table};

pub use async_trait::async_trait;
pub use serde_json::{Value as Json, json};
pub use terrane_net as net;
pub use terrane_provider::{self as protocol, Deferral};
pub use terrane_value::{self as value, Type, Value};

/// Everything that a file of resources usually needs.
pub mod prelude {
    pub use crate::table::kinds::*;
    pub use crate::{
        Access, Call, Convention, DataSource, Ephemeral, Error, Field, Found, Function, Json,
        Naming, Operation, Plan, Progress, Resource, Rest, Result, Schema, Setup, Table, Type,
        Value, check, json, minutes, same,
    };
}
