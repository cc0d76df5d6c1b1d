//! What a provider does besides managing objects: it lists those that exist, and runs actions.

use terrane_value::Value;

use crate::{Problem, Reply, ResourceKind};

#[derive(Clone, Copy, Debug)]
pub struct ListRequest<'a> {
    pub type_name: &'a str,
    pub config: &'a Value,
    pub include_objects: bool,
    /// The reply has at most this many results.
    pub limit: usize,
}

/// One object that a list found. The values have the schemas of the managed type of the same name.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub display_name: String,
    pub identity: Value,
    pub object: Option<Value>,
}

/// Takes each message that an action sends while it runs.
pub type ActionProgress = tokio::sync::mpsc::UnboundedSender<String>;

/// The answer of a provider that has no types of this kind.
pub(crate) fn lacking<T>(kind: ResourceKind, type_name: &str) -> Reply<T> {
    let detail = format!("This provider has no {kind} {type_name:?}.");
    Reply::failed(Problem::error(format!("Unsupported {kind}"), detail))
}
