//! Finds the defaults of secret variables, so that quoted source can leave them out.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use terrane_diag::{Diagnostics, Secrecy, SourceFile, Sources, Span};
use terrane_syntax::{Block, ExprKind, ItemKind, parse_file};

const FLAGS: [&str; 2] = ["sensitive", "ephemeral"];
/// Anything else in the block may be a default that is misspelt or does not parse.
const HARMLESS: [&str; 7] =
    ["const", "deprecated", "description", "ephemeral", "nullable", "sensitive", "type"];

struct Declaration {
    block: Block,
    is_secret: bool,
}

/// The ranges to hide, in order. Nothing if they cannot be found, and so none of the file may be quoted.
pub(crate) fn secret_ranges(file: &SourceFile, sources: &Sources) -> Option<Vec<Range<usize>>> {
    if !file.text.contains("variable") {
        return Some(Vec::new());
    }
    let own = declarations(file)?;
    // An override file may give the flag, or the default.
    let folder = Path::new(&file.name).parent();
    let is_sibling = |other: &SourceFile| {
        other.secrecy == Secrecy::Quotable && Path::new(&other.name).parent() == folder
    };
    let all = sources.all();
    let siblings = all.iter().filter(|other| is_sibling(other) && names_a_flag(&other.text));
    let secret: Vec<_> =
        siblings.filter_map(|it| declarations(it)).flatten().filter(|it| it.is_secret).collect();
    let name = |it: &Declaration| it.block.labels[0].text.clone();
    let secret: HashSet<_> = secret.iter().map(name).collect();
    let hidden = own.iter().filter(|it| secret.contains(&name(it)));
    Some(hidden.flat_map(|it| unexplained_parts(&it.block, &file.text)).collect())
}

fn names_a_flag(text: &str) -> bool {
    FLAGS.iter().any(|flag| text.contains(flag))
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

fn declarations(file: &SourceFile) -> Option<Vec<Declaration>> {
    let mut diags = Diagnostics::default();
    let body = parse_file(file, &mut diags);
    let is_broken = diags.has_errors();
    if is_broken && body.is_empty() && names_a_flag(&file.text) {
        return None;
    }
    let shape = |name: &str| (name == "variable").then_some(ItemKind::Block { labels: 1 });
    let declare = |block: Block| {
        let shape = |name: &str| FLAGS.contains(&name).then_some(ItemKind::Attribute);
        let flags = block.body.content(&shape, &mut Diagnostics::default()).attributes;
        // A fault may have swallowed the flag.
        let is_secret = flags.iter().any(|it| !matches!(it.expr.kind(), ExprKind::Bool(false)))
            || is_broken && names_a_flag(&file.text[range(block.body.span())]);
        Declaration { block, is_secret }
    };
    Some(body.content(&shape, &mut diags).blocks.into_iter().map(declare).collect())
}

/// What lies between a block's harmless items and the names of its others, without the punctuation around it.
fn unexplained_parts(block: &Block, text: &str) -> Vec<Range<usize>> {
    let shape = |name: &str| match name {
        "validation" => Some(ItemKind::Block { labels: 0 }),
        _ => HARMLESS.contains(&name).then_some(ItemKind::Attribute),
    };
    let content = block.body.content(&shape, &mut Diagnostics::default());
    let mut shown: Vec<_> = (content.attributes.iter().map(|it| it.span))
        .chain(content.blocks.iter().map(|it| it.header.to(it.body.span())))
        .chain(block.body.names().map(|(_, span, _)| span))
        .map(range)
        .collect();
    shown.sort_by_key(|it| it.start);
    let Range { mut start, end } = range(block.body.span());
    let mut parts = Vec::new();
    for next in shown.into_iter().chain(std::iter::once(end..end)) {
        let gap = text.get(start..next.start).unwrap_or_default();
        let rest = gap.trim_start_matches(|c: char| c.is_whitespace() || "=:,{[".contains(c));
        let rest = rest.strip_prefix('"').unwrap_or(rest);
        let part = rest.trim_end_matches(|c: char| c.is_whitespace() || ",}]".contains(c));
        let (from, part) = (next.start - rest.len(), part.strip_suffix('"').unwrap_or(part));
        parts.extend((!part.is_empty()).then(|| from..from + part.len()));
        start = start.max(next.end);
    }
    parts
}
