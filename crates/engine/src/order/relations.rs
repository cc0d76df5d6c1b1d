//! Orders deletes against one another, and against the writes of related objects.
//!
//! Where B depends on A, by the state or by the configuration:
//!
//! - B is deleted before A is.
//! - A delete of either comes before a write of the other, except that a `create_before_destroy`
//!   object is deleted after it.
//!
//! The state and the configuration can contradict each other, and a provider can need a write
//! before it can delete. So these are preferences, which yield to what evaluation requires and
//! to stronger preferences, and only where they would close a cycle.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{ConfigResource, Mode, ModuleInstance};
use terrane_plan::{Action, Change, Graph, Operation, Vertex};

use super::Inputs;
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Before,
    After,
}

/// Strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    StoredDeletes,
    ConfiguredDeletes,
    Writes,
}

/// The operations in one role on a resource's instances, in one module instance or in all.
type Party = (ConfigResource, Option<ModuleInstance>, Role);

pub struct Relations<'r> {
    graph: &'r mut Graph<Operation>,
    parties: FxHashMap<Party, Vec<Vertex>>,
    barriers: FxHashMap<(Party, Side), Vertex>,
    /// Each as its strength, the later operation and the earlier one.
    preferences: Vec<(Strength, Vertex, Vertex)>,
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
        let mut configured: FxHashMap<ConfigResource, Arc<[ConfigResource]>> = FxHashMap::default();
        for &(change, role, vertex) in &roles {
            let object = inputs.stored.object(&change.addr, change.deposed);
            let stored = object.map_or(&[][..], |object| &object.dependencies);
            relations.relate(change, role, vertex, stored, Strength::StoredDeletes);
            let configured = configured.entry(change.addr.config()).or_insert_with_key(|addr| {
                blueprint
                    .find_resource(addr)
                    .map(|(node, _)| blueprint.dependencies(node))
                    .unwrap_or_default()
            });
            if change.deposed.is_none() && **configured != *stored {
                relations.relate(change, role, vertex, configured, Strength::ConfiguredDeletes);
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
        among_deletes: Strength,
    ) {
        let own = change.addr.config();
        let among_writes = Strength::Writes;
        // Each entry: a role of the dependency, which side of it this operation is on, and how firmly.
        let rules: &[_] = match role {
            Role::Write => &[
                (Role::Delete, Side::After, among_writes),
                (Role::LateDelete, Side::Before, among_writes),
            ],
            Role::Delete | Role::LateDelete => &[
                (Role::Delete, Side::Before, among_deletes),
                (Role::LateDelete, Side::Before, among_deletes),
                (
                    Role::Write,
                    if role == Role::Delete { Side::Before } else { Side::After },
                    among_writes,
                ),
            ],
        };
        for dependency in dependencies.iter().filter(|&dependency| *dependency != own) {
            // Instances of one module are independent of one another.
            let scope = (dependency.module == own.module).then(|| change.addr.module.clone());
            for &(other, side, strength) in rules {
                match (self.barrier((dependency.clone(), scope.clone(), other), side), side) {
                    (Some(barrier), Side::Before) => {
                        self.preferences.push((strength, barrier, vertex))
                    }
                    (Some(barrier), Side::After) => {
                        self.preferences.push((strength, vertex, barrier))
                    }
                    (None, _) => {}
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
                match side {
                    Side::Before => self.graph.wait(member, barrier),
                    Side::After => self.graph.wait(barrier, member),
                }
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
                    self.preferences.push((Strength::Writes, delete, write));
                }
                _ => {}
            }
        }
    }

    fn settle(mut self) {
        self.preferences.sort_unstable();
        self.preferences.iter().for_each(|&(_, later, earlier)| self.graph.wait(later, earlier));
        for knot in self.graph.knots() {
            let members: FxHashSet<_> = knot.into_iter().collect();
            let contested = self
                .preferences
                .iter()
                .filter(|(_, later, earlier)| members.contains(later) && members.contains(earlier));
            contested
                .clone()
                .for_each(|&(_, later, earlier)| self.graph.stop_waiting(later, earlier));
            for &(_, later, earlier) in contested {
                if self.graph.chain(earlier, later).is_none() {
                    self.graph.wait(later, earlier);
                }
            }
        }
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
