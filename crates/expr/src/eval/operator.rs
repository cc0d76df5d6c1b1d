//! Unary and binary operators.

use terrane_diag::Span;
use terrane_syntax::{BinaryOp, Expr, UnaryOp};
use terrane_value::{ArithmeticError, Data, Number, Type, Value, convert};

use super::{Evaluator, kind_of, with_article};

/// The type that an operator converts its operands to, and the type of its result.
fn signature(op: BinaryOp) -> (Type, Type) {
    use BinaryOp::*;
    match op {
        Or | And => (Type::Bool, Type::Bool),
        Equal | NotEqual => (Type::Dynamic, Type::Bool),
        Less | LessOrEqual | Greater | GreaterOrEqual => (Type::Number, Type::Bool),
        Add | Subtract | Multiply | Divide | Remainder => (Type::Number, Type::Number),
    }
}

fn truth(known: Option<bool>) -> Value {
    known.map_or_else(|| Value::unknown_not_null(Type::Bool), Value::bool)
}

/// The least and the greatest that a number may turn out to be, where it has such limits.
fn limits(value: &Value) -> (Option<&Number>, Option<&Number>) {
    match value.refinement() {
        Some(known) => (
            known.lower.as_ref().map(|bound| &bound.value),
            known.upper.as_ref().map(|bound| &bound.value),
        ),
        None => (value.as_number(), value.as_number()),
    }
}

fn is_less(left: &Value, right: &Value) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return Some(left < right);
    }
    match (limits(left), limits(right)) {
        ((_, Some(most)), (Some(least), _)) if most < least => Some(true),
        ((Some(least), _), (_, Some(most))) if least > most => Some(false),
        _ => None,
    }
}

fn is_less_or_equal(left: &Value, right: &Value) -> Option<bool> {
    match (is_less(left, right), left.equals(right).as_bool()) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (Some(false), Some(false)) => Some(false),
        _ => None,
    }
}

/// Applies an operator to operands of the right type, of which only `==` and `!=` may get nulls.
fn apply(op: BinaryOp, left: &Value, right: &Value) -> Result<Value, ArithmeticError> {
    let arithmetic = |operation: fn(&Number, &Number) -> Result<Number, ArithmeticError>| match (
        left.as_number(),
        right.as_number(),
    ) {
        (Some(left), Some(right)) => operation(left, right).map(Value::number),
        _ => Ok(Value::unknown_not_null(Type::Number)),
    };
    let bools = left.as_bool().zip(right.as_bool());
    Ok(truth(match op {
        BinaryOp::Or => bools.map(|(left, right)| left || right),
        BinaryOp::And => bools.map(|(left, right)| left && right),
        BinaryOp::Equal => left.equals(right).as_bool(),
        BinaryOp::NotEqual => left.equals(right).as_bool().map(|equal| !equal),
        BinaryOp::Less => is_less(left, right),
        BinaryOp::Greater => is_less(right, left),
        BinaryOp::LessOrEqual => is_less_or_equal(left, right),
        BinaryOp::GreaterOrEqual => is_less_or_equal(right, left),
        BinaryOp::Add => return arithmetic(Number::add),
        BinaryOp::Subtract => return arithmetic(Number::sub),
        BinaryOp::Multiply => return arithmetic(Number::mul),
        BinaryOp::Divide => return arithmetic(Number::div),
        BinaryOp::Remainder => return arithmetic(Number::rem),
    }))
}

/// The operand that settles `&&` or `||`, or may yet do so. Only its errors count.
enum Decider {
    Left,
    Right,
}

/// The result of `&&` or `||` when one operand is enough. Here a null counts as false.
fn short_circuit(
    op: BinaryOp,
    left: &Value,
    right: &Value,
    left_failed: bool,
) -> Option<(Decider, Value)> {
    let decisive = match op {
        BinaryOp::Or => true,
        BinaryOp::And => false,
        _ => return None,
    };
    let decides =
        |value: &Value| value.is_known().then(|| value.as_bool().unwrap_or(false) == decisive);
    match (decides(left), decides(right)) {
        (Some(true), _) => Some((Decider::Left, Value::bool(decisive))),
        (_, Some(true)) => Some((Decider::Right, Value::bool(decisive))),
        (Some(false), Some(false)) => None,
        (None, None) if left_failed => None,
        (None, _) => Some((Decider::Left, truth(None))),
        (_, None) => Some((Decider::Right, truth(None))),
    }
}

