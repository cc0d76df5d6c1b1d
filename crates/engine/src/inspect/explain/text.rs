//! Finds which pieces of a template or a `format` give the text that has changed.

use terrane_diag::Span;
use terrane_syntax::{Expr, ExprKind};
use terrane_value::Value;

use super::aim::{Aim, Sides};
use super::site::Site;
use super::{Explainer, Links};
use crate::inspect::likeness::text_of;

struct Piece<'x> {
    text: String,
    /// Absent for text that is written out.
    source: Option<&'x Expr>,
    span: Span,
}

impl Explainer<'_> {
    pub(super) fn template(
        &mut self,
        site: &Site,
        (expr, parts): (&Expr, &[Expr]),
        aim: &Aim,
        links: &mut Links,
    ) {
        let pieces: Option<Vec<_>> = parts.iter().map(|part| self.piece(site, part, aim)).collect();
        if pieces.is_some_and(|pieces| self.pieces(site, &pieces, aim, links)) {
            return;
        }
        let each = Aim { exposure: aim.exposure, ..aim.whole() };
        let computed = parts.iter().filter(|part| !part.is_literal());
        computed.for_each(|part| self.trace(site, part, &each, links));
        self.written(site, expr.span(), aim, links);
    }

    /// Handles the verbs that give their argument as it is. Returns whether that was enough.
    pub(super) fn format(
        &mut self,
        site: &Site,
        sides: &Sides,
        (spec, arguments): (&Expr, &[Expr]),
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        let parts = match spec.kind() {
            ExprKind::Template(parts) => parts,
            _ => std::slice::from_ref(spec),
        };
        let (mut pieces, mut arguments) = (Vec::new(), arguments.iter());
        for part in parts {
            let Some(piece) = self.piece(site, part, aim) else { return false };
            if piece.source.is_some() {
                pieces.push(piece);
                continue;
            }
            for (position, text) in piece.text.split('%').enumerate() {
                if position > 0 {
                    let argument = arguments.next().and_then(|it| self.piece(site, it, aim));
                    pieces.extend(argument);
                }
                let text = text.chars().skip(position.min(1)).collect::<String>();
                pieces.extend((!text.is_empty()).then_some(Piece { text, ..piece }));
            }
        }
        let joined: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
        aim.view(sides).and_then(Value::as_str).is_some_and(|text| *text == joined)
            && self.pieces(site, &pieces, aim, links)
    }

    fn piece<'x>(&mut self, site: &Site, expr: &'x Expr, aim: &Aim) -> Option<Piece<'x>> {
        aim.was()?;
        let text = text_of(aim.view(&self.sides(site, expr))?)?.into_owned();
        Some(Piece { text, source: (!expr.is_literal()).then_some(expr), span: expr.span() })
    }

    /// Follows the pieces that the old text lacks. Returns whether there is an old text.
    fn pieces(&mut self, site: &Site, pieces: &[Piece], aim: &Aim, links: &mut Links) -> bool {
        let Some(old) = aim.was().and_then(text_of) else { return false };
        // A value may hold the very text that follows it, so the ends can be matched in two ways.
        for (suspects, old) in
            [trim_end(trim_start((pieces, &old))), trim_start(trim_end((pieces, &old)))]
        {
            self.suspects(site, suspects, old, aim, links);
        }
        if let Some(first) = pieces.first().filter(|_| links.is_empty()) {
            self.written(site, first.span, aim, links);
        }
        true
    }

    fn suspects(
        &mut self,
        site: &Site,
        suspects: &[Piece],
        old: &str,
        aim: &Aim,
        links: &mut Links,
    ) {
        if let [only] = suspects {
            match only.source {
                Some(source) => {
                    self.trace(site, source, &aim.formerly(Some(Value::string(old))), links)
                }
                None => self.written(site, only.span, aim, links),
            }
            return;
        }
        for piece in suspects {
            match piece.source {
                Some(source) => self.trace(site, source, &aim.formerly(None), links),
                None if old.contains(&piece.text) => {}
                None => self.written(site, piece.span, aim, links),
            }
        }
    }
}

/// Pieces, and the old text that stood in their place.
type Remainder<'r, 'x> = (&'r [Piece<'x>], &'r str);

/// Takes off the pieces that the old text starts with too. A computed piece goes only with written
/// text beyond it, which shows where it ended.
fn trim_start<'r, 'x>((mut pieces, mut old): Remainder<'r, 'x>) -> Remainder<'r, 'x> {
    while let Some(end) = pieces.iter().position(|piece| piece.source.is_none())
        && let Some(rest) =
            pieces[..=end].iter().try_fold(old, |old, it| old.strip_prefix(&it.text))
    {
        (pieces, old) = (&pieces[end + 1..], rest);
    }
    (pieces, old)
}

fn trim_end<'r, 'x>((mut pieces, mut old): Remainder<'r, 'x>) -> Remainder<'r, 'x> {
    while let Some(start) = pieces.iter().rposition(|piece| piece.source.is_none())
        && let Some(rest) =
            pieces[start..].iter().rev().try_fold(old, |old, it| old.strip_suffix(&it.text))
    {
        (pieces, old) = (&pieces[..start], rest);
    }
    (pieces, old)
}
