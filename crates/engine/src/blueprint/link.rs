//! Adds the edges: each node waits for whatever it names, even in an arm that is never taken.

use terrane_addr::{InstanceKey, ProviderAddr, Reference};
use terrane_config::{AddressExpr, BoundBody, Condition, Dependency, ModuleId, Repetition};
use terrane_diag::{Diagnostic, Diagnostics, Span};
use terrane_plan::{Item, Vertex};
use terrane_syntax::{Expr, Free, Traversal};

use super::references::Place;
use super::{Blueprint, Kind, Pick, ResourceNode};

impl Blueprint<'_> {
    pub(super) fn link(&mut self, diags: &mut Diagnostics) {
        for vertex in self.graph.vertices() {
            let mut faults = Diagnostics::default();
            let mut links =
                Links { blueprint: self, vertex, diags: &mut faults, found: Found::default() };
            let needs = links.triggers();
            links.node();
            let Found { mut waits, faulty, providers, picks } = links.found;
            self.trigger_needs.extend((!needs.is_empty()).then_some((vertex, needs)));
            self.idle_providers.get_mut(&vertex).unwrap_or(diags).extend(faults);
            waits.sort_unstable();
            waits.dedup();
            waits.into_iter().for_each(|earlier| self.graph.wait(vertex, earlier));
            self.faulty_references.extend(faulty);
            self.picks.extend(picks);
            self.function_providers.extend(providers);
            if let Kind::Import(import) = self.graph[vertex].kind
                && let Some((target, _)) = self.find_resource(&import.to_resource)
            {
                self.graph.wait(target, vertex);
            }
        }
    }

    /// The node that makes a module's instances.
    pub fn call_of(&self, module: ModuleId) -> Option<Vertex> {
        let place = &self.project.config[module];
        self.find(place.parent?, &Item::Call(place.path.names().last()?.clone()))
    }
}

#[derive(Default)]
struct Found {
    waits: Vec<Vertex>,
    faulty: Vec<Span>,
    providers: Vec<ProviderAddr>,
    picks: Vec<Pick>,
}

struct Links<'l, 'a> {
    blueprint: &'l Blueprint<'a>,
    vertex: Vertex,
    diags: &'l mut Diagnostics,
    found: Found,
}

impl Links<'_, '_> {
    fn node(&mut self) {
        let blueprint = self.blueprint;
        let node = &blueprint.graph[self.vertex];
        let here = Place::new(node.module);
        let call = blueprint.call_of(node.module);
        self.found.waits.extend(call);
        match &node.kind {
            Kind::Variable(variable) => {
                self.conditions(here, &variable.validations);
                self.forget_self();
                if let Some(caller) = call.map(|call| &blueprint.graph[call])
                    && let Kind::Call(call, _) = caller.kind
                    && let Some(argument) = call.arguments.get(&variable.name)
                {
                    self.expr(Place::new(caller.module).repeated(&call.repetition), &argument.expr);
                    if let Some(advice) = &variable.deprecated {
                        let detail =
                            format!("The variable {:?} is deprecated: {advice}", variable.name);
                        let warning =
                            Diagnostic::warning("Deprecated variable got a value", detail);
                        let topic = blueprint.deprecation_topic(node.module);
                        self.diags.push(Diagnostic { topic, ..warning.at(argument.expr.span()) });
                    }
                }
            }
            Kind::Local(local) => self.expr(here, &local.expr),
            Kind::Output(output) => {
                self.expr(here, &output.expr);
                self.conditions(here, &output.preconditions);
                self.depends_on(here, &output.depends_on);
            }
            Kind::Resource(resource) | Kind::Action(resource) => self.resource(here, resource),
            Kind::List(resource, list) => {
                self.resource(here, resource);
                let each = here.repeated(&list.block.repetition);
                self.exprs(each, list.limit.iter().chain(&list.include_resource));
            }
            Kind::Provider(provider) => {
                self.exprs(here, provider.repetition.expr());
                let each = here.repeated(&provider.repetition);
                provider.body.iter().for_each(|body| self.body(each, body));
            }
            Kind::Check(check) => {
                self.conditions(Place { check: Some(&check.name), ..here }, &check.asserts);
                let data = check.data.clone().map(Item::Resource);
                self.found.waits.extend(data.and_then(|data| blueprint.find(node.module, &data)));
            }
            Kind::Call(call, _) => {
                self.exprs(here, call.repetition.expr());
                self.depends_on(here, &call.depends_on);
                let keys = call.providers.values().filter_map(|passed| passed.key.as_ref());
                self.exprs(here.repeated(&call.repetition), keys);
            }
            Kind::CallResult(child) => {
                self.found.waits.extend(blueprint.call_of(*child));
                let inside = blueprint.vertices(*child);
                // Checks only look on: nothing waits for them.
                self.found.waits.extend(inside.filter(
                    |&vertex| match &blueprint.graph[vertex].kind {
                        Kind::Resource(resource) => resource.block.check.is_none(),
                        kind => {
                            !matches!(kind, Kind::Check(_) | Kind::Provider(_) | Kind::Action(_))
                        }
                    },
                ));
            }
            Kind::Import(import) => {
                self.exprs(here, &import.for_each);
                let each = Place { has_each: import.for_each.is_some(), ..here };
                self.exprs(each, import.id.iter().chain(&import.identity));
                self.exprs(each, import.to_address.keys());
            }
        }
    }

