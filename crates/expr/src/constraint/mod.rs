//! Type constraints, such as `list(object({ port = optional(number, 80) }))`.

mod defaults;
mod parse;

use defaults::Defaults;
use terrane_diag::Diagnostics;
use terrane_syntax::Expr;
use terrane_value::{PathError, Type, Value, convert};

#[derive(Clone, Debug)]
pub struct TypeConstraint {
    pub ty: Type,
    defaults: Option<std::sync::Arc<Defaults>>,
}

impl From<Type> for TypeConstraint {
    fn from(ty: Type) -> Self {
        Self { ty, defaults: None }
    }
}

impl TypeConstraint {
    pub fn any() -> Self {
        Type::Dynamic.into()
    }

    /// Reads an expression as a type. A faulty part is reported and read as `any`.
    pub fn parse(expr: &Expr, diags: &mut Diagnostics) -> Self {
        parse::constraint(expr, diags).unwrap_or_else(|_| Self::any())
    }

    /// Fills in the defaults of optional attributes, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, PathError> {
        convert(&self.with_defaults(value), &self.ty)
    }

    fn with_defaults(&self, value: &Value) -> Value {
        match &self.defaults {
            Some(defaults) => defaults.apply(value),
            None => value.clone(),
        }
    }
}
