//! The meta-arguments and nested blocks that several kinds of block share.

use terrane_addr::{Reference, Subject};
use terrane_diag::{Diagnostics, Reported};
use terrane_syntax::{Attribute, Block, Body, Dialect, Expr, Free, StepKey, Traversal};

use super::Decoder;
use crate::content::{Content, Layout};
use crate::{Arguments, Condition, Dependency, Repetition};

const CONDITION: Layout = Layout { attributes: &["condition", "error_message"], blocks: &[] };

pub(crate) fn traversals(expr: &Expr) -> Vec<&Traversal> {
    let mut found = Vec::new();
    expr.visit_free(&mut |free| {
        if let Free::Traversal(traversal) = free {
            found.push(traversal);
        }
    });
    found
}

/// What an expression refers to. Malformed references are left for evaluation to report.
pub(super) fn subjects(expr: &Expr) -> impl Iterator<Item = Subject> {
    let parse = |it| Reference::parse(it, &mut Diagnostics::default()).ok();
    traversals(expr).into_iter().filter_map(parse).map(|reference| reference.subject)
}

impl Decoder<'_> {
    pub(super) fn repetition(
        &mut self,
        repetition: &mut Repetition,
        content: &Content,
        enabled: Option<&Attribute>,
    ) {
        let (count, for_each) = (content.get("count"), content.get("for_each"));
        let given: Vec<_> = [count, for_each, enabled].into_iter().flatten().collect();
        if let [first, second, ..] = given[..] {
            let span = match self.dialect {
                Dialect::Terraform => second.name_span,
                Dialect::OpenTofu => {
                    given.iter().map(|it| it.name_span).fold(first.name_span, Ord::min)
                }
            };
            let summary = format!("Invalid combination of {:?} and {:?}", first.name, second.name);
            self.diags.error(
                span,
                summary,
                "Each decides how many instances there are. Keep only one.",
            );
        }
        // An override does not cancel the base's argument, and of the two, count wins.
        let expr = |attribute: &Attribute| attribute.expr.clone();
        *repetition = match (std::mem::take(repetition), count, for_each, enabled) {
            (_, Some(count), ..) => Repetition::Count(expr(count)),
            (base @ Repetition::Count(_), ..) => base,
            (_, _, Some(for_each), _) => Repetition::ForEach(expr(for_each)),
            (Repetition::Single | Repetition::Enabled(_), _, _, Some(it)) => {
                Repetition::Enabled(expr(it))
            }
            (base, ..) => base,
        };
    }

    pub(super) fn depends_on(&mut self, dependencies: &mut Vec<Dependency>, content: &Content) {
        let Some(attribute) = content.get("depends_on") else { return };
        let items = self.list(&attribute.expr);
        if let Some(first) = items.first().filter(|_| self.overriding) {
            self.not_overridable("depends_on", first.span());
            return;
        }
        dependencies.extend(items.iter().filter_map(|item| self.dependency(item).ok()));
    }

    fn dependency(&mut self, expr: &Expr) -> Result<Dependency, Reported> {
        let traversal = self.traversal_or_quoted(expr)?;
        let reference = Reference::parse(&traversal, self.late)?;
        let has_instances =
            matches!(reference.subject, Subject::Resource(_) | Subject::ModuleCall(_));
        match &traversal.steps[reference.consumed..] {
            [] => {}
            [step] if has_instances && !matches!(step.key, StepKey::Attribute(_)) => {}
            _ => {
                let detail = format!(
                    "depends_on takes whole objects, not their attributes. Write {}.",
                    reference.subject
                );
                self.late.error(traversal.span, "Invalid depends_on reference", detail);
            }
        }
        Ok(Dependency { reference, traversal })
    }

    pub(super) fn conditions(&mut self, content: &Content, kind: &str) -> Vec<Condition> {
        content.blocks(kind).filter_map(|block| self.condition(block).ok()).collect()
    }

    fn condition(&mut self, block: &Block) -> Result<Condition, Reported> {
        if self.overriding {
            return Err(self.not_overridable(&block.kind, block.header));
        }
        let content = Content::all(&block.body, &CONDITION, self.diags);
        let error_message = content.require("error_message", self.diags);
        let condition = content.require("condition", self.diags)?.expr.clone();
        if traversals(&condition).is_empty() {
            let detail = "This condition refers to nothing, so its result can never change.";
            return Err(self.diags.error(
                condition.span(),
                format!("Invalid {} expression", block.kind),
                detail,
            ));
        }
        Ok(Condition { condition, error_message: error_message?.expr.clone(), span: block.header })
    }

    /// Adds the rest of a block, with the contents of its `_` block, to what a schema will decode.
    pub(super) fn add_arguments(
        &mut self,
        arguments: &mut Arguments,
        content: &Content,
        rest: Body,
    ) {
        arguments.add_layer(rest, content.single("_", self.diags));
    }

    pub(super) fn refuse_reserved(&mut self, content: &Content, names: &[&str]) {
        let attributes = content.attributes.iter().map(|it| (&it.name, it.name_span));
        let blocks = content.blocks.iter().map(|it| (&it.kind, it.kind_span));
        for (name, span) in
            attributes.chain(blocks).filter(|(name, _)| names.contains(&name.as_str()))
        {
            let detail = format!(
                "The language reserves {name:?} in this kind of block, where it has no meaning yet."
            );
            self.diags.error(span, "Reserved name", detail);
        }
    }
}
