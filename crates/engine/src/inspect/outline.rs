//! The steps of a plan or an apply, for `graph` to draw.

use std::collections::BTreeMap;

use terrane_addr::{ConfigResource, Mode, ModulePath, ProviderConfig};
use terrane_diag::{Diagnostic, Diagnostics, Severity};
use terrane_plan::{Graph, Item, Operation, Plan, Role, Step, Vertex};
use terrane_state::State;

use crate::Engine;
use crate::blueprint::{Kind, item_address};

impl Engine<'_> {
    /// What planning evaluates. A faulty configuration is drawn as far as it can be, so only
    /// cycles are errors.
    pub fn outline(&self, state: &State, diags: &mut Diagnostics) -> Graph<Step> {
        let (blueprint, config) = (&self.blueprint, self.project.config);
        let mut cycles = Diagnostics::default();
        blueprint.report_cycles(&mut cycles);
        let faults = blueprint.faults.iter().filter(|it| it.is_error() && !cycles.contains(it));
        diags.extend(faults.map(|it| Diagnostic { severity: Severity::Warning, ..it.clone() }));
        diags.extend(cycles);

        let mut outline = Outline::of(blueprint.graph.map(|_, node| {
            let module = &config[node.module].path;
            step(node.address(module), module.clone(), role_of(&node.item, module))
        }));
        for (vertex, node) in blueprint.graph.iter() {
            match &node.kind {
                Kind::Resource(it) | Kind::Action(it) => outline.uses(vertex, &it.provider),
                _ => {}
            }
        }
        let stored = state.resources.iter().map(|(addr, it)| (addr.config(), &it.provider));
        for (addr, provider) in BTreeMap::from_iter(stored) {
            if addr.resource.mode == Mode::Managed && blueprint.find_resource(&addr).is_none() {
                outline.add(&addr, Role::Orphan, provider);
            }
        }
        outline.finish()
    }
}

/// The order in which the resources of a state would be destroyed, by their stored dependencies.
pub fn outline_destruction(state: &State) -> Graph<Step> {
    let mut outline = Outline::of(Graph::default());
    let mut vertices = BTreeMap::new();
    for (addr, stored) in &state.resources {
        (vertices.entry(addr.config()))
            .or_insert_with_key(|addr| outline.add(addr, Role::Deletion, &stored.provider));
    }
    for (addr, _, _, object) in state.objects() {
        let dependent = vertices[&addr.config()];
        for &needed in object.dependencies.iter().filter_map(|addr| vertices.get(addr)) {
            outline.graph.wait(needed, dependent);
        }
    }
    outline.finish()
}

/// The operations of a plan, in the order in which an apply may run them.
pub fn outline_apply(plan: &Plan) -> Graph<Step> {
    let (modules, operations) = (&plan.operations.modules, &plan.operations.graph);
    let joint = || step(String::new(), ModulePath::default(), Role::Joint);
    let mut uses = Vec::new();
    let graph = operations.map(|vertex, operation| {
        let (addr, provider, role) = match *operation {
            Operation::Write { change, .. } if plan.changes[change].is_effective() => {
                (&plan.changes[change].addr, &plan.changes[change].provider, Role::Change)
            }
            Operation::Delete { change } => {
                (&plan.changes[change].addr, &plan.changes[change].provider, Role::Deletion)
            }
            Operation::Invoke { invocation, .. } => {
                let invocation = &plan.invocations[invocation];
                (&invocation.addr, &invocation.provider, Role::Change)
            }
            Operation::Evaluate { module, ref item } if !matches!(item, Item::Resource(_)) => {
                let path = modules[module].path();
                let role = role_of(item, &path);
                return step(item_address(item, &modules[module]), path, role);
            }
            _ => return joint(),
        };
        uses.push((vertex, provider));
        // Each step needs a name of its own.
        let detail = match *operation {
            Operation::Delete { change } => {
                plan.changes[change].deposed.map(|key| format!(" (deposed {key})"))
            }
            Operation::Invoke { invocation, .. } => Some(format!(" (run {})", invocation + 1)),
            _ => None,
        };
        step(format!("{addr}{}", detail.unwrap_or_default()), addr.module.path(), role)
    });
    let mut outline = Outline::of(graph);
    uses.into_iter().for_each(|(vertex, provider)| outline.uses(vertex, provider));
    outline.finish()
}

fn step(address: String, module: ModulePath, role: Role) -> Step {
    Step { address, module, role }
}

fn role_of(item: &Item, module: &ModulePath) -> Role {
    match item {
        Item::Variable(_) if module.is_root() => Role::RootVariable,
        Item::Resource(resource) if resource.mode != Mode::Action => Role::Resource,
        Item::Provider { .. } => Role::Provider,
        Item::CallResult(_) => Role::ModuleEnd,
        Item::Import(_) => Role::Joint,
        _ => Role::Value,
    }
}

/// Adds what the engine's own graphs leave implicit: providers without a block, and their ends.
struct Outline {
    graph: Graph<Step>,
    users: BTreeMap<ProviderConfig, Vec<Vertex>>,
}

impl Outline {
    fn of(graph: Graph<Step>) -> Self {
        Self { graph, users: BTreeMap::new() }
    }

    fn add(&mut self, addr: &ConfigResource, role: Role, provider: &ProviderConfig) -> Vertex {
        let vertex = self.graph.add(step(addr.to_string(), addr.module.clone(), role));
        self.uses(vertex, provider);
        vertex
    }

    fn uses(&mut self, vertex: Vertex, provider: &ProviderConfig) {
        self.users.entry(provider.clone()).or_default().push(vertex);
    }

    fn finish(self) -> Graph<Step> {
        let Self { mut graph, users } = self;
        let blocks = graph.iter().filter(|(_, step)| step.role == Role::Provider);
        let blocks: BTreeMap<_, _> = blocks.map(|(at, step)| (step.address.clone(), at)).collect();
        for (provider, users) in users {
            let named = |role| step(provider.to_string(), provider.module.clone(), role);
            let block = blocks.get(&provider.to_string()).copied();
            let start = block.unwrap_or_else(|| graph.add(named(Role::Provider)));
            let end = graph.add(named(Role::ProviderEnd));
            for user in users {
                graph.wait(user, start);
                graph.wait(end, user);
            }
        }
        graph
    }
}
