//! Functions that configurations call as `provider::NAME::FUNCTION(…)`.

use terrane_provider::{FunctionError, FunctionParameter, FunctionSignature};
use terrane_value::{Str, Type, Value, convert};

use crate::Result;
use crate::call::context::guarded_now;

type Body = dyn Fn(&[Value]) -> Result<Value> + Send + Sync;

/// A pure function. Its arguments are known and not null.
#[must_use]
pub struct Function {
    pub(crate) signature: FunctionSignature,
    body: Box<Body>,
}

fn parameter(name: &str, ty: Type, doc: &str) -> FunctionParameter {
    let (name, description) = (name.into(), doc.into());
    FunctionParameter { name, ty, allow_null: false, allow_unknown: false, description }
}

impl Function {
    pub fn new(
        returns: Type,
        body: impl Fn(&[Value]) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        let signature = FunctionSignature {
            parameters: Vec::new(),
            variadic: None,
            returns,
            summary: Str::new(),
            description: Str::new(),
            deprecation_message: Str::new(),
        };
        Self { signature, body: Box::new(body) }
    }

    pub fn doc(mut self, text: &str) -> Self {
        self.signature.summary = text.split_inclusive(". ").next().unwrap_or(text).trim().into();
        self.signature.description = text.into();
        self
    }

    pub fn parameter(mut self, name: &str, ty: Type, doc: &str) -> Self {
        self.signature.parameters.push(parameter(name, ty, doc));
        self
    }

    /// Takes any number of further arguments.
    pub fn variadic(mut self, name: &str, ty: Type, doc: &str) -> Self {
        self.signature.variadic = Some(parameter(name, ty, doc));
        self
    }

    pub(crate) fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError> {
        let arguments: Vec<_> = arguments.iter().map(Value::unmarked_deep).collect();
        guarded_now(|| Ok(convert(&(self.body)(&arguments)?, &self.signature.returns)?)).map_err(
            |error| FunctionError { argument: error.argument(), message: error.to_string() },
        )
    }
}
