//! Query files, which add `list` blocks and what those need to the root module.

use terrane_addr::Mode;
use terrane_diag::{Reported, Span};
use terrane_syntax::{Block, Body};

use super::{Declared, Decoder};
use crate::content::{Content, Layout};
use crate::{List, Module};

const FILE: Layout = Layout {
    attributes: &[],
    blocks: &[("list", 2), ("locals", 0), ("provider", 1), ("variable", 1)],
};
const LIST: Layout = Layout {
    attributes: &["count", "for_each", "include_resource", "limit", "provider"],
    blocks: &[("config", 0)],
};

impl Declared for List {
    fn span(&self) -> Span {
        self.block.span
    }
}

impl Decoder<'_> {
    pub fn query_file(&mut self, module: &mut Module, body: &Body) {
        self.overriding = false;
        for block in &Content::all(body, &FILE, self.diags).blocks {
            let _: Result<(), Reported> = match block.kind.as_str() {
                "list" => self.list_block(module, block),
                _ => self.block(module, block),
            };
        }
    }

    fn list_block(&mut self, module: &mut Module, written: &Block) -> Result<(), Reported> {
        let content = Content::all(&written.body, &LIST, self.diags);
        let _ = content.require("provider", self.diags);
        let expr = |name| content.get(name).map(|attribute| attribute.expr.clone());
        let block = self.blank_operation(written, &content, Mode::List);
        self.declare(
            &mut module.lists,
            ("list", block.addr.clone(), written.header),
            |_| {
                Ok(List { block, limit: expr("limit"), include_resource: expr("include_resource") })
            },
            |this, list| this.apply_operation(&mut list.block, &content),
        )
    }
}
