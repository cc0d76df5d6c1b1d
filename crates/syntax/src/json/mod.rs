//! The JSON syntax: values become expressions, and objects become bodies on demand.

mod parser;

use std::sync::OnceLock;

use terrane_diag::{Diagnostic, Diagnostics, Secrecy, SourceFile, Span};

use crate::body::Item;
use crate::origin::Origin;
use crate::parser::Parser;
use crate::{Attribute, Block, Body, Expr, ExprKind, Label, ObjectItem, Str, Traversal};

/// A JSON string, whose meaning depends on who reads it.
#[derive(Clone, Debug)]
pub struct JsonString {
    text: Str,
    origin: Origin,
    template: OnceLock<Result<Expr, Box<[Diagnostic]>>>,
}

impl JsonString {
    fn new(text: Str, span: Span, secrecy: Secrecy) -> Self {
        Self {
            origin: Origin::inside_quotes(span, &text, secrecy),
            text,
            template: OnceLock::new(),
        }
    }

    pub fn text(&self) -> &Str {
        &self.text
    }

    /// Whether the text means the same as a template and as a literal.
    pub fn is_plain(&self) -> bool {
        !self.text.contains("${") && !self.text.contains("%{")
    }

    /// The text as a template, or its syntax errors.
    pub fn template(&self) -> Result<&Expr, &[Diagnostic]> {
        let parsed = self.template.get_or_init(|| {
            let mut diags = Diagnostics::default();
            let expr = Parser::lone_template(&self.text, self.origin, &mut diags);
            if diags.has_errors() { Err(diags.into_iter().collect()) } else { Ok(expr) }
        });
        parsed.as_ref().map_err(|errors| &errors[..])
    }

    pub(crate) fn as_traversal(&self) -> Option<Traversal> {
        Parser::lone_traversal(&self.text, self.origin).ok()
    }

    pub(crate) fn as_expression(&self) -> Option<Expr> {
        let mut diags = Diagnostics::default();
        let expr = Parser::lone_expression(&self.text, self.origin, &mut diags);
        diags.is_empty().then_some(expr)
    }
}

pub(crate) fn parse_file(file: &SourceFile, diags: &mut Diagnostics) -> Body {
    let origin = Origin::of(file);
    match parser::parse(&file.text, origin, diags) {
        Some(root) if matches!(root.kind(), ExprKind::Null) => {
            not_an_object(&root, "arguments and blocks", diags);
            Body::empty(root.span())
        }
        Some(root) => body(&root, file.secrecy, diags),
        None => Body::empty(origin.span(0, 0)),
    }
}

fn first_byte(span: Span) -> Span {
    Span { end: span.start + 1, ..span }
}

fn not_an_object(value: &Expr, holding: &str, diags: &mut Diagnostics) {
    let detail = format!("Expected an object of {holding}, or an array of such objects.");
    diags.error(first_byte(value.span()), "Incorrect JSON value type", detail);
}

/// The properties of an object, or of every object in an array.
fn properties(value: &Expr, holding: &str, diags: &mut Diagnostics) -> Vec<Attribute> {
    let objects = match value.kind() {
        ExprKind::Null => &[],
        ExprKind::Tuple(items) => &items[..],
        _ => std::slice::from_ref(value),
    };
    let mut found = Vec::new();
    for object in objects {
        match object.kind() {
            ExprKind::Object { items, .. } => found.extend(items.iter().filter_map(property)),
            ExprKind::Invalid => {}
            _ => not_an_object(object, holding, diags),
        }
    }
    found
}

fn property(ObjectItem { key, value }: &ObjectItem) -> Option<Attribute> {
    let ExprKind::JsonString(name) = key.kind() else { return None };
    let (name_span, span) = (key.span(), key.span().to(value.span()));
    Some(Attribute { name: name.text.clone(), name_span, span, expr: value.clone() })
}

fn body(value: &Expr, secrecy: Secrecy, diags: &mut Diagnostics) -> Body {
    let span = value.span();
    let missing_item_span = match value.kind() {
        ExprKind::Object { .. } => Span { start: span.end - 1, ..span },
        _ => first_byte(span),
    };
    let items = properties(value, "arguments and blocks", diags).into_iter();
    let items = items.filter(|property| property.name != "//").map(Item::Property).collect();
    Body { items, span, missing_item_span, secrecy }
}

/// Reads a property as blocks: one level of objects for each label, then a body or several.
pub(crate) fn expand_blocks(
    property: &Attribute,
    label_count: usize,
    secrecy: Secrecy,
    blocks: &mut Vec<Block>,
    diags: &mut Diagnostics,
) {
    let mut level = vec![(Vec::new(), property.expr.clone())];
    for _ in 0..label_count {
        level = level.iter().flat_map(|(labels, value)| labelled(labels, value, diags)).collect();
    }
    for (labels, value) in level {
        let bodies = match value.kind() {
            ExprKind::Object { .. } => std::slice::from_ref(&value),
            ExprKind::Tuple(items) => items,
            ExprKind::Null | ExprKind::Invalid => continue,
            _ => {
                not_an_object(&value, "the block's arguments", diags);
                continue;
            }
        };
        blocks.extend(bodies.iter().map(|inside| Block {
            kind: property.name.clone(),
            kind_span: property.name_span,
            labels: labels.clone(),
            header: first_byte(value.span()),
            body: body(inside, secrecy, diags),
        }));
    }
}

/// Each property of `value`, with its name added to `labels`.
fn labelled(labels: &[Label], value: &Expr, diags: &mut Diagnostics) -> Vec<(Vec<Label>, Expr)> {
    let errors = diags.error_count();
    let found = properties(value, "blocks by their labels", diags);
    if found.is_empty()
        && diags.error_count() == errors
        && !matches!(value.kind(), ExprKind::Invalid)
    {
        let detail = "Expected at least one property here, whose name is the block's label.";
        diags.error(first_byte(value.span()), "Missing block label", detail);
    }
    let extend = |Attribute { name, name_span, expr, .. }| {
        ([labels, &[Label { text: name, span: name_span }]].concat(), expr)
    };
    found.into_iter().map(extend).collect()
}
