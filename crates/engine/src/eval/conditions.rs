//! Validations, preconditions, postconditions and assertions.

use terrane_addr::ResourceInstance;
use terrane_config::Condition;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Severity, Span, without_errors};
use terrane_expr::{Phase, explain};
use terrane_plan::Vertex;
use terrane_state::CheckStatus;
use terrane_value::Value;

use super::ModuleScope;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gravity {
    /// A failure is an error, and holds back what depends on the object.
    Blocking,
    /// A failure is a warning, because the run does not change the object.
    Advisory,
    /// As advisory, and it is worth a warning that the answer is not known yet.
    Assertion,
}

/// The conditions of one kind on one object.
pub struct Rules<'r> {
    vertex: Vertex,
    summary: &'static str,
    conditions: &'r [Condition],
    gravity: Gravity,
    instance: Option<&'r ResourceInstance>,
    /// Where a failure points, if not at the condition.
    blame: Option<Span>,
}

impl<'r> Rules<'r> {
    pub fn new(vertex: Vertex, summary: &'static str, conditions: &'r [Condition]) -> Self {
        Rules {
            vertex,
            summary,
            conditions,
            gravity: Gravity::Blocking,
            instance: None,
            blame: None,
        }
    }

    pub fn with_gravity(self, gravity: Gravity) -> Self {
        Rules { gravity, ..self }
    }

    pub fn on(self, instance: &'r ResourceInstance) -> Self {
        Rules { instance: Some(instance), ..self }
    }

    pub fn blaming(self, span: Span) -> Self {
        Rules { blame: Some(span), ..self }
    }

    /// Evaluates all the conditions, and records their results.
    pub fn check(&self, scope: &ModuleScope, diags: &mut Diagnostics) -> Result<(), Reported> {
        if self.conditions.is_empty() {
            return Ok(());
        }
        let run = scope.run;
        let object = match self.instance {
            Some(instance) => instance.to_string(),
            None => run.blueprint().graph[self.vertex].address(&scope.frame.addr),
        };
        without_errors(diags, |diags| {
            for rule in self.conditions {
                let (status, message) =
                    self.judge(rule, &object, scope, diags).unwrap_or((CheckStatus::Error, None));
                run.checks.record(self.vertex, &object, status, message);
            }
        })
    }

    /// As in the peers, this is an error only in a variable's validation.
    fn secret_message(&self, rule: &Condition) -> Diagnostic {
        let severity = if self.blame.is_some() { Severity::Error } else { Severity::Warning };
        rule.secret_message(severity)
    }

    fn judge(
        &self,
        rule: &Condition,
        object: &str,
        scope: &ModuleScope,
        diags: &mut Diagnostics,
    ) -> Result<(CheckStatus, Option<String>), Reported> {
        let (result, message) = rule.evaluate(scope, diags)?;
        if result.is_null() {
            let detail = "The condition is null. It must be either true or false.";
            return Err(diags.error(rule.condition.span(), "Invalid condition result", detail));
        }
        let diagnostic = |severity, summary, detail: String| {
            let span = self.blame.unwrap_or(rule.condition.span());
            let diagnostic = Diagnostic::new(severity, summary, detail).at(span);
            let diagnostic = diagnostic.with_values(explain(&rule.condition, scope));
            let diagnostic = self.instance.into_iter().fold(diagnostic, Diagnostic::about);
            scope.run.breaches.borrow_mut().push((diagnostic.clone(), object.to_owned()));
            diagnostic
        };
        match result.as_bool() {
            Some(true) => Ok((CheckStatus::Pass, None)),
            None => {
                if self.gravity == Gravity::Assertion
                    && matches!(scope.run.phase, Phase::Plan { .. })
                {
                    let detail = "The result of this condition will be known after apply.".into();
                    diags.push(diagnostic(
                        Severity::Warning,
                        "Check block assertion known after apply",
                        detail,
                    ));
                }
                Ok((CheckStatus::Unknown, None))
            }
            // The peers judge only variables and outputs while validating.
            Some(false)
                if scope.run.is_validating()
                    && (self.instance.is_some() || self.gravity == Gravity::Assertion) =>
            {
                Ok((CheckStatus::Unknown, None))
            }
            Some(false) => {
                if !message.marks().is_empty() {
                    diags.push(self.secret_message(rule));
                }
                let shown = displayable(&message);
                let mut detail = shown.clone().unwrap_or_else(|| {
                    "The condition is false, and has no message that can be shown.".into()
                });
                if self.blame.is_some() {
                    let place = scope.run.engine.project.sources.locate(rule.span);
                    detail += &format!("\n\nThis was checked by the validation rule at {place}.");
                }
                let blocking = self.gravity == Gravity::Blocking;
                let severity = if blocking { Severity::Error } else { Severity::Warning };
                diags.push(diagnostic(severity, self.summary, detail));
                Ok((CheckStatus::Fail, shown))
            }
        }
    }
}

fn displayable(message: &Value) -> Option<String> {
    let text = message.as_str().filter(|_| message.marks().is_empty())?.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
