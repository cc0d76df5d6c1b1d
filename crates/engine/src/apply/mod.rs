//! Applying: carries out a plan's operations, evaluating again with fresh cells.
//!
//! An intent is durable before a call with side effects. A result is durable before it is reported
//! and before anything that waits for it starts.

mod delete;
pub mod inputs;
mod invoke;
mod provision;
mod write;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{ConfigResource, DeposedKey, Mode, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_expr::Phase;
use terrane_plan::{
    Action, Change, Item, Milestone, Operation, Plan, PlanMode, Selection, Totals, Vertex,
};
use terrane_state::{Entry, Haste, Object, OutputValue, Recorder, Ticket};
use terrane_value::{Type, Value};

use crate::blueprint::{Kind, ResourceNode};
use crate::eval::{Expansion, Frame};
use crate::object::{Instance, untouched_value};
use crate::run::Run;
use crate::run::timing::{describe_operation, schedule_timed};
use crate::{Engine, Inputs};

pub async fn apply<'a>(
    engine: &'a Engine<'a>,
    plan: &Plan,
    given: &Inputs,
    recorder: &dyn Recorder,
    diags: &mut Diagnostics,
) -> Result<(Totals, Run<'a>), Reported> {
    let inputs = inputs::for_apply(engine, plan, given, diags)?;
    let run = Run::new(engine, Phase::Apply { plan_timestamp: plan.timestamp }, inputs)
        .in_mode(plan.mode);
    run.checks.expect_planned(&engine.blueprint, &plan.checks);
    // As with the peers, what is written is flagged for every dependent, targeted or not.
    run.spread_create_first(|_| true);
    for change in &plan.changes {
        run.note_echo(&change.addr, &change.before);
        run.note_echo(&change.addr, &change.after);
    }
    let applier = Applier {
        run: &run,
        plan,
        recorder,
        outcomes: plan.changes.iter().map(|_| Outcome::default()).collect(),
        expansions: RefCell::default(),
        totals: Cell::default(),
    };
    let graph = &plan.operations.graph;
    engine.host.observer.pass(Milestone::Applying(plan));
    let describe = |operation: &Operation| describe_operation(plan, operation);
    let walk = schedule_timed(graph, &engine.host, describe, async |operation| {
        let outcome = applier.perform(&graph[operation]).await;
        if plan.is_step(&graph[operation]) {
            engine.host.observer.pass(Milestone::Stepped { succeeded: outcome.is_ok() });
        }
        outcome
    });
    // Its failures are among the diagnostics.
    let _ = run.supervise(walk).await;
    applier.finish().await;
    diags.extend(run.take_diagnostics());
    let totals = applier.totals.get();
    Ok((totals, run))
}

struct Applier<'p> {
    run: &'p Run<'p>,
    plan: &'p Plan,
    recorder: &'p dyn Recorder,
    /// By change.
    outcomes: Vec<Outcome>,
    expansions: RefCell<FxHashMap<(usize, Vertex), Rc<Expansion>>>,
    totals: Cell<Totals>,
}

#[derive(Default)]
struct Outcome {
    value: OnceCell<Value>,
    /// Where a create-first replacement has put the old object.
    deposed: OnceCell<DeposedKey>,
    is_gone: Cell<bool>,
}

