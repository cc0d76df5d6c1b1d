//! The `lifecycle` block of a resource.

use terrane_addr::{Mode, Reference, Resource, Subject};
use terrane_diag::{Diagnostic, Reported};
use terrane_syntax::{Attribute, Block, Dialect, Expr, ExprKind, StepKey};
use terrane_value::{Path, Step};

use super::Decoder;
use super::common::{subjects, traversals};
use crate::content::{Content, Layout};
use crate::{Condition, IgnoreChanges, IgnoredPath, Lifecycle, ResourceBlock};

const LIFECYCLE: Layout = Layout {
    attributes: &[
        "create_before_destroy",
        "enabled",
        "ignore_changes",
        "prevent_destroy",
        "replace_triggered_by",
    ],
    blocks: &[("action_trigger", 0), ("postcondition", 0), ("precondition", 0)],
};

impl Decoder<'_> {
    /// Returns the `enabled` argument, which belongs with `count` and `for_each`.
    pub(super) fn lifecycle(
        &mut self,
        resource: &mut ResourceBlock,
        block: &Block,
    ) -> Option<Attribute> {
        let content = Content::all(&block.body, &LIFECYCLE, self.diags);
        let ResourceBlock { addr, lifecycle, .. } = resource;
        lifecycle.preconditions.extend(self.resource_conditions(addr, &content, "precondition"));
        lifecycle.postconditions.extend(self.resource_conditions(addr, &content, "postcondition"));
        match addr.mode {
            Mode::Managed => self.managed_lifecycle(lifecycle, &content),
            mode => self.refuse_managed_settings(mode, block, &content),
        }
        content.get("enabled").cloned()
    }

    fn managed_lifecycle(&mut self, lifecycle: &mut Lifecycle, content: &Content) {
        self.set_flag(&mut lifecycle.create_before_destroy, content, "create_before_destroy");
        self.set_flag(&mut lifecycle.prevent_destroy, content, "prevent_destroy");
        if let Some(attribute) = content.get("ignore_changes") {
            // An override can widen the list to `all` or replace it, but never narrow `all` or empty it.
            match (self.ignore_changes(&attribute.expr), &lifecycle.ignore_changes) {
                (_, IgnoreChanges::All) => {}
                (IgnoreChanges::Paths(paths), _) if paths.is_empty() => {}
                (ignored, _) => lifecycle.ignore_changes = ignored,
            }
        }
        if let Some(attribute) = content.get("replace_triggered_by") {
            let items = self.list(&attribute.expr);
            let triggers =
                items.iter().filter_map(|item| self.replace_trigger(item).ok()).collect();
            if self.overriding {
                // The other tools drop it silently, and honouring it would replace objects.
                let detail = "replace_triggered_by has no effect in an override file. Set it in the original block.";
                self.diags.push(
                    Diagnostic::warning("Override is ignored", detail).at(attribute.name_span),
                );
            } else {
                lifecycle.replace_triggered_by = triggers;
            }
        }
        let triggers = content.blocks("action_trigger").map(|block| self.action_trigger(block));
        let triggers: Vec<_> = triggers.collect();
        if !triggers.is_empty() {
            lifecycle.action_triggers = triggers;
        }
    }

    fn refuse_managed_settings(&mut self, mode: Mode, block: &Block, content: &Content) {
        let attributes = content
            .attributes
            .iter()
            .filter(|it| it.name != "enabled")
            .map(|it| (&it.name, it.name_span));
        for (name, span) in
            attributes.chain(content.blocks("action_trigger").map(|it| (&it.kind, it.header)))
        {
            let span = if (mode, self.dialect) == (Mode::Ephemeral, Dialect::OpenTofu) {
                block.header
            } else {
                span
            };
            let detail =
                format!("{name:?} applies only to the managed objects of \"resource\" blocks.");
            self.diags.error(span, "Invalid lifecycle setting", detail);
        }
    }

    fn resource_conditions(
        &mut self,
        addr: &Resource,
        content: &Content,
        kind: &str,
    ) -> Vec<Condition> {
        let conditions = self.conditions(content, kind);
        for expr in conditions.iter().flat_map(|it| [&it.condition, &it.error_message]) {
            if subjects(expr).any(|subject| matches!(subject, Subject::Resource(it) if it == *addr))
            {
                let detail =
                    format!("{addr} cannot refer to itself by name. In a postcondition, use self.");
                self.diags.error(expr.span(), format!("Invalid reference in {kind}"), detail);
            }
        }
        conditions
    }

    fn ignore_changes(&mut self, expr: &Expr) -> IgnoreChanges {
        if expr.as_keyword().is_some_and(|keyword| keyword == "all") {
            return IgnoreChanges::All;
        }
        let items = self.list(expr);
        IgnoreChanges::Paths(
            items.iter().filter_map(|item| self.ignored_path(item, expr).ok()).collect(),
        )
    }

    fn ignored_path(&mut self, item: &Expr, list: &Expr) -> Result<IgnoredPath, Reported> {
        let is_wildcard = match item.kind() {
            ExprKind::String(text) => text == "*",
            ExprKind::JsonString(string) => string.text() == "*",
            _ => false,
        };
        if is_wildcard {
            let detail =
                "The \"*\" form is from before version 0.12. Write `ignore_changes = all`.";
            return Err(self.diags.error(list.span(), "Invalid ignore_changes wildcard", detail));
        }
        let traversal = self.traversal_or_quoted(item)?;
        let mut steps = vec![Step::Attribute(traversal.root)];
        for step in traversal.steps {
            steps.push(match step.key {
                StepKey::Attribute(name) => Step::Attribute(name),
                StepKey::String(key) => Step::Key(key),
                StepKey::Number(index) => index.parse().map_or(Step::Key(index), Step::Index),
            });
        }
        Ok(IgnoredPath { path: Path(steps), span: item.span() })
    }

    fn replace_trigger(&mut self, item: &Expr) -> Result<Expr, Reported> {
        let expr = item.as_native().map_or_else(|| item.clone(), |it| it.into_owned());
        let (mut resources, mut others) = (0, 0);
        for traversal in traversals(&expr) {
            match Reference::parse(traversal, self.diags)?.subject {
                Subject::Resource(_) => resources += 1,
                Subject::CountIndex | Subject::EachKey => {}
                _ => others += 1,
            }
        }
        if (resources, others) == (1, 0) {
            return Ok(expr);
        }
        let detail = "Each item names one resource, one of its instances or an attribute, and may use \
                      count.index or each.key as a key. To react to another value, pass it through \
                      the input of a terraform_data resource.";
        Err(self.diags.error(item.span(), "Invalid replace_triggered_by expression", detail))
    }
}
