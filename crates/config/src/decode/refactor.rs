//! `moved`, `removed` and `import` blocks.

use terrane_addr::{Mode, Target};
use terrane_diag::{Diagnostic, Reported, Span};
use terrane_syntax::{Attribute, Block, Dialect};

use super::{Decoder, Role};
use crate::address::instance_at;
use crate::content::{Content, Layout};
use crate::{AddressExpr, Import, Module, Moved, Removed, When};

const MOVED: Layout = Layout { attributes: &["from", "to"], blocks: &[] };
const REMOVED: Layout = Layout {
    attributes: &["from"],
    blocks: &[("connection", 0), ("lifecycle", 0), ("provisioner", 1)],
};
const REMOVED_LIFECYCLE: Layout = Layout { attributes: &["destroy"], blocks: &[] };
const IMPORT: Layout =
    Layout { attributes: &["for_each", "id", "identity", "provider", "to"], blocks: &[] };

impl Decoder<'_> {
    fn target(&mut self, content: &Content, name: &str) -> Result<(Target, Span), Reported> {
        let expr = &content.require(name, self.diags)?.expr;
        match Target::from_traversal(&self.traversal(expr)?) {
            Ok(target) if matches!(target.mode(), Some(Mode::Action | Mode::List)) => {
                let detail =
                    format!("{target} has no object in the state. Name a resource or a module.");
                Err(self.diags.error(expr.span(), "Invalid address", detail))
            }
            Ok(target) => Ok((target, expr.span())),
            Err(error) => Err(self.diags.error(expr.span(), "Invalid address", error.to_string())),
        }
    }

    pub(super) fn moved(&mut self, block: &Block) -> Result<Moved, Reported> {
        let content = Content::all(&block.body, &MOVED, self.diags);
        let (from, to) = (self.target(&content, "from"), self.target(&content, "to"));
        let ((from, _), (to, _)) = (from?, to?);
        if from.mode().is_some() != to.mode().is_some() {
            let detail = "\"from\" and \"to\" must both be resources, or both be modules.";
            return Err(self.diags.error(block.header, "Invalid \"moved\" addresses", detail));
        }
        Ok(Moved { from, to, span: block.header })
    }

    pub(super) fn removed(&mut self, block: &Block) -> Result<Removed, Reported> {
        let content = Content::all(&block.body, &REMOVED, self.diags);
        // Repeating this block is allowed, and the last one counts.
        let settings = content.blocks("lifecycle").filter_map(|lifecycle| {
            let settings = Content::all(&lifecycle.body, &REMOVED_LIFECYCLE, self.diags);
            self.flag(&settings, "destroy")
        });
        let stated = settings.last();
        let (provisioners, connection) = self.provisioners(&content);
        let from = self.removed_target(&content)?;
        for provisioner in &provisioners {
            let detail = match (provisioner.when, &from) {
                (When::Create, _) => {
                    "Nothing is created for a removed block. Add `when = destroy`."
                }
                (_, Target::Module(_)) => {
                    "A provisioner needs \"from\" to name a resource, not a module."
                }
                _ => continue,
            };
            self.diags.error(provisioner.span, "Invalid provisioner block", detail);
        }
        let destroy = stated.unwrap_or(self.dialect == Dialect::Terraform);
        let (bare, span) = (stated.is_none(), block.header);
        let removed = Removed { from, destroy, bare, provisioners, connection, span };
        if self.dialect == Dialect::OpenTofu {
            self.warn_of_forgetting(&removed);
        }
        Ok(removed)
    }

    fn removed_target(&mut self, content: &Content) -> Result<Target, Reported> {
        let (from, span) = self.target(content, "from")?;
        let has_keys = matches!(from, Target::Instance(_))
            || from.module().steps().iter().any(|it| !it.key.is_none());
        let detail = match from.mode() {
            _ if has_keys => {
                "A removed block stands for a whole block that is gone. Remove the instance keys."
            }
            Some(Mode::Data | Mode::Ephemeral) => {
                "Only managed resources and modules need a removed block. Delete this one."
            }
            _ => return Ok(from),
        };
        Err(self.diags.error(span, "Invalid \"removed\" address", detail))
    }

    fn warn_of_forgetting(&mut self, removed: &Removed) {
        let warning = if removed.bare {
            let detail = format!(
                "{} will be forgotten, not destroyed, though Terraform would destroy it. Say which \
                 you mean with `lifecycle {{ destroy = false }}` or `true`.",
                removed.from
            );
            Diagnostic::warning("Missing lifecycle from the removed block", detail)
        } else if !removed.destroy && !removed.provisioners.is_empty() {
            Diagnostic::warning(
                "Provisioners will not run",
                "This block forgets its objects, so nothing is destroyed.",
            )
        } else {
            return;
        };
        self.diags.push(warning.at(removed.span));
    }

    pub(super) fn import(&mut self, block: &Block) -> Result<Import, Reported> {
        let content = Content::all(&block.body, &IMPORT, self.diags);
        let expr = |name| content.get(name).map(|attribute| attribute.expr.clone());
        let (id, identity, for_each) = (expr("id"), expr("identity"), expr("for_each"));
        if id.is_some() == identity.is_some() {
            self.diags.error(
                block.header,
                "Invalid import block",
                "Set exactly one of \"id\" and \"identity\".",
            );
        }
        let provider = expr("provider").map(|it| self.whole_provider_ref(&it)).transpose();
        let Attribute { expr: to, .. } = content.require("to", self.diags)?;
        let (to_address, to) = AddressExpr::parse(to).zip(to.as_native()).ok_or_else(|| {
            let detail = "Write the address of a resource instance, without quotes. Only its keys may be computed.";
            self.diags.error(to.span(), "Invalid import address", detail)
        })?;
        let instance = instance_at(to_address.outline(), self.diags)?;
        if instance.resource.mode != Mode::Managed {
            return Err(self.diags.error(
                to.span(),
                "Invalid import address",
                "Only managed resources can be imported.",
            ));
        }
        let to_resource = instance.config();
        if to_address.keys().next().is_none() && !self.imported.insert(instance.clone()) {
            let span = if self.dialect == Dialect::Terraform { to.span() } else { block.header };
            let detail = format!(
                "Another import block already names {instance}, which can hold only one object."
            );
            self.diags.error(span, "Duplicate import configuration", detail);
        }
        let provider_span = content.get("provider").map(|attribute| attribute.span);
        let (to, provider, span) = (to.into_owned(), provider?, block.header);
        Ok(Import {
            to,
            to_address,
            to_resource,
            id,
            identity,
            for_each,
            provider,
            provider_span,
            span,
        })
    }

    pub(super) fn finish_imports(&mut self, module: &mut Module) {
        if self.role == Role::Child {
            let detail = "Only the root module's import blocks take effect. Move this one there, and \
                          begin its address with the path of this module.";
            self.diags.extend(module.imports.drain(..).map(|import| match self.dialect {
                Dialect::Terraform => {
                    Diagnostic::warning("Import block ignored", detail).at(import.span)
                }
                Dialect::OpenTofu => {
                    Diagnostic::error("Invalid import configuration", detail).at(import.span)
                }
            }));
        }
        for import in &module.imports {
            let (Some(provider), Some(span)) = (&import.provider, import.provider_span) else {
                continue;
            };
            let resource = module.resources.get(&import.to_resource.resource);
            let disagrees =
                resource.is_some_and(|it| it.provider_span.is_none() || it.provider != *provider);
            if disagrees || !import.to_resource.module.is_root() {
                let detail = "An import uses the provider of its resource block. This argument is for \
                              a block that is yet to be generated, in the root module.";
                self.diags.error(span, "Invalid import provider argument", detail);
            }
        }
    }
}
