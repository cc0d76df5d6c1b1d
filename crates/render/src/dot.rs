//! Graphs in Graphviz's DOT language, laid out and named as the peers do, since tools parse them.

use std::collections::{BTreeMap, BTreeSet};

use terrane_plan::{Graph, Role, Step};

const ROOT: &str = "\"[root] root\"";

/// Only the resources, grouped by module. The graph must be free of cycles.
pub fn resources(graph: &Graph<Step>) -> String {
    let is_resource = |step: &Step| step.role == Role::Resource;
    let mut modules = BTreeMap::<String, BTreeSet<&str>>::new();
    for (_, step) in graph.iter().filter(|(_, step)| is_resource(step)) {
        modules.entry(step.module.to_string()).or_default().insert(&step.address);
    }
    let mut out = String::from(
        "digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n",
    );
    for (module, addresses) in &modules {
        let node = |address: &&str| {
            let label = address[module.len()..].trim_start_matches('.');
            let margin = if module.is_empty() { "  " } else { "    " };
            format!("{margin}{} [label={}];\n", quoted(address), quoted(label))
        };
        let nodes: String = addresses.iter().map(node).collect();
        out += &match module.as_str() {
            "" => nodes,
            _ => format!(
                "  subgraph {} {{\n    label = {}\n    fontname = \"sans-serif\"\n{nodes}  }}\n",
                quoted(&format!("cluster_{module}")),
                quoted(module)
            ),
        };
    }
    let edges = graph.essential_edges(is_resource).into_iter().map(|(later, earlier)| {
        let (later, earlier) = (&graph[later], &graph[earlier]);
        (later.module.to_string(), quoted(&later.address), quoted(&earlier.address))
    });
    for (_, later, earlier) in BTreeSet::from_iter(edges) {
        out += &format!("  {later} -> {earlier};\n");
    }
    out + "}\n"
}

/// Every step. With cycles, all edges are drawn, and those within a cycle in red.
pub fn steps(graph: &Graph<Step>, verbose: bool) -> String {
    let knots = graph.knots();
    let members =
        knots.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (*it, at)));
    let knot_of = BTreeMap::from_iter(members);
    let is_drawn = |step: &Step| step.role != Role::Joint || !knots.is_empty();
    let all_from = |later| graph.waits(later).iter().map(move |&earlier| (later, earlier));
    let edges = match knots.is_empty() {
        true => graph.essential_edges(is_drawn),
        false => graph.vertices().flat_map(all_from).collect(),
    };

    let drawn = || graph.iter().filter(|(_, step)| is_drawn(step));
    let nodes = BTreeSet::from_iter(drawn().filter_map(|(_, step)| declaration(step, verbose)));
    let awaited = BTreeSet::from_iter(edges.iter().map(|edge| edge.1));
    let last = drawn().filter(|(vertex, _)| !awaited.contains(vertex));
    let mut lines = BTreeSet::from_iter(last.map(|(_, step)| format!("{ROOT} -> {}", name(step))));
    for (later, earlier) in edges {
        let in_cycle = knot_of.get(&later).is_some_and(|knot| knot_of.get(&earlier) == Some(knot));
        let look = if in_cycle { " [color = \"red\", penwidth = \"2.0\"]" } else { "" };
        lines.insert(format!("{} -> {}{look}", name(&graph[later]), name(&graph[earlier])));
    }
    let body: String = nodes.iter().chain(&lines).map(|line| format!("\t\t{line}\n")).collect();
    format!(
        "digraph {{\n\tcompound = \"true\"\n\tnewrank = \"true\"\n\tsubgraph \"root\" {{\n{body}\t}}\n}}\n"
    )
}

fn name(step: &Step) -> String {
    let suffix = match step.role {
        Role::Resource | Role::Value | Role::Joint => " (expand)",
        Role::Orphan => " (orphan)",
        Role::Deletion => " (destroy)",
        Role::ModuleEnd | Role::ProviderEnd => " (close)",
        Role::Change | Role::Provider | Role::RootVariable => "",
    };
    quoted(&format!("[root] {}{suffix}", step.address))
}

fn declaration(step: &Step, verbose: bool) -> Option<String> {
    let end = if step.role == Role::ProviderEnd { " (close)" } else { "" };
    let shape = match step.role {
        Role::Resource | Role::Orphan | Role::Change | Role::Deletion => "box",
        Role::Provider => "diamond",
        Role::ProviderEnd if verbose => "diamond",
        Role::RootVariable => "note",
        Role::Value | Role::ModuleEnd | Role::ProviderEnd | Role::Joint => return None,
    };
    Some(format!(
        "{} [label = {}, shape = \"{shape}\"]",
        name(step),
        quoted(&(step.address.clone() + end))
    ))
}

/// Addresses spell out their own control characters.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
