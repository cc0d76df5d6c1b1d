//! Finds actions and lists, and what triggers bring into a plan.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use terrane_addr::{ConfigResource, Mode, Resource};
use terrane_config::{ActionEvent, ModuleId};
use terrane_diag::{Diagnostic, did_you_mean};
use terrane_plan::{Item, Vertex};

use super::{Blueprint, Kind, ResourceNode};

impl<'a> Blueprint<'a> {
    pub fn find_action(
        &self,
        module: ModuleId,
        addr: &Resource,
    ) -> Option<(Vertex, &ResourceNode<'a>)> {
        let vertex = self.find(module, &Item::Resource(addr.clone()))?;
        match &self.graph[vertex].kind {
            Kind::Action(node) => Some((vertex, node)),
            _ => None,
        }
    }

    /// The error for naming an action or a list that a module does not declare.
    pub fn check_declared(&self, module: ModuleId, addr: &Resource) -> Option<Diagnostic> {
        let module = &self.project.config[module].module;
        if module.actions.contains_key(addr) || module.lists.contains_key(addr) {
            return None;
        }
        let declared = module.actions.keys().chain(module.lists.keys());
        let hint = did_you_mean(&addr.to_string(), declared.map(Resource::to_string));
        let detail = format!("The module does not declare {addr}.{hint}");
        Some(Diagnostic::error(format!("Reference to undeclared {}", addr.mode), detail))
    }

    /// For an expression that names an action or a list.
    pub(super) fn check_operation(&self, module: ModuleId, addr: &Resource) -> Option<Diagnostic> {
        if addr.mode == Mode::List {
            return self.check_declared(module, addr);
        }
        let detail =
            "An action has no value. Only the actions of an action_trigger block can name it.";
        Some(Diagnostic::error("Invalid reference", detail))
    }

    /// What an apply records as a resource's dependencies. As with Terraform, those include what is
    /// read by the actions that can run before it, or before anything that it depends on.
    pub fn applied_dependencies(&self, vertex: Vertex) -> Arc<[ConfigResource]> {
        if self.trigger_needs.is_empty() {
            return self.dependencies(vertex);
        }
        let ancestry = self.ancestry();
        let mut above: FxHashSet<_> = ancestry.resources_above(vertex).chain([vertex]).collect();
        let mut pending: Vec<_> = above.iter().copied().collect();
        while let Some(resource) = pending.pop() {
            // An action that needs its own trigger can never run, and would record a cycle.
            let can_run = |it: &Vertex| ancestry.resources_above(*it).all(|it| it != resource);
            let read = self
                .earlier_actions(resource)
                .filter(can_run)
                .flat_map(|it| ancestry.resources_above(it));
            pending.extend(read.filter(|&it| above.insert(it)));
        }
        above.remove(&vertex);
        let mut addrs: Vec<_> =
            above.into_iter().filter_map(|it| Some(self.resource(it)?.addr.clone())).collect();
        addrs.sort_by_cached_key(ToString::to_string);
        addrs.into()
    }

    fn earlier_actions(&self, resource: Vertex) -> impl Iterator<Item = Vertex> {
        let is_before =
            |it: &ActionEvent| matches!(it, ActionEvent::BeforeCreate | ActionEvent::BeforeUpdate);
        let triggers =
            self.resource(resource).into_iter().flat_map(|it| &it.block.lifecycle.action_triggers);
        let named =
            triggers.filter(move |it| it.events.iter().any(is_before)).flat_map(|it| &it.actions);
        named.filter_map(move |it| Some(self.find_action(self.graph[resource].module, &it.addr)?.0))
    }

    /// Adds what is needed by the triggers of these nodes, and of those that they wait for.
    pub fn add_trigger_needs(&self, wanted: &mut Vec<Vertex>) {
        let mut seen = vec![false; self.graph.len()];
        let mut pending = wanted.clone();
        while let Some(vertex) = pending.pop() {
            if !std::mem::replace(&mut seen[vertex.index()], true) {
                let needs = self.trigger_needs.get(&vertex).into_iter().flatten();
                wanted.extend(needs.clone());
                pending.extend(needs.chain(self.graph.waits(vertex)));
            }
        }
    }
}
