//! What a test puts in the place of providers, objects and modules, and how it looks at a run.

use std::rc::Rc;
use std::sync::Arc;

use terrane_addr::{Mode, ModuleInstance, ProviderAddr, ProviderConfig, ResourceInstance};
use terrane_config::{BoundBody, ModuleId};
use terrane_diag::{Diagnostics, Reported, Span};
use terrane_expr::Scope;
use terrane_plan::{Plan, PlanMode};
use terrane_provider::Provider;
use terrane_state::{Recorder, State};
use terrane_value::{Type, Value};

use crate::blueprint::Kind;
use crate::eval::{Each, Frame};
use crate::object::untouched_value;
use crate::run::Run;
use crate::{Console, Engine, Inputs, PlanOptions};

pub trait StandIns {
    /// An instance that only validates and runs functions, and so may serve any number of runs.
    fn checker(&self, provider: &ProviderAddr) -> Option<Arc<dyn Provider>>;

    /// What takes the place of a `provider` block. `scope` knows `each`.
    fn provider(
        &self,
        addr: &ProviderConfig,
        scope: &dyn Scope,
        diags: &mut Diagnostics,
    ) -> Option<Supplied>;

    /// What manages an object in the place of its provider.
    fn manager(
        &self,
        provider: &ProviderConfig,
        of: &ResourceInstance,
    ) -> Option<Arc<dyn Provider>>;

    /// An object with the outputs of a module instance that is not to be evaluated.
    fn outputs(&self, module: &ModuleInstance) -> Option<Value>;
}

pub enum Supplied {
    /// Nothing is configured: each of its objects has a [`StandIns::manager`].
    Mock,
    Arguments {
        config: Value,
        body: BoundBody,
        span: Span,
    },
}

impl Engine<'_> {
    /// [`Self::plan`], with a scope in which everything is as the plan would leave it.
    pub async fn plan_and_inspect(
        &self,
        state: State,
        options: &PlanOptions,
        diags: &mut Diagnostics,
    ) -> Result<(Plan, Console<'_>), Reported> {
        let (plan, run) = crate::plan::plan(self, state, options, diags).await?;
        if plan.errored {
            run.salvage(&plan);
        }
        Ok((plan, Console::new(run)))
    }

    /// [`Self::apply`], with a scope that has the values which the apply used. An apply evaluates
    /// only what it needs: see [`Console::complete`].
    pub async fn apply_and_inspect(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        recorder: &dyn Recorder,
        diags: &mut Diagnostics,
    ) -> Result<Console<'_>, Reported> {
        Ok(Console::new(crate::apply::apply(self, plan, inputs, recorder, diags).await?.1))
    }
}

impl<'a> Run<'a> {
    pub fn stand_ins(&self) -> Option<&'a dyn StandIns> {
        self.engine.host.launcher.stand_ins()
    }

    /// Gives each resource whose condition failed the instances that were planned all the same.
    fn salvage(&self, plan: &Plan) {
        let graph = &self.blueprint().graph;
        for (vertex, node) in
            self.blueprint().resources().filter(|(_, it)| it.condition_count() > 0)
        {
            let frames = self.frames.of(graph[vertex].module);
            for frame in frames.iter().filter(|frame| frame.get(&graph[vertex]).is_none()) {
                let Ok(expansion) = self.expand_resource(frame, node) else { continue };
                let planned = |each: &Each| {
                    let addr = frame.instance(&node.addr.resource, &each.key);
                    let at = plan
                        .changes
                        .binary_search_by(|it| (&it.addr, it.deposed).cmp(&(&addr, None)));
                    let read = || {
                        untouched_value(&plan.prior_state, PlanMode::Normal, &addr, node)
                            .filter(|_| node.mode() == Mode::Data)
                    };
                    at.ok().map(|at| plan.changes[at].after.clone()).or_else(read)
                };
                let values: Vec<_> = expansion.instances.iter().map(planned).collect();
                if values.iter().any(Option::is_some) {
                    frame.fill(
                        &graph[vertex],
                        expansion.gather_existing(node.schema.block.ty(), values),
                    );
                }
            }
        }
    }

    /// Gives the overridden instances of a call their outputs, and takes them out of the run.
    pub fn override_instances(&self, caller: &Frame, child: ModuleId) {
        let (Some(stand_ins), Some(children)) = (self.stand_ins(), caller.children(child)) else {
            return;
        };
        let blueprint = self.blueprint();
        let is_overridden = |frame: &&Rc<Frame>| {
            let Some(given) = stand_ins.outputs(&frame.addr) else { return false };
            for node in blueprint.vertices(child).map(|vertex| &blueprint.graph[vertex]) {
                let Kind::Output(output) = node.kind else { continue };
                let value = given.get(&output.name).cloned().unwrap_or(Value::null(Type::Dynamic));
                frame.fill(node, value.with_marks(output.marks()));
            }
            true
        };
        self.frames.withdraw(child, children.frames.iter().filter(is_overridden));
    }
}
