//! Where an expression gets its references and provider functions from.

use std::sync::Arc;

use terrane_diag::{Diagnostics, Reported, Span};
use terrane_syntax::Traversal;
use terrane_value::Value;

use crate::{Environment, Function};

/// What a scope reports is final. As in the peers, a bad reference is an error even inside `try`
/// or in the arm of a conditional that is not taken.
pub trait Scope {
    /// The value that a traversal starts with, and how many of its steps that used up. The
    /// evaluator applies the rest, and `try` can catch their errors: leave an instance key that
    /// does not exist unused.
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported>;

    /// `provider::NAME::FUNCTION`, given the text after `provider::`.
    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        let detail =
            format!("provider::{name} cannot be called here, where no provider is running.");
        Err(diags.error(span, "Provider function not available", detail))
    }

    fn environment(&self) -> &Environment;
}

/// A scope with functions but no variables.
pub struct Constant<'a>(pub &'a Environment);

impl Scope for Constant<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        Err(refuse_reference(traversal, diags))
    }

    fn environment(&self) -> &Environment {
        self.0
    }
}

pub(crate) fn refuse_reference(traversal: &Traversal, diags: &mut Diagnostics) -> Reported {
    let detail = "This value must be a constant, so it cannot refer to anything. If it is meant \
                  as text, put it in quotes.";
    diags.error(traversal.span, "Variables not allowed", detail)
}

/// A scope with one more root name.
pub struct Bindings<'a> {
    pub parent: &'a dyn Scope,
    pub name: &'a str,
    pub value: Value,
}

impl Scope for Bindings<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        if traversal.root == self.name {
            Ok((self.value.clone(), 0))
        } else {
            self.parent.lookup(traversal, diags)
        }
    }

    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        self.parent.provider_function(name, span, diags)
    }

    fn environment(&self) -> &Environment {
        self.parent.environment()
    }
}
