//! `resource`, `data`, `ephemeral` and `check` blocks.

use terrane_addr::{Mode, ProviderAddr, Resource};
use terrane_diag::Reported;
use terrane_syntax::{Block, Body};
use terrane_value::Str;

use super::Decoder;
use crate::content::{Content, Layout};
use crate::{Check, Module, ProviderRef, ResourceBlock};

const DATA: Layout = Layout {
    attributes: &["count", "depends_on", "for_each", "provider"],
    blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0)],
};
const MANAGED: Layout = Layout {
    blocks: &[("_", 0), ("connection", 0), ("lifecycle", 0), ("locals", 0), ("provisioner", 1)],
    ..DATA
};
const CHECK: Layout = Layout { attributes: &[], blocks: &[("assert", 0), ("data", 2)] };

impl Decoder<'_> {
    pub(super) fn resource(
        &mut self,
        module: &mut Module,
        block: &Block,
        mode: Mode,
        check: Option<&Str>,
    ) -> Result<Resource, Reported> {
        let (type_label, name) = (&block.labels[0], &block.labels[1]);
        self.check_name(type_label, "resource type");
        self.check_name(name, "resource");
        let addr = Resource { mode, type_name: type_label.text.clone(), name: name.text.clone() };
        let layout = if mode == Mode::Managed { &MANAGED } else { &DATA };
        let (content, rest) = Content::part(&block.body, layout, self.diags);
        let blank = |this: &mut Self| {
            let provider = this.implied_provider(block, &content);
            let blank = ResourceBlock::blank(addr.clone(), provider, block);
            Ok(ResourceBlock { check: check.cloned(), ..blank })
        };
        let apply =
            |this: &mut Self, it: &mut ResourceBlock| this.apply_resource(it, &content, rest);
        self.declare(
            &mut module.resources,
            ("resource", addr.clone(), block.header),
            blank,
            apply,
        )?;
        Ok(addr)
    }

    /// The provider that the first label of a block implies.
    pub(super) fn implied_provider(&mut self, block: &Block, content: &Content) -> ProviderRef {
        let mut implied = ProviderRef::implied_by(&block.labels[0].text);
        match ProviderAddr::parse_part(&implied.name) {
            Ok(name) => implied.name = name,
            Err(error) if content.get("provider").is_none() => {
                let detail = format!("A type begins with the local name of its provider. {error}");
                self.diags.error(block.header, "Invalid provider local name", detail);
            }
            Err(_) => {}
        }
        implied
    }

    fn apply_resource(&mut self, resource: &mut ResourceBlock, content: &Content, rest: Body) {
        self.refuse_reserved(content, &["locals"]);
        self.add_arguments(&mut resource.arguments, content, rest);
        self.depends_on(&mut resource.depends_on, content);
        if let Some(attribute) = content.get("provider")
            && let Ok((provider, key)) = self.provider_ref(&attribute.expr)
        {
            (resource.provider, resource.provider_key) = (provider, key);
            resource.provider_span = Some(attribute.expr.span());
        }
        let lifecycle = content.single("lifecycle", self.diags);
        let enabled = lifecycle.and_then(|block| self.lifecycle(resource, block));
        self.repetition(&mut resource.repetition, content, enabled.as_ref());
        let (provisioners, connection) = self.provisioners(content);
        if !provisioners.is_empty() {
            resource.provisioners = provisioners;
        }
        resource.connection = connection.or(resource.connection.take());
        if resource.check.is_some() {
            let repeats = ["count", "for_each"].into_iter().filter_map(|name| content.get(name));
            for span in repeats.map(|it| it.name_span).chain(lifecycle.map(|it| it.header)) {
                let detail = "A data source inside a check block has exactly one instance, and no lifecycle of its own.";
                self.diags.error(span, "Not allowed inside a check block", detail);
            }
        }
    }

    pub(super) fn check(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let name = &block.labels[0].text;
        self.check_name(&block.labels[0], "check block");
        let content = Content::all(&block.body, &CHECK, self.diags);
        let data = content.single("data", self.diags);
        let data = data.and_then(|data| self.resource(module, data, Mode::Data, Some(name)).ok());
        let asserts = self.conditions(&content, "assert");
        if asserts.is_empty() {
            let detail = "A check block needs at least one valid assert block.";
            self.diags.error(block.header, "Check without assertions", detail);
        }
        let check = Check { name: name.clone(), asserts, data, span: block.header };
        self.declare(
            &mut module.checks,
            ("check", name.clone(), block.header),
            |_| Ok(check),
            |_, _| {},
        )
    }
}
