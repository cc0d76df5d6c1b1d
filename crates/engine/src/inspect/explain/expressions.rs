//! Follows a part of an expression's value back to the named things that it is made from.

use terrane_diag::Span;
use terrane_plan::explanation::Fact;
use terrane_syntax::{Accessor, Expr, ExprKind, For, ObjectItem};
use terrane_value::Step;

use super::aim::{Aim, Aspect, Sides, spelt_for, step_for};
use super::site::{Role, Site};
use super::{Explainer, Links};
use crate::blueprint::path_of;
use crate::inspect::likeness::is_zero;

impl Explainer<'_> {
    pub(super) fn trace(&mut self, site: &Site, expr: &Expr, aim: &Aim, links: &mut Links) {
        if links.has_more || expr.is_literal() && !aim.is_edit() {
            return;
        }
        let key = self.fixed(site, expr).map(|fixed| (fixed, aim.clone()));
        if let Some(known) = key.as_ref().and_then(|key| self.memos.links.get(key)) {
            return links.extend(known);
        }
        let (sides, mut found) = (self.sides(site, expr), Links::default());
        if aim.concerns(&sides) {
            let is_followed = self.follow(site, (expr, &sides), aim, &mut found);
            // An edit may be to any text, but another object's doing must have come through an operand.
            if !is_followed || found.is_empty() && !aim.is_edit() {
                self.operands(site, expr, aim, &mut found);
            }
        }
        links.extend(&found);
        self.memos.links.extend(key.map(|key| (key, found)));
    }

    /// For an operand that only chooses among others, whose constants are seldom the news.
    pub(super) fn trace_choice(&mut self, site: &Site, expr: &Expr, aim: &Aim, links: &mut Links) {
        match expr.kind() {
            _ if expr.is_literal() => {}
            ExprKind::Parentheses(inner) | ExprKind::Unary { operand: inner, .. } => {
                self.trace_choice(site, inner, aim, links);
            }
            ExprKind::Binary { first, rest } if aim.is_edit() => {
                let operands = std::iter::once(first).chain(rest.iter().map(|(_, next)| next));
                operands.for_each(|operand| self.trace_choice(site, operand, aim, links));
            }
            _ => self.trace(site, expr, &aim.whole(), links),
        }
    }

    pub(super) fn written(&mut self, site: &Site, span: Span, aim: &Aim, links: &mut Links) {
        if aim.is_edit() {
            self.root(&site.owner, Fact::Written, Some(span), links);
        }
    }

    /// Follows the very part that is sought. Returns whether that was possible.
    fn follow(
        &mut self,
        site: &Site,
        (expr, sides): (&Expr, &Sides),
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        let is_counted = aim.aspect == Aspect::Size && aim.path.is_empty();
        match expr.kind() {
            ExprKind::Parentheses(inner) | ExprKind::Interpolation(inner) => {
                self.trace(site, inner, aim, links);
            }
            ExprKind::JsonString(string) if !expr.is_literal() => {
                string.template().into_iter().for_each(|it| self.trace(site, it, aim, links));
            }
            ExprKind::Traversal(traversal) => self.reference(site, traversal, aim, links),
            ExprKind::Conditional { .. } if aim.aspect == Aspect::Type => return false,
            ExprKind::Conditional { condition, then, otherwise } => {
                return self.conditional(site, (condition, sides), [then, otherwise], aim, links);
            }
            ExprKind::Template(parts) => self.template(site, (expr, parts), aim, links),
            ExprKind::Call(call) => return self.call(site, (expr, sides), call, aim, links),
            ExprKind::Access { source, accessors } => {
                if aim.path.is_empty() && !is_counted && accessors.iter().any(is_splat) {
                    return self.by_parts(site, (expr, sides), aim, links);
                }
                let inner = self.through(site, accessors, aim.clone(), links);
                self.trace(site, source, &inner, links);
            }
            ExprKind::Tuple(_) if is_counted => self.written(site, expr.span(), aim, links),
            ExprKind::For(each) if is_counted => {
                let takes_all =
                    each.condition.is_none() && (each.key.is_none() || keeps_keys(each));
                let source = if takes_all { aim.clone() } else { aim.whole() };
                self.trace(site, &each.head.collection, &source, links);
                let inside = self.iteration(site, each, None);
                let deciding = each.key.iter().chain(&each.condition);
                deciding.for_each(|part| self.trace_choice(&inside, part, aim, links));
            }
            ExprKind::Tuple(_) | ExprKind::Object { .. } | ExprKind::For(_) => {
                return match aim.path.is_empty() {
                    true => self.by_parts(site, (expr, sides), aim, links),
                    false => self.element(site, (expr, sides), aim, links),
                };
            }
            _ => return false,
        }
        true
    }

    /// Traces each element that matters. Returns whether there was one.
    pub(super) fn by_parts(
        &mut self,
        site: &Site,
        (expr, sides): (&Expr, &Sides),
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        for part in aim.parts(sides).iter().filter(|part| part.concerns(sides)) {
            if !links.has_more && !self.follow(site, (expr, sides), part, links) {
                return false;
            }
        }
        !links.is_empty()
    }

    /// Whatever the expression is made from may matter.
    fn operands(&mut self, site: &Site, expr: &Expr, aim: &Aim, links: &mut Links) {
        let whole = aim.whole();
        let mut all = |operands: &mut dyn Iterator<Item = &Expr>| {
            operands.for_each(|operand| self.trace(site, operand, &whole, links));
        };
        match expr.kind() {
            _ if expr.is_literal() => self.written(site, expr.span(), aim, links),
            ExprKind::Call(call) => all(&mut call.arguments.iter()),
            ExprKind::Unary { operand, .. } => all(&mut [operand].into_iter()),
            ExprKind::Binary { first, rest } => {
                all(&mut std::iter::once(first).chain(rest.iter().map(|(_, next)| next)));
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                all(&mut [condition, then, otherwise].into_iter());
            }
            ExprKind::Tuple(items) => self.members(site, expr, items.iter(), aim, links),
            ExprKind::Object { items, .. } => {
                let members = items.iter().flat_map(|item| [&item.key, &item.value]);
                self.members(site, expr, members, aim, links);
            }
            ExprKind::Access { source, accessors } => {
                let inner = self.through(site, accessors, whole, links);
                self.trace(site, source, &inner, links);
            }
            ExprKind::For(each) | ExprKind::TemplateFor(each) => {
                self.trace(site, &each.head.collection, &whole, links);
                let inside = self.iteration(site, each, None);
                let body = each.key.iter().chain([&each.value]).chain(&each.condition);
                body.for_each(|part| self.trace_choice(&inside, part, &whole, links));
            }
            _ => {}
        }
    }

    /// The constants of a collection, and what may have been taken out of it, count as one.
    fn members<'x>(
        &mut self,
        site: &Site,
        collection: &Expr,
        members: impl Iterator<Item = &'x Expr>,
        aim: &Aim,
        links: &mut Links,
    ) {
        self.written(site, collection.span(), aim, links);
        for member in members.filter(|member| !member.is_literal()) {
            self.trace(site, member, &aim.whole(), links);
        }
    }

    fn conditional(
        &mut self,
        site: &Site,
        (condition, result): (&Expr, &Sides),
        [then, otherwise]: [&Expr; 2],
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        let verdict = self.sides(site, condition);
        let (taken, other) = match aim.view(&verdict).and_then(|verdict| verdict.as_bool()) {
            Some(true) => (then, otherwise),
            Some(false) => (otherwise, then),
            None => return false,
        };
        // The old value came from the other arm only if that gives it, or has changed as well.
        let spare = self.sides(site, other);
        let is_emptied = aim.view(&spare.at(&aim.path)).is_none_or(is_zero);
        let may_have_turned = aim.was().is_none_or(|was| aim.gives(&spare, was))
            || !other.is_literal() && (is_emptied || aim.may_be_handed_over(result));
        let mut choosing = Links::default();
        if may_have_turned {
            self.trace_choice(site, condition, aim, &mut choosing);
        }
        links.extend(&choosing);
        if choosing.is_empty() || !taken.is_literal() {
            self.trace(site, taken, aim, links);
        }
        true
    }

    /// Turns an aim at what accessors give into one at what they are applied to.
    fn through(&mut self, site: &Site, accessors: &[Accessor], aim: Aim, links: &mut Links) -> Aim {
        accessors.iter().rev().fold(aim, |aim, accessor| match accessor {
            Accessor::Step(step) => aim.selected_by(&path_of(std::slice::from_ref(step)).0),
            Accessor::Index { key, .. } => self.indexed(site, key, &aim, links),
            Accessor::Splat { each, .. } => match aim.path.split_first() {
                Some((_, [])) if aim.seeks_presence() => aim,
                Some((first, rest)) => self
                    .through(site, each, aim.along(rest), links)
                    .behind(std::slice::from_ref(first)),
                None if aim.aspect == Aspect::Size => aim,
                None => aim.whole(),
            },
        })
    }

    pub(super) fn indexed(&mut self, site: &Site, key: &Expr, aim: &Aim, links: &mut Links) -> Aim {
        self.trace_choice(site, key, aim, links);
        let step = aim.view(&self.sides(site, key)).and_then(step_for);
        let step = step.filter(|_| !aim.conceals(key, &["each", "count"]));
        step.map_or_else(|| aim.whole(), |step| aim.selected_by(&[step]))
    }

    /// Follows the first step of the aim into a collection that is written out or made by `for`.
    fn element(
        &mut self,
        site: &Site,
        (expr, sides): (&Expr, &Sides),
        aim: &Aim,
        links: &mut Links,
    ) -> bool {
        let Some(value) = aim.view(sides).filter(|it| it.is_known() && it.marks().is_empty())
        else {
            return false;
        };
        let (step, inner) = (spelt_for(value, &aim.path[0]), aim.along(&aim.path[1..]));
        let only_presence = aim.seeks_presence() && inner.path.is_empty();
        let layout = self.layout(site, expr, aim);
        let origin = layout.get(&step);
        match (expr.kind(), origin) {
            (ExprKind::For(each), Some((_, source))) if !each.groups => {
                let inside = self.iteration(site, each, source.first());
                if !only_presence {
                    self.trace(&inside, &each.value, &inner, links);
                }
                if aim.may_be_new() {
                    self.admission(&inside, each, source.first(), aim, links);
                }
                if aim.is_pinned
                    && each.key.is_none()
                    && let Some(condition) = &each.condition
                {
                    let any = self.iteration(site, each, None);
                    self.trace_choice(&any, condition, aim, links);
                    self.trace(site, &each.head.collection, &aim.whole(), links);
                }
            }
            (ExprKind::For(each), None) if keeps_keys(each) => {
                let inside = self.iteration(site, each, Some(&step));
                self.admission(&inside, each, Some(&step), aim, links);
                return !links.is_empty();
            }
            (ExprKind::For(_), _) => return false,
            (ExprKind::Tuple(items), Some((at, _))) if !only_presence => {
                self.trace(site, &items[*at], &inner, links);
            }
            (ExprKind::Object { items, .. }, Some((at, _))) => {
                let ObjectItem { key, value } = &items[*at];
                if !only_presence {
                    self.trace(site, value, &inner, links);
                } else if key.is_literal() {
                    self.written(site, key.span(), aim, links);
                }
                if aim.may_be_new() {
                    self.trace_choice(site, key, aim, links);
                }
            }
            (ExprKind::Object { items, .. }, None) => {
                self.written(site, expr.span(), aim, links);
                for &at in &layout.computed_keys {
                    if links.has_more {
                        break;
                    }
                    self.trace_choice(site, &items[at].key, aim, links);
                }
            }
            _ => self.written(site, expr.span(), aim, links),
        }
        true
    }

    /// What decides whether a `for` gives anything for an element.
    fn admission(
        &mut self,
        inside: &Site,
        each: &For,
        step: Option<&Step>,
        aim: &Aim,
        links: &mut Links,
    ) {
        let Some(bound) = inside.find(&each.head.value_name) else { return };
        let collection = self.sides(&bound.outside, &each.head.collection);
        let source = match step {
            Some(Step::Element(_)) | None => aim.whole(),
            Some(step) => aim.presence_of(step.clone()),
        };
        let is_there =
            aim.view(&collection).zip(step).is_some_and(|(all, at)| all.child(at).is_some());
        self.trace(&bound.outside, &each.head.collection, &source, links);
        if is_there {
            let deciding = each.key.iter().filter(|_| !keeps_keys(each)).chain(&each.condition);
            deciding.for_each(|part| self.trace_choice(inside, part, aim, links));
        }
    }

    /// The site of a `for`'s body for one element, or for any.
    pub(super) fn iteration(&mut self, site: &Site, each: &For, step: Option<&Step>) -> Site {
        let head = &each.head;
        let key = head.key_name.iter().map(|name| (name, Role::Key));
        let collection = (&head.collection, &self.sides(site, &head.collection));
        site.inside(collection, step, key.chain([(&head.value_name, Role::Value)]))
    }
}

fn is_splat(accessor: &Accessor) -> bool {
    matches!(accessor, Accessor::Splat { .. })
}

/// Whether a `for` gives each result the key of the element that it is made from.
fn keeps_keys(each: &For) -> bool {
    let key = each.key.as_ref().and_then(Expr::as_keyword);
    key.is_some() && key == each.head.key_name
}
