//! The formatter. It changes only the space between tokens, apart from a few old idioms that it
//! rewrites first. Line breaks stay where the author put them.

mod idioms;
mod layout;
mod spacing;

use terrane_diag::{Diagnostics, Reported, SourceFile};

use crate::lexer::{self, Start};
use crate::origin::{Errors, Origin};
use crate::parser::Parser;
use crate::source::SUBSTITUTE;
use crate::token::TokenKind;

/// A token with its text, which need not come from the file.
#[derive(Clone, Copy)]
struct Word<'a> {
    kind: TokenKind,
    text: &'a str,
}

impl Word<'_> {
    fn is_line_comment(self) -> bool {
        self.kind == TokenKind::Comment && !self.text.starts_with("/*")
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one.
    fn nesting(self) -> isize {
        use TokenKind::*;
        match self.kind {
            OpenBrace | OpenBracket | OpenParen | OpenInterpolation | OpenDirective => 1,
            CloseBrace | CloseBracket | CloseParen | CloseSequence => -1,
            _ => 0,
        }
    }
}

/// A file of native syntax in the canonical style. A file with syntax errors is refused.
pub fn format(file: &SourceFile, diags: &mut Diagnostics) -> Result<String, Reported> {
    let (text, origin, errors) = (&file.text[..], Origin::of(file), diags.error_count());
    let body = Parser::file(text, origin, diags);
    if diags.error_count() > errors {
        return Err(Reported);
    }
    let tokens = lexer::tokenize(text, Start::Code, &mut Errors::new(origin));
    let mut formatted = layout::lay_out(&idioms::modernize(text, &tokens, &body), text.len());
    // The peers keep the space after the last token, and so `fmt -check` must accept it.
    let last_end = tokens.iter().rev().nth(1).map_or(0, |token| token.end as usize);
    formatted.extend(text[last_end..].matches([' ', '\t']).map(|_| ' '));
    match text.find(SUBSTITUTE) {
        Some(at) if formatted != text => {
            let detail = "This line has bytes that are not UTF-8, which rewriting the file would \
                          lose. Save the file as UTF-8 first.";
            let span = origin.span(at as u32, at as u32 + 1);
            Err(diags.error(span, "Invalid character encoding", detail))
        }
        _ => Ok(formatted),
    }
}
