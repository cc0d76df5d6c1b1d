//! Evaluates expressions in the root module, after a run has filled its cells.

use std::sync::Arc;

use terrane_addr::Mode;
use terrane_config::ModuleId;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span, without_errors};
use terrane_expr::{Environment, Function, Phase, Scope};
use terrane_plan::{Item, Plan, PlanMode};
use terrane_state::State;
use terrane_syntax::{Expr, Traversal};
use terrane_value::{Str, Value};

use crate::blueprint::Kind;
use crate::eval::Each;
use crate::object::untouched_value;
use crate::run::Run;
use crate::{Engine, Inputs};

pub struct Console<'a> {
    run: Run<'a>,
}

impl<'a> Console<'a> {
    pub(crate) fn new(run: Run<'a>) -> Console<'a> {
        Console { run }
    }

    pub(crate) fn of_plan(run: Run<'a>, plan: &Plan) -> Console<'a> {
        if plan.errored {
            run.salvage(plan);
        }
        Console { run }
    }

    pub(crate) async fn of_state(
        engine: &'a Engine<'a>,
        state: &State,
        inputs: &Inputs,
        diags: &mut Diagnostics,
    ) -> Result<Console<'a>, Reported> {
        diags.extend(engine.blueprint.faults.iter().cloned());
        engine.blueprint.faults.check()?;
        let phase = Phase::Apply { plan_timestamp: jiff::Timestamp::now() };
        let run = Run::new(engine, phase, inputs.clone()).tolerating_unknowns();
        run.note_stored_echoes(state);
        let console = Console { run };
        diags.extend(console.complete(state));
        Ok(console)
    }

    /// Fills the cells that are still empty, with resources as the state has them.
    pub fn complete(&self, state: &State) -> Diagnostics {
        let (run, graph) = (&self.run, &self.run.blueprint().graph);
        for vertex in graph.order() {
            let node = &graph[vertex];
            for frame in run.frames.of(node.module).iter().filter(|it| it.get(node).is_none()) {
                // A failed item stays unknown, so that the rest can still be explored.
                let _ = match &node.kind {
                    Kind::Resource(node) => run.load_resource(frame, vertex, node, state),
                    Kind::Call(_, child) if frame.children(*child).is_some() => Ok(()),
                    Kind::Provider(_) | Kind::Check(_) | Kind::Import(_) => Ok(()),
                    _ => run.evaluate_item(frame, vertex),
                };
            }
        }
        run.take_diagnostics()
    }

    /// An output of the root module. It is unknown if an error kept it from being evaluated.
    pub fn output(&self, name: &Str) -> Option<Value> {
        let blueprint = self.run.blueprint();
        let vertex = blueprint.find(ModuleId::ROOT, &Item::Output(name.clone()))?;
        Some(
            self.run
                .frames
                .root()
                .get(&blueprint.graph[vertex])
                .cloned()
                .unwrap_or_else(Value::dynamic),
        )
    }

    /// What conditions have reported, each with the address of the object that has the condition.
    pub fn take_breaches(&self) -> Vec<(Diagnostic, String)> {
        self.run.breaches.take()
    }

    pub fn evaluate(&self, expr: &Expr, diags: &mut Diagnostics) -> Value {
        if without_errors(diags, |diags| self.run.blueprint().check_root_references(expr, diags))
            .is_err()
        {
            return Value::dynamic();
        }
        terrane_expr::evaluate(expr, &self.run.scope(&self.run.frames.root()), diags)
    }

    /// What a reference can start with, such as `var.region`, for completion.
    pub fn names(&self) -> Vec<String> {
        self.run.blueprint().root_names()
    }
}

impl Scope for Console<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        self.run.blueprint().check_root_reference(traversal, diags)?;
        self.run.scope(&self.run.frames.root()).lookup(traversal, diags)
    }

    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        self.run.scope(&self.run.frames.root()).provider_function(name, span, diags)
    }

    fn environment(&self) -> &Environment {
        &self.run.environment
    }
}

impl Run<'_> {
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
                    let at = plan.position_of(&addr);
                    let read = || {
                        untouched_value(&plan.prior_state, PlanMode::Normal, &addr, node)
                            .filter(|_| node.mode() == Mode::Data)
                    };
                    at.map(|at| plan.changes[at].after.clone()).or_else(read)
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
}
