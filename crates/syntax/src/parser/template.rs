//! Quoted strings, heredocs and template files.
//!
//! A template is first read as a flat run of pieces. Strip markers and heredoc indentation work
//! on those, one source line at a time, before directives are nested into a tree.

use std::borrow::Cow;
use std::iter::Peekable;

use terrane_diag::{Reported, Secrecy, Span, did_you_mean};
use unicode_segmentation::UnicodeSegmentation;

use super::{Newlines, Parsed, Parser};
use crate::token::Token;
use crate::token::TokenKind::{self, *};
use crate::{Expr, ExprKind, For, ForHead};

enum Piece<'a> {
    Text(Cow<'a, str>),
    Value(Expr),
    If(Expr),
    For(ForHead),
    Close(Closer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Closer {
    Else,
    EndIf,
    EndFor,
    EndOfTemplate,
}

impl Closer {
    fn name(self) -> &'static str {
        match self {
            Self::Else => "%{ else }",
            Self::EndIf => "%{ endif }",
            Self::EndFor => "%{ endfor }",
            Self::EndOfTemplate => "the end of the template",
        }
    }
}

type Pieces<'a> = Peekable<std::vec::IntoIter<(Piece<'a>, Span)>>;

/// Parts of a template, and the directive or end that came after them.
struct Run {
    parts: Vec<Expr>,
    closer: Closer,
    closer_span: Span,
}

impl<'a> Parser<'a> {
    pub(super) fn template(&mut self) -> Parsed<Expr> {
        let open = self.take();
        if let [text @ Token { kind: Text, .. }, Token { kind: CloseQuote, .. }, ..] =
            self.tokens[self.next..]
        {
            self.next += 2;
            let text = self.unescape(text, true);
            return Ok(self.node(ExprKind::String(text.as_ref().into()), open));
        }
        let close = if open.kind == OpenQuote { CloseQuote } else { CloseHeredoc };
        let mut pieces = self.pieces(close)?;
        if self.text(open).starts_with("<<-") {
            remove_indent(&mut pieces);
        }
        self.assemble(pieces, self.span_from(open))
    }

    pub(super) fn bare_template(&mut self) -> Parsed<Expr> {
        let pieces = self.pieces(End)?;
        self.assemble(pieces, self.errors.origin.whole())
    }

    /// Reads up to `close`, which becomes the last piece, and applies strip markers.
    fn pieces(&mut self, close: TokenKind) -> Parsed<Vec<(Piece<'a>, Span)>> {
        let mut pieces = Vec::new();
        let mut strips_next = false;
        loop {
            let token = self.take();
            let piece = match token.kind {
                Text => {
                    let mut text = self.unescape(token, close == CloseQuote);
                    if std::mem::take(&mut strips_next) {
                        text = text.trim_start().to_owned().into();
                    }
                    Piece::Text(text)
                }
                OpenInterpolation | OpenDirective => {
                    if self.text(token).ends_with('~')
                        && let Some((Piece::Text(text), _)) = pieces.last_mut()
                    {
                        *text = text.trim_end().to_owned().into();
                    }
                    let piece = self.with_newlines(Newlines::Ignored, |p| p.sequence(token))?;
                    strips_next = self.text(self.tokens[self.next - 1]).starts_with('~');
                    piece
                }
                kind if kind == close => {
                    pieces.push((Piece::Close(Closer::EndOfTemplate), self.span(token)));
                    return Ok(pieces);
                }
                // The lexer reports every other way in which a template can break off.
                _ => return Err(Reported),
            };
            pieces.push((piece, self.span_from(token)));
        }
    }

