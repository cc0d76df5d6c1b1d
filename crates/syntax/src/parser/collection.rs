//! Tuples, objects and `for` expressions.

use super::{Newlines, Parsed, Parser};
use crate::token::Token;
use crate::token::TokenKind::*;
use crate::{Expr, ExprKind, For, ForHead, ObjectItem, Str};

const INVALID_FOR: &str = "Invalid 'for' expression";

impl Parser<'_> {
    pub(super) fn tuple(&mut self) -> Parsed<Expr> {
        let open = self.take();
        if self.eat_keyword("for") {
            return self.for_expression(open);
        }
        let mut items = Vec::new();
        while self.eat(CloseBracket).is_none() {
            items.push(self.expression()?);
            if !self.at(CloseBracket) {
                self.expect_within(open, Comma, "Missing item separator", "a comma or ]")?;
            }
        }
        Ok(self.node(ExprKind::Tuple(items.into()), open))
    }

    pub(super) fn object(&mut self) -> Parsed<Expr> {
        let open = self.take();
        if self.with_newlines(Newlines::Ignored, |parser| parser.eat_keyword("for")) {
            return self.with_newlines(Newlines::Ignored, |parser| parser.for_expression(open));
        }
        let kind = self.with_newlines(Newlines::Separate, |parser| parser.object_items(open))?;
        Ok(self.node(kind, open))
    }

    fn object_items(&mut self, open: Token) -> Parsed<ExprKind> {
        let (mut items, mut is_whole) = (Vec::new(), true);
        while self.eat(CloseBrace).is_none() {
            if self.eat(Newline).is_some() {
                continue;
            }
            let start = self.next;
            match self.object_item(open) {
                Ok(item) => items.push(item),
                Err(reported) => {
                    is_whole = false;
                    self.skip_item(start);
                    if self.at(End) {
                        return Err(reported);
                    }
                }
            }
        }
        Ok(if is_whole {
            ExprKind::Object { items: items.into(), is_json: false }
        } else {
            ExprKind::Invalid
        })
    }

    fn object_item(&mut self, open: Token) -> Parsed<ObjectItem> {
        let mut key = self.expression()?;
        if let Some(name) = key.as_traversal() {
            key = Expr::new(ExprKind::BareKey(name), key.span());
        }
        if self.eat(Equals).or_else(|| self.eat(Colon)).is_none() {
            self.refuse_end(open)?;
            let advice = match self.peek().kind {
                OpenBrace => "An object holds no blocks: write name = { ... }.",
                Identifier => "A key with spaces in it needs quotes.",
                _ => "",
            };
            return Err(self.unexpected_with(
                "Missing key/value separator",
                "= and a value",
                advice,
            ));
        }
        let value = self.expression()?;
        if !matches!(self.peek().kind, CloseBrace | Newline) {
            self.expect_within(open, Comma, "Missing item separator", "a comma, a new line or }")?;
        }
        Ok(ObjectItem { key, value })
    }

    /// What follows the keyword `for`, in an expression or a directive.
    pub(super) fn for_head(&mut self) -> Parsed<ForHead> {
        let (mut key_name, mut value_name) = (None, self.for_variable()?);
        if self.eat(Comma).is_some() {
            key_name = Some(std::mem::replace(&mut value_name, self.for_variable()?));
        }
        if !self.eat_keyword("in") {
            return Err(self.unexpected(INVALID_FOR, "\"in\" after one or two names"));
        }
        Ok(ForHead { key_name, value_name, collection: self.expression()? })
    }

    fn for_variable(&mut self) -> Parsed<Str> {
        let advice = match self.peek().kind {
            Identifier => {
                let name = self.take();
                return Ok(self.text(name).into());
            }
            Equals | Colon => "If \"for\" is meant as a key, put it in quotes.",
            _ => "",
        };
        Err(self.unexpected_with(INVALID_FOR, "a name for each element", advice))
    }

    fn for_expression(&mut self, open: Token) -> Parsed<Expr> {
        let head = self.for_head()?;
        self.expect(Colon, INVALID_FOR, "a colon after the collection")?;
        let (mut key, mut value) = (None, self.expression()?);
        if self.eat(Arrow).is_some() {
            key = Some(std::mem::replace(&mut value, self.expression()?));
        }
        let ellipsis = self.eat(Ellipsis).map(|token| self.span(token));
        let condition = self.eat_keyword("if").then(|| self.expression()).transpose()?;
        let (close, expected) = match open.kind {
            OpenBrace => (CloseBrace, "\"if\" or }"),
            _ => (CloseBracket, "\"if\" or ]"),
        };
        self.expect(close, INVALID_FOR, expected)?;
        let misuse = match (close, key.as_ref().map(Expr::span).or(ellipsis)) {
            (CloseBracket, Some(span)) => {
                Some((span, "Keys and grouping make an object: { for v in list : key => value }."))
            }
            (CloseBrace, _) if key.is_none() => {
                Some((value.span(), "In braces, each result needs a key: key => value."))
            }
            _ => None,
        };
        if let Some((span, detail)) = misuse {
            return Err(self.errors.add(span, INVALID_FOR, detail));
        }
        let each = For { head, key, value, groups: ellipsis.is_some(), condition };
        Ok(self.node(ExprKind::For(Box::new(each)), open))
    }
}
