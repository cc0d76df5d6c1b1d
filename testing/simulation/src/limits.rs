//! Where Terraform's documented order cannot satisfy a strict cloud, the cloud gives way.
//!
//! A child lets go of its parent beforehand if:
//!
//! - it is updated in place, and the parent is deleted without `create_before_destroy`: the
//!   documented order has that delete first;
//! - it is forgotten, or `-target` or `-exclude` leaves it out of a plan that deletes the parent;
//! - its own delete is put off to a later round, and the parent is replaced destroy-first;
//! - the two are in different instances of one module, as a move can leave them: a state's
//!   dependencies have no instance keys.
//!
//! Every child does so if what the state and the configuration require forms a cycle, as when a
//! provider needs the replacement of an object in order to delete that object's dependents.
//!
//! Any other refusal is the engine's fault.

use std::collections::BTreeMap;

use terrane_addr::{ConfigResource, Mode};
use terrane_plan::{Action, Change, Graph, Plan, PlanMode, Selection, Stakes, Vertex};
use terrane_state::{Object, State};

use crate::Tally;
use crate::fake::{Cloud, text};
use crate::scenario::{Model, ROOT};

/// A change, with the object that it starts from as the state had it before planning.
struct Entry<'e> {
    change: &'e Change,
    stored: Option<(ConfigResource, &'e Object)>,
}

pub fn give_way(cloud: &mut Cloud, plan: &Plan, stored: &State, model: &Model, tally: &mut Tally) {
    let managed = plan.changes.iter().filter(|change| change.addr.resource.mode == Mode::Managed);
    let entries: Vec<_> = managed.map(|change| Entry::new(change, stored)).collect();
    let by_id: BTreeMap<_, _> =
        entries.iter().map(|entry| (text(&entry.change.before, "id"), entry)).collect();
    let deletes = entries.iter().any(|entry| entry.change.action.deletes());
    let hopeless = deletes && !requirements(&entries, model, plan.mode).knots().is_empty();
    let partial = plan.mode == PlanMode::Normal && plan.selection != Selection::All;
    let losses = Stakes::of_operations(plan).losses;
    let is_lost = |it: &Entry| {
        losses.iter().any(|loss| (&loss.addr, loss.deposed) == (&it.change.addr, it.change.deposed))
    };
    tally.contradictory += usize::from(hopeless);
    cloud.ignores_endpoints = hopeless;
    for (id, thing) in &mut cloud.things {
        let child = by_id.get(id);
        if child.is_some_and(|child| child.change.action == Action::Forget) {
            thing.forgotten = true;
            thing.pins.clear();
        }
        thing.pins.retain(|parent| {
            let parent = by_id.get(parent).filter(|parent| parent.change.action.deletes());
            let Some(parent) = parent else { return true };
            let is_undercut = !plan.put_off.is_empty()
                && parent.change.action == Action::DeleteThenCreate
                && child.is_none_or(|it| it.change.action.deletes() && !is_lost(it));
            let waived = hopeless
                || is_undercut
                || child.map_or(partial, |child| child.cannot_precede(parent));
            *if waived { &mut tally.waived } else { &mut tally.enforced } += 1;
            !waived
        });
    }
}

impl<'e> Entry<'e> {
    fn new(change: &'e Change, stored: &'e State) -> Entry<'e> {
        let id = text(&change.before, "id");
        let stored = stored.objects().find(|(.., object)| object.id().is_some_and(|it| it == id));
        Entry { change, stored: stored.map(|(addr, .., object)| (addr.config(), &**object)) }
    }

    fn is_deleted_late(&self) -> bool {
        let flagged = self.stored.as_ref().is_some_and(|(_, object)| object.create_before_destroy);
        match self.change.action {
            Action::Delete => flagged || self.change.deposed.is_some(),
            action => action == Action::CreateThenDelete,
        }
    }

    fn cannot_precede(&self, parent: &Entry) -> bool {
        let (own, other) = (&self.change.addr.module, &parent.change.addr.module);
        (self.change.action == Action::Update && !parent.is_deleted_late())
            || (own != other && own.path() == other.path())
    }

    fn depended_on(&self, other: &Entry) -> bool {
        let (Some((_, own)), Some((former, _))) = (&self.stored, &other.stored) else {
            return false;
        };
        let present = other.change.addr.config();
        self.change.addr.config() != present
            && (own.dependencies.contains(former) || own.dependencies.contains(&present))
    }
}

/// A vertex for the write and for the delete of each change.
fn requirements(entries: &[Entry], model: &Model, mode: PlanMode) -> Graph<()> {
    let mut graph = Graph::default();
    let steps: Vec<[Vertex; 2]> = entries.iter().map(|_| [graph.add(()), graph.add(())]).collect();
    let block = |object| text(object, "tag").parse().ok().filter(|&id| model.is_managed(id));
    let hosts = model.above(ROOT);
    for (entry, &[write, delete]) in entries.iter().zip(&steps) {
        let change = entry.change;
        match change.action {
            Action::DeleteThenCreate => graph.wait(write, delete),
            Action::CreateThenDelete => graph.wait(delete, write),
            _ => {}
        }
        let above = block(&change.after).map(|id| model.above(id)).unwrap_or_default();
        let hosted = change.provider.provider.name == "guest";
        for (other, &[other_write, other_delete]) in entries.iter().zip(&steps) {
            let is_host = |object| hosted && block(object).is_some_and(|id| hosts.contains(&id));
            let (action, deleted) = (change.action, other.change.action.deletes());
            if block(&other.change.after).is_some_and(|id| above.contains(&id)) {
                graph.wait(write, other_write);
            }
            if is_host(&other.change.after) {
                graph.wait(delete, other_write);
            }
            let serves = mode == PlanMode::Destroy && is_host(&other.change.before);
            if deleted && action.deletes() && (serves || entry.depended_on(other)) {
                graph.wait(other_delete, delete);
            }
            if action == Action::Update && other.is_deleted_late() && entry.depended_on(other) {
                graph.wait(other_delete, write);
            }
        }
    }
    graph
}
