//! Conditionals: both results decide the type, but only the chosen one can fail.

use terrane_syntax::Expr;
use terrane_value::{Bound, Number, Refinement, Type, Value, convert, unify};

use super::{Evaluator, kind_of, with_article};

/// The type that both results convert to. It is dynamic while either type is still open.
fn common_type(a: &Value, b: &Value) -> Option<Type> {
    let is_bare_null =
        |value: &Value| value.is_null() && value.is_untyped() && value.marks().is_empty();
    Some(match (a, b) {
        (null, other) | (other, null) if is_bare_null(null) => other.ty(),
        _ if a.is_untyped() || b.is_untyped() => Type::Dynamic,
        _ if a.ty_ref() == b.ty_ref() => a.ty(),
        _ => unify(&[a.ty(), b.ty()])?,
    })
}

/// What is certain about a value, whether or not it is known.
fn range_of(value: &Value) -> Refinement {
    if value.is_null() {
        return Refinement::default();
    }
    value.refinement().cloned().unwrap_or_else(|| {
        let exact = value.as_number().cloned().map(Bound::inclusive);
        // The peers set no bounds on a set whose unknown elements may merge.
        let (min_length, max_length) = match value.length_range() {
            (min, max) if max == Some(min) => (min, max),
            _ => (0, None),
        };
        Refinement {
            lower: exact.clone(),
            upper: exact,
            min_length,
            max_length,
            ..Refinement::not_null()
        }
    })
}

fn outer_bound(
    a: Option<Bound>,
    b: Option<Bound>,
    is_outside: fn(&Number, &Number) -> bool,
) -> Option<Bound> {
    let (a, b) = (a?, b?);
    Some(if is_outside(&a.value, &b.value) || a.value == b.value && a.inclusive { a } else { b })
}

/// An unknown value that will turn out to be one of the two.
fn either(a: &Value, b: &Value, ty: Type) -> Value {
    if a.is_null() && b.is_null() {
        return Value::null(ty);
    }
    let same_type = a.ty_ref() == b.ty_ref();
    let (a, b) = (range_of(a), range_of(b));
    let mut range = Refinement { not_null: a.not_null && b.not_null, ..Refinement::default() };
    if same_type {
        range.lower = outer_bound(a.lower, b.lower, Number::lt);
        range.upper = outer_bound(a.upper, b.upper, Number::gt);
        range.min_length = a.min_length.min(b.min_length);
        range.max_length = a.max_length.zip(b.max_length).map(|(a, b)| a.max(b));
    }
    Value::refined(ty, range)
}

/// Where two types first disagree. Attribute names are left out unless `names_allowed`.
fn describe_mismatch(a: &Type, b: &Type, names_allowed: bool) -> String {
    let disagree = |a: &Type, b: &Type| unify(&[a.clone(), b.clone()]).is_none();
    let inside =
        |place: String, a, b| format!("{place}, {}", describe_mismatch(a, b, names_allowed));
    match (a, b) {
        (Type::Object(a), Type::Object(b)) if names_allowed => {
            for (has, lacks, result) in [(a, b, "true"), (b, a, "false")] {
                if let Some(name) = has.names().iter().find(|name| lacks.get(name).is_none()) {
                    return format!("only the {result} result has the attribute {name:?}");
                }
            }
            let mut pairs = a.iter().zip(b.types());
            if let Some(((name, a), b)) = pairs.find(|((_, a), b)| disagree(a, b)) {
                return inside(format!("in attribute {name:?}"), a, b);
            }
        }
        (Type::Tuple(a), Type::Tuple(b)) if names_allowed && a.len() != b.len() => {
            let lengths = format!("the tuples have {} and {} elements", a.len(), b.len());
            return format!("{lengths}, and these have no type in common");
        }
        _ if std::mem::discriminant(a) == std::mem::discriminant(b) => {
            if let Some((a, b)) =
                a.children().iter().zip(b.children()).find(|(a, b)| disagree(a, b))
            {
                return inside("in an element".to_owned(), a, b);
            }
        }
        _ => {}
    }
    format!("the true result is {} and the false result is {}", with_article(a), with_article(b))
}

const INCONSISTENT: &str = "Inconsistent conditional result types";

impl<'a> Evaluator<'a> {
    pub(super) fn conditional(
        &mut self,
        condition: &'a Expr,
        then: &'a Expr,
        otherwise: &'a Expr,
    ) -> Value {
        let ((yes, yes_faults), (no, no_faults)) = (self.attempt(then), self.attempt(otherwise));
        let Some(ty) = common_type(&yes, &no) else {
            return self.fail(then.span().to(otherwise.span()), INCONSISTENT, move |disclosure| {
                let is_open =
                    disclosure.allows_unmarked() && (yes.deep_marks() | no.deep_marks()).is_empty();
                let mismatch = describe_mismatch(yes.ty_ref(), no.ty_ref(), is_open);
                format!("Both results must convert to one type, but {mismatch}.")
            });
        };
        let test = self.value(condition);
        let marks = test.marks() | yes.marks() | no.marks();
        if !test.is_known() {
            return either(&yes, &no, ty).with_marks(marks);
        }
        let (expr, chosen, faults) =
            match self.condition(condition, &test).and_then(|test| test.as_bool()) {
                Some(true) => (then, yes, yes_faults),
                Some(false) => (otherwise, no, no_faults),
                None => return Value::unknown(ty),
            };
        self.faults.extend(faults);
        self.work += chosen.children().len();
        let converted = convert(&chosen, &ty).unwrap_or_else(|error| {
            self.blame(expr, INCONSISTENT, move |disclosure| match disclosure.allows_unmarked() {
                true => format!("This result does not convert to the type of the other: {error}."),
                false => "This result does not convert to the type of the other.".to_owned(),
            });
            Value::unknown(ty)
        });
        converted.with_marks(marks)
    }

    /// The value of a condition as a bool, perhaps unknown, or nothing after a fault.
    pub(super) fn condition(&mut self, expr: &'a Expr, value: &Value) -> Option<Value> {
        let converted = convert(value, &Type::Bool).ok().filter(|value| !value.is_null());
        if converted.is_none() {
            let value = value.clone();
            self.blame(expr, "Invalid condition", move |_| {
                let kind = kind_of(&value);
                format!("A condition must be true or false, but this is {kind}. Compare it with something, using == or !=.")
            });
        }
        converted
    }
}
