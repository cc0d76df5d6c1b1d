//! The changes to the root module's outputs.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use terrane_plan::{Action, OutputChange, PlanMode, Selection, Vertex};
use terrane_state::{Entry, OutputValue};
use terrane_value::{Marks, Str, Type, Value};

use super::Planner;

impl Planner<'_> {
    /// Also writes those that are known into the refreshed state.
    pub(super) fn output_changes(&self) -> BTreeMap<Str, OutputChange> {
        let blueprint = self.run.blueprint();
        let root = self.run.frames.root();
        let mut refreshed = self.refreshed.borrow_mut();
        let is_partial = self.options.selection != Selection::All;
        let bereft = self.outputs_that_lost_objects();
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
                PlanMode::Destroy if is_partial => None,
                PlanMode::Destroy => refreshed.outputs.get(name).map(deletion),
                // What it names is yet to be created, which is no news about the world.
                PlanMode::RefreshOnly
                    if new.as_ref().is_some_and(|new| !new.value.is_wholly_known())
                        && !bereft.contains(&vertex) =>
                {
                    None
                }
                _ => new.map(|new| transition(self.stored.outputs.get(name), new)),
            };
            changes.extend(change.map(|change| (name.clone(), change)));
        }
        if !is_partial {
            let declared = &blueprint.project.config.root().outputs;
            let strays =
                self.stored.outputs.iter().filter(|(name, _)| !declared.contains_key(*name));
            changes.extend(strays.map(|(name, old)| (name.clone(), deletion(old))));
        }
        changes
    }

    /// The outputs that depend on an object which has turned out to be gone.
    fn outputs_that_lost_objects(&self) -> FxHashSet<Vertex> {
        let blueprint = self.run.blueprint();
        let drift = self.drift.borrow();
        let gone = drift.iter().filter(|change| change.action == Action::Delete);
        let gone: FxHashSet<_> = gone
            .filter_map(|change| Some(blueprint.find_resource(&change.addr.config())?.0))
            .collect();
        let outputs = blueprint.root_outputs().map(|(vertex, _)| vertex);
        outputs
            .filter(|&output| {
                !gone.is_empty()
                    && blueprint
                        .ancestry()
                        .resources_above(output)
                        .any(|above| gone.contains(&above))
            })
            .collect()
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
    let after = if old.is_none() && new.value.is_null() { before.clone() } else { new.value };
    OutputChange {
        action,
        before: before.with_marks(marks),
        after: after.with_marks(marks),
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
