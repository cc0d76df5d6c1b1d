//! Reuses the result of a costly part of an expression while its references stay the same.
//!
//! In `element(aws_subnet.a[*].id, count.index)` each of N instances would otherwise run the same
//! splat over N elements. The same goes for the invariant parts of a `for`'s body.

use std::mem::discriminant;

use parking_lot::Mutex;
use terrane_diag::Diagnostics;
use terrane_syntax::{Expr, Free, Traversal};
use terrane_value::{Data, Value};

use super::access::static_step;
use super::call::unqualified;
use super::{Evaluator, is_impure};

/// Below this many elements, computing again is as quick as checking.
const WORTHWHILE_WORK: usize = 32;

/// The latest costly results of an expression, with the values of its references at the time.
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

impl<'a> Evaluator<'a> {
    pub(super) fn reuse_or_compute(&mut self, expr: &'a Expr) -> Value {
        let latest = expr.remembered::<Latest>();
        let inputs = latest.map(|_| self.inputs(expr));
        if let (Some(latest), Some(Some(inputs))) = (latest, &inputs) {
            let entries = latest.0.lock();
            for (previous, result) in entries.iter().flatten() {
                if previous.iter().zip(inputs).all(|(a, b)| is_identical(a, b)) {
                    return result.clone();
                }
            }
        }
        let before = (self.work, self.faults.len(), self.settled.len());
        let result = self.compute(expr);
        if self.work - before.0 >= WORTHWHILE_WORK
            && (self.faults.len(), self.settled.len()) == (before.1, before.2)
            && let Some(inputs) = inputs.unwrap_or_else(|| self.inputs(expr))
        {
            let entry = Some((inputs, result.clone()));
            match latest {
                Some(latest) => {
                    let mut entries = latest.0.lock();
                    *entries = [entry, entries[0].take()];
                }
                None => expr.remember(Latest(Mutex::new([entry, None]))),
            }
        }
        result
    }

    /// The value of each reference, if the result depends on nothing else.
    fn inputs(&self, expr: &Expr) -> Option<Vec<Value>> {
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
