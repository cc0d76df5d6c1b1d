//! The evaluator: one walk over an expression, with the peers' rules for unknowns and marks.

mod access;
mod call;
mod conditional;
mod explain;
mod fault;
mod object;
mod operator;
mod repetition;
mod reuse;
mod template;

use terrane_diag::{Diagnostics, Reported, Span, ValueNote};
use terrane_syntax::{Expr, ExprKind, MAX_NESTING, Traversal, TraversalStep};
use terrane_value::{Number, Str, Type, Value};

pub use call::{function_names, is_impure};
use fault::Fault;
pub use repetition::MAX_FOR_RESULTS;
pub use template::MAX_TEMPLATE_BYTES;

use crate::Scope;
use crate::scope::refuse_reference;

/// Values share their parts, so a few lines that each repeat the last make one of any size.
const MAX_BULK: usize = 100_000_000;

/// The value of an expression. After an error it is unknown.
pub fn evaluate(expr: &Expr, scope: &dyn Scope, diags: &mut Diagnostics) -> Value {
    Evaluator::new(Some(scope)).run(expr, diags)
}

/// Like [`evaluate`], for a function that reports the errors as its own. Also says whether `try` may catch them.
pub(crate) fn evaluate_nested(
    expr: &Expr,
    scope: &dyn Scope,
    diags: &mut Diagnostics,
) -> (Value, bool) {
    let mut evaluator = Evaluator::new(Some(scope));
    let value = evaluator.value(expr);
    let may_catch = evaluator.may_catch(0) && !evaluator.settled.has_errors();
    (evaluator.finish(value, diags), may_catch)
}

/// The value of an expression, or nothing after an error, whose message is never worked out.
pub fn evaluate_quietly(expr: &Expr, scope: &dyn Scope) -> Option<Value> {
    let mut evaluator = Evaluator::new(Some(scope));
    let value = evaluator.value(expr);
    (evaluator.faults.is_empty() && !evaluator.settled.has_errors()).then_some(value)
}

/// The value of an expression that may use no variables or functions. JSON strings are not
/// templates. Errors show no values, since variables files are read this way.
pub fn evaluate_literal(expr: &Expr, diags: &mut Diagnostics) -> Value {
    Evaluator::new(None).run(&expr.literal_json(), diags)
}

/// What the references in an expression hold. Marked values are named but never shown.
pub fn explain(expr: &Expr, scope: &dyn Scope) -> Vec<ValueNote> {
    Evaluator::new(Some(scope)).notes(expr)
}

struct Evaluator<'a> {
    /// Absent where only literals are allowed.
    scope: Option<&'a dyn Scope>,
    /// The variables of the enclosing `for`s, innermost last.
    locals: Vec<(&'a Str, Value)>,
    /// The innermost expression being evaluated.
    current: Option<&'a Expr>,
    /// Set inside a `for` over a marked collection. Its elements carry no mark of their own, so
    /// any value may be a secret and errors must show none.
    veiled: bool,
    /// Errors that `try`, a conditional or a logical operator may still drop.
    faults: Vec<Fault<'a>>,
    /// What nothing can drop: the scope's own diagnostics, and exceeded limits.
    settled: Diagnostics,
    /// The number of results that `for`s have collected.
    collected: usize,
    /// Roughly how many elements have been visited, to tell which results are worth keeping.
    work: usize,
}

impl<'a> Evaluator<'a> {
    fn new(scope: Option<&'a dyn Scope>) -> Self {
        Self {
            scope,
            locals: Vec::new(),
            current: None,
            veiled: scope.is_none(),
            faults: Vec::new(),
            settled: Diagnostics::default(),
            collected: 0,
            work: 0,
        }
    }

    fn run(mut self, expr: &'a Expr, diags: &mut Diagnostics) -> Value {
        let value = self.value(expr);
        self.finish(value, diags)
    }

    fn finish(self, value: Value, diags: &mut Diagnostics) -> Value {
        if self.faults.is_empty() && self.settled.is_empty() {
            return value;
        }
        let failed = !self.faults.is_empty() || self.settled.has_errors();
        self.report(diags);
        if failed { Value::dynamic() } else { value }
    }