impl Applier<'_> {
    async fn perform(&self, operation: &Operation) -> Result<(), Reported> {
        match operation {
            Operation::Barrier => Ok(()),
            Operation::Invoke { module, invocation } => {
                Box::pin(self.invoke(*module, *invocation)).await
            }
            Operation::Delete { change } => Box::pin(self.delete(*change)).await,
            Operation::Evaluate { module, item } => match self.locate(*module, item)? {
                Some((frame, vertex)) => self.evaluate(*module, &frame, vertex).await,
                None => Ok(()),
            },
            Operation::Expand { module, resource } => {
                if let Some((frame, vertex)) =
                    self.locate(*module, &Item::Resource(resource.clone()))?
                    && let Some(node) = self.run.blueprint().resource(vertex)
                {
                    let expansion = self.run.expand_resource(&frame, node)?;
                    self.expansions.borrow_mut().insert((*module, vertex), expansion.into());
                }
                Ok(())
            }
            Operation::Write { module, change: position } => {
                let addr = &self.plan.changes[*position].addr;
                let (frame, vertex) = self
                    .locate(*module, &Item::Resource(addr.resource.clone()))?
                    .ok_or(Reported)?;
                let node = self.run.blueprint().resource(vertex).ok_or(Reported)?;
                let expansion = self.expansions.borrow()[&(*module, vertex)].clone();
                let each = &expansion.instances
                    [expansion.position(&addr.key).ok_or_else(|| self.vanished(addr))?];
                self.write(
                    &Instance::new(self.run, &frame, (vertex, node), (&expansion, each)),
                    *position,
                )
                .await
            }
        }
    }

    /// While destroying, values come from the state, so module instances may differ from the plan's.
    fn locate(&self, module: usize, item: &Item) -> Result<Option<(Rc<Frame>, Vertex)>, Reported> {
        let addr = &self.plan.operations.modules[module];
        let found = self
            .run
            .frames
            .find(addr)
            .and_then(|frame| Some((self.run.blueprint().find(frame.module, item)?, frame)));
        match found {
            Some((vertex, frame)) => Ok(Some((frame, vertex))),
            None if self.plan.mode == PlanMode::Destroy => Ok(None),
            None => Err(self.vanished(addr)),
        }
    }

    fn vanished(&self, addr: &dyn std::fmt::Display) -> Reported {
        let detail = format!(
            "The plan has {addr}, but count or for_each no longer gives it. Something that they read, \
             such as a file, has changed since. Make a new plan."
        );
        self.run.fail(Diagnostic::error("The configuration no longer matches the plan", detail))
    }

    async fn evaluate(
        &self,
        module: usize,
        frame: &Rc<Frame>,
        vertex: Vertex,
    ) -> Result<(), Reported> {
        let run = self.run;
        let node = &run.blueprint().graph[vertex];
        match &node.kind {
            Kind::Provider(provider) => {
                Box::pin(run.configure_provider(frame, provider, false)).await
            }
            Kind::Action(action) => {
                let expansion = run.expand_resource(frame, action)?;
                self.expansions.borrow_mut().insert((module, vertex), expansion.into());
                Ok(())
            }
            Kind::Resource(resource) if resource.mode() == Mode::Ephemeral => {
                Box::pin(run.open_ephemeral(frame, vertex, resource)).await
            }
            Kind::Resource(resource) => {
                let expansion = self.expansions.borrow()[&(module, vertex)].clone();
                let values = self.values_of(frame, resource, &expansion);
                frame.fill(node, expansion.gather_existing(resource.schema.block.ty(), values));
                Ok(())
            }
            kind => {
                run.evaluate_item(frame, vertex)?;
                if let (Kind::Output(output), Some(value), true) =
                    (kind, frame.get(node), frame.addr.is_root())
                    && !output.ephemeral
                {
                    let value = OutputValue {
                        value: value.unmarked_deep().unknown_as_null(),
                        sensitive: output.sensitive,
                    };
                    let value = (!value.value.is_null()).then_some(value);
                    self.recorder.append(vec![Entry::Output { name: output.name.clone(), value }]);
                }
                Ok(())
            }
        }
    }

    /// The instances of a block as they are so far.
    fn values_of(
        &self,
        frame: &Frame,
        node: &ResourceNode,
        expansion: &Expansion,
    ) -> Vec<Option<Value>> {
        let Plan { changes, prior_state, mode, .. } = self.plan;
        let value_of = |addr: ResourceInstance| {
            let position = self.plan.position_of(&addr);
            match position.map(|at| (self.outcomes[at].value.get(), &changes[at])) {
                Some((Some(value), _)) => Some(value.clone()),
                Some((None, change)) if change.action == Action::NoOp => Some(change.after.clone()),
                _ => untouched_value(prior_state, *mode, &addr, node),
            }
        };
        let keys = expansion.instances.iter().map(|each| &each.key);
        keys.map(|key| value_of(frame.instance(&node.addr.resource, key))).collect()
    }

    fn count(&self, tally: impl FnOnce(&mut Totals) -> &mut usize) {
        let mut totals = self.totals.get();
        *tally(&mut totals) += 1;
        self.totals.set(totals);
    }

    async fn durable(&self, ticket: Ticket) -> Result<(), Reported> {
        self.durable_with(ticket, Haste::Now).await
    }

    /// If the journal fails, carrying on would make objects that nothing remembers.
    async fn durable_with(&self, ticket: Ticket, haste: Haste) -> Result<(), Reported> {
        self.recorder.durable(ticket, haste).await.map_err(|error| {
            self.run.engine.host.stop.cancel();
            self.run.fail(Diagnostic::error(
                "Failed to record progress",
                format!("The apply was stopped. {}.", error.to_string().trim_end_matches('.')),
            ))
        })
    }

    /// Records that a call is about to be made.
    async fn intend(
        &self,
        change: &Change,
        deposed: Option<DeposedKey>,
        operation: terrane_state::Operation,
    ) -> Result<(), Reported> {
        match self.note_intent(change, deposed, operation) {
            Some(ticket) => self.durable(ticket).await,
            None => Ok(()),
        }
    }

    /// The built-in provider's calls touch nothing real, and need none.
    fn note_intent(
        &self,
        change: &Change,
        deposed: Option<DeposedKey>,
        operation: terrane_state::Operation,
    ) -> Option<Ticket> {
        let intent = || Entry::Intent { addr: change.addr.clone(), deposed, operation };
        (!change.provider.provider.is_builtin()).then(|| self.recorder.append(vec![intent()]))
    }

    /// What the objects whose deletes failed, or never began, depend on.
    fn needed_by_survivors(&self) -> FxHashSet<&ConfigResource> {
        let changes = self.plan.changes.iter().zip(&self.outcomes);
        changes
            .filter(|(change, outcome)| change.action == Action::Delete && !outcome.is_gone.get())
            .filter_map(|(change, _)| self.plan.prior_state.object(&change.addr, change.deposed))
            .flat_map(|object| object.dependencies.iter())
            .collect()
    }

    async fn finish(&self) {
        let (run, plan) = (self.run, self.plan);
        let deleted = plan.outputs.iter().filter(|(_, output)| output.action == Action::Delete);
        let mut entries: Vec<_> =
            deleted.map(|(name, _)| Entry::Output { name: name.clone(), value: None }).collect();
        if plan.mode == PlanMode::RefreshOnly {
            // What these were made from is gone.
            let lost = plan.outputs.iter().filter(|(_, output)| !output.after.is_wholly_known());
            entries.extend(lost.map(|(name, output)| {
                let value = match output.after.is_known() {
                    true => output.after.unmarked_deep().unknown_as_null(),
                    false => Value::null(Type::Dynamic),
                };
                Entry::Output {
                    name: name.clone(),
                    value: Some(OutputValue { value, sensitive: output.sensitive }),
                }
            }));
        }
        let checks = match plan.mode {
            PlanMode::RefreshOnly => plan.checks.clone(),
            _ => run.checks.results(run.blueprint()),
        };
        entries.push(Entry::Checks((!checks.is_empty()).then_some(checks)));
        if plan.mode == PlanMode::Destroy {
            let needed = self.needed_by_survivors();
            let data = plan.prior_state.objects().filter(|(addr, ..)| {
                addr.resource.mode == Mode::Data
                    && plan.selection.names(addr)
                    && !needed.contains(&addr.config())
            });
            entries.extend(data.map(|(addr, deposed, resource, _)| Entry::Put {
                addr,
                deposed,
                provider: resource.provider.clone(),
                object: None,
            }));
        }
        self.recorder.append(entries);
        if run.engine.host.stop.is_cancelled() {
            let detail =
                "The apply was stopped before it finished. What it had done is saved in the state.";
            run.fail(Diagnostic::error("Interrupted", detail));
        } else if plan.selection != Selection::All && plan.put_off.is_empty() {
            let detail = "The plan covered only part of the configuration. Run \"terrane plan\" to see what is left.";
            run.warn(Diagnostic::warning("Applied changes may be incomplete", detail));
        }
    }
}

fn put(change: &Change, deposed: Option<DeposedKey>, object: Option<Arc<Object>>) -> Entry {
    Entry::Put { addr: change.addr.clone(), deposed, provider: change.provider.clone(), object }
}
