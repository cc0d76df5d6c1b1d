//! The place in the source that a diagnostic points at.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::Write as _;
use std::ops::Range;
use std::sync::Arc;

use terrane_diag::{Diagnostic, Diagnostics, FileId, Position, Secrecy, SourceFile, Sources, Span};
use terrane_syntax::parse_file;

use crate::credentials::masked;
use crate::defaults::secret_ranges;
use crate::text::quote;

/// How much is quoted of a long range, or of a file that is all one line.
const MAX_LINES: usize = 40;
const MAX_BYTES: usize = 4_000;
const MAX_MARGIN_BYTES: usize = 400;

pub(crate) struct Excerpt {
    pub file: Arc<SourceFile>,
    pub start: Position,
    pub end: Position,
    /// The header of the top-level block around the place.
    pub block: Option<String>,
    /// Absent when the file is secret.
    pub quote: Option<Quote>,
}

pub(crate) struct Quote {
    pub code: String,
    pub highlight: Range<usize>,
}

/// Finds excerpts, and studies each file only once.
pub(crate) struct Excerpts {
    sources: Sources,
    outlines: HashMap<FileId, Vec<(Span, String)>>,
    /// What may be quoted of each file, with stars for secret defaults.
    texts: HashMap<FileId, Option<String>>,
}

impl Excerpts {
    pub fn new(sources: &Sources) -> Self {
        Self { sources: sources.clone(), outlines: HashMap::new(), texts: HashMap::new() }
    }

    pub fn at(&mut self, span: Span) -> Excerpt {
        let file = self.sources.get(span.file);
        let (start, end) = (file.position(span.start), file.position(span.end));
        let quote = self.text_of(&file).map(|text| lines_around(text, span));
        Excerpt { start, end, block: self.block_around(span).map(str::to_owned), quote, file }
    }

    /// A diagnostic's detail, which may repeat a word that its excerpt hides.
    pub fn detail<'a>(&mut self, diagnostic: &'a Diagnostic) -> Cow<'a, str> {
        let hidden = diagnostic.span.and_then(|span| {
            let (file, range) =
                (self.sources.get(span.file), span.start as usize..span.end as usize);
            let word = file.text.get(range.clone())?;
            (self.text_of(&file)?.get(range)? != word).then(|| format!("{word:?}"))
        });
        match hidden {
            Some(word) => diagnostic.detail.replace(&word, "(hidden)").into(),
            None => diagnostic.detail.as_str().into(),
        }
    }

    fn text_of(&mut self, file: &SourceFile) -> Option<&str> {
        self.texts.entry(file.id).or_insert_with(|| quotable(file, &self.sources)).as_deref()
    }

    pub fn block_around(&mut self, span: Span) -> Option<&str> {
        let blocks =
            self.outlines.entry(span.file).or_insert_with(|| outline(&self.sources.get(span.file)));
        let (extent, header) =
            blocks[..blocks.partition_point(|block| block.0.start <= span.start)].last()?;
        (span.start < extent.end).then_some(header)
    }
}

/// Without repeats. Those that have no place come first.
pub(crate) fn in_source_order<'a>(all: &'a [Diagnostic], sources: &Sources) -> Vec<&'a Diagnostic> {
    let mut seen = HashSet::new();
    let mut distinct: Vec<&Diagnostic> =
        all.iter().filter(|&diagnostic| seen.insert(diagnostic)).collect();
    distinct.sort_by_cached_key(|diagnostic| {
        diagnostic.span.map(|span| (sources.get(span.file).name.clone(), span.start))
    });
    distinct
}

fn quotable(file: &SourceFile, sources: &Sources) -> Option<String> {
    if file.secrecy == Secrecy::Secret {
        return None;
    }
    let mut bytes = file.text.as_bytes().to_vec();
    for range in secret_ranges(file, sources)? {
        bytes[range].iter_mut().filter(|it| !it.is_ascii_whitespace()).for_each(|it| *it = b'*');
    }
    Some(String::from_utf8(bytes).expect("whole characters were replaced"))
}

fn outline(file: &SourceFile) -> Vec<(Span, String)> {
    if file.secrecy == Secrecy::Secret {
        return Vec::new();
    }
    let body = parse_file(file, &mut Diagnostics::default());
    let entry = |block: &terrane_syntax::Block| {
        let mut header = block.kind.to_string();
        for label in &block.labels {
            let _ = write!(header, " {}", quote(&label.text));
        }
        (block.header.to(block.body.span()), header)
    };
    body.native_blocks().map(entry).collect()
}

fn lines_around(text: &str, span: Span) -> Quote {
    let boundary = |byte: usize| text.floor_char_boundary(byte);
    let start = boundary(span.start as usize);
    let marked = &text[start..boundary((span.end as usize).clamp(start, start + MAX_BYTES))];
    let end =
        start + marked.match_indices('\n').nth(MAX_LINES - 1).map_or(marked.len(), |(at, _)| at);
    let before = &text[boundary(start.saturating_sub(MAX_MARGIN_BYTES))..start];
    let before = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
    let after = text[end..boundary(end + MAX_MARGIN_BYTES)].lines().next().unwrap_or_default();
    let marked = text[start..end].replace("\r\n", "\n");
    // An empty range marks the character after it.
    let length = marked
        .len()
        .max(after.chars().next().filter(|_| marked.is_empty()).map_or(0, char::len_utf8));
    Quote {
        code: masked(&[before, &marked, after].concat()),
        highlight: before.len()..before.len() + length,
    }
}
