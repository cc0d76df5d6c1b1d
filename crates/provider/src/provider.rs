//! What the engine asks of a provider, wherever it runs.

use std::collections::BTreeMap;
use std::time::SystemTime;

use async_trait::async_trait;
use terrane_value::{Path, Str, Value};

use crate::{ActionProgress, ListRequest, Listed, Reply, ResourceKind};

/// One provider configuration. Marks on values going in are ignored; values coming out are unmarked and conform to
/// the schema. Dropping it ends the provider without making the caller wait.
#[async_trait]
pub trait Provider: Send + Sync {
    async fn validate_config(&self, config: &Value) -> Reply<()>;

    /// Says, before `configure`, that the caller can put off an object whose call gives a
    /// [deferring](crate::Problem::deferring) error. Plugins give none unless they are told.
    fn allow_deferral(&self) {}

    async fn configure(&self, config: &Value, tool_version: &str) -> Reply<()>;

    async fn validate_resource(
        &self,
        kind: ResourceKind,
        type_name: &str,
        config: &Value,
    ) -> Reply<()>;

    /// Decodes a stored object that was written at schema `version` into today's schema.
    async fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: Stored<'_>,
    ) -> Reply<Value>;

    async fn upgrade_identity(&self, type_name: &str, version: u64, json: &str) -> Reply<Value>;

    /// A null value in the reply says that the object is gone.
    async fn read(&self, type_name: &str, current: &Remote, meta: Option<&Value>) -> Reply<Remote>;

    async fn plan(&self, request: PlanRequest<'_>) -> Reply<Planned>;

    /// The reply keeps its value beside errors: a failed call may still have made or changed an object.
    async fn apply(&self, request: ApplyRequest<'_>) -> Reply<Applied>;

    async fn import(&self, type_name: &str, target: ImportTarget<'_>) -> Reply<Vec<Imported>>;

    async fn move_state(&self, request: MoveRequest<'_>) -> Reply<Remote>;

    async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        meta: Option<&Value>,
    ) -> Reply<Value>;

    async fn open_ephemeral(&self, type_name: &str, config: &Value) -> Reply<Opened>;

    async fn renew_ephemeral(&self, type_name: &str, private: &[u8]) -> Reply<Lease>;

    async fn close_ephemeral(&self, type_name: &str, private: &[u8]) -> Reply<()>;

    /// The arguments that would describe an object. `None` if the provider leaves that to its caller.
    async fn generate_config(&self, _type_name: &str, _object: &Value) -> Option<Reply<Value>> {
        None
    }

    async fn plan_action(&self, type_name: &str, _config: &Value) -> Reply<()> {
        Reply::unsupported(ResourceKind::Action, type_name)
    }

    async fn invoke_action(
        &self,
        type_name: &str,
        _config: &Value,
        _progress: ActionProgress,
    ) -> Reply<()> {
        Reply::unsupported(ResourceKind::Action, type_name)
    }

    async fn list(&self, request: ListRequest<'_>) -> Reply<Vec<Listed>> {
        Reply::unsupported(ResourceKind::List, request.type_name)
    }

    /// Blocks, because evaluation is synchronous. The runtime must have a worker that is free to do the I/O.
    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError>;

    /// Asks the calls in flight to return early.
    async fn stop(&self);
}

/// An object as a provider sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub value: Value,
    /// The provider's own notes, which pass through every call unread.
    pub private: Vec<u8>,
    pub identity: Option<Value>,
}

impl Remote {
    /// An object with no private data and no identity.
    pub fn new(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

/// An object's attributes as a state file has them.
#[derive(Clone, Copy, Debug)]
pub enum Stored<'a> {
    Json(&'a str),
    /// The flat map of states written before Terraform 0.12.
    Flat(&'a BTreeMap<String, String>),
}

#[derive(Clone, Copy, Debug)]
pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Remote,
    pub proposed: &'a Value,
    pub config: &'a Value,
    pub meta: Option<&'a Value>,
}

#[derive(Clone, Debug)]
pub struct Planned {
    pub object: Remote,
    pub requires_replace: Vec<Path>,
    /// The provider is built on the older SDK, which cannot keep the contract exactly.
    pub legacy: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ApplyRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Value,
    pub planned: &'a Remote,
    pub config: &'a Value,
    pub meta: Option<&'a Value>,
}

#[derive(Clone, Debug)]
pub struct Applied {
    pub object: Remote,
    pub legacy: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ImportTarget<'a> {
    Id(&'a str),
    Identity(&'a Value),
}

#[derive(Clone, Debug)]
pub struct Imported {
    pub type_name: Str,
    pub object: Remote,
}

#[derive(Clone, Copy, Debug)]
pub struct MoveRequest<'a> {
    /// In full, as `host/namespace/name`.
    pub source_provider: &'a str,
    pub source_type: &'a str,
    pub source_version: u64,
    pub source: Stored<'a>,
    pub source_private: &'a [u8],
    /// The identity's schema version, and its JSON.
    pub source_identity: Option<(u64, &'a str)>,
    pub target_type: &'a str,
}

#[derive(Clone, Debug)]
pub struct Opened {
    pub value: Value,
    pub lease: Lease,
}

/// What keeps an ephemeral resource open.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    /// The position of the argument at fault, from zero.
    pub argument: Option<usize>,
    pub message: String,
}
