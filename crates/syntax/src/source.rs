//! Turning a file's bytes into source text.

use std::sync::Arc;

use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, SourceFile, Sources, Span};

use crate::lexer::{self, Start};
use crate::origin::{Errors, Origin};
use crate::token::TokenKind;

pub const MAX_FILE_BYTES: usize = 128 << 20;

/// Stands in the text for each byte that is not UTF-8: ASCII's "substitute", also one byte long.
pub(crate) const SUBSTITUTE: char = '\u{1a}';

/// Adds a file to `sources`. It must be UTF-8, except within the comments of native syntax.
pub fn read_source(
    sources: &Sources,
    name: &str,
    bytes: Vec<u8>,
    secrecy: Secrecy,
    diags: &mut Diagnostics,
) -> Result<Arc<SourceFile>, Reported> {
    if bytes.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        let detail = format!("{name} is larger than {limit} MiB. Split it into smaller files.");
        return Err(diags.fail(Diagnostic::error("File too large", detail)));
    }
    let (file, at, detail) = if is_utf16(&bytes) {
        let file = sources.add(name, String::new(), secrecy);
        (file, 0..0, format!("{name} is saved as UTF-16. Save it as UTF-8."))
    } else {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => return Ok(sources.add(name, text, secrecy)),
            Err(error) => error.into_bytes(),
        };
        let (text, substituted) = substitute_invalid(&bytes);
        let file = sources.add(name, text, secrecy);
        let Some(at) = first_outside_comments(&file, &substituted) else { return Ok(file) };
        let detail = format!(
            "This line is not UTF-8; {name} may be saved as Latin-1 or Windows-1252. \
             Save it as UTF-8."
        );
        (file, at..at + 1, detail)
    };
    let span = Span { file: file.id, start: at.start, end: at.end };
    Err(diags.error(span, "Invalid character encoding", detail))
}

/// With a byte-order mark, or without one if it starts with ASCII.
pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, _, 0, ..] | [0, 1..=127, 0, _, ..]
    )
}

fn substitute_invalid(bytes: &[u8]) -> (String, Vec<u32>) {
    let (mut text, mut offsets) = (String::with_capacity(bytes.len()), Vec::new());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for _ in chunk.invalid() {
            offsets.push(text.len() as u32);
            text.push(SUBSTITUTE);
        }
    }
    (text, offsets)
}

fn first_outside_comments(file: &SourceFile, offsets: &[u32]) -> Option<u32> {
    if ![".tf", ".tofu", ".tfvars", ".hcl"].iter().any(|suffix| file.name.ends_with(suffix)) {
        return offsets.first().copied();
    }
    let tokens = lexer::tokenize(&file.text, Start::Code, &mut Errors::new(Origin::of(file)));
    offsets.iter().copied().find(|&offset| {
        tokens[tokens.partition_point(|token| token.end <= offset)].kind != TokenKind::Comment
    })
}
