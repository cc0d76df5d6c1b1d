//! Warns where a configuration uses what a provider or a module has deprecated.

use terrane_addr::{Reference, Subject};
use terrane_config::{BoundBody, ItemContent, ModuleId, Output};
use terrane_diag::{Diagnostic, Diagnostics, Topic};
use terrane_plan::{Item, Vertex};
use terrane_provider::Block;
use terrane_syntax::{Expr, ExprKind, Traversal};
use terrane_value::Str;

use super::{Blueprint, Kind, Referrer, paths, visit_references};

impl Blueprint<'_> {
    pub(super) fn deprecation_topic(&self, module: ModuleId) -> Topic {
        let config = self.project.config;
        let lineage = std::iter::successors(Some(module), |&module| config[module].parent);
        match lineage.filter_map(|module| config.call(module)).all(|call| call.is_local()) {
            true => Topic::LocalDeprecation,
            false => Topic::RemoteDeprecation,
        }
    }

    /// The peers find uses of a resource with `count` or `for_each` only when they plan, so those
    /// warnings are kept apart, by the resource that must have instances.
    pub(super) fn find_deprecated_uses(&mut self, diags: &mut Diagnostics) {
        let mut uses = Vec::new();
        for (_, node) in self.graph.iter() {
            let mut search = Search { blueprint: self, module: node.module, uses: &mut uses };
            match &node.kind {
                // Holding a whole object in a local uses none of its attributes yet.
                Kind::Local(local) => search.named(&local.expr),
                Kind::Output(output) if output.deprecated.is_none() => search.expr(&output.expr),
                Kind::Resource(resource) => {
                    search.body(&resource.body);
                    resource
                        .block
                        .repetition
                        .expr()
                        .into_iter()
                        .for_each(|expr| search.named(expr));
                }
                Kind::Provider(provider) => provider.body.iter().for_each(|body| search.body(body)),
                Kind::Call(call, _) => {
                    call.arguments.values().for_each(|argument| search.expr(&argument.expr));
                    call.repetition.expr().into_iter().for_each(|expr| search.named(expr));
                }
                _ => {}
            }
        }
        for (repeated, warning) in uses {
            match repeated {
                Some(resource) => self.deprecated_uses.entry(resource).or_default().push(warning),
                None => diags.push(warning),
            }
        }
    }
}

struct Search<'s> {
    blueprint: &'s Blueprint<'s>,
    module: ModuleId,
    uses: &'s mut Vec<(Option<Vertex>, Diagnostic)>,
}

/// How much of what a reference leads to is used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    WhatItNames,
    Whole,
}

impl Search<'_> {
    fn body(&mut self, body: &BoundBody) {
        for item in body.items() {
            match &item.content {
                ItemContent::Attribute(attribute) => self.expr(&attribute.expr),
                ItemContent::Blocks(group) => {
                    for block in &group.blocks {
                        block.dynamic.iter().for_each(|dynamic| self.named(&dynamic.for_each));
                        self.body(&block.body);
                    }
                }
            }
        }
    }

    fn named(&mut self, referrer: &impl Referrer) {
        visit_references(referrer, |_, traversal| {
            _ = self.reference(traversal, Extent::WhatItNames)
        });
    }

    /// An expression whose whole value is passed on.
    fn expr(&mut self, expr: &Expr) {
        match expr.kind() {
            ExprKind::Traversal(traversal) => _ = self.reference(traversal, Extent::Whole),
            ExprKind::Parentheses(inner) | ExprKind::Interpolation(inner) => self.expr(inner),
            ExprKind::Tuple(items) => items.iter().for_each(|item| self.expr(item)),
            ExprKind::Object { items, .. } => items.iter().for_each(|item| self.expr(&item.value)),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.named(condition);
                self.expr(then);
                self.expr(otherwise);
            }
            _ => self.named(expr),
        }
    }

    fn reference(&mut self, traversal: &Traversal, extent: Extent) -> Option<()> {
        let reference = Reference::parse(traversal, &mut Diagnostics::default()).ok()?;
        let (blueprint, config) = (self.blueprint, self.blueprint.project.config);
        let outputs =
            |call: &Str| Some(&config[*config[self.module].children.get(call)?].module.outputs);
        let advice = |output: &Output| {
            Some(format!(
                "The output {:?} is deprecated: {}",
                output.name,
                output.deprecated.as_ref()?
            ))
        };
        let topic = match &reference.subject {
            Subject::ModuleOutput { call, .. } | Subject::ModuleCall(call) => {
                blueprint.deprecation_topic(*config[self.module].children.get(call)?)
            }
            _ => Topic::General,
        };
        let (repeated, detail) = match reference.subject {
            Subject::ModuleOutput { call, output, .. } => {
                (None, advice(outputs(&call)?.get(&output)?)?)
            }
            Subject::ModuleCall(call) if extent == Extent::Whole => {
                (None, outputs(&call)?.values().find_map(advice)?)
            }
            Subject::Resource(resource) => {
                let vertex = blueprint.find(self.module, &Item::Resource(resource))?;
                let node = blueprint.resource(vertex)?;
                let repeated = node.block.repetition.expr().map(|_| vertex);
                let skipped = reference.consumed + usize::from(repeated.is_some());
                let path = paths::path_of(traversal.steps.get(skipped..).unwrap_or_default());
                let block = &node.schema.block;
                let trail = paths::follow(block, &path.0).ok()?;
                let whole = path.is_empty() && extent == Extent::Whole;
                let name = (block.deprecated.then_some(&node.addr.resource.type_name))
                    .or(trail.deprecated)
                    .or_else(|| deprecated_member(block).filter(|_| whole))?;
                (
                    repeated,
                    format!(
                        "{name:?} is deprecated. The provider's documentation names its successor."
                    ),
                )
            }
            _ => return None,
        };
        let warning = Diagnostic::warning("Deprecated value used", detail).at(traversal.span);
        self.uses.push((repeated, Diagnostic { topic, ..warning }));
        Some(())
    }
}

fn deprecated_member(block: &Block) -> Option<&Str> {
    let attributes = block.attributes.iter().filter(|(_, attribute)| attribute.deprecated);
    let blocks = block.blocks.iter().filter(|(_, nested)| nested.block.deprecated);
    attributes.map(|(name, _)| name).chain(blocks.map(|(name, _)| name)).next()
}
