//! Diagnostics, and the report of `validate -json`.

use std::borrow::Cow;

use serde::Serialize;
use terrane_diag::{Diagnostic, Position, Sources};

use super::{compact, indented};
use crate::excerpt::Excerpts;

pub fn diagnostic(diagnostic: &Diagnostic, sources: &Sources) -> String {
    compact(&Entry::new(diagnostic, &mut Excerpts::new(sources)))
}

pub fn validation(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    let diagnostics = crate::excerpt::in_source_order(diagnostics, sources);
    let mut excerpts = Excerpts::new(sources);
    let error_count = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    indented(&Validation {
        format_version: "1.0",
        valid: error_count == 0,
        error_count,
        warning_count: diagnostics.len() - error_count,
        diagnostics: diagnostics
            .iter()
            .map(|diagnostic| Entry::new(diagnostic, &mut excerpts))
            .collect(),
    })
}

#[derive(Serialize)]
struct Validation<'a> {
    format_version: &'static str,
    valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<Entry<'a>>,
}

#[derive(Serialize)]
pub(super) struct Entry<'a> {
    severity: &'static str,
    summary: &'a str,
    detail: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Snippet<'a>>,
}

#[derive(Serialize)]
struct Range {
    filename: String,
    #[serde(with = "Point")]
    start: Position,
    #[serde(with = "Point")]
    end: Position,
}

#[derive(Serialize)]
#[serde(remote = "Position")]
struct Point {
    line: u32,
    column: u32,
    byte: u32,
}

#[derive(Serialize)]
struct Snippet<'a> {
    context: Option<String>,
    code: String,
    start_line: u32,
    highlight_start_offset: usize,
    highlight_end_offset: usize,
    values: Vec<Note<'a>>,
}

#[derive(Serialize)]
struct Note<'a> {
    traversal: &'a str,
    statement: &'a str,
}

impl<'a> Entry<'a> {
    pub fn new(diagnostic: &'a Diagnostic, excerpts: &mut Excerpts) -> Self {
        let mut entry = Self {
            severity: if diagnostic.is_error() { "error" } else { "warning" },
            summary: &diagnostic.summary,
            detail: excerpts.detail(diagnostic),
            address: diagnostic.address.as_deref(),
            range: None,
            snippet: None,
        };
        let Some(excerpt) = diagnostic.span.map(|span| excerpts.at(span)) else { return entry };
        let notes = diagnostic.values.iter();
        entry.range = Some(Range {
            filename: excerpt.file.name.clone(),
            start: excerpt.start,
            end: excerpt.end,
        });
        entry.snippet = excerpt.quote.map(|quote| Snippet {
            context: excerpt.block,
            code: quote.code,
            start_line: excerpt.start.line,
            highlight_start_offset: quote.highlight.start,
            highlight_end_offset: quote.highlight.end,
            values: notes
                .map(|note| Note { traversal: &note.traversal, statement: &note.statement })
                .collect(),
        });
        entry
    }
}
