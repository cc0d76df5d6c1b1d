//! Settles the order of an apply. This is a pure function of the blueprint and the changes.

mod actions;
mod preferences;
mod relations;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{Mode, ModuleInstance, ResourceInstance};
use terrane_config::ModuleId;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_plan::{Action, Change, Graph, Operation, Operations, Plan, PlanMode, Vertex};
use terrane_state::State;

use self::relations::{Relations, Steps};
use crate::blueprint::{Blueprint, Kind, Node};

pub struct Inputs<'i> {
    pub plan: &'i Plan,
    /// The state before refreshing, whose dependencies are those that objects were made with.
    pub stored: &'i State,
    /// Parents first.
    pub modules: Vec<(ModuleId, ModuleInstance)>,
    pub evaluated: &'i dyn Fn(Vertex) -> bool,
    /// Changes that are planned, but that nothing in a targeted apply needs.
    pub is_left_out: &'i dyn Fn(&Change) -> bool,
    /// Create-first replacements whose old object stays, deposed, until a later round.
    pub keeps_old: &'i FxHashSet<ResourceInstance>,
}

pub fn order(
    blueprint: &Blueprint,
    inputs: Inputs,
    diags: &mut Diagnostics,
) -> Result<Operations, Reported> {
    let mut builder = Builder::new(blueprint, &inputs);
    for module in 0..inputs.modules.len() {
        builder.link_module(module);
    }
    let changes = inputs.plan.changes.iter().enumerate();
    let steps: Vec<_> =
        changes.map(|(position, change)| builder.add_change(position, change)).collect();
    builder.link_siblings(&steps);
    let preludes = builder.add_invocations(&steps);
    let Builder { mut graph, goals, .. } = builder;
    Relations::order(&mut graph, blueprint, &inputs, &steps);
    actions::precede_deletes(&mut graph, preludes);
    let graph = graph.pruned(goals);
    if let Some(knot) = graph.knots().first() {
        let named = knot.iter().filter_map(|&vertex| match graph[vertex] {
            Operation::Write { change, .. } | Operation::Delete { change } => {
                Some(format!("\n  {}", inputs.plan.changes[change].addr))
            }
            _ => None,
        });
        let detail = format!(
            "No order of these changes satisfies them all:{}\n\nApply some of them first, with -target.",
            named.collect::<String>()
        );
        return Err(diags.fail(Diagnostic::error("Cycle among the planned changes", detail)));
    }
    Ok(Operations { modules: inputs.modules.into_iter().map(|(_, addr)| addr).collect(), graph })
}

struct Builder<'b> {
    blueprint: &'b Blueprint<'b>,
    inputs: &'b Inputs<'b>,
    graph: Graph<Operation>,
    /// What an apply is for. Nothing else is evaluated unless these need it.
    goals: Vec<Vertex>,
    modules: Vec<Module>,
    by_addr: FxHashMap<&'b ModuleInstance, usize>,
    /// The `Expand` operation of each resource, by its `Evaluate` operation.
    expansions: FxHashMap<Vertex, Vertex>,
    /// The barrier behind a node in every instance of a call, by the calling instance and the node.
    calls: FxHashMap<(usize, Vertex), Vertex>,
}

struct Module {
    id: ModuleId,
    parent: Option<usize>,
    children: FxHashMap<ModuleId, Vec<usize>>,
    /// Its `Evaluate` operations follow one another in the order of the blueprint's slots.
    first: u32,
}

