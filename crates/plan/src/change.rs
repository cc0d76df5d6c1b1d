//! What is to happen to one object or output.

use serde::{Deserialize, Serialize};
use terrane_addr::{DeposedKey, ProviderConfig, ResourceInstance};
use terrane_value::{Path, Str, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    NoOp,
    Create,
    /// A data source that has to wait for apply.
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    /// Drops the object from the state and leaves it in existence.
    Forget,
}

impl Action {
    pub fn replace(create_first: bool) -> Action {
        if create_first { Action::CreateThenDelete } else { Action::DeleteThenCreate }
    }

    pub fn is_replace(self) -> bool {
        matches!(self, Action::DeleteThenCreate | Action::CreateThenDelete)
    }

    pub fn creates(self) -> bool {
        self == Action::Create || self.is_replace()
    }

    pub fn deletes(self) -> bool {
        self == Action::Delete || self.is_replace()
    }

    /// Whether the address holds an object after the action.
    pub fn leaves_object(self) -> bool {
        !matches!(self, Action::Delete | Action::Forget)
    }
}

/// Why an action was chosen, where the difference in values does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceBecauseCannotUpdate,
    ReplaceByRequest,
    ReplaceByTriggers,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}

/// How an `import` block found the object that a change starts from.
#[derive(Clone, Debug, PartialEq)]
pub enum Importing {
    Id(Str),
    Identity(Value),
}

impl Importing {
    pub fn id(&self) -> Option<&str> {
        match self {
            Importing::Id(id) => Some(id),
            Importing::Identity(_) => None,
        }
    }
}

/// The values carry their sensitive marks, from the configuration and from the schema.
/// They are never ephemeral, and write-only attributes are null.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub addr: ResourceInstance,
    pub deposed: Option<DeposedKey>,
    /// The address in the stored state, if the object has moved.
    pub moved_from: Option<ResourceInstance>,
    pub provider: ProviderConfig,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Null where there is no object.
    pub before: Value,
    pub after: Value,
    pub before_identity: Option<Value>,
    pub after_identity: Option<Value>,
    /// The attributes whose change forces a replacement.
    pub replace_paths: Vec<Path>,
    /// The provider's own data for the planned object.
    pub private: Vec<u8>,
    pub importing: Option<Importing>,
    /// The block that `-generate-config-out` wrote for an imported object.
    pub generated_config: Option<String>,
}

impl Change {
    pub fn new(
        addr: ResourceInstance,
        provider: ProviderConfig,
        action: Action,
        before: Value,
        after: Value,
    ) -> Change {
        Change {
            addr,
            deposed: None,
            moved_from: None,
            provider,
            action,
            reason: None,
            before,
            after,
            before_identity: None,
            after_identity: None,
            replace_paths: Vec::new(),
            private: Vec::new(),
            importing: None,
            generated_config: None,
        }
    }

    /// Whether a plan lists this change: it acts on the object, moves it or imports it.
    pub fn is_effective(&self) -> bool {
        self.action != Action::NoOp || self.moved_from.is_some() || self.importing.is_some()
    }
}

/// A root module output. If it is sensitive before or after, both values are marked as a whole.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputChange {
    pub action: Action,
    pub before: Value,
    pub after: Value,
    /// Whether the output is declared sensitive now.
    pub sensitive: bool,
}
