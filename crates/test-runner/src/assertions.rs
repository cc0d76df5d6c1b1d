//! `assert` blocks.

use std::sync::Arc;

use terrane_config::{Condition, Module};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span, did_you_mean};
use terrane_engine::{Console, Inputs};
use terrane_expr::{Environment, Function, Scope, evaluate, explain};
use terrane_plan::report::{Finding, Status};
use terrane_syntax::{BinaryOp, Dialect, Expr, ExprKind, Traversal};
use terrane_value::{Str, Value};

use crate::variables::{TestScope, member};

/// The module under test as a run left it, with its outputs and the names of the test file.
pub struct Outcome<'o> {
    pub console: &'o Console<'o>,
    pub module: &'o Module,
    pub inputs: &'o Inputs,
    pub test: TestScope<'o>,
    pub environment: Environment,
}

impl Outcome<'_> {
    pub fn outputs(&self) -> Value {
        let names = self.module.outputs.keys();
        Value::object(names.filter_map(|name| Some((name.clone(), self.console.output(name)?))))
    }

    fn output(&self, name: &Str, at: Span, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let value = self.console.output(name).ok_or_else(|| {
            let hint = did_you_mean(name, self.module.outputs.keys());
            let detail = format!("The module under test has no output {name:?}.{hint}");
            diags.error(at, "Reference to undeclared output value", detail)
        })?;
        // OpenTofu reads outputs from the state, where an unknown one is null.
        let is_stored = self.environment.dialect() == Dialect::OpenTofu;
        Ok(if is_stored { value.unknown_as_null() } else { value })
    }

    /// A variable that failed its validation has no value in the module.
    fn as_given(&self, name: &Str) -> Option<Value> {
        let variable = self.module.variables.get(name)?;
        let given =
            self.inputs.get(name).map(|input| &input.value).or(variable.default.as_ref())?;
        variable.constraint.apply(&given.with_marks(variable.marks())).ok()
    }
}

impl Scope for Outcome<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        match (traversal.root.as_str(), member(traversal)) {
            ("output", Some(name)) => Ok((self.output(name, traversal.span, diags)?, 1)),
            ("var", Some(name)) if self.module.variables.contains_key(name) => {
                let (value, steps) = self.console.lookup(traversal, diags)?;
                let given = (!value.is_known()).then(|| self.as_given(name)).flatten();
                let marks =
                    self.inputs.get(name).map(|input| input.value.marks()).unwrap_or_default();
                Ok((given.unwrap_or(value).with_marks(marks), steps))
            }
            ("var" | "run", _) => self.test.lookup(traversal, diags),
            _ => self.console.lookup(traversal, diags),
        }
    }

    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        self.console.provider_function(name, span, diags)
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }
}

/// `summary` is that of the error for a false condition.
pub fn judge(rule: &Condition, summary: &str, scope: &dyn Scope) -> (Status, Vec<Finding>) {
    let mut diags = Diagnostics::default();
    let failure = failure(rule, summary, scope, &mut diags);
    let status = match &failure {
        Ok(None) => Status::Pass,
        Ok(Some(_)) => Status::Fail,
        Err(Reported) => Status::Error,
    };
    (status, diags.into_iter().map(Finding::from).chain(failure.ok().flatten()).collect())
}

fn failure(
    rule: &Condition,
    summary: &str,
    scope: &dyn Scope,
    diags: &mut Diagnostics,
) -> Result<Option<Finding>, Reported> {
    let (result, message) = rule.evaluate(scope, diags)?;
    let error = |summary: &str, detail: &str| {
        Diagnostic::error(summary, detail)
            .at(rule.condition.span())
            .with_values(explain(&rule.condition, scope))
    };
    match result.as_bool() {
        Some(true) => Ok(None),
        None if result.is_null() => Err(diags.fail(error(
            "Invalid condition result",
            "The condition is null. It must be either true or false.",
        ))),
        None => {
            let detail = "This condition needs a value that the run did not settle. After command = plan, \
                          apply instead, or give the value in an override with override_during = plan.";
            Err(diags.fail(error("Unknown condition value", detail)))
        }
        Some(false) => {
            let is_secret = !message.marks().is_empty();
            diags.extend(is_secret.then(|| rule.secret_message(terrane_diag::Severity::Warning)));
            let text = message.as_str().filter(|_| !is_secret).map_or("", |text| text.trim());
            Ok(Some(Finding {
                diagnostic: error(summary, text),
                sides: sides(&rule.condition, scope),
            }))
        }
    }
}

fn sides(condition: &Expr, scope: &dyn Scope) -> Option<[Value; 2]> {
    match condition.as_native()?.kind() {
        ExprKind::Parentheses(inner) | ExprKind::Interpolation(inner) => sides(inner, scope),
        ExprKind::Binary { first, rest } => {
            let [(BinaryOp::Equal, second)] = &rest[..] else { return None };
            Some([first, second].map(|side| evaluate(side, scope, &mut Diagnostics::default())))
        }
        _ => None,
    }
}
