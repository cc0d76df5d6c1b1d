//! Progress of a run as a whole, where an [`Event`](crate::Event) is about one object.

use std::time::Duration;

use crate::{Action, Activity, Operation, Plan};

#[derive(Clone, Copy, Debug)]
pub enum Milestone<'a> {
    /// Planning will read this many stored objects, besides those that it imports.
    Refreshing {
        objects: usize,
    },
    Planned(&'a Plan),
    Applying(&'a Plan),
    /// One of the plan's [steps](Plan::is_step) has ended.
    Stepped {
        succeeded: bool,
    },
    /// The chain of waits that ended last. Only an observer that keeps time is told.
    CriticalPath(&'a [Leg]),
}

/// A link of a critical path.
#[derive(Clone, Debug, PartialEq)]
pub struct Leg {
    pub work: Work,
    pub subject: String,
    /// From the end of the leg before it, so with any wait for a turn.
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    Validate,
    Configure,
    Evaluate,
    Plan,
    Refresh,
    Read,
    Import,
    Create,
    Update,
    Delete,
    Forget,
    Invoke,
    Open,
    Renew,
    Close,
    Provision,
}

impl From<Activity<'_>> for Work {
    fn from(activity: Activity) -> Self {
        match activity {
            Activity::Refresh => Self::Refresh,
            Activity::Read => Self::Read,
            Activity::Create => Self::Create,
            Activity::Update => Self::Update,
            Activity::Delete => Self::Delete,
            Activity::PrepareImport { .. } | Activity::Import { .. } | Activity::Adopt { .. } => {
                Self::Import
            }
            Activity::Invoke { .. } => Self::Invoke,
            Activity::Open => Self::Open,
            Activity::Renew => Self::Renew,
            Activity::Close => Self::Close,
            Activity::Provision { .. } => Self::Provision,
        }
    }
}

impl Plan {
    /// Whether an operation does something that the plan announces. A replacement is two steps.
    pub fn is_step(&self, operation: &Operation) -> bool {
        match *operation {
            Operation::Write { change, .. } => {
                let change = &self.changes[change];
                change.action != Action::NoOp || change.importing.is_some()
            }
            Operation::Delete { .. } | Operation::Invoke { .. } => true,
            Operation::Evaluate { .. } | Operation::Expand { .. } | Operation::Barrier => false,
        }
    }
}
