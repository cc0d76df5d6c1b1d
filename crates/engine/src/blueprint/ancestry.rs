//! What follows from the resources that each node depends on, directly or not.

use std::rc::Rc;
use std::sync::Arc;

use terrane_addr::{ConfigResource, Mode, Reference, Subject};
use terrane_config::Dependency;
use terrane_plan::Vertex;
use terrane_syntax::Traversal;

use super::{Blueprint, visit_references};

pub struct Ancestry {
    /// Every resource, sorted by the text of its address, as a state lists dependencies.
    resources: Vec<Vertex>,
    /// For each node, the resources above it, as sorted positions in `resources`.
    above: Vec<Rc<[u32]>>,
}

impl Ancestry {
    pub(super) fn new(blueprint: &Blueprint) -> Ancestry {
        let graph = &blueprint.graph;
        let mut sorted: Vec<_> = blueprint.resources().collect();
        sorted.sort_by_cached_key(|(_, node)| node.addr.to_string());
        let mut rank = vec![None; graph.len()];
        for (position, (vertex, _)) in sorted.iter().enumerate() {
            rank[vertex.index()] = Some(position as u32);
        }
        let mut above: Vec<Rc<[u32]>> = vec![Rc::default(); graph.len()];
        for vertex in graph.order() {
            let waits = graph.waits(vertex);
            let inherited = waits.iter().map(|earlier| &above[earlier.index()]);
            let direct = waits.iter().filter_map(|earlier| rank[earlier.index()]);
            above[vertex.index()] = union(inherited, direct.collect());
        }
        let resources = sorted.into_iter().map(|(vertex, _)| vertex).collect();
        Ancestry { resources, above }
    }

    pub fn resources_above(&self, vertex: Vertex) -> impl Iterator<Item = Vertex> {
        self.above[vertex.index()].iter().map(|&rank| self.resources[rank as usize])
    }
}

/// Most nodes add nothing to their largest input, and then share it.
fn union<'s>(sets: impl Iterator<Item = &'s Rc<[u32]>> + Clone, mut extra: Vec<u32>) -> Rc<[u32]> {
    let largest = sets.clone().max_by_key(|set| set.len()).cloned().unwrap_or_default();
    sets.filter(|set| !Rc::ptr_eq(set, &largest)).for_each(|set| extra.extend_from_slice(set));
    extra.retain(|rank| largest.binary_search(rank).is_err());
    if extra.is_empty() {
        return largest;
    }
    extra.extend_from_slice(&largest);
    extra.sort();
    extra.dedup();
    extra.into()
}

impl Blueprint<'_> {
    /// For each node, whether it has `create_before_destroy`, of its own or from a dependent that
    /// takes part in the run. An object cannot outlive what it depends on, so the setting spreads.
    pub fn creating_first(&self, takes_part: impl Fn(Vertex) -> bool) -> Vec<bool> {
        let asking =
            self.resources().filter(|(_, node)| node.block.lifecycle.create_before_destroy);
        self.graph.reach(asking.map(|(vertex, _)| vertex).filter(|&vertex| takes_part(vertex)))
    }

    /// What the state records as a resource's dependencies.
    pub fn dependencies(&self, vertex: Vertex) -> Arc<[ConfigResource]> {
        let above =
            self.ancestry().resources_above(vertex).filter_map(|above| self.resource(above));
        above.map(|node| node.addr.clone()).collect()
    }

    /// The managed resources whose pending changes make a data source wait for apply.
    pub fn read_blockers(&self, vertex: Vertex) -> Vec<Vertex> {
        let ancestry = self.ancestry();
        let module = self.graph[vertex].module;
        let Some(node) = self.resource(vertex) else { return Vec::new() };
        let mut named = Vec::new();
        let mut note = |reference: Reference, _: &Traversal| {
            if let Subject::Resource(_) = reference.subject {
                named.extend(self.sources(module, &reference.subject));
            }
        };
        visit_references(&node.body, &mut note);
        for expr in node.block.repetition.expr().into_iter().chain(&node.block.provider_key) {
            visit_references(expr, &mut note);
        }
        let mut depends_on = |module, dependencies: &[Dependency]| {
            let subjects = dependencies.iter().map(|dependency| &dependency.reference.subject);
            named.extend(subjects.flat_map(|subject| self.sources(module, subject)));
        };
        depends_on(module, &node.block.depends_on);
        let config = self.project.config;
        for inner in std::iter::successors(Some(module), |&inner| config[inner].parent) {
            if let Some((caller, call)) = config[inner].parent.zip(config.call(inner)) {
                depends_on(caller, &call.depends_on);
            }
        }
        // A module or a value stands for the resources behind it.
        let mut behind: Vec<_> =
            named.iter().copied().filter(|&at| self.resource(at).is_none()).collect();
        // A condition could fail on what is true only until the apply.
        behind.extend((node.condition_count() > 0).then_some(vertex));
        named.extend(behind.into_iter().flat_map(|at| ancestry.resources_above(at)));
        named.retain(|&at| self.resource(at).is_some_and(|node| node.mode() == Mode::Managed));
        named.sort_unstable();
        named.dedup();
        named
    }
}
