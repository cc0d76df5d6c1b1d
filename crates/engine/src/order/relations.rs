//! Orders deletes against one another, and against the writes of related objects.
//!
//! Where B depends on A, by the state, by the configuration or through its provider:
//!
//! - B is deleted before A is.
//! - A delete of either comes before a write of the other, except that a `create_before_destroy`
//!   object is deleted after it.
//!
//! The state and the configuration can contradict each other, and a provider can need a write
//! before it can delete. So these are preferences, which yield to what evaluation requires and
//! to stronger preferences, and only where they would close a cycle.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_addr::{ConfigResource, Mode, ModuleInstance};
use terrane_plan::{Action, Change, Graph, Operation, PlanMode, Vertex};

use super::Inputs;
use super::preferences::{Preference, Side, grant};
use crate::blueprint::Blueprint;

/// The operations of one change.
#[derive(Clone, Copy)]
pub struct Steps {
    pub write: Option<Vertex>,
    pub delete: Option<Vertex>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Write,
    Delete,
    /// The delete of a `create_before_destroy` or deposed object.
    LateDelete,
}

/// Strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// An object goes before those that it was made with.
    StoredDeletes,
    /// An update lets go of such an object before that goes, late.
    Release,
    /// In a destroy, an object goes before those that its provider is configured from.
    Access,
    ConfiguredDeletes,
    Writes,
}

/// Who says that one object depends on another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Provider,
    State,
    Configuration,
}

/// Which side of a dependency's operations one of its dependent's is on, and how firmly.
fn rule(source: Source, action: Action, own: Role, other: Role) -> Option<(Side, Strength)> {
    use Role::{Delete, LateDelete, Write};
    Some(match (own, other, source) {
        (Delete | LateDelete, Delete | LateDelete, source) => (
            Side::Before,
            match source {
                Source::Provider => Strength::Access,
                Source::State => Strength::StoredDeletes,
                Source::Configuration => Strength::ConfiguredDeletes,
            },
        ),
        (_, _, Source::Provider) | (Write, Write, _) => return None,
        (Write, LateDelete, Source::State) if action == Action::Update => {
            (Side::Before, Strength::Release)
        }
        (Write, LateDelete, _) | (Delete, Write, _) => (Side::Before, Strength::Writes),
        (Write, Delete, _) | (LateDelete, Write, _) => (Side::After, Strength::Writes),
    })
}

/// The operations in one role on a resource's instances, in one module instance or in all.
type Party = (ConfigResource, Option<ModuleInstance>, Role);

pub struct Relations<'r> {
    graph: &'r mut Graph<Operation>,
    parties: FxHashMap<Party, Vec<Vertex>>,
    barriers: FxHashMap<(Party, Side), Vertex>,
    preferences: Vec<(Strength, Preference)>,
}

