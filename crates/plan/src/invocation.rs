//! The runs of actions that a plan calls for.

use serde::{Deserialize, Serialize};
use terrane_addr::{ProviderConfig, ResourceInstance};
use terrane_value::Value;

use crate::Plan;

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub addr: ResourceInstance,
    pub provider: ProviderConfig,
    /// With its sensitive marks. Write-only arguments are null.
    pub config: Value,
    /// Absent when the user asked for it with `-invoke`.
    pub trigger: Option<Trigger>,
}

/// Those of one instance sort in the order in which their actions run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trigger {
    pub resource: ResourceInstance,
    pub timing: Timing,
    /// Which `action_trigger` block of the resource, and which of its actions.
    pub block: usize,
    pub position: usize,
    /// Whether the resource is created or replaced, rather than updated.
    pub creates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Timing {
    Before,
    After,
}

impl Invocation {
    pub fn timing(&self) -> Option<Timing> {
        Some(self.trigger.as_ref()?.timing)
    }
}

impl Plan {
    /// The positions of the invocations that a change to an instance triggers, in their order.
    pub fn triggered_by(&self, addr: &ResourceInstance) -> std::ops::Range<usize> {
        let order = |it: &Invocation| it.trigger.as_ref().map(|it| &it.resource).cmp(&Some(addr));
        let start = self.invocations.partition_point(|it| order(it).is_lt());
        start..self.invocations.partition_point(|it| order(it).is_le())
    }
}
