//! Planning in rounds: what cannot be planned yet is put off, and what has been applied is left alone.
//!
//! A deferrable error fails its task like any other, so nothing that waits for that task is
//! planned, and no object there can be taken for removed.

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{ConfigResource, Mode, Pattern, ResourceInstance};
use terrane_diag::{Diagnostic, Reported, Span};
use terrane_plan::{Action, Change, Plan, PutOff, Vertex, Wait};
use terrane_state::State;

use super::group::{Group, Prior};
use super::{Planner, Task};
use crate::blueprint::Kind;

/// What the earlier rounds of a converging apply have carried out.
///
/// Everything that those changes depend on was planned with them, so they are final. Planning them
/// again would repeat each `-replace`, and each change that never settles.
#[derive(Clone, Debug, Default)]
pub struct Rounds {
    applied: FxHashMap<ResourceInstance, Change>,
    /// What the last round put off.
    left: Vec<(Wait, String)>,
    unproven: Vec<Pattern>,
    count: usize,
    timestamp: Option<Timestamp>,
}

impl Rounds {
    pub fn count(&self) -> usize {
        self.count
    }

    /// `plantimestamp()` is the same in every round.
    pub(super) fn timestamp(&self) -> Option<Timestamp> {
        self.timestamp
    }

    /// Whether applying the plan could give a further round more to go on. One that puts off the
    /// same as the last has only changes that come back every time.
    pub fn are_advanced_by(&self, plan: &Plan) -> bool {
        plan.put_off.items != self.left
            && plan.changes.iter().any(|change| {
                let is_new =
                    !change.action.leaves_object() || !self.applied.contains_key(&change.addr);
                change.is_effective() && is_new
            })
    }

    pub fn add(&mut self, plan: &Plan) {
        for change in plan.changes.iter().filter(|change| change.action.leaves_object()) {
            self.applied.entry(change.addr.clone()).or_insert_with(|| change.clone());
        }
        self.left.clone_from(&plan.put_off.items);
        self.unproven.clone_from(&plan.put_off.unproven);
        self.count += 1;
        self.timestamp = Some(plan.timestamp);
    }
}

/// The tasks of a round that have not succeeded.
#[derive(Default)]
pub struct Unfinished {
    nodes: FxHashSet<Vertex>,
    refreshes: FxHashSet<usize>,
}

impl Unfinished {
    pub(super) fn add(&mut self, task: &Task) {
        match *task {
            Task::Evaluate(vertex) => self.nodes.insert(vertex),
            Task::Refresh(group) => self.refreshes.insert(group),
        };
    }

    pub(super) fn remove(&mut self, task: &Task) {
        match task {
            Task::Evaluate(vertex) => self.nodes.remove(vertex),
            Task::Refresh(group) => self.refreshes.remove(group),
        };
    }

    fn has(&self, group: &Group) -> bool {
        self.refreshes.contains(&group.position)
            || group.vertex.is_some_and(|vertex| self.nodes.contains(&vertex))
    }
}

