//! What a provider does besides managing objects: it lists those that exist, and runs actions.

use terrane_value::Value;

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
