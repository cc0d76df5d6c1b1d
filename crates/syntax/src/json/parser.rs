//! Reads JSON into expressions. Unlike a general JSON library, it keeps spans, repeated keys and
//! the digits of numbers.

use terrane_diag::{Diagnostics, Reported, Span, stray};

use super::JsonString;
use crate::origin::{Errors, Origin};
use crate::token::without_bom;
use crate::{Expr, ExprKind, MAX_NESTING, ObjectItem, Str};

struct Parser<'a> {
    text: &'a str,
    at: usize,
    errors: Errors,
}

/// A faulty string, number, keyword or trailing comma is reported and passed over. Broken
/// structure ends the parse, and there is no result.
pub(super) fn parse(text: &str, origin: Origin, diags: &mut Diagnostics) -> Option<Expr> {
    let at = text.len() - without_bom(text).len();
    let mut parser = Parser { text, at, errors: Errors::new(origin) };
    let root = parser.value(0).ok();
    if root.is_some() && parser.peek().is_some() {
        let stray = stray::sentence(&text[parser.at..]);
        parser.fail(
            "Extra text after JSON value",
            &format!("A JSON file holds a single value.{stray}"),
        );
    }
    parser.errors.report(diags);
    root
}

impl Parser<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = bytes.get(self.at) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn span_from(&self, start: usize) -> Span {
        self.errors.origin.span(start as u32, self.at as u32)
    }

    fn character_at(&self, at: usize) -> Span {
        self.errors.origin.span(at as u32, self.text.ceil_char_boundary(at + 1) as u32)
    }

    fn fail(&mut self, summary: &str, detail: &str) -> Reported {
        self.errors.add(self.character_at(self.at), summary, detail)
    }

    fn value(&mut self, depth: usize) -> Result<Expr, Reported> {
        let (next, start) = (self.peek(), self.at);
        if depth >= MAX_NESTING {
            return Err(self.errors.too_deep(self.character_at(start)));
        }
        let kind = match next {
            Some(b'{') => {
                let items = self.list(b'}', |parser| parser.property(depth))?;
                ExprKind::Object { items, is_json: true }
            }
            Some(b'[') => ExprKind::Tuple(self.list(b']', |parser| parser.value(depth + 1))?),
            Some(b'"') => self.string()?,
            Some(b'-' | b'+' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z') => self.word(),
            _ => return Err(self.expected("a value")),
        };
        Ok(Expr::new(kind, self.span_from(start)))
    }

    fn expected(&mut self, what: &str) -> Reported {
        let advice = match self.peek() {
            Some(b'/' | b'#') => " JSON has no comments, but a body may have a \"//\" property.",
            Some(b'\'') => " JSON strings use double quotes.",
            _ => "",
        };
        let stray = stray::sentence(&self.text[self.at..]);
        self.fail("Invalid JSON", &format!("Expected {what} here.{advice}{stray}"))
    }

    fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T, Reported>,
    ) -> Result<Box<[T]>, Reported> {
        let (open, mut items) = (self.at, Vec::new());
        self.at += 1;
        while !self.eat(close) {
            items.push(item(self)?);
            match self.peek() {
                Some(b',') => {
                    let comma = self.character_at(self.at);
                    self.at += 1;
                    if self.peek() == Some(close) {
                        let detail = "JSON allows no comma after the last item.";
                        self.errors.add(comma, "Trailing comma", detail);
                    }
                }
                Some(byte) if byte == close => {}
                Some(_) => return Err(self.expected(&format!("a comma or {}", char::from(close)))),
                None => {
                    let detail =
                        format!("The file ends before the matching {}.", char::from(close));
                    return Err(self.errors.add(
                        self.character_at(open),
                        "Unclosed bracket",
                        detail,
                    ));
                }
            }
        }
        Ok(items.into())
    }

    fn property(&mut self, depth: usize) -> Result<ObjectItem, Reported> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a property name in double quotes"));
        }
        let key = self.value(depth)?;
        if !self.eat(b':') {
            return Err(self.expected("a colon"));
        }
        Ok(ObjectItem { key, value: self.value(depth + 1)? })
    }

    fn word(&mut self) -> ExprKind {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '+' | '.' | '_');
        let word = &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())];
        self.at += word.len();
        match word {
            "null" => ExprKind::Null,
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            _ if serde_json::from_str::<serde::de::IgnoredAny>(word).is_ok() => {
                ExprKind::Number(word.into())
            }
            _ => {
                let detail = "Expected a decimal number, true, false or null, in lower case. Text \
                              needs double quotes.";
                self.errors.add(self.span_from(start), "Invalid JSON value", detail);
                ExprKind::Invalid
            }
        }
    }

    fn string(&mut self) -> Result<ExprKind, Reported> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let (mut end, mut has_escapes) = (start + 1, false);
        loop {
            match bytes[end..] {
                [b'"', ..] => break,
                [b'\\', 0x20..=0xff, ..] => (end, has_escapes) = (end + 2, true),
                [] | [..0x20, ..] => {
                    let detail = "This string is not closed on its line, or holds a control \
                                  character. Write \\n for a line break and \\t for a tab.";
                    return Err(self.fail("Invalid JSON string", detail));
                }
                _ => end += 1,
            }
        }
        self.at = end + 1;
        let span = self.span_from(start);
        let text: Str = if !has_escapes {
            self.text[start + 1..end].into()
        } else if let Ok(text) = serde_json::from_str::<String>(&self.text[start..self.at]) {
            text.into()
        } else {
            let detail = "This string has an invalid escape. For a backslash, write \\\\.";
            self.errors.add(span, "Invalid JSON string", detail);
            return Ok(ExprKind::Invalid);
        };
        Ok(ExprKind::JsonString(JsonString::new(text, span, self.errors.origin.secrecy())))
    }
}