    fn value(&mut self, expr: &'a Expr) -> Value {
        if let Some(value) = expr.remembered::<Value>() {
            return value.clone();
        }
        let (outer, faults) = (self.current.replace(expr), self.faults.len());
        let value = match expr.kind() {
            ExprKind::Access { .. }
            | ExprKind::Call(_)
            | ExprKind::For(_)
            | ExprKind::Conditional { .. } => self.reuse_or_compute(expr),
            _ => self.compute(expr),
        };
        let value = self.within_limits(value, expr);
        self.current = outer;
        if expr.is_literal() && self.faults.len() == faults && value.is_known() {
            expr.remember(value.clone());
        }
        value
    }

    /// Refuses a value that `expr` has built, if nothing could walk it.
    fn within_limits(&mut self, value: Value, expr: &Expr) -> Value {
        use ExprKind::{Call, For, Object, Tuple};
        if !matches!(expr.kind(), Tuple(_) | Object { .. } | For(_) | Call(_)) {
            return value;
        }
        let detail = if value.depth() > MAX_NESTING {
            format!("A value may nest {MAX_NESTING} levels deep.")
        } else if value.bulk() > MAX_BULK {
            format!(
                "A value may hold {MAX_BULK} values in all, where each 16 bytes of text count as \
                 one. Look for values that each repeat the one before."
            )
        } else {
            return value;
        };
        self.settled.error(expr.span(), "Value too large", detail);
        Value::dynamic()
    }

    fn compute(&mut self, expr: &'a Expr) -> Value {
        match expr.kind() {
            ExprKind::Null => Value::null(Type::Dynamic),
            ExprKind::Bool(value) => Value::bool(*value),
            ExprKind::Number(text) => self.number(text, expr.span()),
            ExprKind::String(text) => Value::string(text.clone()),
            ExprKind::JsonString(string) => self.json_string(string),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::TemplateFor(each) => self.template_for(each),
            ExprKind::Interpolation(inner) | ExprKind::Parentheses(inner) => self.value(inner),
            ExprKind::Tuple(items) => {
                Value::tuple(items.iter().map(|item| self.value(item)).collect())
            }
            ExprKind::Object { items, is_json } => self.object(items, *is_json),
            ExprKind::BareKey(name) => self.bare_key(name),
            ExprKind::Traversal(traversal) => self.reference(traversal),
            ExprKind::Access { source, accessors } => self.access(source, accessors),
            ExprKind::Call(call) => self.call(call, expr.span()),
            ExprKind::Unary { op, operand } => self.unary(*op, operand),
            ExprKind::Binary { first, rest } => self.binary(first, rest),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise)
            }
            ExprKind::For(each) => self.for_expression(each),
            ExprKind::Invalid => Value::dynamic(),
        }
    }

    fn number(&mut self, text: &str, span: Span) -> Value {
        Number::parse(text).map(Value::number).unwrap_or_else(|| {
            self.fail(span, "Number out of range", |_| {
                "This number's exponent is too large.".into()
            })
        })
    }

    /// The value that a traversal starts with, and the steps that remain.
    fn start<'t>(
        &self,
        traversal: &'t Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, &'t [TraversalStep]), Reported> {
        let local = self.locals.iter().rev().find(|(name, _)| **name == traversal.root);
        let (value, used) = match (local, self.scope) {
            (Some((_, value)), _) => (value.clone(), 0),
            (None, Some(scope)) => scope.lookup(traversal, diags)?,
            (None, None) => return Err(refuse_reference(traversal, diags)),
        };
        Ok((value, &traversal.steps[used..]))
    }

    fn reference(&mut self, traversal: &Traversal) -> Value {
        let mut settled = std::mem::take(&mut self.settled);
        let start = self.start(traversal, &mut settled);
        self.settled = settled;
        match start {
            Ok((value, steps)) => self.steps(value, steps),
            Err(Reported) => Value::dynamic(),
        }
    }
}

/// A value's kind with its article, as in "a list of string". It names no key or attribute.
fn kind_of(value: &Value) -> String {
    if value.is_null() { "null".to_owned() } else { with_article(value.ty_ref()) }
}

fn with_article(ty: &Type) -> String {
    let name = ty.friendly_name();
    format!("{} {name}", if name.starts_with('o') { "an" } else { "a" })
}
