//! Plans the instances of a resource block, in every instance of its module.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{ConfigResource, Mode, ModuleInstance, ResourceInstance};
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Action, Change, PlanMode, Reason, Vertex};
use terrane_provider::Remote;
use terrane_state::Object;
use terrane_value::Value;

use super::Planner;
use super::group::Group;
use super::refresh::minimal::Trial;
use crate::blueprint::ResourceNode;
use crate::eval::{Expansion, Frame, Shape};
use crate::object::{Instance, Proposal, Stage, merged, stored_value, untouched_value};
use crate::run::schedule::for_all;

/// What the instances of one block share while they are planned.
struct Batch<'b> {
    group: Option<&'b Group>,
    dependencies: Arc<[ConfigResource]>,
    pending: Pending,
    changes: RefCell<Vec<Change>>,
}

/// Where a data source has to wait for changes to what it depends on.
#[derive(Default)]
struct Pending {
    everywhere: bool,
    within: FxHashSet<ModuleInstance>,
}

impl Planner<'_> {
    pub(super) async fn plan_resource(
        &self,
        vertex: Vertex,
        node: &ResourceNode<'_>,
        frames: &[Rc<Frame>],
    ) -> Result<(), Reported> {
        let run = self.run;
        if node.mode() == Mode::Ephemeral {
            return for_all(frames, run.width(), async |frame| {
                run.open_ephemeral(frame, vertex, node).await
            })
            .await
            .map(drop);
        }
        let expansions = run.expand_in_all(frames, node)?;
        let all = frames.iter().zip(&expansions);
        let instances = all.flat_map(|(frame, expansion)| {
            expansion
                .instances
                .iter()
                .map(move |each| Instance::new(run, frame, (vertex, node), (expansion, each)))
        });
        if expansions.iter().any(|expansion| !expansion.instances.is_empty()) {
            let uses = run.blueprint().deprecated_uses.get(&vertex).into_iter().flatten();
            uses.for_each(|warning| run.warn(warning.clone()));
        }
        if node.condition_count() > 0 {
            run.checks.expect(vertex, instances.clone().map(|instance| instance.addr.to_string()));
        }
        let group = self.group_of.get(&vertex).map(|&position| &self.groups[position]);
        if let Some(group) = group.filter(|_| node.provider_key.is_some()) {
            for instance in instances.clone() {
                if let Some(prior) = group.current(&instance.addr) {
                    let _ = prior.chosen_key.set(instance.provider_key()?);
                }
            }
            self.load_group(group).await?;
        }
        let is_data = node.mode() == Mode::Data;
        let batch = Batch {
            group,
            dependencies: if is_data {
                Arc::default()
            } else {
                run.blueprint().dependencies(vertex)
            },
            pending: if is_data { self.pending(vertex) } else { Pending::default() },
            changes: RefCell::default(),
        };
        let values = for_all(instances, run.width_with_lobby(), async |instance| {
            self.plan_instance(&instance, &batch).await
        });
        let values = values.await;
        let declared: FxHashMap<_, _> =
            frames.iter().map(|frame| &frame.addr).zip(&expansions).collect();
        let strays = self.plan_strays(batch.group, &declared).await;
        let mut changes = batch.changes.take();
        let strays = strays.map(|deletes| changes.extend(deletes));
        self.add_changes(Some(vertex), changes);
        let mut values = values.and_then(|values| strays.map(|()| values))?.into_iter();
        for (frame, expansion) in frames.iter().zip(&expansions) {
            let own = values.by_ref().take(expansion.instances.len()).collect::<Vec<_>>();
            frame.fill(
                &run.blueprint().graph[vertex],
                expansion.gather_existing(node.schema.block.ty(), own),
            );
        }
        Ok(())
    }

    /// Deals with the stored objects that are no instance of the block, deposed ones among them.
    async fn plan_strays(
        &self,
        group: Option<&Group>,
        declared: &FxHashMap<&ModuleInstance, &Expansion>,
    ) -> Result<Vec<Change>, Reported> {
        let is_declared = |addr: &ResourceInstance| {
            let expansion = declared.get(&addr.module);
            expansion.is_some_and(|found| {
                found.shape == Shape::Unknown || found.position(&addr.key).is_some()
            })
        };
        match group {
            Some(group) if group.addr.resource.mode == Mode::Data => {
                self.drop_data(group, is_declared)
            }
            Some(group) if self.options.mode == PlanMode::Normal => {
                let strays = group.objects.iter().filter(|prior| {
                    prior.deposed.is_some()
                        || !(is_declared(&prior.addr) || self.outlasts_run(&prior.addr))
                });
                return self.plan_deletes(group, strays).await;
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    /// Returns the value that the instance has for the rest of the configuration, if any.
    async fn plan_instance(
        &self,
        instance: &Instance<'_>,
        batch: &Batch<'_>,
    ) -> Result<Option<Value>, Reported> {
        let unrefreshed_destroy =
            self.options.mode == PlanMode::Destroy && self.options.skip_refresh;
        if unrefreshed_destroy || !self.coverage.covers(&instance.addr) {
            let state = self.refreshed.borrow();
            return Ok(untouched_value(&state, self.options.mode, &instance.addr, instance.node));
        }
        let vet = async || {
            if self.options.mode != PlanMode::RefreshOnly {
                instance.vet().await;
            }
        };
        self.run
            .in_slot_after(&instance.node.provider.provider, vet, async |diags| {
                instance.check_preconditions(diags)?;
                let value = match instance.node.mode() {
                    Mode::Managed => self.plan_managed(instance, batch, diags).await?,
                    _ => self.plan_data(instance, batch, diags).await?,
                };
                instance.check_postconditions(&value, diags)?;
                Ok(Some(value))
            })
            .await
    }

    async fn plan_managed(
        &self,
        instance: &Instance<'_>,
        batch: &Batch<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Value, Reported> {
        let (node, addr) = (instance.node, &instance.addr);
        let prior = batch.group.and_then(|group| group.current(addr));
        let (importing, imported) = match self.take_import(addr).filter(|_| prior.is_none()) {
            Some(import) => {
                (Some(import.target.clone()), Some(self.import(instance, &import, diags).await?))
            }
            None => (None, None),
        };
        let read;
        let mut live = imported.as_ref().or_else(|| prior?.live.get());
        if self.options.mode == PlanMode::RefreshOnly {
            self.note_configuration(instance, &batch.dependencies, false);
            return Ok(live.map_or_else(
                || Value::unknown(instance.block().ty().clone()),
                |live| live.value.clone(),
            ));
        }
        let is_applied = self.earlier_change(addr).is_some();
        let triggered = !is_applied && self.is_triggered(instance, diags)?;
        let stage = |live| match live {
            None => Stage::Absent,
            Some(live) if prior.is_some_and(|prior| prior.stored.tainted) => {
                Stage::Condemned(live, Reason::ReplaceBecauseTainted)
            }
            Some(live) if triggered => Stage::Condemned(live, Reason::ReplaceByTriggers),
            Some(live) if self.is_to_be_replaced(addr) => {
                Stage::Condemned(live, Reason::ReplaceByRequest)
            }
            Some(live) => Stage::Present(live),
        };
        let proposal = match (live, batch.group.zip(prior)) {
            (Some(live), _) if is_applied => Proposal::unchanged(live),
            (Some(_), Some(stored)) if self.options.minimal_refresh => {
                match Box::pin(self.try_unread(instance, stored, stage(live), diags)).await? {
                    Trial::Unchanged(proposal) => proposal,
                    Trial::Read(found) => {
                        read = found;
                        live = read.as_ref();
                        Box::pin(instance.propose(stage(live), diags)).await?
                    }
                }
            }
            _ => instance.propose(stage(live), diags).await.inspect_err(|_| {
                // An import belongs to the round that shows it.
                if imported.is_some() && self.run.defers() {
                    self.put(addr, None, &node.provider, None);
                }
            })?,
        };
        let settled = proposal.action == Action::NoOp;
        if settled || importing.is_none() {
            self.note_configuration(instance, &batch.dependencies, settled);
        }
        let Remote { value: after, private, identity } = proposal.planned;
        let before = live
            .map_or_else(|| Value::null(instance.block().ty().clone()), |live| live.value.clone());
        batch.changes.borrow_mut().push(Change {
            reason: triggered.then_some(Reason::ReplaceByTriggers).or(proposal.reason),
            before_identity: live.and_then(|live| live.identity.clone()),
            after_identity: identity,
            replace_paths: proposal.replace_paths,
            private,
            importing,
            ..Change::new(
                addr.clone(),
                node.provider.clone(),
                proposal.action,
                before,
                after.clone(),
            )
        });
        if proposal.action.is_replace() && self.options.mode == PlanMode::Normal {
            self.check_destroy_allowed(node, addr, diags)?;
        }
        Ok(after)
    }

    fn is_to_be_replaced(&self, addr: &ResourceInstance) -> bool {
        self.options.replace.contains(addr)
            || self.options.replace_matching.iter().any(|pattern| pattern.contains(addr))
    }

    /// Records what will order the object's deletion, even if its block is gone by then. Until an
    /// object is as its configuration says, it keeps its former dependencies too.
    fn note_configuration(
        &self,
        instance: &Instance,
        configured: &Arc<[ConfigResource]>,
        settled: bool,
    ) {
        let Some(object) = self.refreshed.borrow().object(&instance.addr, None).cloned() else {
            return;
        };
        let create_before_destroy = self.run.creates_first(instance.vertex);
        if object.dependencies == *configured
            && object.create_before_destroy == create_before_destroy
        {
            return;
        }
        let dependencies =
            if settled { configured.clone() } else { merged(configured, &object.dependencies) };
        let object = Object { dependencies, create_before_destroy, ..Object::clone(&object) };
        self.put(&instance.addr, None, &instance.node.provider, Some(object));
    }

    async fn plan_data(
        &self,
        instance: &Instance<'_>,
        batch: &Batch<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Value, Reported> {
        let (node, addr, block) = (instance.node, &instance.addr, instance.block());
        if self.earlier_change(addr).is_some() && node.block.check.is_none() {
            return Ok(stored_value(&self.stored, addr, node));
        }
        let config = instance.config(diags)?;
        let reason = if !config.is_wholly_known() {
            Some(Reason::ReadBecauseConfigUnknown)
        } else {
            let pending = batch.pending.everywhere || batch.pending.within.contains(&addr.module);
            pending.then_some(Reason::ReadBecauseDependencyPending)
        };
        let defer = |reason, after: &Value| {
            let before = Value::null(block.ty().clone());
            let change = Change::new(
                addr.clone(),
                node.provider.clone(),
                Action::Read,
                before,
                after.clone(),
            );
            if self.options.mode != PlanMode::RefreshOnly {
                batch.changes.borrow_mut().push(Change { reason: Some(reason), ..change });
            }
        };
        let (value, object) = match reason {
            Some(reason) => {
                let value = instance.unread(&config);
                defer(reason, &value);
                (value, None)
            }
            None => {
                let (value, object) = instance.read_data(&config, diags).await?;
                // A check is about the world as the apply leaves it.
                if node.block.check.is_some() {
                    defer(Reason::ReadBecauseCheckNested, &value);
                }
                (value, Some(object))
            }
        };
        self.put(addr, None, &node.provider, object);
        Ok(value)
    }

    fn pending(&self, data: Vertex) -> Pending {
        let blueprint = self.run.blueprint();
        let (changes, changes_of) = (self.changes.borrow(), self.changes_of.borrow());
        let mut pending = Pending::default();
        for blocker in blueprint.read_blockers(data) {
            let own =
                changes_of.get(&blocker).into_iter().flatten().map(|&position| &changes[position]);
            let mut acting = own.filter(|change| change.action != Action::NoOp);
            // Instances of one module do not wait for one another.
            if blueprint.graph[blocker].module == blueprint.graph[data].module {
                pending.within.extend(acting.map(|change| change.addr.module.clone()));
            } else {
                pending.everywhere |= acting.next().is_some();
            }
        }
        pending
    }
}
