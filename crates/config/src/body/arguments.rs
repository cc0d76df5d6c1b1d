//! A body that waits for its schema, with what overrides and `_` blocks add to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diag::{Diagnostics, Span};
use terrane_syntax::{Attribute, Block, Body};
use terrane_value::Str;

use super::BoundBody;
use super::bind::Binder;
use crate::content::{Content, Vocabulary};

#[derive(Clone, Debug)]
pub struct Arguments {
    /// The original block, then its overrides. Each is a body and perhaps that of its `_` block.
    layers: Vec<Vec<Body>>,
    span: Span,
}

impl Arguments {
    pub fn empty(span: Span) -> Self {
        Self { layers: Vec::new(), span }
    }

    /// The whole body of a block.
    pub fn of(block: &Block) -> Self {
        Self { layers: vec![vec![block.body.clone()]], span: block.header }
    }

    pub fn of_file(body: Body) -> Self {
        Self { span: body.missing_item_span(), layers: vec![vec![body]] }
    }

    pub(crate) fn add_layer(&mut self, body: Body, escaped: Option<&Block>) {
        self.layers.push([body].into_iter().chain(escaped.map(|it| it.body.clone())).collect());
    }

    /// These arguments, with those that `other` sets in their place.
    pub fn overridden_by(mut self, other: Self) -> Self {
        self.layers.extend(other.layers);
        self
    }

    /// The header of the block.
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn is_empty(&self) -> bool {
        self.layers.iter().flatten().all(|body| body.names().next().is_none())
    }

    /// For a body that holds only arguments, whatever their names.
    pub fn attributes(&self, diags: &mut Diagnostics) -> BTreeMap<Str, Attribute> {
        let all = self.layers.iter().flatten().flat_map(|body| body.attributes(diags));
        all.map(|attribute| (attribute.name.clone(), attribute)).collect()
    }

    /// Matches the body with a schema, and reports every fault that needs no values to be seen.
    pub fn bind(
        &self,
        schema: &Arc<terrane_provider::Block>,
        diags: &mut Diagnostics,
    ) -> BoundBody {
        Binder::new(schema).bind(self, schema, diags)
    }

    /// An override replaces arguments by name, and all the nested blocks of a type at once.
    pub(crate) fn content(&self, shape: &impl Vocabulary, diags: &mut Diagnostics) -> Content {
        let mut layers =
            self.layers.iter().filter_map(|bodies| layer_content(bodies, shape, diags));
        let nothing = || Content { attributes: Vec::new(), blocks: Vec::new(), span: self.span };
        let mut merged = layers.next().unwrap_or_else(nothing);
        for layer in layers {
            merged.attributes.retain(|old| layer.get(&old.name).is_none());
            merged
                .blocks
                .retain(|old| layer.blocks.iter().all(|new| block_type(new) != block_type(old)));
            merged.attributes.extend(layer.attributes);
            merged.blocks.extend(layer.blocks);
        }
        merged
    }
}

fn layer_content(
    bodies: &[Body],
    shape: &impl Vocabulary,
    diags: &mut Diagnostics,
) -> Option<Content> {
    let (first, escaped) = bodies.split_first()?;
    let mut content = Content::all(first, shape, diags);
    for body in escaped {
        let more = Content::all(body, shape, diags);
        content.blocks.extend(more.blocks);
        for attribute in more.attributes {
            if content.get(&attribute.name).is_none() {
                content.attributes.push(attribute);
            } else {
                let detail = format!("{:?} is also set outside this \"_\" block.", attribute.name);
                diags.error(attribute.name_span, "Duplicate argument", detail);
            }
        }
    }
    Some(content)
}

pub(super) fn is_dynamic(block: &Block) -> bool {
    block.kind == "dynamic" && block.labels.len() == 1
}

/// The type of a block, or of the blocks that a dynamic one makes, and where that is written.
pub(super) fn block_type_at(block: &Block) -> (&Str, Span) {
    match is_dynamic(block) {
        true => (&block.labels[0].text, block.labels[0].span),
        false => (&block.kind, block.kind_span),
    }
}

fn block_type(block: &Block) -> &Str {
    block_type_at(block).0
}
