//! `module` blocks.

use std::collections::BTreeMap;

use terrane_diag::{Diagnostics, Reported, Span};
use terrane_expr::evaluate_literal;
use terrane_syntax::{Block, Body, Expr, ExprKind};
use terrane_value::{Str, Value};

use super::Decoder;
use super::literal::{to_text, to_versions};
use crate::content::{Content, Layout};
use crate::{
    Arguments, Module, ModuleCall, PassedProvider, ProviderRef, Repetition, without_errors,
};

pub(super) const CALL: Layout = Layout {
    attributes: &["count", "depends_on", "for_each", "providers", "source", "version"],
    blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0), ("provider", 1)],
};
const LIFECYCLE: Layout = Layout { attributes: &["enabled"], blocks: &[] };

impl Decoder<'_> {
    pub(super) fn call(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let label = &block.labels[0];
        self.check_name(label, "module call");
        let (content, rest) = Content::part(&block.body, &CALL, self.diags);
        let blank = |this: &mut Self| {
            let source = this.required_expr(&content, "source");
            Ok(ModuleCall::blank(label.text.clone(), source, block.header))
        };
        let apply = |this: &mut Self, it: &mut ModuleCall| this.apply_call(it, &content, rest);
        self.declare(
            &mut module.calls,
            ("module call", label.text.clone(), block.header),
            blank,
            apply,
        )
    }

    fn apply_call(&mut self, call: &mut ModuleCall, content: &Content, rest: Body) {
        self.refuse_reserved(content, &["locals", "provider"]);
        self.add_arguments(&mut call.body, content, rest);
        self.depends_on(&mut call.depends_on, content);
        if let Some(source) = content.get("source") {
            call.source_expr = source.expr.clone();
        }
        if let Some(version) = content.get("version") {
            call.version_expr = Some(version.expr.clone());
        }
        let lifecycle = content.single("lifecycle", self.diags);
        let lifecycle = lifecycle.map(|block| Content::all(&block.body, &LIFECYCLE, self.diags));
        self.repetition(
            &mut call.repetition,
            content,
            lifecycle.as_ref().and_then(|it| it.get("enabled")),
        );
        let providers = content.get("providers").map(|it| self.passed_providers(&it.expr));
        if let Some(providers) = providers.filter(|providers| !providers.is_empty()) {
            call.providers = providers;
        }
    }

    /// Waits for all overrides, which may replace a source without its version or the reverse.
    pub(super) fn finish_calls(&mut self, module: &mut Module) {
        for call in module.calls.values_mut() {
            // Matching the arguments with the module's variables will report any nested blocks.
            call.arguments = call.body.attributes(&mut Diagnostics::default());
            if !call.is_computed() && !matches!(call.source_expr.kind(), ExprKind::Invalid) {
                let _: Result<(), Reported> = call.settle(evaluate_literal, self.diags);
            }
        }
    }

    pub(super) fn passed_providers(
        &mut self,
        expr: &Expr,
    ) -> BTreeMap<ProviderRef, PassedProvider> {
        let pairs = expr.as_map().unwrap_or_else(|| {
            let detail = "Write the map out, as in `providers = { aws = aws.west }`.";
            self.diags.error(expr.span(), "Invalid expression", detail);
            Vec::new()
        });
        let mut all = BTreeMap::new();
        for (left, right) in pairs {
            let (Ok((in_child, child_key)), Ok((in_parent, key))) =
                (self.provider_ref(&left), self.provider_ref(&right))
            else {
                continue;
            };
            if child_key.is_some() {
                let detail = "The name inside the called module cannot have an instance key.";
                self.diags.error(left.span(), "Invalid provider configuration reference", detail);
            }
            let passed = PassedProvider {
                in_parent,
                key,
                child_span: left.span(),
                parent_span: right.span(),
            };
            if all.insert(in_child.clone(), passed).is_some() {
                let detail = format!("This map already passes a configuration as {in_child}.");
                self.diags.error(right.span(), "Duplicate provider address", detail);
            }
        }
        all
    }
}

impl ModuleCall {
    pub(super) fn blank(name: Str, source_expr: Expr, span: Span) -> Self {
        Self {
            name,
            source: Str::new(),
            source_expr,
            version: None,
            version_text: None,
            version_expr: None,
            repetition: Repetition::Single,
            depends_on: Vec::new(),
            arguments: BTreeMap::new(),
            providers: BTreeMap::new(),
            span,
            body: Arguments::empty(span),
        }
    }

    /// Whether the source or the version needs a scope to be evaluated.
    pub(crate) fn is_computed(&self) -> bool {
        let is_missing = matches!(self.source_expr.kind(), ExprKind::Invalid);
        !is_missing && !self.version_expr.iter().chain([&self.source_expr]).all(Expr::is_literal)
    }

    /// Fills in the source and the version from their expressions.
    pub(crate) fn settle(
        &mut self,
        evaluate: impl Fn(&Expr, &mut Diagnostics) -> Value,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let value_of = |expr: &Expr, diags: &mut Diagnostics| {
            let value = without_errors(diags, |diags| evaluate(expr, diags))?;
            if value.is_known() && value.marks().is_empty() {
                return Ok(value);
            }
            let detail = "A module's source and version are shown and stored before any plan, so they \
                          must be known, and neither sensitive nor ephemeral.";
            Err(diags.error(expr.span(), "Invalid module source or version", detail))
        };
        let source = value_of(&self.source_expr, diags);
        let version = self.version_expr.as_ref().map(|expr| (expr, value_of(expr, diags)));
        self.source = to_text(&source?, &self.source_expr, diags)?;
        let Some((expr, version)) = version else { return Ok(()) };
        let version = version?;
        if version.is_null() {
            return Ok(());
        }
        if self.is_local() {
            let detail = "Only modules from a registry have versions. Remove the version argument.";
            return Err(diags.error(self.source_expr.span(), "Version for a local module", detail));
        }
        let text = to_text(&version, expr, diags)?;
        self.version = Some(to_versions(&text, expr, diags)?);
        self.version_text = Some(text);
        Ok(())
    }
}
