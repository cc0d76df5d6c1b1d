//! A recursive-descent parser for the native syntax.
//!
//! An error abandons the argument, block header or object item that holds it. Parsing resumes at
//! the next one, so each fault is reported once.

mod access;
mod body;
mod collection;
mod escape;
mod expression;
mod template;

use terrane_diag::{Diagnostics, Reported, Span};

use crate::lexer::{self, Start};
use crate::origin::{Errors, Origin};
use crate::token::{Token, TokenKind};
use crate::{Body, Expr, ExprKind, MAX_NESTING, Traversal};

type Parsed<T> = Result<T, Reported>;

/// Whether a line end separates things, as in bodies and objects, or is only space.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Newlines {
    Separate,
    Ignored,
}

pub(crate) struct Parser<'a> {
    text: &'a str,
    /// Without comments.
    tokens: Vec<Token>,
    /// The index after the last token taken.
    next: usize,
    newlines: Newlines,
    depth: usize,
    errors: Errors,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, origin: Origin, start: Start, newlines: Newlines) -> Self {
        let mut errors = Errors::new(origin);
        let mut tokens = lexer::tokenize(text, start, &mut errors);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        Self { text, tokens, next: 0, newlines, depth: 0, errors }
    }

    pub fn file(text: &'a str, origin: Origin, diags: &mut Diagnostics) -> Body {
        let mut parser = Self::new(text, origin, Start::Code, Newlines::Separate);
        let body = parser.file_body();
        parser.errors.report(diags);
        body
    }

    pub fn lone_expression(text: &'a str, origin: Origin, diags: &mut Diagnostics) -> Expr {
        let mut parser = Self::new(text, origin, Start::Code, Newlines::Ignored);
        let expr = parser.expression().and_then(|expr| {
            parser.expect(TokenKind::End, "Extra text after expression", "the end")?;
            Ok(expr)
        });
        parser.finish(expr, diags)
    }

    pub fn lone_template(text: &'a str, origin: Origin, diags: &mut Diagnostics) -> Expr {
        let mut parser = Self::new(text, origin, Start::Template, Newlines::Ignored);
        let expr = parser.bare_template();
        parser.finish(expr, diags)
    }

    pub fn lone_traversal(text: &'a str, origin: Origin) -> Result<Traversal, String> {
        let mut parser = Self::new(text, origin, Start::Code, Newlines::Ignored);
        let (traversal, mut diags) = (parser.address(), Diagnostics::default());
        parser.errors.report(&mut diags);
        match (traversal, diags.into_iter().next()) {
            (Ok(traversal), None) => Ok(traversal),
            (_, error) => Err(error.map(|error| error.detail).unwrap_or_default()),
        }
    }

    fn finish(self, expr: Parsed<Expr>, diags: &mut Diagnostics) -> Expr {
        let expr = expr.ok().filter(|_| self.errors.is_empty());
        let whole = self.errors.origin.whole();
        self.errors.report(diags);
        expr.unwrap_or_else(|| Expr::new(ExprKind::Invalid, whole))
    }

    fn peek_index(&self) -> usize {
        let mut index = self.next;
        while self.newlines == Newlines::Ignored && self.tokens[index].kind == TokenKind::Newline {
            index += 1;
        }
        index
    }

    fn peek(&self) -> Token {
        self.tokens[self.peek_index()]
    }

    fn at(&self, kind: TokenKind) -> bool {
        self.peek().kind == kind
    }

    /// Takes the next token. The end is never used up.
    fn take(&mut self) -> Token {
        let index = self.peek_index();
        self.next = (index + 1).min(self.tokens.len() - 1);
        self.tokens[index]
    }

    fn eat(&mut self, kind: TokenKind) -> Option<Token> {
        self.at(kind).then(|| self.take())
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at(TokenKind::Identifier) && self.text(self.peek()) == keyword && {
            self.take();
            true
        }
    }

    fn expect(&mut self, kind: TokenKind, summary: &str, expected: &str) -> Parsed<Token> {
        self.eat(kind).ok_or_else(|| self.unexpected(summary, expected))
    }

    /// Like `expect`, but the end of the text is blamed on `open`, the bracket left unclosed.
    fn expect_within(
        &mut self,
        open: Token,
        kind: TokenKind,
        summary: &str,
        expected: &str,
    ) -> Parsed<Token> {
        self.refuse_end(open)?;
        self.expect(kind, summary, expected)
    }

    fn refuse_end(&mut self, open: Token) -> Parsed<()> {
        if !self.at(TokenKind::End) {
            return Ok(());
        }
        // After another error, the closing bracket has most likely been skipped with it.
        if self.errors.is_empty() {
            let detail = format!("This {} is never closed.", self.text(open));
            self.error(open, "Unclosed bracket", detail);
        }
        Err(Reported)
    }

    fn text(&self, token: Token) -> &'a str {
        token.text(self.text)
    }

    fn span(&self, token: Token) -> Span {
        self.errors.origin.span(token.start, token.end)
    }

    /// From `first` to the last token taken.
    fn span_from(&self, first: Token) -> Span {
        let end = self.tokens[self.next.saturating_sub(1)].end;
        self.errors.origin.span(first.start, end.max(first.start))
    }

    fn node(&self, kind: ExprKind, first: Token) -> Expr {
        Expr::new(kind, self.span_from(first))
    }

    fn error(&mut self, token: Token, summary: &str, detail: impl Into<String>) -> Reported {
        match token.kind {
            TokenKind::Invalid => Reported,
            _ => self.errors.add(self.span(token), summary, detail),
        }
    }

    fn unexpected(&mut self, summary: &str, expected: &str) -> Reported {
        self.unexpected_with(summary, expected, "")
    }

    fn unexpected_with(&mut self, summary: &str, expected: &str, advice: &str) -> Reported {
        let token = self.peek();
        let found = match token.kind {
            TokenKind::End => "the end of the text".to_owned(),
            TokenKind::Newline => "the end of the line".to_owned(),
            TokenKind::OpenQuote => "a quote".to_owned(),
            TokenKind::OpenHeredoc => "a heredoc".to_owned(),
            _ => self.errors.quote(self.text(token), "something else"),
        };
        let detail = format!("Expected {expected}, but found {found}. {advice}");
        self.error(token, summary, detail.trim_end())
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.errors.too_deep(self.span(self.peek())));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn with_newlines<T>(&mut self, newlines: Newlines, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.newlines, newlines);
        let parsed = parse(self);
        self.newlines = outer;
        parsed
    }

    /// After an error, moves from the token at `start` to where the next item of a body or object
    /// begins, or to the brace that ends it.
    fn skip_item(&mut self, start: usize) {
        use TokenKind::*;
        let (mut braces, mut others) = (0usize, 0usize);
        self.next = start;
        loop {
            match self.tokens[self.next].kind {
                End => return,
                CloseBrace if braces == 0 => return,
                OpenBrace => braces += 1,
                CloseBrace => braces -= 1,
                OpenBracket | OpenParen | OpenInterpolation | OpenDirective => others += 1,
                CloseBracket | CloseParen | CloseSequence => others = others.saturating_sub(1),
                Newline if braces + others == 0 => {
                    if matches!(self.tokens[self.next + 1].kind, Identifier | OpenQuote) {
                        return;
                    }
                }
                _ => {}
            }
            self.next += 1;
        }
    }
}
