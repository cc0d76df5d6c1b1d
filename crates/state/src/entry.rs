//! Changes to a state, and the trait through which an apply records them.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use terrane_addr::{DeposedKey, ProviderConfig, ResourceInstance};
use terrane_value::Str;

use crate::{CheckResult, Object, OutputValue, wire};

/// A call to a provider that has side effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// Each entry says what is now true, not what changed, so replaying it twice does no harm.
/// It serialises as the journal stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "wire::Entry", try_from = "wire::Entry")]
pub enum Entry {
    /// The call is about to be made.
    Intent {
        addr: ResourceInstance,
        deposed: Option<DeposedKey>,
        operation: Operation,
    },
    /// Sets an object or, with none, removes it. Settles the intent at that address and key.
    Put {
        addr: ResourceInstance,
        deposed: Option<DeposedKey>,
        provider: ProviderConfig,
        object: Option<Arc<Object>>,
    },
    Output {
        name: Str,
        value: Option<OutputValue>,
    },
    Checks(Option<Vec<CheckResult>>),
}

/// Stands for one group of entries, and for all that were appended before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// Entries could not be made durable, so no further operation should start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RecordError(pub String);

/// How soon entries must reach the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Haste {
    Now,
    /// They can wait a moment for a write that others ask for.
    Soon,
}

/// The engine's only way to change state.
#[async_trait]
pub trait Recorder: Send + Sync {
    /// Adds entries, in order, that a crash keeps all or none of. Returns at once.
    ///
    /// They count towards the final state even if they cannot be made durable.
    fn append(&self, entries: Vec<Entry>) -> Ticket;

    /// Waits until the ticket's entries would survive a crash. Waiters share one write.
    async fn durable(&self, ticket: Ticket, haste: Haste) -> Result<(), RecordError>;
}