impl Planner<'_> {
    pub(super) fn earlier_change(&self, addr: &ResourceInstance) -> Option<&Change> {
        self.options.rounds.as_ref()?.applied.get(addr)
    }

    /// What a pattern matched in an earlier round may have been destroyed since.
    pub(super) fn is_unproven(&self, pattern: &Pattern) -> bool {
        self.options.rounds.as_ref().is_none_or(|it| it.count == 0 || it.unproven.contains(pattern))
    }

    pub(super) fn is_put_off(&self, vertex: Vertex) -> bool {
        self.unfinished.borrow().nodes.contains(&vertex)
    }

    /// Whether a later round could know more about a node than this one does.
    pub(super) fn awaits_changes(&self, vertex: Vertex) -> bool {
        let (changes, changes_of) = (self.changes.borrow(), self.changes_of.borrow());
        self.run.defers() && {
            let above = self.run.blueprint().ancestry().resources_above(vertex);
            let mut positions = above.filter_map(|above| changes_of.get(&above)).flatten();
            positions.any(|&position| changes[position].action != Action::NoOp)
        }
    }

    /// Ends the putting off. A walk that has met nothing worse has succeeded.
    pub(super) fn forgive(&self, walked: Result<(), Reported>) -> Result<(), Reported> {
        let obstacles = self.run.stop_deferring();
        if obstacles.is_empty() {
            return walked;
        }
        if self.run.has_failed() {
            return Err(Reported);
        }
        let triggered = self.triggered_while_waiting();
        self.put_off.replace(PutOff { obstacles, triggered, ..PutOff::default() });
        Ok(())
    }

    fn triggered_while_waiting(&self) -> Vec<ResourceInstance> {
        let (unfinished, changes) = (self.unfinished.borrow(), self.changes.borrow());
        let current = changes.iter().filter(|change| change.deposed.is_none());
        let planned: FxHashSet<_> = current.map(|change| &change.addr).collect();
        let mut triggered = Vec::new();
        for group in self.groups.iter().filter(|group| unfinished.has(group)) {
            let Some(node) = group.vertex.and_then(|it| self.run.blueprint().resource(it)) else {
                continue;
            };
            let objects = group.objects.iter().filter(|prior| prior.deposed.is_none());
            let due = objects.map(|prior| &prior.addr).filter(|&addr| {
                !planned.contains(addr)
                    && self.coverage.covers(addr)
                    && self.earlier_change(addr).is_none()
                    && self.would_be_triggered(node, addr)
            });
            triggered.extend(due.cloned());
        }
        triggered
    }

    /// Whether an object that its block no longer gives must stay, since an earlier round settled
    /// on it. A data source or a file can answer otherwise because of what that round made.
    pub(super) fn outlasts_run(&self, addr: &ResourceInstance) -> bool {
        let is_settled = self.earlier_change(addr).is_some();
        if is_settled {
            let detail = format!(
                "An earlier round planned {addr}, but count or for_each no longer gives it. It is \
                 left as it is, and the next plan may destroy it."
            );
            self.run.warn(Diagnostic::warning("The instances changed between rounds", detail));
        }
        is_settled
    }

    /// Takes out of a plan what must wait for the objects that are put off, and lists all that
    /// waits. Returns the create-first replacements that keep their old object for now, deposed.
    pub(super) fn hold_back(&self, plan: &mut Plan) -> FxHashSet<ResourceInstance> {
        let put_off = self.put_off.take();
        if put_off.obstacles.is_empty() {
            return FxHashSet::default();
        }
        let mut items = self.unfinished_items(&put_off.obstacles);
        let needed = self.needed_by_waiting(plan);
        let is_needed = |change: &Change| needed.contains(&change.addr.config());
        let held = plan.changes.extract_if(.., |it| it.action == Action::Delete && is_needed(it));
        items.extend(held.map(|change| (Wait::Dependents, change.addr.to_string())));
        let replaced = |action| {
            let changes =
                plan.changes.iter().filter(move |it| it.action == action && is_needed(it));
            changes.map(|change| change.addr.clone())
        };
        let kept: FxHashSet<_> = replaced(Action::CreateThenDelete).collect();
        items.extend(kept.iter().map(|addr| (Wait::Dependents, format!("{addr} (old object)"))));
        replaced(Action::DeleteThenCreate).for_each(|addr| self.run.warn(undercut(&addr)));
        self.undo_unplanned_moves(&mut plan.prior_state, &plan.changes);
        items.sort();
        items.dedup();
        plan.put_off = PutOff { items, ..put_off };
        kept
    }

    /// The resources that the objects which are put off were made with.
    fn needed_by_waiting(&self, plan: &Plan) -> FxHashSet<&ConfigResource> {
        let unfinished = self.unfinished.borrow();
        let action = |prior: &Prior| {
            let sought = (&prior.addr, prior.deposed);
            let at = plan.changes.binary_search_by(|it| (&it.addr, it.deposed).cmp(&sought));
            at.ok().map(|at| plan.changes[at].action)
        };
        let (mut pending, mut ending) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for group in self.groups.iter().filter(|group| group.addr.resource.mode == Mode::Managed) {
            for prior in &group.objects {
                let exists = || plan.prior_state.object(&prior.addr, prior.deposed).is_some();
                match action(prior) {
                    None if unfinished.has(group) && exists() => pending.push(prior),
                    Some(Action::Delete | Action::CreateThenDelete) => {
                        ending.entry(&group.addr).or_default().push(prior);
                    }
                    _ => {}
                }
            }
        }
        let mut needed = FxHashSet::default();
        while let Some(prior) = pending.pop() {
            for dependency in prior.stored.dependencies.iter().filter(|&it| needed.insert(it)) {
                pending.extend(ending.remove(dependency).into_iter().flatten());
            }
        }
        needed
    }

    /// A move is shown, and converted to a new type, in the round that plans its object.
    fn undo_unplanned_moves(&self, state: &mut State, changes: &[Change]) {
        for (to, origin) in self.origins.iter().filter(|(to, _)| to.resource.mode == Mode::Managed)
        {
            if changes.binary_search_by(|change| change.addr.cmp(to)).is_err()
                && state.instance(to).is_some()
            {
                origin.restore(to, &self.stored, state);
            }
        }
    }

    fn unfinished_items(&self, obstacles: &[Diagnostic]) -> Vec<(Wait, String)> {
        let (blueprint, unfinished) = (self.run.blueprint(), self.unfinished.borrow());
        let deferred = obstacles.iter().filter_map(|it| it.address.as_deref()?.parse().ok());
        let deferred: Vec<ResourceInstance> = deferred.collect();
        let partly: FxHashSet<_> = deferred.iter().map(ResourceInstance::config).collect();
        let places: FxHashSet<Span> = obstacles.iter().filter_map(|it| it.span).collect();
        let is_unknown = |expr: Option<&terrane_syntax::Expr>| {
            expr.is_some_and(|it| places.contains(&it.span()))
        };
        let nodes = unfinished.nodes.iter().filter_map(|&vertex| {
            let node = &blueprint.graph[vertex];
            let wait = match &node.kind {
                // The call that is put off stands for all that is in it.
                _ if self.run.frames.of(node.module).is_empty() => return None,
                Kind::Resource(it) if is_unknown(it.block.repetition.expr()) => Wait::Instances,
                Kind::Call(it, _) if is_unknown(it.repetition.expr()) => Wait::Instances,
                Kind::Provider(it) if is_unknown(it.repetition.expr()) => Wait::Instances,
                Kind::Provider(it) if places.contains(&it.span) => Wait::ProviderConfig,
                Kind::Import(it) => return Some((Wait::Import, self.import_name(it))),
                Kind::Resource(it) if partly.contains(&it.addr) => return None,
                Kind::Resource(_) | Kind::Call(..) => Wait::Dependency,
                _ => return None,
            };
            Some((wait, node.address(&blueprint.project.config[node.module].path)))
        });
        let orphans = unfinished.refreshes.iter().map(|&position| &self.groups[position]);
        let orphans = orphans.filter(|it| it.vertex.is_none() && !partly.contains(&it.addr));
        (nodes.chain(orphans.map(|group| (Wait::Dependency, group.addr.to_string()))))
            .chain(deferred.iter().map(|addr| (Wait::Provider, addr.to_string())))
            .collect()
    }

    fn import_name(&self, import: &terrane_config::Import) -> String {
        format!("the import at {}", self.run.engine.project.sources.locate(import.span))
    }
}

fn undercut(addr: &ResourceInstance) -> Diagnostic {
    let detail = format!(
        "This round destroys {addr} before it makes the successor, while objects that depend on it \
         are put off. If they cannot outlive it, destroy them first with -target, or give it \
         create_before_destroy."
    );
    Diagnostic::warning("An object is replaced before its dependents are planned", detail)
}
