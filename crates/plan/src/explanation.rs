//! Why a plan does what it does: causes, each linked to those behind it.
//!
//! Changes share their causes, so the explanations of a whole plan grow no faster than the plan.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

use serde::{Deserialize, Serialize};
use terrane_addr::{InstanceKey, ResourceInstance};
use terrane_value::{Path, Str, Value};

use crate::{Action, Plan, PlanMode};

/// Something in a plan that can be explained.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A position in [`Plan::changes`].
    Change(usize),
    /// A position in [`Plan::drift`].
    Drift(usize),
    Output(Str),
}

impl Plan {
    /// Everything that the plan would do.
    pub fn topics(&self) -> impl Iterator<Item = Topic> {
        let changes = self.changes.iter().enumerate().filter(|(_, change)| change.is_effective());
        let drift = (0..self.drift.len()).filter(|_| self.mode == PlanMode::RefreshOnly);
        let outputs = self.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        (changes.map(|(position, _)| Topic::Change(position)))
            .chain(drift.map(Topic::Drift))
            .chain(outputs.map(|(name, _)| Topic::Output(name.clone())))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Explanations {
    pub topics: BTreeMap<Topic, Explanation>,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    /// The action, with the reasons for it.
    pub cause: CauseId,
    /// Arguments that change or are unknown, without being a reason for the action.
    pub also: Vec<CauseId>,
}

/// A position in [`Explanations::causes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CauseId(pub usize);

impl Index<CauseId> for Explanations {
    type Output = Cause;

    fn index(&self, id: CauseId) -> &Cause {
        &self.causes[id.0]
    }
}

#[derive(Clone, Debug)]
pub struct Cause {
    /// The whole address of an object, variable, local, output or module.
    pub subject: String,
    /// The part of it that matters. It never leads into a sensitive value.
    pub path: Path,
    pub fact: Fact,
    pub place: Option<Place>,
    /// Empty for a root.
    pub because: Vec<CauseId>,
    /// At least one of `because` is a cause, and the evidence does not say which.
    pub one_of: bool,
    /// There are more causes than `because` lists.
    pub has_more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: Str,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What is known of a subject. Values have their sensitive marks, and are `None` where they do
/// not show in the plan and so could be secrets that nobody has marked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    Planned(Action),
    Changes {
        before: Value,
        after: Value,
        forces_replacement: bool,
    },
    /// Only whether it is sensitive changes.
    Sensitivity,
    /// A local, a module's input or output, or an argument of a new object.
    Holds(Option<Value>),
    /// The last step of the path names nothing.
    Lacks,
    /// With whether the path leads anywhere.
    Variable(Option<Value>, Setting, bool),
    /// `count`, `for_each` or `enabled` has, or does not have, an instance.
    Repeats {
        argument: &'static str,
        key: InstanceKey,
        included: bool,
    },
    /// The object's key is of another kind than its block now gives.
    Rekeyed,
    /// The text of the configuration gives the value.
    Written,
    /// The configuration leaves the argument out.
    Unset,
    /// The provider chooses the value.
    Provider,
    /// A function whose result can differ from run to run, with the file that it reads, if any.
    Function(Str, Option<Value>),
    Workspace,
    Directory(Directory),
    /// What was found above would not give the object's value either.
    Besides,
    Drifted {
        before: Value,
        after: Value,
    },
    Vanished,
    /// A refresh-only plan brings the state up to date.
    Refreshed,
    /// A data source gives another answer, or its first.
    Answer {
        is_first: bool,
    },
    /// A data source waits for changes to what it depends on.
    Waits,
    /// A `check` block reads its data source again after an apply.
    Checked,
    Tainted,
    Requested,
    Triggered,
    Destroying,
    Deposed,
    Imported,
    Moved(ResourceInstance),
    /// The plan destroys one of the two and creates the other, with the same arguments.
    Twin(ResourceInstance),
    /// The state has nothing from this block.
    New,
    EmptyState,
    Undeclared,
    RemovedBlock,
}

/// One whose path goes into a value, which then changes with no edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Directory {
    Working,
    Home,
    /// That of the subject.
    Module,
}

/// Where a variable's value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Setting {
    Default,
    Environment,
    File(Place),
    Flag,
    Prompt,
}

/// Objects that a plan destroys and creates again at other addresses, with the same arguments.
#[derive(Clone, Debug, Default)]
pub struct Twins {
    /// Old and new addresses, where each has no other match. Sorted.
    pub pairs: Vec<(ResourceInstance, ResourceInstance)>,
    /// Old and new addresses that match one another in more than one way.
    pub ties: Vec<(Vec<ResourceInstance>, Vec<ResourceInstance>)>,
}