impl<'b> Builder<'b> {
    fn new(blueprint: &'b Blueprint<'b>, inputs: &'b Inputs<'b>) -> Builder<'b> {
        let (graph, goals, modules, by_addr, expansions, calls) = Default::default();
        let mut builder =
            Builder { blueprint, inputs, graph, goals, modules, by_addr, expansions, calls };
        for (module, (id, addr)) in inputs.modules.iter().enumerate() {
            let parent = addr.parent().and_then(|parent| builder.by_addr.get(&parent).copied());
            if let Some(parent) = parent {
                builder.modules[parent].children.entry(*id).or_default().push(module);
            }
            let first = builder.graph.len() as u32;
            builder.modules.push(Module { id: *id, parent, children: FxHashMap::default(), first });
            builder.by_addr.insert(addr, module);
            for vertex in blueprint.vertices(*id) {
                builder.graph.add(Operation::Evaluate {
                    module,
                    item: blueprint.graph[vertex].item.clone(),
                });
            }
        }
        builder
    }

    fn evaluation(&self, module: usize, node: Vertex) -> Vertex {
        Vertex(self.modules[module].first + self.blueprint.graph[node].slot as u32)
    }

    /// The operation for a node as seen from a module instance. An output is read from outside,
    /// as is anything in a called module, and then a barrier stands for every instance of the call.
    fn seen_from(&mut self, from: usize, node: Vertex) -> Option<Vertex> {
        let Node { module: home, kind, .. } = &self.blueprint.graph[node];
        let mut outwards = std::iter::successors(Some(from), |&module| self.modules[module].parent);
        let around = outwards.clone().find(|&module| self.modules[module].id == *home);
        if let Some(module) = around.filter(|_| !matches!(kind, Kind::Output(_))) {
            return Some(self.evaluation(module, node));
        }
        let caller = outwards.find(|&module| self.modules[module].children.contains_key(home))?;
        let children = &self.modules[caller].children[home];
        if let [only] = children[..] {
            return Some(self.evaluation(only, node));
        }
        if let Some(&barrier) = self.calls.get(&(caller, node)) {
            return Some(barrier);
        }
        let barrier = self.graph.add(Operation::Barrier);
        for &child in children {
            self.graph.wait(barrier, self.evaluation(child, node));
        }
        self.calls.insert((caller, node), barrier);
        Some(barrier)
    }

    fn link_module(&mut self, module: usize) {
        let blueprint = self.blueprint;
        for vertex in blueprint.vertices(self.modules[module].id) {
            let node = &blueprint.graph[vertex];
            let evaluation = self.evaluation(module, vertex);
            let mut entry = evaluation;
            let resource =
                blueprint.resource(vertex).filter(|resource| resource.mode() != Mode::Ephemeral);
            if let Some(resource) = resource {
                entry = self
                    .graph
                    .add(Operation::Expand { module, resource: resource.addr.resource.clone() });
                self.graph.wait(evaluation, entry);
                self.expansions.insert(evaluation, entry);
            }
            for &earlier in blueprint.graph.waits(vertex) {
                // A provider is started only for the instances that change.
                let deferred = resource.is_some()
                    && matches!(blueprint.graph[earlier].kind, Kind::Provider(_) | Kind::Import(_));
                if !deferred && let Some(earlier) = self.seen_from(module, earlier) {
                    self.graph.wait(entry, earlier);
                }
            }
            let is_root_output = module == 0 && matches!(node.kind, Kind::Output(_));
            let observable = match self.inputs.plan.mode {
                PlanMode::Normal => {
                    is_root_output || (node.condition_count() > 0 && resource.is_none())
                }
                PlanMode::RefreshOnly => matches!(node.kind, Kind::Check(_)),
                PlanMode::Destroy => false,
            };
            if observable && (self.inputs.evaluated)(vertex) {
                self.goals.push(evaluation);
            }
        }
    }

    fn add_change(&mut self, position: usize, change: &Change) -> Steps {
        if (self.inputs.is_left_out)(change) {
            return Steps { write: None, delete: None };
        }
        let write = self.add_write(position, change);
        let ends = change.action.deletes() || change.action == Action::Forget;
        let waits = change.deposed.is_none() && self.inputs.keeps_old.contains(&change.addr);
        let delete =
            (ends && !waits).then(|| self.graph.add(Operation::Delete { change: position }));
        match (write, delete, change.action) {
            (Some(write), Some(delete), Action::CreateThenDelete) => self.graph.wait(delete, write),
            (Some(write), Some(delete), _) => self.graph.wait(write, delete),
            _ => {}
        }
        let calls_provider = !matches!(change.action, Action::NoOp | Action::Forget);
        let provider = self.blueprint.find_provider(&change.provider).filter(|_| calls_provider);
        let configured = provider.zip(self.by_addr.get(&change.provider.module.unkeyed()));
        let configured = configured.map(|(node, &module)| self.evaluation(module, node));
        for step in write.into_iter().chain(delete) {
            configured.into_iter().for_each(|provider| self.graph.wait(step, provider));
            self.goals.push(step);
        }
        Steps { write, delete }
    }

    /// An instance whose provisioners name others of its block is created after them.
    fn link_siblings(&mut self, steps: &[Steps]) {
        let writes = self.inputs.plan.changes.iter().zip(steps);
        let writes: Vec<_> =
            writes.filter_map(|(change, steps)| Some((change, steps.write?))).collect();
        let same_block = |a: &Change, b: &Change| {
            a.addr.module == b.addr.module && a.addr.resource == b.addr.resource
        };
        for block in writes.chunk_by(|a, b| same_block(a.0, b.0)).filter(|block| block.len() > 1) {
            let Some((node, _)) = self.blueprint.find_resource(&block[0].0.addr.config()) else {
                continue;
            };
            for pick in self.blueprint.own_picks(node) {
                let named = block.iter().filter(|(change, _)| {
                    pick.key.as_ref().is_none_or(|key| change.addr.key == *key)
                });
                // Two that wait for each other are enough to show a cycle.
                for &(_, earlier) in named.take(2) {
                    let later = block
                        .iter()
                        .filter(|(change, write)| change.action.creates() && *write != earlier);
                    later.for_each(|&(_, write)| self.graph.wait(write, earlier));
                }
            }
        }
    }

    fn add_write(&mut self, position: usize, change: &Change) -> Option<Vertex> {
        let module =
            *self.by_addr.get(&change.addr.module).filter(|_| change.action.leaves_object())?;
        let item = terrane_plan::Item::Resource(change.addr.resource.clone());
        let node = self.blueprint.find(self.modules[module].id, &item)?;
        let is_checked = self.blueprint.graph[node].condition_count() > 0;
        if change.action == Action::NoOp && change.importing.is_none() && !is_checked {
            return None;
        }
        let write = self.graph.add(Operation::Write { module, change: position });
        let gathering = self.evaluation(module, node);
        self.graph.wait(write, self.expansions[&gathering]);
        self.graph.wait(gathering, write);
        Some(write)
    }
}
