//! Splits native syntax into tokens. Templates nest, so the lexer keeps a stack of modes.

use terrane_diag::stray;

use crate::BinaryOp;
use crate::origin::Errors;
use crate::token::{Token, TokenKind, without_bom};

/// What a text begins in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Code,
    Template,
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    /// Inside `${` or `%{`, with this many braces open.
    Sequence {
        braces: usize,
    },
    /// `multi_line` is set once a line end has been taken for part of the string.
    Quoted {
        multi_line: bool,
    },
    Heredoc {
        marker: &'a str,
        opener: Token,
    },
    Bare,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    modes: Vec<Mode<'a>>,
    tokens: Vec<Token>,
    errors: &'a mut Errors,
    /// One stray character is reported for each line: the rest usually have the same cause.
    line_has_error: bool,
}

/// The tokens of `text`, ending with [`TokenKind::End`].
pub(crate) fn tokenize(text: &str, start: Start, errors: &mut Errors) -> Vec<Token> {
    let (at, modes) = match start {
        Start::Code => (text.len() - without_bom(text).len(), Vec::new()),
        Start::Template => (0, vec![Mode::Bare]),
    };
    let tokens = Vec::with_capacity(text.len() / 6 + 4);
    let mut lexer = Lexer { text, at, modes, tokens, errors, line_has_error: false };
    while lexer.at < text.len() {
        match lexer.modes.last() {
            None | Some(Mode::Sequence { .. }) => lexer.code(),
            Some(&Mode::Quoted { multi_line }) => lexer.quoted(multi_line),
            Some(&Mode::Heredoc { marker, .. }) => lexer.heredoc(marker),
            Some(Mode::Bare) => lexer.template_line(),
        }
    }
    lexer.finish()
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}

fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return 0;
    }
    text.find(|c| c != '-' && !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())
}

/// Takes in malformed numbers such as `1.2.3` whole, so that the parser can explain them.
fn number_length(bytes: &[u8]) -> usize {
    let (mut at, mut length) = (0, 0);
    loop {
        match bytes[at..] {
            [b'0'..=b'9', ..] => (at, length) = (at + 1, at + 1),
            [b'.', ..] | [b'e' | b'E', b'0'..=b'9', ..] => at += 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => at += 2,
            _ => return length,
        }
    }
}

fn line_end_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'\n', ..] => Some(1),
        [b'\r', b'\n', ..] => Some(2),
        _ => None,
    }
}

/// A comment stops at a lone carriage return that code follows, so that the return is reported.
/// Otherwise it would swallow the rest of a file with such line ends.
fn comment_length(text: &str) -> usize {
    let mut length = 0;
    for piece in text.as_bytes().split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        if !matches!(piece.trim_ascii_start(), [] | [b'#', ..] | [b'/', b'/', ..]) {
            return length - 1;
        }
        length += piece.len();
        if piece.ends_with(b"\n") {
            return length - if text[..length].ends_with("\r\n") { 2 } else { 1 };
        }
    }
    length
}

/// The length of the literal text that `bytes` begins with.
fn text_length(bytes: &[u8], quoted: bool) -> usize {
    let mut at = 0;
    loop {
        at += match bytes[at..] {
            [] | [b'$' | b'%', b'{', ..] => return at,
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'"' | b'\r' | b'\n', ..] if quoted => return at,
            [b'\n', ..] => return at + 1,
            [b'\\', next, ..] if quoted && next != b'\n' && next != b'\r' => 2,
            _ => 1,
        };
    }
}

