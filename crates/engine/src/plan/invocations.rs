//! Plans actions: those that changes trigger, or the one that `-invoke` names.
//!
//! This follows the walk, so conditions and actions may read any resource, even their trigger.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use terrane_addr::{InstanceKey, ModuleInstance, ResourceInstance, Target};
use terrane_config::{ActionEvent, TriggeredAction};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_expr::explain;
use terrane_plan::{Action, Invocation, PlanMode, Timing, Trigger, Vertex};
use terrane_syntax::Expr;
use terrane_value::{Marks, Type, convert};

use super::Planner;
use crate::blueprint::ResourceNode;
use crate::eval::{Expansion, Frame, ModuleScope};
use crate::object::{Instance, marked_like};
use crate::run::Run;
use crate::run::schedule::for_all;

/// An instance of an action that is to run.
struct Call<'c> {
    action: Expanded<'c>,
    position: usize,
    trigger: Option<Trigger>,
}

/// A block in one instance of its module.
#[derive(Clone)]
struct Expanded<'e> {
    frame: Rc<Frame>,
    vertex: Vertex,
    node: &'e ResourceNode<'e>,
    expansion: Rc<Expansion>,
}

struct Calls<'c> {
    run: &'c Run<'c>,
    expansions: FxHashMap<(ModuleInstance, Vertex), Result<Rc<Expansion>, Reported>>,
    found: Vec<Call<'c>>,
}

impl<'p> Planner<'p> {
    pub(super) fn focus_on_invoked(&mut self) -> Result<(), Reported> {
        let Some(target) = &self.options.invoke else { return Ok(()) };
        let (vertex, _) = self.find_invoked(target)?;
        self.focus([vertex]);
        Ok(())
    }

    fn find_invoked(&self, target: &Target) -> Result<(Vertex, &'p ResourceNode<'p>), Reported> {
        let blueprint = self.run.blueprint();
        let actions = blueprint.project.config.iter().flat_map(|(id, place)| {
            place.module.actions.keys().filter_map(move |addr| blueprint.find_action(id, addr))
        });
        let actions: Vec<_> = actions.collect();
        actions.iter().copied().find(|(_, node)| target.may_contain(&node.addr)).ok_or_else(|| {
            let hint = did_you_mean(
                &target.to_string(),
                actions.iter().map(|(_, node)| node.addr.to_string()),
            );
            self.run
                .fail(no_such_action(format!("The configuration does not declare {target}.{hint}")))
        })
    }

    pub(super) async fn plan_invocations(&self) -> Result<(), Reported> {
        let run = self.run;
        let mut calls = Calls { run, expansions: FxHashMap::default(), found: Vec::new() };
        match &self.options.invoke {
            Some(target) => calls.add_requested(target, self.find_invoked(target)?)?,
            None if self.options.mode == PlanMode::Normal => self.add_triggered(&mut calls)?,
            None => {}
        }
        calls.found.sort_by(|a, b| a.trigger.cmp(&b.trigger));
        let planned = for_all(calls.found, run.width(), async |call| {
            self.expect(&call.action.node.provider);
            run.in_slot(&call.action.node.provider.provider, async |diags| {
                call.plan(run, diags).await
            })
            .await
        });
        self.invocations.replace(planned.await?);
        Ok(())
    }

    fn add_triggered(&self, calls: &mut Calls<'p>) -> Result<(), Reported> {
        let (changes, mut outcome) = (self.changes.borrow(), Ok(()));
        let blueprint = self.run.blueprint();
        let spared = std::cell::LazyCell::new(|| self.coverage.spared(blueprint, &changes));
        for (vertex, needs) in &blueprint.trigger_needs {
            let planned = self.changes_of.borrow().get(vertex).cloned().unwrap_or_default();
            let writes = planned.into_iter().map(|position| &changes[position]).filter(|change| {
                (change.action.creates() || change.action == Action::Update)
                    && !spared.contains(&change.addr)
            });
            for change in writes {
                let added = match needs.iter().all(|&need| self.coverage.evaluates(need)) {
                    true if needs.iter().any(|&need| self.is_put_off(need)) => {
                        let detail = format!(
                            "{} can change now, but its actions read something that is put off. \
                             First apply what that depends on, with -target.",
                            change.addr
                        );
                        let error = Diagnostic::error("An action cannot be put off", detail);
                        Err(self.run.fail(error.at(blueprint.graph[*vertex].span)))
                    }
                    true => calls.add_triggered(*vertex, &change.addr, change.action.creates()),
                    false => {
                        Err(self.run.fail(excluded(&change.addr).at(blueprint.graph[*vertex].span)))
                    }
                };
                outcome = outcome.and(added);
            }
        }
        outcome
    }
}

