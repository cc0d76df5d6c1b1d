//! `provider` and `required_providers` blocks, and references to provider configurations.

use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Reported, Span, did_you_mean};
use terrane_syntax::{Attribute, Block, Body, Expr, ExprKind, Label, StepKey};
use terrane_value::Str;

use super::Decoder;
use super::literal::{constant, to_versions};
use crate::content::{Content, Layout};
use crate::{AddressExpr, Arguments, Module, ProviderBlock, ProviderRef, RequiredProvider};

const PROVIDER: Layout = Layout {
    attributes: &["alias", "count", "depends_on", "for_each", "source", "version"],
    blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0)],
};
const REQUIREMENT_KEYS: [&str; 3] = ["source", "version", "configuration_aliases"];

impl Decoder<'_> {
    pub(super) fn check_local_name(&mut self, name: &str, span: Span) -> Result<(), Reported> {
        let detail = match ProviderAddr::parse_part(name) {
            Ok(normal) if normal == name => return Ok(()),
            Ok(normal) => format!("Provider names are in lower case. Write {normal:?}."),
            Err(error) => error.to_string(),
        };
        Err(self.diags.error(span, "Invalid provider local name", detail))
    }

    pub(super) fn provider(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let (content, rest) = Content::part(&block.body, &PROVIDER, self.diags);
        let reference = self.provider_name(block, &content)?;
        self.refuse_reserved(&content, &["count", "depends_on", "source", "lifecycle", "locals"]);
        let span = block.header;
        let arguments = Arguments::empty(span);
        let blank = ProviderBlock {
            reference: reference.clone(),
            version: None,
            for_each: None,
            arguments,
            span,
        };
        if self.overriding && reference.alias.is_none() {
            // A default configuration exists even without a block.
            module.providers.entry(reference.clone()).or_insert_with(|| blank.clone());
        }
        let apply =
            |this: &mut Self, it: &mut ProviderBlock| this.apply_provider(it, &content, rest);
        self.declare(
            &mut module.providers,
            ("provider configuration", reference, span),
            |_| Ok(blank),
            apply,
        )
    }

    pub(super) fn provider_name(
        &mut self,
        block: &Block,
        content: &Content,
    ) -> Result<ProviderRef, Reported> {
        let name = block.labels[0].text.clone();
        self.check_local_name(&name, block.header)?;
        let alias = content.get("alias").map(|attribute| {
            let text = self.text(&attribute.expr)?;
            self.check_name(&Label { text: text.clone(), span: attribute.expr.span() }, "alias");
            Ok(text)
        });
        Ok(ProviderRef { name, alias: alias.transpose()? })
    }

    fn apply_provider(&mut self, provider: &mut ProviderBlock, content: &Content, rest: Body) {
        self.add_arguments(&mut provider.arguments, content, rest);
        if let Some(Attribute { expr, .. }) = content.get("version") {
            let detail = "Move this constraint to the provider's entry in required_providers.";
            let summary = "Version constraints inside provider blocks are deprecated";
            self.diags.push(Diagnostic::warning(summary, detail).at(expr.span()));
            provider.version =
                self.versions(expr).map(|(versions, _)| versions).or(provider.version.take());
        }
        self.provider_repetition(provider, content);
    }

    pub(super) fn provider_repetition(&mut self, provider: &mut ProviderBlock, content: &Content) {
        if let Some(Attribute { expr, .. }) = content.get("for_each") {
            if provider.reference.alias.is_none() {
                let detail =
                    "A default configuration has exactly one instance. Give this block an alias.";
                self.diags.error(expr.span(), "Alias required when using \"for_each\"", detail);
            }
            provider.for_each = Some(expr.clone());
        }
    }

    /// `NAME`, `NAME.ALIAS` or `NAME.ALIAS[KEY]`.
    pub(super) fn provider_ref(
        &mut self,
        expr: &Expr,
    ) -> Result<(ProviderRef, Option<Expr>), Reported> {
        let address = AddressExpr::parse(expr);
        let computed_key = address.as_ref().and_then(|it| it.keys().next().cloned());
        let traversal = address.map(|it| it.outline().clone()).or_else(|| self.unquote(expr));
        let parts = traversal.and_then(|traversal| {
            let mut steps = traversal.steps.into_iter();
            let alias = match steps.next().map(|step| step.key) {
                None => None,
                Some(StepKey::Attribute(alias)) => Some(alias),
                Some(_) => return None,
            };
            let key = match steps.next().map(|step| (step.key, step.span)) {
                None => None,
                Some((StepKey::Attribute(_), _)) => return None,
                Some((StepKey::String(key), span)) => Some(Expr::new(ExprKind::String(key), span)),
                Some((StepKey::Number(key), span)) => {
                    computed_key.or(Some(Expr::new(ExprKind::Number(key), span)))
                }
            };
            steps.next().is_none().then_some((ProviderRef { name: traversal.root, alias }, key))
        });
        let (reference, key) = parts.ok_or_else(|| {
            let detail = "Name a provider, with or without an alias, as in aws or aws.west. It cannot be computed.";
            self.diags.error(expr.span(), "Invalid provider configuration reference", detail)
        })?;
        self.check_local_name(&reference.name, expr.span())?;
        Ok((reference, key))
    }

    /// Like [`Self::provider_ref`], where an instance key is not allowed.
    pub(super) fn whole_provider_ref(&mut self, expr: &Expr) -> Result<ProviderRef, Reported> {
        let (reference, key) = self.provider_ref(expr)?;
        let Some(key) = key else { return Ok(reference) };
        let detail = "Only resources and module calls can choose an instance of a provider.";
        Err(self.diags.error(key.span(), "Invalid provider configuration reference", detail))
    }

    pub(super) fn required_providers(&mut self, module: &mut Module, block: &Block) {
        for attribute in block.body.attributes(self.diags) {
            if let Ok(required) = self.requirement(&attribute) {
                module.required_providers.insert(attribute.name, required);
            }
        }
    }

    fn requirement(
        &mut self,
        Attribute { name, expr, .. }: &Attribute,
    ) -> Result<RequiredProvider, Reported> {
        self.check_local_name(name, expr.span())?;
        let addr = ProviderAddr::implied(name, self.dialect);
        let mut required = RequiredProvider {
            addr,
            version: None,
            configuration_aliases: Vec::new(),
            span: expr.span(),
        };
        // Before version 0.13 an entry was only a version constraint.
        let Some(pairs) = expr.as_map() else {
            required.version = self.versions(expr).map(|(versions, _)| versions);
            return Ok(required);
        };
        for (key, value) in pairs {
            let _: Result<(), Reported> = self.requirement_entry(&mut required, name, &key, &value);
        }
        Ok(required)
    }

    fn requirement_entry(
        &mut self,
        required: &mut RequiredProvider,
        name: &Str,
        key: &Expr,
        value: &Expr,
    ) -> Result<(), Reported> {
        match self.text(key)?.as_str() {
            "source" => {
                let addr = ProviderAddr::parse_source(&self.quoted(value)?, self.dialect);
                required.addr = addr.map_err(|it| {
                    self.diags.error(value.span(), "Invalid provider source", it.to_string())
                })?;
            }
            "version" => {
                required.version = Some(to_versions(&self.quoted(value)?, value, self.diags)?)
            }
            "configuration_aliases" => {
                for item in self.list(value) {
                    let traversal = self.traversal(&item)?;
                    match traversal.steps.first().map(|step| &step.key) {
                        None if traversal.root == *name => {}
                        Some(StepKey::Attribute(alias)) if traversal.root == *name => {
                            required.configuration_aliases.push(alias.clone());
                        }
                        _ => {
                            let detail = format!("Write each item as {name}.ALIAS.");
                            self.diags.error(
                                value.span(),
                                "Invalid configuration_aliases value",
                                detail,
                            );
                        }
                    }
                }
            }
            other => {
                let (keys, suggestion) =
                    (REQUIREMENT_KEYS.join(", "), did_you_mean(other, REQUIREMENT_KEYS));
                let detail = format!(
                    "An entry may have only {keys}. Settings belong in a provider block.{suggestion}"
                );
                self.diags.error(key.span(), "Invalid required_providers object", detail);
            }
        }
        Ok(())
    }

    /// A string for which a number may not stand: 1.10 would become "1.1".
    fn quoted(&mut self, expr: &Expr) -> Result<Str, Reported> {
        let text = constant(expr, self.diags)?.as_str().cloned();
        text.ok_or_else(|| {
            self.diags.error(expr.span(), "Unsuitable value type", "Write this value in quotes.")
        })
    }
}