impl Relations<'_> {
    pub fn order(
        graph: &mut Graph<Operation>,
        blueprint: &Blueprint,
        inputs: &Inputs,
        steps: &[Steps],
    ) {
        let changes = &inputs.plan.changes;
        if !changes.iter().any(|change| change.action.deletes()) {
            return;
        }
        let (parties, barriers, preferences) = Default::default();
        let mut relations = Relations { graph, parties, barriers, preferences };
        let roles: Vec<_> = changes
            .iter()
            .zip(steps)
            .flat_map(|(change, steps)| roles(change, *steps, inputs))
            .collect();
        for &(change, role, vertex) in &roles {
            for scope in [None, Some(change.addr.module.clone())] {
                relations
                    .parties
                    .entry((change.addr.config(), scope, role))
                    .or_default()
                    .push(vertex);
            }
        }
        let mut known = FxHashMap::default();
        let mut above = |node: Option<Vertex>| -> Arc<[ConfigResource]> {
            let of =
                |node| known.entry(node).or_insert_with(|| blueprint.dependencies(node)).clone();
            node.map(of).unwrap_or_default()
        };
        for &(change, role, vertex) in &roles {
            let object = inputs.stored.object(&change.addr, change.deposed);
            let stored = object.map_or(&[][..], |object| &object.dependencies);
            relations.relate(change, role, vertex, stored, Source::State);
            let block = blueprint.find_resource(&change.addr.config()).map(|(node, _)| node);
            let configured = above(block.filter(|_| change.deposed.is_none()));
            if *configured != *stored {
                relations.relate(change, role, vertex, &configured, Source::Configuration);
            }
            if inputs.plan.mode == PlanMode::Destroy {
                let hosts = above(blueprint.find_provider(&change.provider));
                relations.relate(change, role, vertex, &hosts, Source::Provider);
            }
        }
        relations.order_deposed(changes, steps);
        relations.settle();
    }

    fn relate(
        &mut self,
        change: &Change,
        role: Role,
        vertex: Vertex,
        dependencies: &[ConfigResource],
        source: Source,
    ) {
        let own = change.addr.config();
        for dependency in dependencies.iter().filter(|&dependency| *dependency != own) {
            // Instances of one module are independent of one another.
            let scope = (dependency.module == own.module).then(|| change.addr.module.clone());
            for other in [Role::Write, Role::Delete, Role::LateDelete] {
                if let Some((side, strength)) = rule(source, change.action, role, other)
                    && let Some(barrier) =
                        self.barrier((dependency.clone(), scope.clone(), other), side)
                {
                    let preference = Preference { barrier, side, operation: vertex };
                    self.preferences.push((strength, preference));
                }
            }
        }
    }

    /// An operation that comes before, or after, all those of a party.
    fn barrier(&mut self, party: Party, side: Side) -> Option<Vertex> {
        let members = self.parties.get(&party)?;
        Some(*self.barriers.entry((party, side)).or_insert_with(|| {
            let barrier = self.graph.add(Operation::Barrier);
            for &member in members {
                let (later, earlier) = side.edge(barrier, member);
                self.graph.wait(later, earlier);
            }
            barrier
        }))
    }

    /// An object left over from a failed replacement goes once its successor is there.
    fn order_deposed(&mut self, changes: &[Change], steps: &[Steps]) {
        let mut current: Option<(&Change, Vertex)> = None;
        for (change, steps) in changes.iter().zip(steps) {
            match (change.deposed, steps.delete, current) {
                (None, ..) => current = steps.write.map(|write| (change, write)),
                (Some(_), Some(delete), Some((successor, write)))
                    if successor.addr == change.addr =>
                {
                    let after = Preference { barrier: write, side: Side::After, operation: delete };
                    self.preferences.push((Strength::Writes, after));
                }
                _ => {}
            }
        }
    }

    fn settle(mut self) {
        self.preferences.sort_unstable();
        let ranked: Vec<_> = self.preferences.into_iter().map(|(_, wish)| wish).collect();
        grant(self.graph, &ranked);
    }
}

fn roles<'c>(
    change: &'c Change,
    steps: Steps,
    inputs: &Inputs,
) -> impl Iterator<Item = (&'c Change, Role, Vertex)> + use<'c> {
    let flagged = || {
        inputs
            .plan
            .prior_state
            .object(&change.addr, None)
            .is_some_and(|object| object.create_before_destroy)
    };
    let delete = match change.action {
        Action::CreateThenDelete => Some(Role::LateDelete),
        Action::Delete if change.deposed.is_some() || flagged() => Some(Role::LateDelete),
        Action::Delete | Action::DeleteThenCreate => Some(Role::Delete),
        _ => None,
    };
    let writes = change.addr.resource.mode == Mode::Managed && change.action != Action::NoOp;
    let both = [writes.then_some(Role::Write).zip(steps.write), delete.zip(steps.delete)];
    both.into_iter().flatten().map(move |(role, vertex)| (change, role, vertex))
}
