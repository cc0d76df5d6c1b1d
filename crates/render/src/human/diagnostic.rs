//! Errors and warnings.

use std::collections::HashMap;

use terrane_diag::{Diagnostic, Sources, ValueNote};

use crate::Style;
use crate::excerpt::{Excerpt, Excerpts, Quote, in_source_order};
use crate::text::{Ink, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Full,
    /// Only summaries and places, unless there are errors too, which a warning may explain.
    Compact,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// For standard output.
    pub warnings: String,
    /// For standard error.
    pub errors: String,
}

/// One diagnostic.
pub fn diagnostic(diagnostic: &Diagnostic, sources: &Sources, style: Style) -> String {
    full(&Group { first: diagnostic, similar: 0 }, &mut Excerpts::new(sources), style)
}

/// Diagnostics in source order. Repeats are dropped, and the style says which others are merged.
pub fn diagnostics(
    all: &[Diagnostic],
    sources: &Sources,
    warnings: Warnings,
    style: Style,
) -> Report {
    let mut excerpts = Excerpts::new(sources);
    let groups = consolidate(&in_source_order(all, sources), &mut excerpts, style);
    let mut report = Report::default();
    if warnings == Warnings::Compact && !all.is_empty() && !all.iter().any(Diagnostic::is_error) {
        report.warnings = compact(&groups, &mut excerpts, style);
        return report;
    }
    for group in &groups {
        let stream = if group.first.is_error() { &mut report.errors } else { &mut report.warnings };
        stream.push_str(&full(group, &mut excerpts, style));
    }
    report
}

struct Group<'a> {
    first: &'a Diagnostic,
    similar: usize,
}

fn consolidate<'a>(
    ordered: &[&'a Diagnostic],
    excerpts: &mut Excerpts,
    style: Style,
) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut by_summary: HashMap<_, usize> = HashMap::new();
    for &diagnostic in ordered {
        // Each warning from a `check` block is a finding of its own.
        let asked = if diagnostic.is_error() { style.merge_errors } else { style.merge_warnings };
        let merges = asked
            && diagnostic.span.is_some_and(|span| {
                !excerpts.block_around(span).is_some_and(|header| header.starts_with("check "))
            });
        let index = if merges {
            *by_summary.entry((diagnostic.severity, &diagnostic.summary)).or_insert(groups.len())
        } else {
            groups.len()
        };
        match groups.get_mut(index) {
            Some(group) => group.similar += 1,
            None => groups.push(Group { first: diagnostic, similar: 0 }),
        }
    }
    groups
}

fn compact(groups: &[Group], excerpts: &mut Excerpts, style: Style) -> String {
    let mut out = Text::new(style.color);
    out.push("\n").inked(&[Ink::Bold, Ink::Yellow], "Warnings:").push("\n\n");
    for group in groups {
        out.push("- ").foreign(&group.first.summary).push("\n");
        if let Some(excerpt) = group.first.span.map(|span| excerpts.at(span)) {
            out.foreign(format_args!("  on {} line {}", excerpt.file.name, excerpt.start.line));
            if group.similar > 0 {
                out.foreign(format_args!(" (and {} more)", group.similar));
            }
            out.push("\n");
        }
    }
    out.push("\nLeave out -compact-warnings to read them in full.\n");
    out.finish()
}

fn full(group: &Group, excerpts: &mut Excerpts, style: Style) -> String {
    let diagnostic = group.first;
    let (ink, title) =
        if diagnostic.is_error() { (Ink::Red, "Error: ") } else { (Ink::Yellow, "Warning: ") };
    let mut out = Text::new(style.color);
    out.inked(&[Ink::Bold, ink], title).inked(&[Ink::Bold], &diagnostic.summary).push("\n\n");
    if let Some(address) = &diagnostic.address {
        let end = if diagnostic.span.is_some() { ",\n" } else { "\n\n" };
        out.push("  with ").foreign(address).push(end);
    }
    if let Some(span) = diagnostic.span {
        place(&mut out, &excerpts.at(span));
        value_notes(&mut out, &diagnostic.values);
        out.push("\n");
    }
    if !diagnostic.detail.is_empty() {
        let margin = if style.color { 2 } else { 0 };
        out.wrapped(excerpts.detail(diagnostic).trim_end(), style.width.saturating_sub(margin))
            .push("\n\n");
    }
    let noun = if diagnostic.is_error() { "error" } else { "warning" };
    match group.similar {
        0 => &mut out,
        1 => out.foreign(format_args!("(and one more similar {noun} elsewhere)")),
        count => out.foreign(format_args!("(and {count} more similar {noun}s elsewhere)")),
    };
    let body = out.finish();
    if style.color { boxed(body.trim_end(), ink) } else { format!("\n{}\n", body.trim_end()) }
}

fn boxed(body: &str, ink: Ink) -> String {
    let mut out = Text::new(true);
    out.inked(&[ink], "╷").push("\n");
    for line in body.split('\n') {
        out.inked(&[ink], "│").push(" ").push(line).push("\n");
    }
    out.inked(&[ink], "╵").push("\n");
    out.finish()
}

fn place(out: &mut Text, excerpt: &Excerpt) {
    out.foreign(format_args!("  on {} line {}", excerpt.file.name, excerpt.start.line));
    if let Some(block) = &excerpt.block {
        out.push(", in ").foreign(block);
    }
    out.push(":\n");
    match &excerpt.quote {
        Some(quote) => numbered_lines(out, quote, excerpt.start.line),
        None => drop(out.push("  (not shown, because it may hold secrets)\n")),
    }
}

fn numbered_lines(out: &mut Text, quote: &Quote, first_line: u32) {
    let mut offset = 0;
    for (number, line) in (first_line..).zip(quote.code.split('\n')) {
        let within = |at: usize| at.saturating_sub(offset).min(line.len());
        let (from, to) = (within(quote.highlight.start), within(quote.highlight.end));
        out.foreign(format_args!("{number:4}: {}", &line[..from]));
        out.inked(&[Ink::Underline], &line[from..to]).foreign(&line[to..]).push("\n");
        offset += line.len() + 1;
    }
}

fn value_notes(out: &mut Text, notes: &[ValueNote]) {
    if !notes.is_empty() {
        out.spaces(4).inked(&[Ink::Gray], "├────────────────").push("\n");
    }
    for note in notes {
        out.spaces(4).inked(&[Ink::Gray], "│").push(" ").inked(&[Ink::Bold], &note.traversal);
        out.push(" ").foreign(&note.statement).push("\n");
    }
}