    fn resource(&mut self, module: Place, node: &ResourceNode) {
        let block = node.block;
        let outer = Place { check: block.check.as_ref(), ..module };
        let inner = outer.repeated(&block.repetition);
        let after = Place { this: Some(&node.schema.block), ..inner };
        for provisioner in &node.provisioners {
            let bodies = provisioner.connection.iter().chain([&provisioner.body]);
            bodies.for_each(|body| self.body(after, body));
        }
        // These run once the object exists, so they may name it, or an instance made before it.
        self.forget_self();
        self.conditions(after, &block.lifecycle.postconditions);
        if matches!(block.repetition, Repetition::Single | Repetition::Enabled(_)) {
            self.forget_self();
        }
        self.exprs(outer, block.repetition.expr());
        self.depends_on(outer, &block.depends_on);
        self.body(inner, &node.body);
        self.conditions(inner, &block.lifecycle.preconditions);
        for trigger in block.lifecycle.replace_triggered_by.iter().filter_map(AddressExpr::parse) {
            self.free(inner, Free::Traversal(trigger.outline()));
            self.exprs(inner, trigger.keys());
            // The outline has a stand-in for each computed key.
            if let Some(pick) =
                self.found.picks.last_mut().filter(|_| trigger.keys().next().is_some())
            {
                pick.key = None;
            }
        }
        self.exprs(inner, &block.provider_key);
        self.found.waits.extend(self.blueprint.find_provider(&node.provider));
    }

    /// Checks a resource's `action_trigger` blocks, and returns what they name.
    fn triggers(&mut self) -> Vec<Vertex> {
        let blueprint = self.blueprint;
        let Some(node) = blueprint.resource(self.vertex) else { return Vec::new() };
        let module = blueprint.graph[self.vertex].module;
        let place = Place::new(module).repeated(&node.block.repetition);
        for trigger in &node.block.lifecycle.action_triggers {
            self.exprs(place, &trigger.condition);
            for action in &trigger.actions {
                self.exprs(place, action.instance.keys());
                let fault = blueprint.check_declared(module, &action.addr);
                self.diags.extend(fault.map(|fault| fault.at(action.instance.span())));
                self.found.waits.extend(blueprint.find_action(module, &action.addr).map(|it| it.0));
            }
        }
        std::mem::take(&mut self.found.waits)
    }

    fn forget_self(&mut self) {
        self.found.waits.retain(|&vertex| vertex != self.vertex);
    }

    fn depends_on(&mut self, place: Place, dependencies: &[Dependency]) {
        dependencies.iter().for_each(|named| self.free(place, Free::Traversal(&named.traversal)));
    }

    fn conditions(&mut self, place: Place, conditions: &[Condition]) {
        self.exprs(
            place,
            conditions.iter().flat_map(|rule| [&rule.condition, &rule.error_message]),
        );
    }

    fn exprs<'e>(&mut self, place: Place, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(place, expr));
    }

    fn expr(&mut self, place: Place, expr: &Expr) {
        expr.visit_free(&mut |free| self.free(place, free));
    }

    fn body(&mut self, place: Place, body: &BoundBody) {
        body.visit_free(&mut |free| self.free(place, free));
    }

    fn free(&mut self, place: Place, free: Free) {
        match free {
            Free::Traversal(traversal) => {
                match self.blueprint.check_reference(place, traversal, self.diags) {
                    Ok(reference) => self.reference(place, &reference, traversal),
                    Err(_) => self.found.faulty.push(traversal.span),
                }
            }
            Free::Call { name, .. } => {
                let module = &self.blueprint.project.config[place.module].module;
                let local_name =
                    name.strip_prefix("provider::").and_then(|rest| rest.split_once("::"));
                if let Some((local_name, _)) = local_name
                    && module.required_providers.contains_key(local_name)
                {
                    self.found.providers.push(module.provider_for(local_name));
                }
            }
        }
    }

    fn reference(&mut self, place: Place, reference: &Reference, traversal: &Traversal) {
        for source in self.blueprint.sources(place.module, &reference.subject) {
            self.found.waits.push(source);
            if self
                .blueprint
                .resource(source)
                .is_some_and(|node| node.block.repetition.expr().is_some())
            {
                let step = traversal.steps.get(reference.consumed);
                let key = step.and_then(|step| InstanceKey::from_step(&step.key)?.ok());
                self.found.picks.push(Pick { from: self.vertex, resource: source, key });
            }
        }
    }
}
