//! The tokens of the native syntax.

use crate::BinaryOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Identifier,
    Number,
    Newline,
    /// Without the line end that may follow it.
    Comment,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    OpenQuote,
    CloseQuote,
    /// `<<NAME` or `<<-NAME`, with its line end.
    OpenHeredoc,
    /// The closing marker's line, without its line end.
    CloseHeredoc,
    /// Literal text in a template, up to the end of a line, with its escapes still in it.
    Text,
    /// `${` or `${~`.
    OpenInterpolation,
    /// `%{` or `%{~`.
    OpenDirective,
    /// `}` or `~}`.
    CloseSequence,
    Operator(BinaryOp),
    Bang,
    Equals,
    Comma,
    Dot,
    Ellipsis,
    Colon,
    DoubleColon,
    Question,
    Arrow,
    /// Something that the lexer has already reported.
    Invalid,
    End,
}

impl TokenKind {
    pub const STAR: Self = Self::Operator(BinaryOp::Multiply);
    pub const MINUS: Self = Self::Operator(BinaryOp::Subtract);
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
