//! Where a parsed text came from, and the errors found in it.

use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, SourceFile, Span};

use crate::token::without_bom;

/// More errors than this mean that the file is not HCL at all.
const MAX_ERRORS: usize = 1_000;

/// Turns offsets in a text into spans in its file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    whole: Span,
    /// False when the text was unescaped, so that its offsets no longer match the file's.
    verbatim: bool,
    secrecy: Secrecy,
}

impl Origin {
    pub fn of(file: &SourceFile) -> Self {
        let whole = Span { file: file.id, start: 0, end: file.text.len() as u32 };
        Self { whole, verbatim: true, secrecy: file.secrecy }
    }

    pub fn after_bom(file: &SourceFile) -> Self {
        let mut origin = Self::of(file);
        origin.whole.start = (file.text.len() - without_bom(&file.text).len()) as u32;
        origin
    }

    /// The origin of `text`, which is what the quoted string at `literal` stands for.
    pub fn inside_quotes(literal: Span, text: &str, secrecy: Secrecy) -> Self {
        let verbatim = (literal.end - literal.start) as usize == text.len() + 2;
        let inside = || Span { start: literal.start + 1, end: literal.end - 1, ..literal };
        Self { whole: if verbatim { inside() } else { literal }, verbatim, secrecy }
    }

    pub fn whole(self) -> Span {
        self.whole
    }

    pub fn secrecy(self) -> Secrecy {
        self.secrecy
    }

    pub fn span(self, start: u32, end: u32) -> Span {
        let Span { file, start: base, .. } = self.whole;
        if self.verbatim { Span { file, start: base + start, end: base + end } } else { self.whole }
    }
}

/// `text` in quotes, or `otherwise` if its file is secret. The only way that source text gets
/// into a syntax error.
pub(crate) fn quote(secrecy: Secrecy, text: &str, otherwise: &str) -> String {
    match secrecy {
        Secrecy::Quotable if text.len() <= 80 => format!("{text:?}"),
        _ => otherwise.to_owned(),
    }
}

/// The syntax errors of one text.
pub(crate) struct Errors {
    pub origin: Origin,
    found: Vec<Diagnostic>,
}

impl Errors {
    pub fn new(origin: Origin) -> Self {
        Self { origin, found: Vec::new() }
    }

    pub fn add(&mut self, span: Span, summary: &str, detail: impl Into<String>) -> Reported {
        if self.found.len() < MAX_ERRORS {
            self.found.push(Diagnostic::error(summary, detail).at(span));
        }
        Reported
    }

    pub fn too_deep(&mut self, span: Span) -> Reported {
        let limit = crate::MAX_NESTING;
        let detail =
            format!("Nesting is limited to {limit} levels. Split this into smaller parts.");
        self.add(span, "Nested too deeply", detail)
    }

    pub fn quote(&self, text: &str, otherwise: &str) -> String {
        quote(self.origin.secrecy, text, otherwise)
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Hands over the errors, in source order.
    pub fn report(mut self, diags: &mut Diagnostics) {
        self.found.sort_by_key(|error| error.span);
        diags.extend(self.found);
    }
}
