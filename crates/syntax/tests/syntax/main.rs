//! Tests of parsing and formatting through the crate's public interface.

mod errors;
mod formatting;
mod structure;

use std::sync::Arc;

use terrane_diag::{Diagnostics, Secrecy, SourceFile, Sources};
use terrane_syntax::{Body, format, parse_file};

fn source(name: &str, text: &str) -> Arc<SourceFile> {
    Sources::default().add(name, text.into(), Secrecy::Quotable)
}

fn parse(name: &str, text: &str) -> Body {
    let mut diags = Diagnostics::default();
    let body = parse_file(&source(name, text), &mut diags);
    assert!(diags.is_empty(), "{text}: {diags:?}");
    body
}

fn lines(file: &SourceFile, diags: &Diagnostics) -> Vec<u32> {
    diags.iter().map(|error| file.position(error.span.unwrap().start).line).collect()
}

/// The formatted text, or the line of each error.
fn formatted(text: &str) -> Result<String, Vec<u32>> {
    let (file, mut diags) = (source("main.tf", text), Diagnostics::default());
    format(&file, &mut diags).map_err(|_| lines(&file, &diags))
}
