//! Evaluates a plan's configuration again, with chosen values for its objects and no provider calls.

use rustc_hash::FxHashMap;
use terrane_addr::{ModuleInstance, ResourceInstance};
use terrane_diag::Diagnostics;
use terrane_expr::Phase;
use terrane_plan::{Plan, PlanMode, Vertex};
use terrane_value::Value;

use crate::Engine;
use crate::apply::inputs::of_plan;
use crate::blueprint::{Kind, ResourceNode};
use crate::eval::{Expansion, Frame};
use crate::object::{Instance, stored_value};
use crate::run::Run;

pub struct Replay<'a> {
    pub run: Run<'a>,
    expansions: FxHashMap<(ModuleInstance, Vertex), Expansion>,
}

/// A resource block in one instance of its module.
pub struct Batch<'b> {
    pub run: &'b Run<'b>,
    pub frame: &'b Frame,
    pub vertex: Vertex,
    pub node: &'b ResourceNode<'b>,
    pub expansion: &'b Expansion,
}

impl<'b> Batch<'b> {
    pub fn instances(&self) -> impl Iterator<Item = Instance<'b>> {
        let Batch { run, frame, vertex, node, expansion } = *self;
        let instance = move |each| Instance::new(run, frame, (vertex, node), (expansion, each));
        expansion.instances.iter().map(instance)
    }
}

impl<'a> Replay<'a> {
    /// `value_of` gives each block's value, after all that the block reads. What fails is unknown.
    pub fn new(
        engine: &'a Engine<'a>,
        plan: &Plan,
        mut value_of: impl FnMut(&Batch) -> Value,
    ) -> Self {
        let phase = Phase::Plan { timestamp: plan.timestamp };
        let run = Run::new(engine, phase, of_plan(plan)).in_mode(PlanMode::RefreshOnly);
        let (graph, mut expansions) = (&engine.blueprint.graph, FxHashMap::default());
        for vertex in graph.order() {
            for frame in &run.frames.of(graph[vertex].module) {
                match &graph[vertex].kind {
                    Kind::Resource(node) => {
                        let Ok(expansion) = run.expand_resource(frame, node) else { continue };
                        let batch = Batch { run: &run, frame, vertex, node, expansion: &expansion };
                        frame.fill(&graph[vertex], value_of(&batch));
                        expansions.insert((frame.addr.clone(), vertex), expansion);
                    }
                    Kind::Check(_) => {}
                    _ => _ = run.evaluate_item(frame, vertex),
                }
            }
        }
        Replay { run, expansions }
    }

    pub fn expansion(&self, module: &ModuleInstance, vertex: Vertex) -> Option<&Expansion> {
        self.expansions.get(&(module.clone(), vertex))
    }

    /// The arguments of an instance, if this run has it.
    pub fn config(&self, addr: &ResourceInstance, vertex: Vertex) -> Option<Value> {
        let (frame, expansion) =
            (self.run.frames.find(&addr.module)?, self.expansion(&addr.module, vertex)?);
        let each = &expansion.instances[expansion.position(&addr.key)?];
        let node = self.run.blueprint().resource(vertex)?;
        Some(arguments(&Instance::new(&self.run, &frame, (vertex, node), (expansion, each))))
    }
}

/// Those that cannot be evaluated are unknown.
pub fn arguments(instance: &Instance) -> Value {
    let body = &instance.node.body;
    let memo = instance.expansion.memo.get_or_init(|| body.memo());
    body.evaluate_with(memo, &instance.scope, &mut Diagnostics::default())
}

/// An instance as the plan leaves it.
pub fn planned_value(plan: &Plan, instance: &Instance) -> Value {
    match plan.position_of(&instance.addr) {
        Some(position) => plan.changes[position].after.clone(),
        None => stored_value(&plan.prior_state, &instance.addr, instance.node),
    }
}
