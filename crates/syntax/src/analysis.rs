//! Reading an expression for its form, without evaluating it.

use std::borrow::Cow;

use terrane_diag::{Secrecy, Span};

use crate::origin::Origin;
use crate::parser::Parser;
use crate::{Accessor, Call, Expr, ExprKind, For, ObjectItem, Str, Traversal};

/// Something that an expression needs from its scope.
#[derive(Clone, Copy, Debug)]
pub enum Free<'a> {
    Traversal(&'a Traversal),
    Call { name: &'a Str, span: Span },
}

impl Expr {
    /// The expression as a name and static steps. `true`, `false` and `null` count as names.
    pub fn as_traversal(&self) -> Option<Traversal> {
        let keyword = |name: &str| Some(Traversal::of_name(name.into(), self.span()));
        match self.kind() {
            ExprKind::Traversal(traversal) | ExprKind::BareKey(traversal) => {
                Some(traversal.clone())
            }
            ExprKind::Null => keyword("null"),
            ExprKind::Bool(value) => keyword(if *value { "true" } else { "false" }),
            ExprKind::JsonString(string) => string.as_traversal(),
            _ => None,
        }
    }

    /// The traversal inside a native quoted string, as references were written before 0.12.
    pub fn as_quoted_traversal(&self) -> Option<Traversal> {
        let ExprKind::String(text) = self.kind() else { return None };
        Parser::lone_traversal(text, Origin::inside_quotes(self.span(), text, Secrecy::Secret)).ok()
    }

    pub fn as_keyword(&self) -> Option<Str> {
        self.as_traversal().filter(|name| name.steps.is_empty()).map(|name| name.root)
    }

    pub fn as_list(&self) -> Option<Vec<Expr>> {
        match self.kind() {
            ExprKind::Tuple(items) => Some(items.to_vec()),
            _ => None,
        }
    }

    /// The keys and values of an object, in source order.
    pub fn as_map(&self) -> Option<Vec<(Expr, Expr)>> {
        let ExprKind::Object { items, .. } = self.kind() else { return None };
        Some(items.iter().map(|item| (item.key.clone(), item.value.clone())).collect())
    }

    pub fn as_call(&self) -> Option<Call> {
        match self.as_native()?.kind() {
            ExprKind::Call(call) => Some(call.clone()),
            _ => None,
        }
    }

    /// The expression itself, or for a JSON string, its text read as a native expression.
    pub fn as_native(&self) -> Option<Cow<'_, Expr>> {
        match self.kind() {
            ExprKind::JsonString(string) => string.as_expression().map(Cow::Owned),
            _ => Some(Cow::Borrowed(self)),
        }
    }

    /// The same expression with JSON strings taken as they are, not as templates.
    #[must_use]
    pub fn literal_json(&self) -> Expr {
        let kind = match self.kind() {
            _ if self.is_literal() => return self.clone(),
            ExprKind::JsonString(string) => ExprKind::String(string.text().clone()),
            ExprKind::Tuple(items) => {
                ExprKind::Tuple(items.iter().map(Expr::literal_json).collect())
            }
            ExprKind::Object { items, is_json: true } => {
                let literal = |item: &ObjectItem| ObjectItem {
                    key: item.key.literal_json(),
                    value: item.value.literal_json(),
                };
                ExprKind::Object { items: items.iter().map(literal).collect(), is_json: true }
            }
            _ => return self.clone(),
        };
        Expr::new(kind, self.span())
    }

    /// Visits, in source order, every function call and every traversal that no `for` binds.
    pub fn visit_free<'a>(&'a self, visit: &mut dyn FnMut(Free<'a>)) {
        FreeWalk { bound: Vec::new(), visit }.expression(self);
    }
}

struct FreeWalk<'a, 'v> {
    bound: Vec<&'a Str>,
    visit: &'v mut dyn FnMut(Free<'a>),
}

impl<'a> FreeWalk<'a, '_> {
    fn all(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        expressions.into_iter().for_each(|expr| self.expression(expr));
    }

    fn expression(&mut self, expr: &'a Expr) {
        if expr.is_literal() {
            return;
        }
        match expr.kind() {
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Invalid => {}
            ExprKind::Traversal(traversal) | ExprKind::BareKey(traversal) => {
                if !self.bound.contains(&&traversal.root) {
                    (self.visit)(Free::Traversal(traversal));
                }
            }
            ExprKind::JsonString(string) => self.all(string.template().ok()),
            ExprKind::Template(items) | ExprKind::Tuple(items) => self.all(items),
            ExprKind::Interpolation(inner)
            | ExprKind::Parentheses(inner)
            | ExprKind::Unary { operand: inner, .. } => self.expression(inner),
            ExprKind::Object { items, .. } => {
                self.all(items.iter().flat_map(|item| [&item.key, &item.value]));
            }
            ExprKind::Access { source, accessors } => {
                self.expression(source);
                self.accessors(accessors);
            }
            ExprKind::Call(call) => {
                (self.visit)(Free::Call { name: &call.name, span: call.name_span });
                // The second argument of `convert` is a type, whose words refer to nothing.
                let takes_type = matches!(&*call.name, "convert" | "core::convert");
                self.all(call.arguments.iter().take(if takes_type { 1 } else { usize::MAX }));
            }
            ExprKind::Binary { first, rest } => {
                self.expression(first);
                self.all(rest.iter().map(|(_, operand)| operand));
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.all([condition, then, otherwise]);
            }
            ExprKind::For(each) | ExprKind::TemplateFor(each) => self.repetition(each),
        }
    }

    fn accessors(&mut self, accessors: &'a [Accessor]) {
        for accessor in accessors {
            match accessor {
                Accessor::Step(_) => {}
                Accessor::Index { key, .. } => self.expression(key),
                Accessor::Splat { each, .. } => self.accessors(each),
            }
        }
    }

    fn repetition(&mut self, each: &'a For) {
        self.expression(&each.head.collection);
        let outer = self.bound.len();
        self.bound.extend(each.head.key_name.iter().chain([&each.head.value_name]));
        self.all(each.key.iter().chain([&each.value]).chain(&each.condition));
        self.bound.truncate(outer);
    }
}
