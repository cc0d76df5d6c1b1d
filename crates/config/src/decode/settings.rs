//! The `terraform` block.

use std::collections::BTreeMap;

use terrane_addr::{Constraints, Version};
use terrane_diag::{Diagnostic, Reported, Span};
use terrane_syntax::{Block, Dialect, Expr};
use terrane_value::Str;

use super::literal::constant;
use super::{Decoder, Role};
use crate::content::{Content, Layout};
use crate::{Arguments, Backend, Encryption, Module};

const SETTINGS: Layout = Layout {
    attributes: &["experiments", "language", "required_version"],
    blocks: &[
        ("backend", 1),
        ("cloud", 0),
        ("encryption", 0),
        ("provider_meta", 1),
        ("required_providers", 0),
    ],
};

/// What the `terraform` blocks of one module have said so far.
#[derive(Default)]
pub(super) struct Seen {
    required_versions: Vec<(Constraints, Str, Span)>,
    /// The next required version cancels those of earlier files.
    replaces_versions: bool,
    /// The blocks that may appear once in all ordinary files, and once in each override file.
    blocks: BTreeMap<String, Span>,
}

impl Seen {
    pub fn start_file(&mut self, is_override: bool) {
        self.replaces_versions = is_override;
        if is_override {
            self.blocks.clear();
        }
    }
}

impl Decoder<'_> {
    pub(super) fn settings(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let content = Content::all(&block.body, &SETTINGS, self.diags);
        if let Some(attribute) = content.get("required_version") {
            self.required_version(&attribute.expr);
        }
        for experiment in
            content.get("experiments").map(|it| self.list(&it.expr)).unwrap_or_default()
        {
            let detail = "There are no language experiments to opt in to. A feature that has since \
                          been released works without this argument.";
            self.diags.error(experiment.span(), "Unknown experiment", detail);
        }
        if let Some(edition) = content.get("language").map(|it| &it.expr)
            && edition.as_keyword().is_none_or(|keyword| keyword != "TF2021")
        {
            let detail =
                "The only edition is TF2021, written without quotes. It is also the default.";
            self.diags.error(edition.span(), "Unsupported language edition", detail);
        }
        content
            .blocks
            .iter()
            .map(|block| self.settings_block(module, block))
            .fold(Ok(()), Result::and)
    }

    fn required_version(&mut self, expr: &Expr) {
        let Some((versions, text)) = self.versions(expr) else { return };
        if std::mem::take(&mut self.settings.replaces_versions) {
            self.settings.required_versions.clear();
        }
        self.settings.required_versions.push((versions, text, expr.span()));
    }

    fn settings_block(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let (kind, arguments) = (block.kind.as_str(), Arguments::of(block));
        let label = block.labels.first().map(|label| label.text.clone()).unwrap_or_default();
        let key = if kind == "provider_meta" { format!("{kind} {label:?}") } else { kind.into() };
        let first = self.settings.blocks.get(&key).copied();
        self.settings.blocks.insert(key.clone(), first.unwrap_or(block.header));
        if let Some(first) = first.filter(|_| !(self.overriding && kind == "required_providers")) {
            let detail = format!(
                "A module may have one {key} block, and there is one at {}.",
                self.sources.locate(first)
            );
            return Err(self.diags.error(block.header, format!("Duplicate {kind} block"), detail));
        }
        if self.overriding && matches!(kind, "backend" | "cloud") {
            (module.backend, module.cloud) = (None, None);
        }
        match kind {
            "backend" => {
                module.backend = Some(Backend { kind: label, arguments, span: block.header })
            }
            "cloud" => module.cloud = Some(arguments),
            "encryption" => {
                let new = Encryption::decode(&block.body, block.header, self.diags);
                let layers = module.encryption.take().into_iter().chain([new]);
                module.encryption = layers.reduce(Encryption::overridden_by);
            }
            "required_providers" => self.required_providers(module, block),
            _ => {
                self.check_local_name(&label, block.header)?;
                for attribute in block.body.attributes(self.diags) {
                    constant(&attribute.expr, self.diags)?;
                }
                module.provider_metas.insert(label, arguments);
            }
        }
        Ok(())
    }

    pub(super) fn finish_settings(&mut self, module: &Module) {
        self.check_required_versions();
        if let (Some(backend), Some(_)) = (&module.backend, &module.cloud) {
            let detail =
                "A backend block and a cloud block both say where the state is kept. Remove one.";
            self.diags.error(backend.span, "Both a backend and a cloud block are present", detail);
        }
        if (self.role, self.dialect) == (Role::Child, Dialect::OpenTofu) {
            let backend = module.backend.as_ref().map(|backend| backend.span);
            for span in backend.into_iter().chain(module.cloud.as_ref().map(Arguments::span)) {
                let detail = "Only the root module says where the state is kept.";
                self.diags
                    .push(Diagnostic::warning("Backend configuration ignored", detail).at(span));
            }
        }
    }

    fn check_required_versions(&mut self) {
        let (tool, version) = (self.dialect.name(), self.dialect.version());
        let ours: Version = version.parse().expect("each dialect's version is valid");
        for (allowed, text, span) in &self.settings.required_versions {
            if text.contains('-') {
                let detail = "required_version cannot name a prerelease. Remove the part from the hyphen on.";
                self.diags.error(*span, "Invalid required_version constraint", detail);
            } else if !allowed.allows_tool(&ours) {
                let detail = format!(
                    "This module requires version {text}, but terrane is standing in for {tool} {version}. \
                     Widen the constraint or, if it is meant for the other tool, set TERRANE_DIALECT to \
                     \"terraform\" or \"opentofu\"."
                );
                self.diags.error(*span, format!("Unsupported {tool} version"), detail);
            }
        }
    }
}
