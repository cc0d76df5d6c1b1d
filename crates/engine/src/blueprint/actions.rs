//! Finds actions and lists, and what triggers bring into a plan.

use terrane_addr::{Mode, Resource};
use terrane_config::ModuleId;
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
