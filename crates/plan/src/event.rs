//! Progress of a run, as data for a view to show.

use std::time::Duration;

use terrane_addr::{DeposedKey, ResourceInstance};
use terrane_value::Value;

use crate::Trigger;

#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub addr: &'a ResourceInstance,
    pub deposed: Option<DeposedKey>,
    pub activity: Activity<'a>,
    pub stage: Stage<'a>,
    /// The object as it is at this stage, with its marks; null or absent where there is none.
    pub object: Option<&'a Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity<'a> {
    Refresh,
    Read,
    Create,
    Update,
    Delete,
    /// Looks up an existing object while planning. Without an ID, the event's object is the identity.
    PrepareImport {
        id: Option<&'a str>,
    },
    /// Adopts the object while applying.
    Import {
        id: Option<&'a str>,
    },
    /// Looks up an existing object for the `import` command.
    Adopt {
        id: &'a str,
    },
    /// Runs an action. `failure` is empty until the stage says that it has failed.
    Invoke {
        trigger: Option<&'a Trigger>,
        failure: &'a str,
    },
    Open,
    Renew,
    Close,
    /// Runs between the start and the end of a create or delete.
    Provision {
        provisioner: &'a str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage<'a> {
    Started,
    /// A line that a provisioner printed, or a message from an action.
    Output(&'a str),
    Finished(Duration),
    Failed(Duration),
}
