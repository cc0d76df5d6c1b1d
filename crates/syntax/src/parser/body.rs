//! Bodies, arguments and blocks.

use rustc_hash::FxHashSet;
use terrane_diag::{Reported, Span};

use super::{Parsed, Parser};
use crate::body::{Item, set_twice};
use crate::token::Token;
use crate::token::TokenKind::*;
use crate::{Attribute, Block, Body, Expr, ExprKind, Label};

impl Parser<'_> {
    pub(super) fn file_body(&mut self) -> Body {
        let items = self.items(false);
        self.body(items, self.errors.origin.whole())
    }

    fn body(&mut self, mut items: Vec<Item>, span: Span) -> Body {
        let secrecy = self.errors.origin.secrecy();
        let mut names = FxHashSet::default();
        items.retain(|item| match item {
            Item::Attribute(attribute) if !names.insert(attribute.name.clone()) => {
                let detail = set_twice(secrecy, &attribute.name);
                self.errors.add(attribute.name_span, "Duplicate argument", detail);
                false
            }
            _ => true,
        });
        let missing_item_span = Span { end: span.start, ..span };
        Body { items: items.into(), span, missing_item_span, secrecy }
    }

    fn items(&mut self, in_block: bool) -> Vec<Item> {
        let mut items = Vec::new();
        loop {
            match self.peek().kind {
                Newline => _ = self.take(),
                End => return items,
                CloseBrace if in_block => return items,
                CloseBrace => {
                    let brace = self.take();
                    self.error(brace, "Unmatched closing brace", "No block is open here.");
                }
                _ => self.item(&mut items),
            }
        }
    }

    fn item(&mut self, items: &mut Vec<Item>) {
        let start = self.next;
        let Ok(name) = self.item_name() else { return self.skip_item(start) };
        let ending = if self.eat(Equals).is_some() {
            let (attribute, parsed) = self.attribute(name);
            items.push(attribute);
            parsed.and_then(|()| self.end_of_argument()).map_err(|_| start)
        } else {
            self.block(name).map_err(|_| start).and_then(|block| {
                items.push(Item::Block(block));
                self.end_of_line("Missing newline after block", "").map_err(|_| self.next)
            })
        };
        if let Err(resume_from) = ending {
            self.skip_item(resume_from);
        }
    }

    fn item_name(&mut self) -> Parsed<Token> {
        let advice = match self.peek().kind {
            Identifier => return Ok(self.take()),
            OpenQuote => {
                "Names of arguments and blocks have no quotes. If these are the keys of a map, \
                 give the map an equals sign: tags = { \"Name\" = \"web\" }."
            }
            Operator(_) | Question | Colon | Dot => {
                "To continue an expression on another line, put all of it in parentheses."
            }
            _ => "",
        };
        let summary = "Argument or block definition required";
        Err(self.unexpected_with(summary, "the name of an argument or block", advice))
    }

    /// An argument whose value is faulty is kept, so that it is not also reported as missing.
    fn attribute(&mut self, name: Token) -> (Item, Parsed<()>) {
        let first = self.peek();
        let expr = self.expression();
        let parsed = expr.as_ref().map(|_| ()).map_err(|reported| *reported);
        let attribute = Attribute {
            name: self.text(name).into(),
            name_span: self.span(name),
            span: self.span_from(name),
            expr: expr.unwrap_or_else(|_| Expr::new(ExprKind::Invalid, self.span(first))),
        };
        (Item::Attribute(attribute), parsed)
    }

    fn end_of_argument(&mut self) -> Parsed<()> {
        let advice = match self.peek().kind {
            Comma => "Put each argument on a line of its own, without commas.",
            CloseBrace => "The closing brace of a block goes on a line of its own.",
            _ => "",
        };
        self.end_of_line("Missing newline after argument", advice)
    }

    fn end_of_line(&mut self, summary: &str, advice: &str) -> Parsed<()> {
        match self.peek().kind {
            Newline | End => Ok(()),
            _ => Err(self.unexpected_with(summary, "the end of the line", advice)),
        }
    }

    fn block(&mut self, kind: Token) -> Parsed<Block> {
        let labels = self.labels()?;
        let header = self.span_from(kind);
        let open = self.peek();
        let items = self.nested(|parser| {
            parser.take();
            Ok(match parser.peek().kind {
                Newline | End | CloseBrace => parser.items(true),
                _ => parser.one_line_items(open),
            })
        })?;
        if self.eat(CloseBrace).is_none() && self.errors.is_empty() {
            let detail = "This block has no closing brace. It may be missing further down, after \
                          a nested block or an object.";
            self.error(open, "Unclosed block", detail);
        }
        let body = self.body(items, self.span_from(open));
        Ok(Block { kind: self.text(kind).into(), kind_span: self.span(kind), labels, header, body })
    }

    fn labels(&mut self) -> Parsed<Vec<Label>> {
        let mut labels = Vec::new();
        loop {
            let first = self.peek();
            let text = match first.kind {
                OpenBrace => return Ok(labels),
                Identifier => {
                    self.take();
                    self.text(first).into()
                }
                OpenQuote => self.plain_string()?,
                _ => return Err(self.invalid_header(labels.is_empty())),
            };
            labels.push(Label { text, span: self.span_from(first) });
        }
    }

    fn invalid_header(&mut self, has_only_name: bool) -> Reported {
        let advice = match self.peek().kind {
            Newline => "A block's opening brace goes on the same line as its name.",
            Equals => "A block has no equals sign: write kind \"label\" { ... }.",
            Colon => "An argument is written name = value.",
            Dot => "A name cannot hold dots. In a map, quote it: tags = { \"a.b\" = \"c\" }.",
            _ => "",
        };
        if has_only_name {
            let expected = "= and a value, or a block's labels and {";
            self.unexpected_with("Argument or block definition required", expected, advice)
        } else {
            self.unexpected_with("Invalid block definition", "another label or {", advice)
        }
    }

    /// The inside of `kind { name = value }`. Stops before the closing brace.
    fn one_line_items(&mut self, open: Token) -> Vec<Item> {
        let (start, mut items) = (self.next, Vec::new());
        let summary = "Invalid one-line block";
        let advice = "A block on one line holds a single argument. Otherwise, start a new line \
                      after the opening brace and put each item on a line of its own.";
        let parsed = self.item_name().and_then(|name| {
            self.eat(Equals).ok_or_else(|| self.unexpected_with(summary, "=", advice))?;
            let (attribute, parsed) = self.attribute(name);
            items.push(attribute);
            parsed?;
            self.refuse_end(open)?;
            if self.at(CloseBrace) {
                Ok(())
            } else {
                Err(self.unexpected_with(summary, "}", advice))
            }
        });
        if parsed.is_err() {
            self.skip_item(start);
            items.extend(self.items(true));
        }
        items
    }
}
