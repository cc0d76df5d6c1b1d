//! Tests of evaluation through the crate's public interface.

mod errors;
mod recorded;
mod scaling;

use std::cell::Cell;
use std::collections::BTreeMap;

use terrane_diag::{Diagnostics, Reported, Secrecy, Sources};
use terrane_expr::{Environment, Phase, Scope, evaluate};
use terrane_syntax::{Dialect, Expr, StepKey, Traversal, parse_file};
use terrane_value::{Str, Value};

/// A scope of `local.NAME` values.
struct Locals {
    environment: Environment,
    values: BTreeMap<Str, Value>,
    lookups: Cell<usize>,
}

impl Locals {
    /// Evaluates each argument of `definitions` in turn.
    fn new(definitions: &str) -> Self {
        let environment = Environment::new(Dialect::Terraform, Phase::Validate, Sources::default());
        let mut locals = Self { environment, values: BTreeMap::new(), lookups: Cell::new(0) };
        for (name, expr) in locals.parse_arguments(definitions) {
            locals.values.insert(name, locals.value(&expr));
        }
        locals
    }

    fn parse_arguments(&self, text: &str) -> Vec<(Str, Expr)> {
        let file = self.environment.sources().add("main.tf", text.into(), Secrecy::Quotable);
        let mut diags = Diagnostics::default();
        let attributes = parse_file(&file, &mut diags).attributes(&mut diags);
        assert!(diags.is_empty(), "{text}: {diags:?}");
        attributes.into_iter().map(|attribute| (attribute.name, attribute.expr)).collect()
    }

    fn parse(&self, expression: &str) -> Expr {
        self.parse_arguments(&format!("x = {expression}\n")).remove(0).1
    }

    fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        let mut diags = Diagnostics::default();
        let value = evaluate(expr, self, &mut diags);
        if diags.is_empty() { Ok(value) } else { Err(diags) }
    }

    fn value(&self, expr: &Expr) -> Value {
        self.evaluate(expr).unwrap()
    }

    fn errors(&self, expression: &str) -> Diagnostics {
        self.evaluate(&self.parse(expression)).expect_err(expression)
    }
}

impl Scope for Locals {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        self.lookups.set(self.lookups.get() + 1);
        let found = match traversal.steps.first().map(|step| &step.key) {
            Some(StepKey::Attribute(name)) if traversal.root == "local" => self.values.get(name),
            _ => None,
        };
        let value = found.ok_or_else(|| diags.error(traversal.span, "Undeclared", ""))?;
        Ok((value.clone(), 1))
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }
}
