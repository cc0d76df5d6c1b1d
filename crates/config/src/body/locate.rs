//! Finds the place in a body that a provider's complaint is about.

use terrane_diag::{Diagnostics, Span};
use terrane_expr::evaluate_literal;
use terrane_syntax::Attribute;
use terrane_value::{Path, Step};

use super::{BoundBody, ItemContent};

impl BoundBody {
    /// The argument at a path, or else the innermost block on the way to it that can be told from
    /// its siblings without evaluating. `None` for the empty path.
    pub fn span_of(&self, path: &Path) -> Option<Span> {
        (!path.0.is_empty()).then(|| self.locate(&path.0))
    }

    /// Like [`Self::span_of`], but falls back on the argument, or the only block, that a path starts in.
    pub fn span_near(&self, path: &Path) -> Option<Span> {
        let Some(Step::Attribute(name)) = path.0.first() else { return None };
        let item = self.items.iter().find(|item| item.name == *name)?;
        self.span_of(path).filter(|span| *span != self.span).or(match &item.content {
            ItemContent::Attribute(attribute) => Some(attribute.span),
            ItemContent::Blocks(group) => (group.blocks.len() == 1).then(|| group.blocks[0].span),
        })
    }

    fn locate(&self, steps: &[Step]) -> Span {
        let Some((Step::Attribute(name), rest)) = steps.split_first() else { return self.span };
        let Some(item) = self.items.iter().find(|item| item.name == *name) else {
            return self.span;
        };
        let group = match (&item.content, rest) {
            (ItemContent::Attribute(attribute), []) => return attribute.expr.span(),
            (ItemContent::Attribute(attribute), [key]) if !matches!(key, Step::Attribute(_)) => {
                return element_span(attribute, key);
            }
            (ItemContent::Blocks(group), [Step::Attribute(_), ..] | [_, _, ..]) => group,
            _ => return self.span,
        };
        let mut written = group.blocks.iter().take_while(|block| block.dynamic.is_none());
        let (block, rest) = match &rest[0] {
            Step::Index(index) => (written.nth(*index), &rest[1..]),
            Step::Key(key) => (written.find(|it| it.label.as_ref() == Some(key)), &rest[1..]),
            Step::Attribute(_) if group.blocks.len() == 1 => (written.next(), rest),
            Step::Attribute(_) | Step::Element(_) => (None, rest),
        };
        block.map_or(self.span, |block| block.body.locate(rest))
    }
}

fn element_span(attribute: &Attribute, key: &Step) -> Span {
    let expr = &attribute.expr;
    let found = match key {
        Step::Index(index) => expr.as_list().and_then(|items| Some(items.get(*index)?.span())),
        Step::Key(name) => expr.as_map().and_then(|pairs| {
            let is_named =
                |key| evaluate_literal(key, &mut Diagnostics::default()).as_str() == Some(name);
            pairs.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value.span())
        }),
        Step::Attribute(_) | Step::Element(_) => None,
    };
    found.unwrap_or(expr.span())
}
