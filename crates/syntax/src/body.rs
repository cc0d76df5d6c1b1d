//! Bodies, attributes and blocks, in either syntax.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use terrane_diag::{Diagnostics, Secrecy, Span};

use crate::origin::quote;
use crate::{Expr, Str, json};

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Str,
    pub name_span: Span,
    pub span: Span,
    pub expr: Expr,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub text: Str,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Str,
    pub kind_span: Span,
    pub labels: Vec<Label>,
    /// The kind and labels, or in JSON the opening bracket.
    pub header: Span,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Attribute,
    Block {
        labels: usize,
    },
    /// An attribute, or unlabelled blocks; always an attribute in JSON.
    Either,
}

/// What a reader expects in a body. JSON needs it to tell blocks from attributes.
pub trait Shape {
    fn item(&self, name: &str) -> Option<ItemKind>;
}

impl<F: Fn(&str) -> Option<ItemKind>> Shape for F {
    fn item(&self, name: &str) -> Option<ItemKind> {
        self(name)
    }
}

/// The items that a shape names, in source order, and a body of all the others.
#[derive(Clone, Debug)]
pub struct Content {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    pub rest: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Attribute(Attribute),
    Block(Block),
    /// A property of a JSON object, which may turn out to be either of the others.
    Property(Attribute),
}

#[derive(Clone, Debug)]
pub struct Body {
    pub(crate) items: Arc<[Item]>,
    pub(crate) span: Span,
    pub(crate) missing_item_span: Span,
    pub(crate) secrecy: Secrecy,
}

impl Body {
    pub fn empty(span: Span) -> Self {
        Self { items: Arc::default(), span, missing_item_span: span, secrecy: Secrecy::Quotable }
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// Where to report that something required is absent.
    pub fn missing_item_span(&self) -> Span {
        self.missing_item_span
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The name of each item, where that name is, and whether the item is a native block.
    pub fn names(&self) -> impl Iterator<Item = (&Str, Span, bool)> {
        self.items.iter().map(|item| match item {
            Item::Attribute(item) | Item::Property(item) => (&item.name, item.name_span, false),
            Item::Block(block) => (&block.kind, block.kind_span, true),
        })
    }

    /// The blocks written in native syntax, which need no shape to be recognised.
    pub fn native_blocks(&self) -> impl Iterator<Item = &Block> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Block(it) = item { Some(it) } else { None })
    }

    /// Every item as an attribute, for bodies whose names are the user's own.
    pub fn attributes(&self, diags: &mut Diagnostics) -> Vec<Attribute> {
        let content = self.content(&|_: &str| Some(ItemKind::Attribute), diags);
        for (name, span, _) in content.rest.names() {
            let detail = format!(
                "Only arguments belong here, so {} cannot be a block. For a map, add an equals \
                 sign: name = {{ ... }}.",
                quote(self.secrecy, name, "this")
            );
            diags.error(span, "Unexpected block", detail);
        }
        content.attributes
    }

    /// Takes out the items that `shape` names. A block with the wrong number of labels is
    /// reported and dropped.
    pub fn content(&self, shape: &dyn Shape, diags: &mut Diagnostics) -> Content {
        let (mut attributes, mut blocks, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        let mut properties = FxHashSet::default();
        for (item, (name, ..)) in self.items.iter().zip(self.names()) {
            match (item, shape.item(name)) {
                (Item::Attribute(attribute), Some(ItemKind::Attribute | ItemKind::Either)) => {
                    attributes.push(attribute.clone());
                }
                (Item::Block(block), Some(ItemKind::Block { labels })) => {
                    blocks.extend(self.with_labels(block, labels, diags));
                }
                (Item::Block(block), Some(ItemKind::Either)) => {
                    blocks.extend(self.with_labels(block, 0, diags));
                }
                (Item::Property(property), Some(ItemKind::Block { labels })) => {
                    json::expand_blocks(property, labels, self.secrecy, &mut blocks, diags);
                }
                (Item::Property(property), Some(_)) if properties.insert(name) => {
                    attributes.push(property.clone());
                }
                (Item::Property(property), Some(_)) => {
                    let detail = set_twice(self.secrecy, name);
                    diags.error(property.name_span, "Duplicate argument", detail);
                }
                _ => rest.push(item.clone()),
            }
        }
        Content { attributes, blocks, rest: Body { items: rest.into(), ..*self } }
    }

    fn with_labels(&self, block: &Block, wanted: usize, diags: &mut Diagnostics) -> Option<Block> {
        let (summary, span) = match block.labels.get(wanted) {
            Some(extra) => ("Too many block labels", extra.span),
            None if block.labels.len() < wanted => ("Missing block label", block.header),
            None => return Some(block.clone()),
        };
        let takes = match wanted {
            0 => "no labels".to_owned(),
            1 => "one label".to_owned(),
            _ => format!("{wanted} labels"),
        };
        let (kind, given) = (quote(self.secrecy, &block.kind, "this kind"), block.labels.len());
        diags.error(
            span,
            summary,
            format!("A block of {kind} takes {takes}, but this has {given}."),
        );
        None
    }
}

pub(crate) fn set_twice(secrecy: Secrecy, name: &str) -> String {
    let name = quote(secrecy, name, "This argument");
    format!("{name} is already set above. Keep only one of the two.")
}
