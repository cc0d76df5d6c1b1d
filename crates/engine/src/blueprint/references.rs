//! Resolves a reference to the nodes that it waits for, and checks that it can work.

use terrane_addr::{Mode, Reference, Resource, Subject};
use terrane_config::{ModuleId, Repetition};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_plan::{Item, Vertex};
use terrane_provider::Block;
use terrane_syntax::{Expr, Free, StepKey, Traversal, TraversalStep};
use terrane_value::Str;

use super::{Blueprint, paths};

/// Where an expression stands, which decides what it may name.
#[derive(Clone, Copy)]
pub struct Place<'p> {
    pub module: ModuleId,
    pub has_count: bool,
    pub has_each: bool,
    /// The schema of `self`, where that may be used.
    pub this: Option<&'p Block>,
    /// The `check` block that the expression is in.
    pub check: Option<&'p Str>,
}

impl<'p> Place<'p> {
    pub fn new(module: ModuleId) -> Place<'p> {
        Place { module, has_count: false, has_each: false, this: None, check: None }
    }

    pub fn repeated(self, repetition: &Repetition) -> Place<'p> {
        let has_count = matches!(repetition, Repetition::Count(_));
        Place { has_count, has_each: matches!(repetition, Repetition::ForEach(_)), ..self }
    }
}

impl Blueprint<'_> {
    /// The nodes behind a subject. One that failed to bind has none, and is reported already.
    pub fn sources(
        &self,
        module: ModuleId,
        subject: &Subject,
    ) -> impl Iterator<Item = Vertex> + use<> {
        let own = |item| self.find(module, &item);
        let found = match subject {
            Subject::Variable(name) => [own(Item::Variable(name.clone())), None],
            Subject::Local(name) => [own(Item::Local(name.clone())), None],
            Subject::Resource(resource) => [own(Item::Resource(resource.clone())), None],
            Subject::ModuleCall(name) => [own(Item::CallResult(name.clone())), None],
            Subject::ModuleOutput { call, output, .. } => {
                let child = self.project.config[module].children.get(call);
                let output =
                    child.and_then(|&child| self.find(child, &Item::Output(output.clone())));
                [own(Item::Call(call.clone())), output]
            }
            _ => [None, None],
        };
        found.into_iter().flatten()
    }

    pub(super) fn check_reference(
        &self,
        place: Place,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<Reference, Reported> {
        let reference = Reference::parse(traversal, diags)?;
        let module = &self.project.config[place.module].module;
        let rest = &traversal.steps[reference.consumed..];
        let fault = match &reference.subject {
            Subject::Variable(name) if !module.variables.contains_key(name) => {
                undeclared("input variable", name, module.variables.keys())
            }
            Subject::Local(name) if !module.locals.contains_key(name) => {
                undeclared("local value", name, module.locals.keys())
            }
            Subject::ModuleCall(name) | Subject::ModuleOutput { call: name, .. }
                if !module.calls.contains_key(name) =>
            {
                undeclared("module", name, module.calls.keys())
            }
            Subject::Resource(addr @ Resource { mode: Mode::Action | Mode::List, .. }) => {
                self.check_operation(place.module, addr)
            }
            Subject::Resource(resource) => self.check_resource(place, resource, rest),
            Subject::CountIndex if !place.has_count => Some(Diagnostic::error(
                "Reference to \"count\" in non-counted context",
                "count.index exists only inside a block that sets count.",
            )),
            Subject::EachKey | Subject::EachValue if !place.has_each => Some(Diagnostic::error(
                "Reference to \"each\" in context without for_each",
                "each.key and each.value exist only inside a block that sets for_each.",
            )),
            Subject::SelfObject => match place.this {
                Some(block) => check_attributes(block, rest),
                None => Some(Diagnostic::error(
                    "Invalid \"self\" reference",
                    "self exists only in provisioner, connection and postcondition blocks.",
                )),
            },
            _ => None,
        };
        fault.map_or(Ok(reference), |fault| Err(diags.fail(fault.at(traversal.span))))
    }

    fn check_resource(
        &self,
        place: Place,
        resource: &Resource,
        steps: &[TraversalStep],
    ) -> Option<Diagnostic> {
        let declared = &self.project.config[place.module].module.resources;
        let Some(block) = declared.get(resource) else {
            let as_data = Resource { mode: Mode::Data, ..resource.clone() };
            let hint = match declared.contains_key(&as_data) {
                true => format!(" Did you mean the data source {as_data}?"),
                false => {
                    did_you_mean(&resource.to_string(), declared.keys().map(Resource::to_string))
                }
            };
            let detail = format!("This module does not declare {resource}.{hint}");
            return Some(Diagnostic::error("Reference to undeclared resource", detail));
        };
        if let Some(check) = block.check.as_ref().filter(|&check| Some(check) != place.check) {
            let detail = format!("{resource} can be used only inside the check {check:?}.");
            return Some(Diagnostic::error("Reference to scoped resource", detail));
        }
        let example = match block.repetition {
            Repetition::Count(_) => Some("[0]"),
            Repetition::ForEach(_) => Some("[\"key\"]"),
            Repetition::Single | Repetition::Enabled(_) => None,
        };
        let steps = match (&steps.first()?.key, &block.repetition, example) {
            (StepKey::Attribute(_), _, None) => steps,
            (_, _, None) => {
                let detail = format!("{resource} has no count or for_each, so it takes no index.");
                return Some(Diagnostic::error("Unexpected resource instance key", detail));
            }
            (StepKey::Attribute(name), _, Some(example)) => {
                let detail = format!(
                    "{resource} has many instances. Choose one, as in {resource}{example}.{name}."
                );
                return Some(Diagnostic::error("Missing resource instance key", detail));
            }
            _ => &steps[1..],
        };
        let node = self.resource(self.find(place.module, &Item::Resource(resource.clone()))?)?;
        check_attributes(&node.schema.block, steps)
    }

    pub fn check_root_references(&self, expr: &Expr, diags: &mut Diagnostics) {
        expr.visit_free(&mut |free| {
            if let Free::Traversal(traversal) = free {
                let _ = self.check_root_reference(traversal, diags);
            }
        });
    }

    pub fn check_root_reference(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        self.check_reference(Place::new(ModuleId::ROOT), traversal, diags).map(drop)
    }

    pub fn root_names(&self) -> Vec<String> {
        let nodes = self.vertices(ModuleId::ROOT).map(|vertex| &self.graph[vertex]);
        let referable = nodes.filter(|node| {
            matches!(
                node.item,
                Item::Variable(_) | Item::Local(_) | Item::Resource(_) | Item::Call(_)
            )
        });
        referable.map(|node| node.address(&"")).collect()
    }
}

fn undeclared<'n>(
    noun: &str,
    name: &str,
    declared: impl Iterator<Item = &'n Str>,
) -> Option<Diagnostic> {
    let detail =
        format!("This module declares no {noun} {name:?}.{}", did_you_mean(name, declared));
    Some(Diagnostic::error(format!("Reference to undeclared {noun}"), detail))
}

fn check_attributes(block: &Block, steps: &[TraversalStep]) -> Option<Diagnostic> {
    let misfit = paths::follow(block, &paths::path_of(steps).0).err()?;
    Some(Diagnostic::error(misfit.summary, misfit.detail))
}
