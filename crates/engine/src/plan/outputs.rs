//! The changes to the root module's outputs.

use std::collections::BTreeMap;

use terrane_plan::{Action, OutputChange, PlanMode, Selection};
use terrane_state::{Entry, OutputValue};
use terrane_value::{Marks, Str, Type, Value};

use super::Planner;

impl Planner<'_> {
    /// Also writes those that are known into the refreshed state.
    pub(super) fn output_changes(&self) -> BTreeMap<Str, OutputChange> {
        let blueprint = self.run.blueprint();
        let root = self.run.frames.root();
        let mut refreshed = self.refreshed.borrow_mut();
        let is_targeted = matches!(self.options.selection, Selection::Only(_));
        let mut changes = BTreeMap::new();
        for (vertex, output) in
            blueprint.root_outputs().filter(|(vertex, _)| self.coverage.selects(*vertex))
        {
            let name = &output.name;
            let value = root.get(&blueprint.graph[vertex]);
            let new = value.map(|value| OutputValue {
                value: value.unmarked_deep(),
                sensitive: output.sensitive,
            });
            if let Some(known) = new.as_ref().filter(|new| new.value.is_wholly_known()) {
                let value = (!known.value.is_null()).then(|| known.clone());
                refreshed.apply(Entry::Output { name: name.clone(), value });
            }
            let change = match self.options.mode {
                PlanMode::Destroy if is_targeted => None,
                PlanMode::Destroy => refreshed.outputs.get(name).map(deletion),
                // Nothing would make it known, so it stays as it is.
                PlanMode::RefreshOnly
                    if new.as_ref().is_some_and(|new| !new.value.is_wholly_known()) =>
                {
                    None
                }
                _ => new.map(|new| transition(self.stored.outputs.get(name), new)),
            };
            changes.extend(change.map(|change| (name.clone(), change)));
        }
        if !is_targeted {
            let declared = &blueprint.project.config.root().outputs;
            let strays =
                self.stored.outputs.iter().filter(|(name, _)| !declared.contains_key(*name));
            changes.extend(strays.map(|(name, old)| (name.clone(), deletion(old))));
        }
        changes
    }
}

fn transition(old: Option<&OutputValue>, new: OutputValue) -> OutputChange {
    let action = match old {
        None if new.value.is_null() => Action::NoOp,
        None => Action::Create,
        Some(old) if old.sensitive == new.sensitive && old.value.same(&new.value) => Action::NoOp,
        Some(_) => Action::Update,
    };
    let before = old.map_or(Value::null(Type::Dynamic), |old| old.value.clone());
    let marks = marks(new.sensitive || old.is_some_and(|old| old.sensitive));
    OutputChange {
        action,
        before: before.with_marks(marks),
        after: new.value.with_marks(marks),
        sensitive: new.sensitive,
    }
}

fn deletion(old: &OutputValue) -> OutputChange {
    let nothing = OutputValue { value: Value::null(Type::Dynamic), sensitive: old.sensitive };
    OutputChange { action: Action::Delete, ..transition(Some(old), nothing) }
}

fn marks(sensitive: bool) -> Marks {
    if sensitive { Marks::SENSITIVE } else { Marks::empty() }
}