/// A value, its place, and the number of faults from before it was computed.
struct Operand {
    value: Value,
    span: Span,
    faults_before: usize,
}

impl<'a> Evaluator<'a> {
    fn operand(&mut self, expr: &'a Expr) -> Operand {
        let faults_before = self.faults.len();
        Operand { value: self.value(expr), span: expr.span(), faults_before }
    }

    fn convert_operand(
        &mut self,
        operand: &Operand,
        ty: &Type,
        symbol: &'static str,
    ) -> Option<Value> {
        if ty.is_dynamic() {
            return Some(operand.value.clone());
        }
        convert(&operand.value, ty).map_err(|_| self.wrong_operand(operand, ty, symbol)).ok()
    }

    fn wrong_operand(&mut self, operand: &Operand, ty: &Type, symbol: &'static str) {
        let (value, ty) = (operand.value.clone(), ty.clone());
        self.fail(operand.span, "Invalid operand", move |_| {
            let advice = match value.data() {
                Data::String(_) if symbol == "+" => {
                    " To join strings, use a template: \"${a}${b}\"."
                }
                Data::List(_) | Data::Tuple(_) if symbol == "+" => " To join lists, call concat().",
                _ => "",
            };
            format!(
                "{symbol} needs {}, but this is {}.{advice}",
                with_article(&ty),
                kind_of(&value)
            )
        });
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a Expr) -> Value {
        let (ty, symbol) = match op {
            UnaryOp::Negate => (Type::Number, "-"),
            UnaryOp::Not => (Type::Bool, "!"),
        };
        let operand = self.operand(operand);
        let value = self.convert_operand(&operand, &ty, symbol);
        let Some(value) = value.filter(|_| self.faults.len() == operand.faults_before) else {
            return Value::unknown(ty);
        };
        let result = match value.data() {
            Data::Bool(value) => Value::bool(!value),
            Data::Number(number) => Value::number(number.neg()),
            Data::Null(_) => {
                self.wrong_operand(&operand, &ty, symbol);
                return Value::unknown(ty);
            }
            // The peers drop the marks of an unknown here, which shows in a plan.
            _ => return Value::unknown_not_null(ty),
        };
        result.with_marks(value.marks())
    }

    pub(super) fn binary(&mut self, first: &'a Expr, rest: &'a [(BinaryOp, Expr)]) -> Value {
        let mut left = self.operand(first);
        for (op, right) in rest {
            let right = self.operand(right);
            left.value = self.combine(*op, &left, &right);
            left.span = left.span.to(right.span);
        }
        left.value
    }

    fn combine(&mut self, op: BinaryOp, left: &Operand, right: &Operand) -> Value {
        let (takes, gives) = signature(op);
        let converted =
            [left, right].map(|operand| self.convert_operand(operand, &takes, op.symbol()));
        let [Some(a), Some(b)] = converted else { return Value::unknown(gives) };
        let marks = a.marks() | b.marks();
        let left_faults = left.faults_before..right.faults_before;
        if let Some((decider, value)) = short_circuit(op, &a, &b, !left_faults.is_empty()) {
            match decider {
                Decider::Left => self.faults.truncate(right.faults_before),
                Decider::Right => _ = self.faults.drain(left_faults),
            }
            return value.with_marks(marks);
        }
        if self.faults.len() > left.faults_before {
            return Value::unknown(gives).with_marks(marks);
        }
        if let Some(null) = [left, right].into_iter().find(|side| side.value.is_null())
            && !takes.is_dynamic()
        {
            self.wrong_operand(null, &takes, op.symbol());
            return Value::unknown(gives);
        }
        match apply(op, &a, &b) {
            Ok(value) => value.with_marks(a.deep_marks() | b.deep_marks()),
            Err(error) => {
                let detail = move |_| format!("This has no result: {error}.");
                self.fail(left.span.to(right.span), "Operation failed", detail);
                Value::unknown(gives)
            }
        }
    }
}
