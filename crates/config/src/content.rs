//! Takes a body apart by the names that it may hold, and reports the names that it may not.

use terrane_diag::{Diagnostics, Reported, Span, did_you_mean};
use terrane_syntax::{Attribute, Block, Body, ItemKind, Shape};

/// A shape that can list its names, for suggestions.
pub(crate) trait Vocabulary: Shape {
    fn names(&self) -> Vec<&str>;
}

/// The shape of a block that the language itself defines.
pub(crate) struct Layout {
    pub attributes: &'static [&'static str],
    /// Each block type with its number of labels.
    pub blocks: &'static [(&'static str, usize)],
}

impl Shape for Layout {
    fn item(&self, name: &str) -> Option<ItemKind> {
        if self.attributes.contains(&name) {
            return Some(ItemKind::Attribute);
        }
        let &(_, labels) = self.blocks.iter().find(|(kind, _)| *kind == name)?;
        Some(ItemKind::Block { labels })
    }
}

impl Vocabulary for Layout {
    fn names(&self) -> Vec<&str> {
        self.attributes.iter().copied().chain(self.blocks.iter().map(|(kind, _)| *kind)).collect()
    }
}

pub(crate) struct Content {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    /// Where to report what is missing.
    pub span: Span,
}

impl Content {
    /// Reads a body that may hold nothing but what the shape names.
    pub fn all(body: &Body, shape: &impl Vocabulary, diags: &mut Diagnostics) -> Self {
        let (content, rest) = Self::part(body, shape, diags);
        for (name, span, is_block) in rest.names() {
            report_unexpected(name, span, is_block, shape, diags);
        }
        content
    }

    /// Reads what the shape names, and returns the rest of the body with it.
    pub fn part(body: &Body, shape: &impl Shape, diags: &mut Diagnostics) -> (Self, Body) {
        let terrane_syntax::Content { attributes, blocks, rest } = body.content(shape, diags);
        (Self { attributes, blocks, span: body.missing_item_span() }, rest)
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn require(&self, name: &str, diags: &mut Diagnostics) -> Result<&Attribute, Reported> {
        self.get(name).ok_or_else(|| report_missing(name, self.span, diags))
    }

    pub fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// The block of a type that may appear once.
    pub fn single<'a>(&'a self, kind: &'a str, diags: &mut Diagnostics) -> Option<&'a Block> {
        for extra in self.blocks(kind).skip(1) {
            report_repeated(kind, extra.header, diags);
        }
        self.blocks(kind).next()
    }
}

pub(crate) fn report_missing(name: &str, span: Span, diags: &mut Diagnostics) -> Reported {
    let detail = format!("This block needs a value for {name:?}.");
    diags.error(span, "Missing required argument", detail)
}

pub(crate) fn report_repeated(kind: &str, span: Span, diags: &mut Diagnostics) -> Reported {
    let detail = format!("Only one {kind:?} block is allowed here. Merge this one into the first.");
    diags.error(span, format!("Duplicate {kind} block"), detail)
}

pub(crate) fn report_unexpected(
    name: &str,
    span: Span,
    is_block: bool,
    shape: &impl Vocabulary,
    diags: &mut Diagnostics,
) -> Reported {
    let advice = match (shape.item(name), is_block) {
        (None, _) => did_you_mean(name, shape.names()),
        (Some(_), true) => format!(" It is an argument, so write `{name} = ...`."),
        (Some(_), false) => format!(" It is a block, so write `{name} {{ ... }}` without \"=\"."),
    };
    let (summary, what) = match is_block {
        true => ("Unsupported block type", "A block of type"),
        false => ("Unsupported argument", "An argument named"),
    };
    diags.error(span, summary, format!("{what} {name:?} is not expected here.{advice}"))
}