    fn sequence(&mut self, open: Token) -> Parsed<Piece<'a>> {
        let piece = match open.kind {
            OpenInterpolation => Piece::Value(self.expression()?),
            _ => self.directive()?,
        };
        self.refuse_end(open)?;
        if self.eat(CloseSequence).is_some() {
            return Ok(piece);
        }
        // A quote here was meant to end the string, and the lexer has found it unclosed.
        if self.at(OpenQuote) && !self.errors.is_empty() {
            return Err(Reported);
        }
        let advice = "If this ${ or %{ is meant for a shell or another program, write $${ or %%{.";
        Err(self.unexpected_with("Extra characters in template sequence", "}", advice))
    }

    fn directive(&mut self) -> Parsed<Piece<'a>> {
        let keyword = self.take();
        Ok(match self.text(keyword) {
            "if" => Piece::If(self.expression()?),
            "for" => Piece::For(self.for_head()?),
            "else" => Piece::Close(Closer::Else),
            "endif" => Piece::Close(Closer::EndIf),
            "endfor" => Piece::Close(Closer::EndFor),
            other => {
                let suggestion = match self.errors.origin.secrecy() {
                    Secrecy::Quotable => {
                        did_you_mean(other, ["if", "else", "endif", "for", "endfor"])
                    }
                    Secrecy::Secret => String::new(),
                };
                let detail = format!(
                    "The directives are if, else, endif, for and endfor. For a literal %{{, write \
                     %%{{.{suggestion}"
                );
                return Err(self.error(keyword, "Invalid template directive", detail));
            }
        })
    }

    fn assemble(&mut self, pieces: Vec<(Piece<'a>, Span)>, span: Span) -> Parsed<Expr> {
        if let [(Piece::Value(only), _), _end] = &pieces[..] {
            return Ok(Expr::new(ExprKind::Interpolation(only.clone()), span));
        }
        let run = self.run(&mut pieces.into_iter().peekable())?;
        self.check_closer(&run, Closer::EndOfTemplate)?;
        Ok(joined(run.parts, span))
    }

    fn run(&mut self, pieces: &mut Pieces<'a>) -> Parsed<Run> {
        let mut parts = Vec::new();
        loop {
            let (piece, mut span) = pieces.next().ok_or(Reported)?;
            parts.push(match piece {
                Piece::Text(mut text) => {
                    while let Some((Piece::Text(more), end)) =
                        pieces.next_if(|(next, _)| matches!(next, Piece::Text(_)))
                    {
                        text.to_mut().push_str(&more);
                        span = span.to(end);
                    }
                    Expr::new(ExprKind::String(text.as_ref().into()), span)
                }
                Piece::Value(expr) => expr,
                Piece::If(condition) => self.nested(|p| p.if_directive(condition, span, pieces))?,
                Piece::For(head) => self.nested(|p| p.for_directive(head, span, pieces))?,
                Piece::Close(closer) => return Ok(Run { parts, closer, closer_span: span }),
            });
        }
    }

    fn if_directive(
        &mut self,
        condition: Expr,
        open: Span,
        pieces: &mut Pieces<'a>,
    ) -> Parsed<Expr> {
        let mut run = self.run(pieces)?;
        let then = joined(std::mem::take(&mut run.parts), open.to(run.closer_span));
        let middle = run.closer_span;
        if run.closer == Closer::Else {
            run = self.run(pieces)?;
        }
        self.check_closer(&run, Closer::EndIf)?;
        let otherwise = joined(run.parts, middle.to(run.closer_span));
        Ok(Expr::new(
            ExprKind::Conditional { condition, then, otherwise },
            open.to(run.closer_span),
        ))
    }

    fn for_directive(
        &mut self,
        head: ForHead,
        open: Span,
        pieces: &mut Pieces<'a>,
    ) -> Parsed<Expr> {
        let run = self.run(pieces)?;
        self.check_closer(&run, Closer::EndFor)?;
        let span = open.to(run.closer_span);
        let each =
            For { head, key: None, value: joined(run.parts, span), groups: false, condition: None };
        Ok(Expr::new(ExprKind::TemplateFor(Box::new(each)), span))
    }

    fn check_closer(&mut self, run: &Run, expected: Closer) -> Parsed<()> {
        let found = run.closer.name();
        let detail = match expected {
            _ if run.closer == expected => return Ok(()),
            Closer::EndOfTemplate => format!("This {found} has no directive to belong to."),
            _ => format!("Expected {}, but found {found}.", expected.name()),
        };
        Err(self.errors.add(run.closer_span, "Unbalanced template directives", detail))
    }
}

fn joined(parts: Vec<Expr>, span: Span) -> Expr {
    let kind = match &parts[..] {
        [] => ExprKind::String(crate::Str::new()),
        [only] if matches!(only.kind(), ExprKind::String(_)) => only.kind().clone(),
        _ => ExprKind::Template(parts.into()),
    };
    Expr::new(kind, span)
}

/// Removes the smallest indent from the lines of a `<<-` heredoc. Blank lines are left alone, and
/// so is a line whose preceding line end was stripped by `~}`: the peers do not see it start.
fn remove_indent(pieces: &mut [(Piece<'_>, Span)]) {
    let (mut lines, mut smallest, mut starts_line) = (Vec::new(), usize::MAX, true);
    for (piece, _) in pieces {
        match piece {
            Piece::Text(text) => {
                let ends_line = text.ends_with('\n');
                let indent = &text[..text.len() - text.trim_start().len()];
                if starts_line && !(ends_line && indent.len() == text.len()) {
                    smallest = smallest.min(indent.graphemes(true).count());
                    lines.push(text);
                }
                starts_line = ends_line;
            }
            Piece::Close(Closer::EndOfTemplate) => {}
            _ if starts_line => return,
            _ => {}
        }
    }
    for line in lines {
        let length = line.graphemes(true).take(smallest).map(str::len).sum();
        match line {
            Cow::Borrowed(text) => *text = &text[length..],
            Cow::Owned(text) => _ = text.drain(..length),
        }
    }
}
