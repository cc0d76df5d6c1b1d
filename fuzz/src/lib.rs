//! The checks that several fuzz targets share.

mod sandbox;
pub mod scratch;

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use terrane_diag::{Diagnostic, Diagnostics, Secrecy, SourceFile, Sources};
use terrane_expr::TypeConstraint;
use terrane_syntax::{Body, Expr, ItemKind};
use terrane_value::{Type, Value};

pub use sandbox::{environment, scope};

pub fn source(name: &str, text: &str) -> Arc<SourceFile> {
    Sources::default().add(name, text.to_owned(), Secrecy::Quotable)
}

/// Runs a reader of `file`, and checks that every diagnostic points into the file.
pub fn diagnosed<T>(file: &SourceFile, read: impl FnOnce(&mut Diagnostics) -> T) -> T {
    let mut diags = Diagnostics::default();
    let result = read(&mut diags);
    diags.into_iter().for_each(|diagnostic| assert_quotable(&diagnostic, file));
    result
}

/// Like [`diagnosed`], for a reader that adds its own files.
pub fn with_sources<T>(read: impl FnOnce(&Sources, &mut Diagnostics) -> T) -> T {
    let (sources, mut diags) = Default::default();
    let result = read(&sources, &mut diags);
    for diagnostic in diags {
        diagnostic.span.inspect(|span| assert_quotable(&diagnostic, &sources.get(span.file)));
    }
    result
}

fn assert_quotable(diagnostic: &Diagnostic, file: &SourceFile) {
    let Some(span) = diagnostic.span else { return };
    let quoted = file.text.get(span.start as usize..span.end as usize);
    assert!(quoted.is_some(), "the span cannot be quoted: {diagnostic:?}");
}

/// There is no runtime, so a reader that reached for the network would panic.
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => panic!("the reader waits for something"),
    }
}

/// Reads a body as attributes and as blocks, and every expression in it.
pub fn read_body(body: &Body, diags: &mut Diagnostics) {
    let shape = |name: &str| {
        Some(match name {
            "resource" | "data" => ItemKind::Block { labels: 2 },
            "variable" | "output" | "module" | "dynamic" => ItemKind::Block { labels: 1 },
            "locals" | "terraform" | "lifecycle" | "content" => ItemKind::Block { labels: 0 },
            "value" | "type" => ItemKind::Attribute,
            "unexpected" => return None,
            _ => ItemKind::Either,
        })
    };
    let content = body.content(&shape, diags);
    content.rest.attributes(diags);
    content.attributes.iter().for_each(|attribute| read_expression(&attribute.expr, diags));
    content.blocks.iter().for_each(|block| read_body(&block.body, diags));
}

/// Reads an expression in each way that a configuration can.
pub fn read_expression(expr: &Expr, diags: &mut Diagnostics) {
    let _ = (expr.as_quoted_traversal(), expr.as_keyword(), expr.as_list(), expr.as_map());
    if let Some(traversal) = expr.as_traversal() {
        let _ = terrane_addr::Reference::parse(&traversal, diags);
    }
    terrane_expr::evaluate_literal(&expr.literal_json(), diags);
    let value = sandbox::evaluate(expr, diags);
    let _ = TypeConstraint::parse(expr, diags).apply(&value);
}

/// The types to decode as. With `Dynamic`, the input names a type of its own.
pub fn wire_types() -> [Type; 6] {
    let object = Type::object([("id".into(), Type::String), ("input".into(), Type::Dynamic)]);
    [
        Type::Dynamic,
        Type::Number,
        Type::String,
        Type::set(Type::Number),
        Type::map(Type::list(Type::Dynamic)),
        object,
    ]
}

pub fn assert_conforms(value: &Value, ty: &Type) {
    assert!(value.ty_ref().conforms_to(ty), "{value:?} is not of {ty:?}");
}