fn punctuation(bytes: &[u8]) -> Option<(TokenKind, usize)> {
    use TokenKind::*;
    Some(match bytes {
        [b'\n', ..] => (Newline, 1),
        [b'\r', b'\n', ..] => (Newline, 2),
        [b'=', b'=', ..] => (Operator(BinaryOp::Equal), 2),
        [b'=', b'>', ..] => (Arrow, 2),
        [b'=', ..] => (Equals, 1),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'.', ..] => (Dot, 1),
        [b',', ..] => (Comma, 1),
        [b'[', ..] => (OpenBracket, 1),
        [b']', ..] => (CloseBracket, 1),
        [b'(', ..] => (OpenParen, 1),
        [b')', ..] => (CloseParen, 1),
        [b':', b':', ..] => (DoubleColon, 2),
        [b':', ..] => (Colon, 1),
        [b'?', ..] => (Question, 1),
        [b'!', b'=', ..] => (Operator(BinaryOp::NotEqual), 2),
        [b'!', ..] => (Bang, 1),
        [b'<', b'=', ..] => (Operator(BinaryOp::LessOrEqual), 2),
        [b'<', ..] => (Operator(BinaryOp::Less), 1),
        [b'>', b'=', ..] => (Operator(BinaryOp::GreaterOrEqual), 2),
        [b'>', ..] => (Operator(BinaryOp::Greater), 1),
        [b'&', b'&', ..] => (Operator(BinaryOp::And), 2),
        [b'|', b'|', ..] => (Operator(BinaryOp::Or), 2),
        [b'+', ..] => (Operator(BinaryOp::Add), 1),
        [b'-', ..] => (Operator(BinaryOp::Subtract), 1),
        [b'*', ..] => (Operator(BinaryOp::Multiply), 1),
        [b'/', ..] => (Operator(BinaryOp::Divide), 1),
        [b'%', ..] => (Operator(BinaryOp::Remainder), 1),
        _ => return None,
    })
}

