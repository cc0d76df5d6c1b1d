//! Errors found during evaluation. Most are dropped by `try` or a conditional, so a fault holds
//! only what is needed to write its message later.

use rustc_hash::FxHashSet;
use terrane_diag::{Diagnostic, Diagnostics, Span};
use terrane_syntax::Expr;
use terrane_value::{Str, Value};

use super::Evaluator;
use super::explain::brief;

/// The only way for a message to show a value.
#[derive(Clone, Copy)]
pub(super) struct Disclosure {
    veiled: bool,
}

impl Disclosure {
    /// Whether a value's content or keys may be shown.
    pub fn allows(self, value: &Value) -> bool {
        !self.veiled && value.marks().is_empty()
    }

    /// Whether text that came from unmarked values may be shown.
    pub fn allows_unmarked(self) -> bool {
        !self.veiled
    }

    pub fn show(self, value: &Value) -> String {
        if self.allows(value) { brief(value) } else { "(hidden)".to_owned() }
    }
}

pub(super) struct Fault<'a> {
    span: Span,
    summary: &'a str,
    detail: Box<dyn FnOnce(Disclosure) -> String + 'a>,
    disclosure: Disclosure,
    /// `try` and `can` let it through. An arm or an operand that is not used still drops it.
    is_firm: bool,
    /// The expression whose references explain the fault, and the `for` variables that it saw.
    expr: Option<&'a Expr>,
    locals: Vec<(&'a Str, Value)>,
}

impl Fault<'_> {
    pub fn into_diagnostic(self) -> Diagnostic {
        Diagnostic::error(self.summary, (self.detail)(self.disclosure)).at(self.span)
    }
}

impl<'a> Evaluator<'a> {
    /// Records a fault, and returns the unknown value that stands for the failed result.
    pub(super) fn fail(
        &mut self,
        span: Span,
        summary: &'a str,
        detail: impl FnOnce(Disclosure) -> String + 'a,
    ) -> Value {
        self.faults.push(Fault {
            span,
            summary,
            detail: Box::new(detail),
            disclosure: Disclosure { veiled: self.veiled },
            is_firm: false,
            expr: self.current,
            locals: self.locals.clone(),
        });
        Value::dynamic()
    }

    /// Puts the latest fault out of the reach of `try` and `can`.
    pub(super) fn make_firm(&mut self) {
        self.faults.last_mut().into_iter().for_each(|fault| fault.is_firm = true);
    }

    /// Whether the faults after the first `before` include one that the peers would have too.
    pub(super) fn may_catch(&self, before: usize) -> bool {
        self.faults[before..].iter().any(|fault| !fault.is_firm)
    }

    /// Like `fail`, for a fault that lies with one part of the current expression.
    pub(super) fn blame(
        &mut self,
        part: &'a Expr,
        summary: &'a str,
        detail: impl FnOnce(Disclosure) -> String + 'a,
    ) -> Value {
        let outer = self.current.replace(part);
        let value = self.fail(part.span(), summary, detail);
        self.current = outer;
        value
    }

    /// Evaluates an expression, and hands its faults to the caller to keep or drop.
    pub(super) fn attempt(&mut self, expr: &'a Expr) -> (Value, Vec<Fault<'a>>) {
        let before = self.faults.len();
        let value = self.value(expr);
        (value, self.faults.split_off(before))
    }

    /// Evaluates an expression, for a caller that has nothing to add if it fails.
    pub(super) fn sound_value(&mut self, expr: &'a Expr) -> Option<Value> {
        let before = self.faults.len();
        let value = self.value(expr);
        (self.faults.len() == before).then_some(value)
    }

    /// Writes the messages. What a loop repeats is reported once.
    pub(super) fn report(mut self, diags: &mut Diagnostics) {
        let mut seen = FxHashSet::default();
        let settled = std::mem::take(&mut self.settled).into_iter();
        diags.extend(settled.filter(|item| seen.insert((item.span, item.summary.clone()))));
        let mut seen = FxHashSet::default();
        for mut fault in std::mem::take(&mut self.faults) {
            if seen.insert((fault.span, fault.summary)) {
                self.locals = std::mem::take(&mut fault.locals);
                self.veiled = fault.disclosure.veiled;
                fault.disclosure.veiled |= fault.expr.is_some_and(|expr| self.reads_echo(expr));
                let notes = fault.expr.map(|expr| self.notes(expr)).unwrap_or_default();
                diags.push(fault.into_diagnostic().with_values(notes));
            }
        }
    }
}
