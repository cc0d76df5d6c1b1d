//! The result of planning.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use terrane_addr::{Pattern, ResourceInstance};
use terrane_state::{CheckResult, State};
use terrane_value::{Path, Str, Value};

use crate::explanation::Setting;
use crate::{Action, Change, Invocation, Operations, OutputChange, PutOff};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

/// The part of a project that a run covers.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Selection {
    #[default]
    All,
    /// These objects, and what they depend on.
    Only(Vec<Pattern>),
    /// Everything but these objects and what depends on them.
    Except(Vec<Pattern>),
}

impl Selection {
    /// Whether an address is taken in for its own sake, and not for what depends on it.
    pub fn names(&self, addr: &ResourceInstance) -> bool {
        let listed = |targets: &[Pattern]| targets.iter().any(|target| target.contains(addr));
        match self {
            Selection::All => true,
            Selection::Only(targets) => listed(targets),
            Selection::Except(targets) => !listed(targets),
        }
    }
}

/// An attribute that the configuration of a changing object or output reads.
/// Drift is shown only where it touches one of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelevantAttribute {
    /// Without a key when the reference names the whole resource.
    pub resource: ResourceInstance,
    pub path: Path,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub mode: PlanMode,
    pub selection: Selection,
    pub timestamp: Timestamp,
    /// The root variables that were set, as given: unconverted, and without defaults or marks.
    pub variables: BTreeMap<Str, Value>,
    /// The ephemeral variables that were set. Their values are not kept, so apply needs them again.
    pub ephemeral_variables: BTreeSet<Str>,
    /// Where each variable that was set got its value.
    pub settings: BTreeMap<Str, Setting>,
    /// The data sources as they were stored, before this plan read them again.
    pub earlier_reads: State,
    /// The stored state after moves, upgrades, refreshes, imports and data reads.
    pub prior_state: State,
    /// One for each managed object and each deferred read, sorted by address and deposed key.
    pub changes: Vec<Change>,
    /// The stored address of each object that has moved, by its new one. `changes` may hide these.
    pub moves: BTreeMap<ResourceInstance, ResourceInstance>,
    /// Objects that do not change were taken from the state, unread.
    pub trusts_state: bool,
    /// What refreshing found: updates, deletes, and no-ops for objects that only moved.
    pub drift: Vec<Change>,
    /// Sorted by trigger, and then by address.
    pub invocations: Vec<Invocation>,
    pub outputs: BTreeMap<Str, OutputChange>,
    pub relevant_attributes: Vec<RelevantAttribute>,
    pub checks: Vec<CheckResult>,
    pub operations: Operations,
    /// Empty but in a round of a converging apply, whose plans are never saved.
    pub put_off: PutOff,
    /// Planning failed: the changes are those found until then, and cannot be applied.
    pub errored: bool,
}

impl Plan {
    /// Whether applying would change anything. The text of a plan and its exit status both use this.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(Change::is_effective)
            || !self.invocations.is_empty()
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || (self.mode == PlanMode::RefreshOnly && !self.drift.is_empty())
    }

    /// Where the change to an instance's current object is.
    pub fn position_of(&self, addr: &ResourceInstance) -> Option<usize> {
        self.changes.binary_search_by(|it| (&it.addr, it.deposed).cmp(&(addr, None))).ok()
    }

    pub fn is_applyable(&self) -> bool {
        !self.errored && self.has_changes()
    }

    /// Whether applying leaves nothing for a further plan.
    pub fn is_complete(&self) -> bool {
        !self.errored && self.selection == Selection::All && self.put_off.is_empty()
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals { invoked: self.invocations.len(), ..Totals::default() };
        for change in &self.changes {
            totals.imported += usize::from(change.importing.is_some());
            totals.added += usize::from(change.action.creates());
            totals.changed += usize::from(change.action == Action::Update);
            totals.destroyed += usize::from(change.action.deletes());
            totals.forgotten += usize::from(change.action == Action::Forget);
        }
        totals
    }
}

/// Counts of managed objects and of actions, planned or done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub imported: usize,
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub forgotten: usize,
    pub invoked: usize,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, more: Totals) {
        self.imported += more.imported;
        self.added += more.added;
        self.changed += more.changed;
        self.destroyed += more.destroyed;
        self.forgotten += more.forgotten;
        self.invoked += more.invoked;
    }
}
