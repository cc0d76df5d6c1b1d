//! Reuses the result of a costly part of an expression while its references stay the same.
//!
//! In `element(aws_subnet.a[*].id, count.index)` each of N instances would otherwise run the same
//! splat over N elements. The same goes for the invariant parts of a `for`'s body, and for
//! what validation has already worked out when a plan begins.

use std::mem::discriminant;

use parking_lot::Mutex;
use terrane_diag::Diagnostics;
use terrane_syntax::{Expr, ExprKind, Free, Traversal};
use terrane_value::{Data, Value};

use super::access::static_step;
use super::call::unqualified;
use super::{Evaluator, is_impure};

/// Below this many elements, computing again is as quick as checking.
const WORTHWHILE_WORK: usize = 32;
/// Likewise, in bytes to decode.
const WORTHWHILE_TEXT: usize = 256;

/// The latest costly results of an expression, with what each was made from.
/// There are two because an explanation evaluates it before and after a plan by turns.
struct Latest(Mutex<[Option<Entry>; 2]>);

type Entry = (Vec<Value>, Value);

/// Whether a function's result depends on anything but its arguments.
fn sees_outside(name: &str) -> bool {
    let name = unqualified(name);
    is_impure(name)
        || name.starts_with("file")
        || name.starts_with("provider::")
        || matches!(name, "plantimestamp" | "abspath" | "pathexpand")
}

/// A test that takes no longer for a large container: it must be the very same one.
fn is_identical(a: &Value, b: &Value) -> bool {
    if a.children().is_empty() {
        return a == b;
    }
    std::ptr::eq(a.children(), b.children())
        && a.marks() == b.marks()
        && discriminant(a.data()) == discriminant(b.data())
}

fn recall(expr: &Expr, inputs: &[Value]) -> Option<Value> {
    let entries = expr.remembered::<Latest>()?.0.lock();
    let fits = |previous: &[Value]| previous.iter().zip(inputs).all(|(a, b)| is_identical(a, b));
    entries.iter().flatten().find(|(previous, _)| fits(previous)).map(|(_, result)| result.clone())
}

fn keep(expr: &Expr, inputs: Vec<Value>, result: &Value) {
    let entry = Some((inputs, result.clone()));
    match expr.remembered::<Latest>() {
        Some(latest) => {
            let mut entries = latest.0.lock();
            *entries = [entry, entries[0].take()];
        }
        None => expr.remember(Latest(Mutex::new([entry, None]))),
    }
}

/// Such a call is known by its text and not by its references, as the text is usually a file that
/// is read afresh. Getting the very same value back lets all that is made from it be reused too.
fn is_decoding(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Call(call)
        if matches!(unqualified(&call.name), "csvdecode" | "jsondecode" | "yamldecode"))
}

impl<'a> Evaluator<'a> {
    /// Calls the function of the current expression, unless it has decoded this text before.
    pub(super) fn reuse_or_call<E>(
        &self,
        arguments: Vec<Value>,
        call: impl FnOnce(Vec<Value>) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let is_long = |text: &Value| text.as_str().is_some_and(|it| it.len() >= WORTHWHILE_TEXT);
        let is_costly =
            |expr: &&Expr| matches!(&arguments[..], [text] if is_long(text)) && is_decoding(expr);
        let Some(expr) = self.current.filter(is_costly) else { return call(arguments) };
        match recall(expr, &arguments) {
            Some(result) => Ok(result),
            None => call(arguments.clone()).inspect(|result| keep(expr, arguments, result)),
        }
    }

    pub(super) fn reuse_or_compute(&mut self, expr: &'a Expr) -> Value {
        let inputs = expr.remembered::<Latest>().map(|_| self.inputs(expr));
        if let Some(Some(inputs)) = &inputs
            && let Some(result) = recall(expr, inputs)
        {
            return result;
        }
        let before = (self.work, self.faults.len(), self.settled.len());
        let result = self.compute(expr);
        if self.work - before.0 >= WORTHWHILE_WORK
            && (self.faults.len(), self.settled.len()) == (before.1, before.2)
            && let Some(inputs) = inputs.unwrap_or_else(|| self.inputs(expr))
        {
            keep(expr, inputs, &result);
        }
        result
    }

    /// The value of each reference, if the result depends on nothing else.
    fn inputs(&self, expr: &Expr) -> Option<Vec<Value>> {
        if is_decoding(expr) {
            return None;
        }
        let mut inputs = Some(Vec::new());
        expr.visit_free(&mut |free| {
            inputs = inputs.take().and_then(|mut inputs| {
                match free {
                    Free::Call { name, .. } if self.scope.is_none() || sees_outside(name) => {
                        return None;
                    }
                    Free::Call { .. } => {}
                    Free::Traversal(traversal) => inputs.push(self.input(traversal)?),
                }
                Some(inputs)
            });
        });
        inputs
    }

    fn input(&self, traversal: &Traversal) -> Option<Value> {
        let mut diags = Diagnostics::default();
        let (start, steps) = self.start(traversal, &mut diags).ok()?;
        let value =
            steps.iter().try_fold(start, |value, step| static_step(&value, &step.key)).ok()?;
        // Equal numbers can differ in precision, and a number is usually the index that varies.
        (diags.is_empty() && !matches!(value.data(), Data::Number(_))).then_some(value)
    }
}
