//! Follows a part of an object into the argument or the nested block that gives it.

use terrane_config::{Blocks, BoundBlock, BoundBody, ItemContent};
use terrane_diag::{Diagnostics, Span};
use terrane_plan::explanation::Fact;
use terrane_value::{Step, Value};

use super::aim::{Aim, Sides, nothing};
use super::site::{Role, Site};
use super::{Explainer, Links};
use crate::inspect::likeness::{fills, is_blank};

/// Beyond this many blocks of a type, old ones are not paired with new ones, which is quadratic.
const MAX_PAIRED: usize = 256;

/// One nested block, after dynamic ones have been expanded.
struct Element<'b> {
    block: &'b BoundBlock,
    site: Site,
    /// Its element of a dynamic block's collection.
    step: Option<Step>,
}

impl Explainer<'_> {
    pub(super) fn body(
        &mut self,
        site: &Site,
        (body, span): (&BoundBody, Span),
        aim: &Aim,
        links: &mut Links,
    ) {
        let Some((Step::Attribute(name) | Step::Key(name), rest)) = aim.path.split_first() else {
            for item in body.items() {
                let was = aim.was().map(|was| was.get(&item.name).cloned().unwrap_or_else(nothing));
                let path = [Step::Attribute(item.name.clone())];
                self.body(site, (body, span), &aim.along(path).formerly(was), links);
            }
            return;
        };
        let site = site.owned_by(format_args!("{}.{name}", site.owner));
        match body.items().iter().find(|item| item.name == *name).map(|item| &item.content) {
            Some(ItemContent::Attribute(it)) => {
                self.trace(&site, &it.expr, &aim.along(rest), links)
            }
            Some(ItemContent::Blocks(group)) => self.group(&site, group, &aim.along(rest), links),
            None if aim.is_edit() => self.root(&site.owner, Fact::Unset, Some(span), links),
            None => {}
        }
    }

    fn group(&mut self, site: &Site, group: &Blocks, aim: &Aim, links: &mut Links) {
        let elements = self.elements(site, group, aim);
        let (chosen, rest) = match aim.path.split_first() {
            _ if group.nesting.is_single() => (elements.first(), &aim.path[..]),
            Some((Step::Index(index), rest)) => (elements.get(*index), rest),
            Some((Step::Key(key) | Step::Attribute(key), rest)) => {
                (elements.iter().find(|it| it.block.label.as_ref() == Some(key)), rest)
            }
            _ => (None, &aim.path[..0]),
        };
        let mut found = Links::default();
        match (chosen, aim.was()) {
            (Some(element), _) => self.nested(element, &aim.along(rest), &mut found),
            (None, _) if !aim.path.is_empty() => {}
            (None, Some(was)) if elements.len().max(was.children().len()) <= MAX_PAIRED => {
                self.arrivals(&elements, was.children(), aim, &mut found);
            }
            (None, _) => {
                let each = aim.formerly(None);
                elements.iter().for_each(|element| self.nested(element, &each, &mut found));
            }
        }
        // No block that is there explains it, so it is a matter of which blocks there are.
        if found.is_empty() {
            for dynamic in group.blocks.iter().filter_map(|block| block.dynamic.as_ref()) {
                self.trace(site, &dynamic.for_each, &aim.whole(), &mut found);
            }
            let fixed = group.blocks.iter().find(|block| block.dynamic.is_none());
            fixed.into_iter().for_each(|block| self.written(site, block.span, aim, &mut found));
        }
        links.extend(&found);
    }

    fn nested(&mut self, element: &Element, aim: &Aim, links: &mut Links) {
        let Element { block, site, step } = element;
        let is_new = aim.path.is_empty() && aim.was().is_some_and(Value::is_null);
        match (&block.dynamic, step) {
            _ if !is_new => self.body(site, (&block.body, block.span), aim, links),
            (Some(dynamic), Some(step)) => {
                let Some(bound) = site.find(&dynamic.iterator) else { return };
                let is_in_set = matches!(step, Step::Element(_));
                let source = if is_in_set { aim.whole() } else { aim.presence_of(step.clone()) };
                self.trace(&bound.outside, &dynamic.for_each, &source, links);
            }
            _ => self.written(site, block.span, aim, links),
        }
    }

    /// Follows the blocks that are like no old one, each against the lost one that it is most like.
    fn arrivals(&mut self, elements: &[Element], old: &[Value], aim: &Aim, links: &mut Links) {
        let mut lost: Vec<_> = old.iter().collect();
        let mut arrived = Vec::new();
        for element in elements {
            let sides: Sides = self.on_both_sides(&element.site, |scope| {
                Some(element.block.body.evaluate(scope, &mut Diagnostics::default()))
            });
            let Some(value) = aim.view(&sides) else { continue };
            match lost.iter().position(|old| fills(value, old)) {
                Some(position) => _ = lost.remove(position),
                None => arrived.push((element, value.clone())),
            }
        }
        for (element, value) in arrived {
            let shared = |old: &Value| {
                let pairs = value.children().iter().zip(old.children());
                pairs.filter(|(new, old)| !is_blank(new) && fills(new, old)).count()
            };
            let closest = (0..lost.len()).max_by_key(|&position| shared(lost[position]));
            let was = closest.map_or_else(nothing, |position| lost.remove(position).clone());
            self.nested(element, &aim.formerly(Some(was)), links);
        }
    }

    fn elements<'b>(&mut self, site: &Site, group: &'b Blocks, aim: &Aim) -> Vec<Element<'b>> {
        let mut elements = Vec::new();
        for block in &group.blocks {
            let Some(dynamic) = &block.dynamic else {
                elements.push(Element { block, site: site.clone(), step: None });
                continue;
            };
            let sides = self.sides(site, &dynamic.for_each);
            // The keys of a secret collection are secrets, so it is only traced as a whole.
            let collection = aim.view(&sides).filter(|value| value.marks().is_empty());
            for (step, _) in collection.into_iter().flat_map(Value::steps) {
                let names = [(&dynamic.iterator, Role::Entry)];
                let site = site.inside((&dynamic.for_each, &sides), Some(&step), names);
                elements.push(Element { block, site, step: Some(step) });
            }
        }
        elements
    }
}
