//! Escapes in literal text.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::{Parsed, Parser};
use crate::Str;
use crate::token::Token;
use crate::token::TokenKind::*;

pub(super) fn normalized(text: &Str) -> Str {
    if text.is_ascii() { text.clone() } else { text.nfc().collect::<String>().into() }
}

/// The character that a backslash escape stands for and the escape's length, or advice.
fn backslash_escape(text: &str) -> Result<(char, usize), &'static str> {
    let digits = match text.as_bytes().get(1) {
        Some(b'n') => return Ok(('\n', 2)),
        Some(b'r') => return Ok(('\r', 2)),
        Some(b't') => return Ok(('\t', 2)),
        Some(b'"') => return Ok(('"', 2)),
        Some(b'\\') => return Ok(('\\', 2)),
        Some(b'u') => 4,
        Some(b'U') => 8,
        Some(b'$' | b'%') => return Err("For a literal ${ or %{, write $${ or %%{."),
        _ => {
            return Err(
                "The escapes are \\n, \\r, \\t, \\\", \\\\, \\uNNNN and \\UNNNNNNNN. For a \
                        backslash in a path or a regular expression, write \\\\.",
            );
        }
    };
    let code = text
        .get(2..2 + digits)
        .filter(|hex| !hex.starts_with('+'))
        .and_then(|hex| u32::from_str_radix(hex, 16).ok())
        .ok_or("\\u takes four hexadecimal digits, and \\U eight. For a backslash, write \\\\.")?;
    let character = char::from_u32(code).ok_or(
        "This is not a Unicode character. In place of a surrogate pair, write \\UNNNNNNNN.",
    )?;
    Ok((character, 2 + digits))
}

impl<'a> Parser<'a> {
    /// What a `Text` token stands for. Backslashes are special only in quoted strings.
    pub(super) fn unescape(&mut self, token: Token, quoted: bool) -> Cow<'a, str> {
        let mut rest = self.text(token);
        let is_special = |c| c == '$' || c == '%' || quoted && c == '\\';
        if !rest.contains(is_special) {
            return Cow::Borrowed(rest);
        }
        let mut text = String::with_capacity(rest.len());
        while let Some(at) = rest.find(is_special) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            let (character, length) = match rest.as_bytes() {
                [b'\\', ..] => backslash_escape(rest).unwrap_or_else(|advice| {
                    let start = token.end - rest.len() as u32;
                    let end = start + rest.ceil_char_boundary(2) as u32;
                    self.error(Token { start, end, ..token }, "Invalid escape sequence", advice);
                    ('\\', 1)
                }),
                [b'$', b'$', b'{', ..] => ('$', 2),
                [b'%', b'%', b'{', ..] => ('%', 2),
                bytes => (char::from(bytes[0]), 1),
            };
            text.push(character);
            rest = &rest[length..];
        }
        Cow::Owned(text + rest)
    }

    /// A quoted string in a place that allows no template: a label, or a key in an address.
    pub(super) fn plain_string(&mut self) -> Parsed<Str> {
        self.take();
        let text = self.eat(Text).map(|token| self.unescape(token, true)).unwrap_or_default();
        if self.eat(CloseQuote).is_none() {
            let detail = "This string is fixed, so it cannot hold ${ } or %{ }. For those \
                          characters themselves, write $${ or %%{.";
            return Err(self.error(self.peek(), "Invalid string literal", detail));
        }
        Ok(text.as_ref().into())
    }
}