fn advice_on_stray(character: char) -> &'static str {
    match character {
        '&' => "There are no bitwise operators. For \"and\", write &&.",
        '|' => "There are no bitwise operators. For \"or\", write ||.",
        '~' => "There are no bitwise operators. For \"not\", write !.",
        '^' => "There are no bitwise operators. For a power, call pow(base, exponent).",
        '\'' | '`' => "Strings are written in double quotes, or as a <<EOT heredoc.",
        ';' => "Arguments are separated by line ends, and the items of a collection by commas.",
        '\\' => {
            "Backslashes belong only in quoted text. Quotes inside ${ } need no escaping, and an \
             expression in parentheses can run over several lines."
        }
        '$' => "Outside quotes, write an expression without ${ }: var.name, not ${var.name}.",
        '\r' => "Lines must end in LF or CRLF, not in a carriage return alone.",
        _ if character.is_whitespace() => "Replace this special space with an ordinary one.",
        _ => "Remove it, or move it into a string or a comment.",
    }
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn push(&mut self, kind: TokenKind, length: usize) -> Token {
        let token = Token { kind, start: self.at as u32, end: (self.at + length) as u32 };
        self.line_has_error &= kind != TokenKind::Newline;
        self.tokens.push(token);
        self.at += length;
        token
    }

    fn report(&mut self, token: Token, summary: &str, detail: impl Into<String>) {
        self.errors.add(self.errors.origin.span(token.start, token.end), summary, detail);
    }

    fn invalid(&mut self, length: usize, summary: &str, detail: impl Into<String>) {
        let token = self.push(TokenKind::Invalid, length);
        self.report(token, summary, detail);
    }

    fn code(&mut self) {
        let rest = self.rest();
        match rest.as_bytes() {
            bytes @ [b' ' | b'\t', ..] => {
                self.at += bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            }
            bytes @ [b'0'..=b'9', ..] => _ = self.push(TokenKind::Number, number_length(bytes)),
            [b'"', ..] => {
                self.push(TokenKind::OpenQuote, 1);
                self.modes.push(Mode::Quoted { multi_line: false });
            }
            [b'#', ..] | [b'/', b'/', ..] => {
                _ = self.push(TokenKind::Comment, comment_length(rest))
            }
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(length) => _ = self.push(TokenKind::Comment, length + 4),
                None => {
                    self.invalid(2, "Unclosed comment", "This comment has no closing */.");
                    self.at = self.text.len();
                }
            },
            [b'{', ..] => {
                if let Some(Mode::Sequence { braces }) = self.modes.last_mut() {
                    *braces += 1;
                }
                self.push(TokenKind::OpenBrace, 1);
            }
            [b'}', ..] => self.close_brace(),
            [b'~', b'}', ..] if matches!(self.modes.last(), Some(Mode::Sequence { braces: 0 })) => {
                self.close(TokenKind::CloseSequence, 2);
            }
            [b'<', b'<', b'<', ..] | [b'=', b'=', b'=', ..] | [b'>', b'>', b'>', ..]
                if stray::describe(rest).is_some() =>
            {
                let detail = format!("This line is not code.{}", stray::sentence(rest));
                self.invalid(rest.lines().next().map_or(0, str::len), "Merge conflict", detail);
            }
            [b'<', b'<', ..] => self.open_heredoc(),
            bytes => match punctuation(bytes) {
                Some((kind, length)) => _ = self.push(kind, length),
                None => match identifier_length(rest) {
                    0 => self.stray(),
                    length => _ = self.push(TokenKind::Identifier, length),
                },
            },
        }
    }

    fn close(&mut self, kind: TokenKind, length: usize) {
        self.modes.pop();
        self.push(kind, length);
    }

    fn close_brace(&mut self) {
        match self.modes.last_mut() {
            Some(Mode::Sequence { braces: 0 }) => return self.close(TokenKind::CloseSequence, 1),
            Some(Mode::Sequence { braces }) => *braces -= 1,
            _ => {}
        }
        self.push(TokenKind::CloseBrace, 1);
    }

    fn stray(&mut self) {
        let rest = self.rest();
        let character = rest.chars().next().unwrap_or_default();
        let token = self.push(TokenKind::Invalid, character.len_utf8());
        if !std::mem::replace(&mut self.line_has_error, true) {
            let shown = self.errors.quote(token.text(self.text), "This character");
            let detail = match stray::describe(rest) {
                Some(stray) => format!("{shown} is {stray}."),
                None => format!("{shown} has no meaning here. {}", advice_on_stray(character)),
            };
            self.report(token, "Invalid character", detail);
        }
    }

    fn open_heredoc(&mut self) {
        let rest = self.rest();
        let start = if rest[2..].starts_with('-') { 3 } else { 2 };
        let end = start + identifier_length(&rest[start..]);
        let marker = &rest[start..end];
        let padded = rest.len() - rest[end..].trim_start_matches([' ', '\t']).len();
        let detail = "A heredoc starts with <<NAME or <<-NAME at the very end of a line: the name \
                      has no quotes, and not even a space follows it.";
        match line_end_length(&rest[padded..]) {
            Some(line_end) if !marker.is_empty() => {
                let opener = self.push(TokenKind::OpenHeredoc, padded + line_end);
                self.modes.push(Mode::Heredoc { marker, opener });
                if padded > end {
                    self.report(opener, "Invalid heredoc", detail);
                }
            }
            _ => self.invalid(2, "Invalid heredoc", detail),
        }
    }

    /// Takes `${` or `%{`, if one comes next.
    fn open_sequence(&mut self) -> bool {
        let (kind, after) = match self.rest().as_bytes() {
            [b'$', b'{', after @ ..] => (TokenKind::OpenInterpolation, after),
            [b'%', b'{', after @ ..] => (TokenKind::OpenDirective, after),
            _ => return false,
        };
        self.push(kind, 2 + usize::from(after.starts_with(b"~")));
        self.modes.push(Mode::Sequence { braces: 0 });
        true
    }

    fn quoted(&mut self, multi_line: bool) {
        match self.rest().as_bytes() {
            [b'"', ..] => self.close(TokenKind::CloseQuote, 1),
            [b'\r' | b'\n', ..] => self.line_end_in_quotes(multi_line),
            _ if self.open_sequence() => {}
            bytes => _ = self.push(TokenKind::Text, text_length(bytes, true)),
        }
    }

    /// Tells a string that runs over lines from one that lacks its closing quote, so that the
    /// rest of the file is not read inside out.
    fn line_end_in_quotes(&mut self, multi_line: bool) {
        let rest = self.rest();
        if multi_line || rest.starts_with('\r') && !rest.starts_with("\r\n") || closes_later(rest) {
            self.modes.pop();
            self.modes.push(Mode::Quoted { multi_line: true });
            let length = rest.len() - rest.trim_start_matches(['\r', '\n']).len();
            let detail = "A quoted string must end on the line where it starts. Write \\n for a \
                          line break, or use a heredoc:\n  <<-EOT\n    first line\n    second \
                          line\n  EOT";
            return self.invalid(length, "Invalid multi-line string", detail);
        }
        self.unclosed_string();
        // In "${a" the second quote opened a string: give up on the outer one too.
        while let [.., Mode::Quoted { .. }, Mode::Sequence { .. }] = self.modes[..] {
            self.close(TokenKind::CloseSequence, 0);
            self.close(TokenKind::CloseQuote, 0);
        }
    }

    fn unclosed_string(&mut self) {
        let detail = match self.modes[..] {
            [.., Mode::Sequence { .. }, _] => "A string on this line lacks a closing } or quote.",
            _ => "A string on this line lacks its closing quote.",
        };
        self.invalid(0, "Unclosed string", detail);
        self.close(TokenKind::CloseQuote, 0);
    }

    fn heredoc(&mut self, marker: &str) {
        if self.text[..self.at].ends_with('\n') {
            let rest = self.rest();
            let trimmed = rest.trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
            if let Some(after) = trimmed.strip_prefix(marker) {
                let after = after.trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
                if after.starts_with('\n') {
                    let line = &rest[..rest.len() - after.len()];
                    let line = line.strip_suffix('\r').unwrap_or(line);
                    return self.close(TokenKind::CloseHeredoc, line.len());
                }
            }
        }
        self.template_line();
    }

    fn template_line(&mut self) {
        if !self.open_sequence() {
            self.push(TokenKind::Text, text_length(self.rest().as_bytes(), false));
        }
    }

    fn finish(mut self) -> Vec<Token> {
        match self.modes.last() {
            Some(Mode::Quoted { .. }) => self.unclosed_string(),
            Some(&Mode::Heredoc { marker, opener }) => {
                let line = self.text[..opener.start as usize].matches('\n').count() + 1;
                let marker = self.errors.quote(marker, "its marker");
                let detail = format!(
                    "The heredoc that starts on line {line} must end with {marker} alone on a \
                     line, followed by a line end."
                );
                self.invalid(0, "Unclosed heredoc", detail);
            }
            _ => {}
        }
        self.push(TokenKind::End, 0);
        self.tokens
    }
}

/// Whether the next quote in `text` looks like the end of a string rather than the start of one.
fn closes_later(text: &str) -> bool {
    text.split_once('"').is_some_and(|(before, after)| {
        !before.trim_end_matches(' ').ends_with(['=', '(', '[', ','])
            && (after.is_empty() || after.starts_with(['\r', '\n', ',', ')', ']']))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comment_ends_at_its_line_end_or_at_the_last_return_before_code() {
        for (comment, rest) in [
            ("# a", ""),
            ("# a", "\nb"),
            ("// a", "\r\nb"),
            ("# a\r", "\r\nb"),
            ("# a\r # b\r", ""),
            // Stopping at the first would have each later comment read the same text again.
            ("# a\r\r# b", "\rc\r# d\n"),
        ] {
            assert_eq!(super::comment_length(&[comment, rest].concat()), comment.len());
        }
    }
}
