//! What may follow a term: attributes, indexes and splats.

use super::{Newlines, Parsed, Parser};
use crate::token::Token;
use crate::token::TokenKind::{self, *};
use crate::{Accessor, Expr, ExprKind, StepKey, Traversal, TraversalStep};

impl Parser<'_> {
    /// A name and everything after it. The leading static steps join the name in a traversal.
    pub(super) fn reference(&mut self, name: Token) -> Parsed<Expr> {
        let mut accessors = self.accessors()?.into_iter().peekable();
        let mut traversal = Traversal::of_name(self.text(name).into(), self.span(name));
        let mut steps = Vec::new();
        while let Some(Accessor::Step(step)) = accessors.next_if(|a| matches!(a, Accessor::Step(_)))
        {
            traversal.span = traversal.span.to(step.span);
            steps.push(step);
        }
        traversal.steps = steps.into();
        let span = traversal.span;
        Ok(self.accessed(
            Expr::new(ExprKind::Traversal(traversal), span),
            accessors.collect(),
            name,
        ))
    }

    pub(super) fn access(&mut self, source: Expr, first: Token) -> Parsed<Expr> {
        let accessors = self.accessors()?;
        Ok(self.accessed(source, accessors, first))
    }

    fn accessed(&self, source: Expr, accessors: Vec<Accessor>, first: Token) -> Expr {
        if accessors.is_empty() {
            return source;
        }
        self.node(ExprKind::Access { source, accessors: accessors.into() }, first)
    }

    fn accessors(&mut self) -> Parsed<Vec<Accessor>> {
        let mut accessors = Vec::new();
        while let Some(first) = self.eat(Dot).or_else(|| self.eat(OpenBracket)) {
            accessors.push(match (first.kind, self.eat(TokenKind::STAR)) {
                (Dot, None) => Accessor::Step(self.dotted_step(first)?),
                (Dot, Some(_)) => self.attribute_splat(first)?,
                (_, None) => self.with_newlines(Newlines::Ignored, |parser| parser.index(first))?,
                (_, Some(_)) => {
                    self.expect(CloseBracket, "Invalid splat", "] after [*")?;
                    let span = self.span_from(first);
                    Accessor::Splat { span, each: self.nested(Self::accessors)?.into() }
                }
            });
        }
        Ok(accessors)
    }

    /// `.name`, or the older `.0`.
    fn dotted_step(&mut self, dot: Token) -> Parsed<TraversalStep> {
        let token = self.peek();
        let key = match token.kind {
            Identifier => {
                self.take();
                StepKey::Attribute(self.text(token).into())
            }
            Number if self.text(token).contains('.') => {
                let detail = "Two numbers joined by a dot read as a fraction. Use brackets for \
                              indexes: list[0][1].";
                return Err(self.error(token, "Invalid legacy index syntax", detail));
            }
            Number => StepKey::Number(self.number()?),
            _ => {
                let advice = "For a computed or quoted key, use brackets: map[\"key\"].";
                return Err(self.unexpected_with("Invalid attribute name", "a name", advice));
            }
        };
        Ok(TraversalStep { key, span: self.span_from(dot) })
    }

    /// `.*` covers only the dotted steps after it.
    fn attribute_splat(&mut self, first: Token) -> Parsed<Accessor> {
        let (span, mut each) = (self.span_from(first), Vec::new());
        while let Some(dot) = self.eat(Dot) {
            if let Some(star) = self.eat(TokenKind::STAR) {
                let detail = "One .* cannot follow another. Use brackets: list[*].items[*].name.";
                return Err(self.error(star, "Nested splat expression not allowed", detail));
            }
            each.push(Accessor::Step(self.dotted_step(dot)?));
        }
        Ok(Accessor::Splat { each: each.into(), span })
    }

    fn index(&mut self, open: Token) -> Parsed<Accessor> {
        let key = self.expression()?;
        self.expect(CloseBracket, "Missing close bracket on index", "]")?;
        let span = self.span_from(open);
        let key = match key.kind() {
            ExprKind::String(text) => StepKey::String(super::escape::normalized(text)),
            ExprKind::Number(text) => StepKey::Number(text.clone()),
            _ => return Ok(Accessor::Index { key, span }),
        };
        Ok(Accessor::Step(TraversalStep { key, span }))
    }

    /// A whole text that is a name followed by `.name`, `[0]` and `["key"]` steps.
    pub(super) fn address(&mut self) -> Parsed<Traversal> {
        const SUMMARY: &str = "Invalid address";
        let name = self.expect(Identifier, SUMMARY, "a name")?;
        let mut steps = Vec::new();
        while !self.at(End) {
            let first = self.peek();
            let key = if self.eat(Dot).is_some() {
                let attribute = self.expect(Identifier, SUMMARY, "a name after the dot")?;
                StepKey::Attribute(self.text(attribute).into())
            } else {
                self.expect(OpenBracket, SUMMARY, "a dot or [")?;
                let key = match self.peek().kind {
                    Number => StepKey::Number(self.number()?),
                    OpenQuote => StepKey::String(super::escape::normalized(&self.plain_string()?)),
                    _ => {
                        let advice = "In a shell, protect the quotes: 'a.b[\"key\"]'.";
                        return Err(self.unexpected_with(
                            SUMMARY,
                            "a number or a quoted key",
                            advice,
                        ));
                    }
                };
                self.expect(CloseBracket, SUMMARY, "]")?;
                key
            };
            steps.push(TraversalStep { key, span: self.span_from(first) });
        }
        let (root, root_span) = (self.text(name).into(), self.span(name));
        Ok(Traversal { root, root_span, steps: steps.into(), span: self.span_from(name) })
    }
}