impl<'c> Calls<'c> {
    fn expand(
        &mut self,
        frame: &Rc<Frame>,
        (vertex, node): (Vertex, &'c ResourceNode<'c>),
    ) -> Result<Expanded<'c>, Reported> {
        let expansion = self.expansions.entry((frame.addr.clone(), vertex));
        let expansion =
            expansion.or_insert_with(|| self.run.expand_resource(frame, node).map(Rc::new));
        Ok(Expanded { frame: frame.clone(), vertex, node, expansion: expansion.clone()? })
    }

    fn add_requested(
        &mut self,
        target: &Target,
        action: (Vertex, &'c ResourceNode<'c>),
    ) -> Result<(), Reported> {
        if let Some(frame) = self.run.frames.find(target.module()) {
            let action = self.expand(&frame, action)?;
            for (position, each) in action.expansion.instances.iter().enumerate() {
                if target.contains(&frame.instance(&action.node.addr.resource, &each.key)) {
                    self.found.push(Call { action: action.clone(), position, trigger: None });
                }
            }
        }
        if !self.found.is_empty() {
            return Ok(());
        }
        let detail = format!("{} has no instance {target}. Check its keys.", action.1.addr);
        Err(self.run.fail(no_such_action(detail).at(action.1.block.span)))
    }

    fn add_triggered(
        &mut self,
        vertex: Vertex,
        addr: &ResourceInstance,
        creates: bool,
    ) -> Result<(), Reported> {
        let run = self.run;
        let node = run.blueprint().resource(vertex).ok_or(Reported)?;
        let frame = run.frames.find(&addr.module).ok_or(Reported)?;
        let expansion = self.expand(&frame, (vertex, node))?.expansion;
        let each = &expansion.instances[expansion.position(&addr.key).ok_or(Reported)?];
        let scope = run.scope(&frame).with_each(each);
        for (block, written) in node.block.lifecycle.action_triggers.iter().enumerate() {
            let timings: Vec<_> =
                written.events.iter().filter_map(|event| timing(*event, creates)).collect();
            if timings.is_empty()
                || !run.attempt(|diags| holds(written.condition.as_ref(), &scope, diags))?
            {
                continue;
            }
            for (position, action) in written.actions.iter().enumerate() {
                let key =
                    run.attempt(|diags| action.instance.resource_instance(&scope, diags))?.key;
                for &timing in &timings {
                    let trigger =
                        Trigger { resource: addr.clone(), timing, block, position, creates };
                    self.add(&frame, (action, &key), (vertex, trigger))?;
                }
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        frame: &Rc<Frame>,
        (named, key): (&TriggeredAction, &InstanceKey),
        (resource, trigger): (Vertex, Trigger),
    ) -> Result<(), Reported> {
        let (blueprint, addr) = (self.run.blueprint(), &named.addr);
        let action =
            self.expand(frame, blueprint.find_action(frame.module, addr).ok_or(Reported)?)?;
        let is_circular = trigger.timing == Timing::Before
            && blueprint.ancestry().resources_above(action.vertex).any(|above| above == resource);
        let error = match action.expansion.position(key) {
            None => no_such_action(format!(
                "There is no {addr}{key}. An action takes a key only if it has count or for_each, and then one that those give."
            )),
            Some(_) if is_circular => Diagnostic::error(
                "Action needs the change that it precedes",
                format!(
                    "{addr} is to run before {} changes, but depends on it. Trigger it afterwards, or remove that reference.",
                    trigger.resource
                ),
            ),
            Some(position) => {
                self.found.push(Call { action, position, trigger: Some(trigger) });
                return Ok(());
            }
        };
        Err(self.run.fail(error.at(named.instance.span())))
    }
}

impl Call<'_> {
    async fn plan(self, run: &Run<'_>, diags: &mut Diagnostics) -> Result<Invocation, Reported> {
        let Expanded { frame, vertex, node, expansion } = &self.action;
        let instance = Instance::new(
            run,
            frame,
            (*vertex, node),
            (expansion, &expansion.instances[self.position]),
        );
        let config = instance.config(diags)?;
        let site = instance.site().hiding(&config);
        if self.trigger.is_none() && !config.is_wholly_known() {
            let detail = format!(
                "{} reads objects that do not exist yet. Apply the configuration first.",
                instance.addr
            );
            return Err(site.error("Partially applied configuration", detail, diags));
        }
        let provider = instance.provider().await?;
        instance.validate(&*provider, &config, diags).await?;
        site.accept(provider.plan_action(node.type_name(), &config).await, diags)?;
        let config = marked_like(&config.unmarked_deep(), &config, instance.block());
        Ok(Invocation {
            addr: instance.addr.clone(),
            provider: node.provider.clone(),
            config,
            trigger: self.trigger,
        })
    }
}

/// A replacement counts as a create.
fn timing(event: ActionEvent, creates: bool) -> Option<Timing> {
    match (event, creates) {
        (ActionEvent::BeforeCreate, true) | (ActionEvent::BeforeUpdate, false) => {
            Some(Timing::Before)
        }
        (ActionEvent::AfterCreate, true) | (ActionEvent::AfterUpdate, false) => Some(Timing::After),
        _ => None,
    }
}

fn holds(
    condition: Option<&Expr>,
    scope: &ModuleScope,
    diags: &mut Diagnostics,
) -> Result<bool, Reported> {
    let Some(expr) = condition else { return Ok(true) };
    let value = scope.evaluate(expr, diags)?;
    let reason = match convert(&value, &Type::Bool) {
        Err(error) => error.to_string(),
        Ok(value) if !value.is_known() => {
            "it is not known until apply, but a plan must list its actions".into()
        }
        Ok(value) if value.marks().contains(Marks::EPHEMERAL) => {
            "it is ephemeral, but the plan stores its effect".into()
        }
        Ok(value) => return Ok(value.as_bool() == Some(true)),
    };
    let error = Diagnostic::error(
        "Invalid action condition",
        format!("This condition cannot be used: {reason}."),
    );
    Err(diags.fail(error.at(expr.span()).with_values(explain(expr, scope))))
}

fn no_such_action(detail: String) -> Diagnostic {
    Diagnostic::error("No such action", detail)
}

fn excluded(addr: &ResourceInstance) -> Diagnostic {
    let detail = format!(
        "The actions of {addr} depend on something that -exclude leaves out. Exclude both, or neither."
    );
    Diagnostic::error("Action needs an excluded object", detail)
}
