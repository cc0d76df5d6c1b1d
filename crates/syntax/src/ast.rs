//! The expression tree. Chains of operators and accessors are flat, so its depth is bounded by
//! [`MAX_NESTING`](crate::MAX_NESTING).

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use terrane_diag::Span;

use crate::{JsonString, Str};

#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    span: Span,
    is_literal: bool,
    memo: OnceLock<Box<dyn Any + Send + Sync>>,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    /// As written.
    Number(Str),
    /// A string or heredoc with no sequences in it, or a literal part of a template.
    String(Str),
    /// A string in JSON: a template when evaluated, but static analysis may read it otherwise.
    JsonString(JsonString),
    /// Parts that are converted to strings and joined. `%{ if }` is a `Conditional` part.
    Template(Box<[Expr]>),
    /// `"${a}"`, which has the value of `a` whatever its type.
    Interpolation(Expr),
    /// `%{ for }`: the `value` is a template, and the results are joined.
    TemplateFor(Box<For>),
    Tuple(Box<[Expr]>),
    /// In JSON a repeated key is an error; in native syntax the last one wins.
    Object {
        items: Box<[ObjectItem]>,
        is_json: bool,
    },
    /// An object key without quotes or parentheses: a name, not a reference.
    BareKey(Traversal),
    Traversal(Traversal),
    /// What follows a term, beyond the static steps that a `Traversal` holds.
    Access {
        source: Expr,
        accessors: Box<[Accessor]>,
    },
    Call(Call),
    Unary {
        op: UnaryOp,
        operand: Expr,
    },
    /// Operators of one precedence, applied from left to right.
    Binary {
        first: Expr,
        rest: Box<[(BinaryOp, Expr)]>,
    },
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    For(Box<For>),
    Parentheses(Expr),
    /// Stands where a syntax error was reported.
    Invalid,
}

#[derive(Clone, Debug)]
pub struct ObjectItem {
    pub key: Expr,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Accessor {
    Step(TraversalStep),
    /// `[key]`; the span covers the brackets.
    Index {
        key: Expr,
        span: Span,
    },
    /// `[*]` or `.*` at `span`, with what is applied to each element.
    Splat {
        each: Box<[Accessor]>,
        span: Span,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    /// With its namespace, as in `provider::aws::arn_parse`.
    pub name: Str,
    pub name_span: Span,
    pub arguments: Box<[Expr]>,
    /// Whether `...` follows the last argument.
    pub expands_last: bool,
}

/// `for key, value in collection`.
#[derive(Clone, Debug)]
pub struct ForHead {
    pub key_name: Option<Str>,
    pub value_name: Str,
    pub collection: Expr,
}

#[derive(Clone, Debug)]
pub struct For {
    pub head: ForHead,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether `...` gathers the values of equal keys.
    pub groups: bool,
    pub condition: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl BinaryOp {
    /// Higher binds tighter.
    pub(crate) fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal | Self::NotEqual => 2,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 3,
            Self::Add | Self::Subtract => 4,
            Self::Multiply | Self::Divide | Self::Remainder => 5,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

/// A name and the static steps after it: `a.b[0]["k"]`.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Str,
    pub root_span: Span,
    pub steps: Box<[TraversalStep]>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct TraversalStep {
    pub key: StepKey,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StepKey {
    Attribute(Str),
    String(Str),
    /// As written.
    Number(Str),
}

impl Traversal {
    pub(crate) fn of_name(root: Str, span: Span) -> Self {
        Self { root, root_span: span, steps: Box::default(), span }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| step.key.fmt(f))
    }
}

impl fmt::Display for StepKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(name) => write!(f, ".{name}"),
            Self::String(key) => write!(f, "[{key:?}]"),
            Self::Number(index) => write!(f, "[{index}]"),
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        let is_literal = match &kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => true,
            ExprKind::JsonString(string) => string.is_plain(),
            ExprKind::BareKey(name) => name.steps.is_empty(),
            ExprKind::Tuple(items) => items.iter().all(Expr::is_literal),
            ExprKind::Object { items, .. } => {
                items.iter().all(|item| item.key.is_literal() && item.value.is_literal())
            }
            _ => false,
        };
        Self(Arc::new(Node { kind, span, is_literal, memo: OnceLock::new() }))
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    /// Whether this is plain data: literals, perhaps in tuples and objects.
    pub fn is_literal(&self) -> bool {
        self.0.is_literal
    }

    /// What [`remember`](Self::remember) stored. The evaluator keeps the values of literals here.
    pub fn remembered<T: Any>(&self) -> Option<&T> {
        self.0.memo.get()?.downcast_ref()
    }

    /// Stores a value with this expression and its clones, unless one is there already.
    pub fn remember<T: Any + Send + Sync>(&self, value: T) {
        self.0.memo.get_or_init(|| Box::new(value));
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}
