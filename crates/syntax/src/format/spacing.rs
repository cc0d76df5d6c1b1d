//! Whether a space belongs between two words on a line.

use super::Word;
use crate::token::TokenKind::{self, *};

/// `earlier` is the kind of the word before `left`, if the line has one.
pub(super) fn is_spaced(earlier: Option<TokenKind>, left: Word, right: Word) -> bool {
    match (left.kind, right.kind) {
        // Closed up, `a.0 .1` would hold the number 0.1, and `a.1 .e5` the number 1.e5.
        (Dot, _) => earlier == Some(Number) && continues_number(right.text),
        (OpenQuote | OpenHeredoc | Text, _)
        | (_, Dot | Comma | Ellipsis | CloseQuote | CloseHeredoc | Text)
        | (Identifier, OpenParen | DoubleColon)
        | (DoubleColon, Identifier)
        | (OpenBrace, CloseBrace)
        | (CloseSequence, OpenInterpolation | OpenDirective)
        | (Bang, _) => false,
        (Comma, _) => true,
        (Identifier, _) if left.text == "in" && earlier == Some(Identifier) => true,
        (Identifier | Number, OpenBracket) => false,
        (_, OpenBracket) if left.nesting() < 0 => false,
        (TokenKind::MINUS, _) => earlier.is_some_and(|kind| !precedes_negation(kind)),
        (OpenBrace, _)
        | (_, CloseBrace)
        | (OpenInterpolation | OpenDirective, OpenBrace)
        | (CloseBrace, CloseSequence) => true,
        _ => left.nesting() <= 0 && right.nesting() >= 0,
    }
}

fn continues_number(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'-', b'0'..=b'9', ..]
    )
}

/// After `${` and `=>` the peers take a minus for subtraction and space it, so these are absent.
fn precedes_negation(kind: TokenKind) -> bool {
    matches!(
        kind,
        OpenParen
            | OpenBrace
            | OpenBracket
            | Equals
            | Colon
            | Comma
            | Question
            | Bang
            | Operator(_)
    )
}
