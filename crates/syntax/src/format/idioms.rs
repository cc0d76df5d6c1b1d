//! Rewrites idioms from before 0.12: lone interpolations, quoted types and unquoted labels.

use terrane_diag::Span;

use super::Word;
use crate::body::Item;
use crate::token::Token;
use crate::token::TokenKind::{self, *};
use crate::{Attribute, Block, Body, ExprKind};

/// Copies tokens to words, replacing some on the way.
struct Rewriter<'a> {
    text: &'a str,
    pending: &'a [Token],
    words: Vec<Word<'a>>,
}

pub(super) fn modernize<'a>(text: &'a str, tokens: &'a [Token], body: &'a Body) -> Vec<Word<'a>> {
    let mut rewriter = Rewriter { text, pending: tokens, words: Vec::with_capacity(tokens.len()) };
    for item in body.items.iter() {
        let declares_variable = matches!(item, Item::Block(block) if block.kind == "variable");
        rewriter.item(item, declares_variable);
    }
    rewriter.copy_until(text.len() as u32);
    rewriter.words
}

impl<'a> Rewriter<'a> {
    fn take_until(&mut self, offset: u32) -> impl Iterator<Item = Word<'a>> + use<'a> {
        let count = self.pending.iter().take_while(|token| token.start < offset).count();
        let (taken, text) = (&self.pending[..count], self.text);
        self.pending = &self.pending[count..];
        taken.iter().map(move |token| Word { kind: token.kind, text: token.text(text) })
    }

    fn copy_until(&mut self, offset: u32) {
        let words = self.take_until(offset);
        self.words.extend(words);
    }

    /// Copies what precedes `span`, and takes what is in it.
    fn cut(&mut self, span: Span) -> Vec<Word<'a>> {
        self.copy_until(span.start);
        self.take_until(span.end).collect()
    }

    fn push(&mut self, kind: TokenKind, text: &'a str) {
        self.words.push(Word { kind, text });
    }

    fn item(&mut self, item: &'a Item, declares_variable: bool) {
        match item {
            Item::Attribute(attribute) | Item::Property(attribute) => self.value(attribute),
            Item::Block(block) => {
                self.labels(block);
                for item in block.body.items.iter() {
                    match item {
                        Item::Attribute(attribute)
                            if declares_variable && attribute.name == "type" =>
                        {
                            self.variable_type(attribute);
                        }
                        _ => self.item(item, false),
                    }
                }
            }
        }
    }

    /// Quotes each label. Like the peers, this drops comments that come before a label.
    fn labels(&mut self, block: &Block) {
        self.copy_until(block.kind_span.end);
        for word in self.take_until(block.header.end) {
            match word.kind {
                Comment => {}
                Identifier => {
                    self.push(OpenQuote, "\"");
                    self.push(Text, word.text);
                    self.push(CloseQuote, "\"");
                }
                _ => self.words.push(word),
            }
        }
    }

    fn variable_type(&mut self, attribute: &Attribute) {
        let Span { start, end, .. } = attribute.expr.span();
        let (name, element) = match &self.text[start as usize..end as usize] {
            name @ ("list" | "map" | "set") => (name, Some("any")),
            "\"list\"" => ("list", Some("string")),
            "\"map\"" => ("map", Some("string")),
            "\"string\"" => ("string", None),
            _ => return,
        };
        self.cut(attribute.expr.span());
        self.push(Identifier, name);
        if let Some(element) = element {
            self.push(OpenParen, "(");
            self.push(Identifier, element);
            self.push(CloseParen, ")");
        }
    }

    fn value(&mut self, attribute: &Attribute) {
        if !matches!(attribute.expr.kind(), ExprKind::Interpolation(_)) {
            return;
        }
        let whole = self.cut(attribute.expr.span());
        let inside = &whole[2..whole.len() - 2];
        let is_code = |word: &Word| word.kind != Newline;
        let first = inside.iter().position(is_code).unwrap_or_default();
        let inside = &inside[first..=inside.iter().rposition(is_code).unwrap_or(first)];
        match unwrapping(inside) {
            Unwrapping::Unsafe => self.words.extend(whole),
            Unwrapping::Bare => self.words.extend(inside),
            Unwrapping::InParentheses => {
                self.push(OpenParen, "(");
                self.words.extend(inside);
                self.push(CloseParen, ")");
            }
        }
    }
}

enum Unwrapping {
    Bare,
    InParentheses,
    Unsafe,
}

/// How the inside of `"${ }"` can stand without its quotes.
fn unwrapping(inside: &[Word]) -> Unwrapping {
    let (mut quotes, mut depth) = (0, 0);
    let (mut is_multi_line, mut breaks_outside_brackets) = (false, false);
    for (index, word) in inside.iter().enumerate() {
        depth += word.nesting();
        match word.kind {
            OpenQuote => quotes += 1,
            CloseQuote => quotes -= 1,
            OpenInterpolation | OpenDirective if quotes == 0 => return Unwrapping::Unsafe,
            OpenHeredoc | Comment if depth == 0 && !word.text.starts_with("/*") => {
                return Unwrapping::Unsafe;
            }
            Newline if !inside[index - 1].is_line_comment() => {
                is_multi_line = true;
                breaks_outside_brackets |= depth == 0;
            }
            _ => {}
        }
    }
    let is_enclosed =
        matches!(inside, [Word { kind: OpenParen, .. }, .., Word { kind: CloseParen, .. }]);
    if breaks_outside_brackets || is_multi_line && !is_enclosed {
        Unwrapping::InParentheses
    } else {
        Unwrapping::Bare
    }
}
