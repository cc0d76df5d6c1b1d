//! Synchronous evaluation of expressions, and the built-in functions.
//!
//! The evaluator asks its [`Scope`] for every reference. It knows nothing of modules or providers.

mod constraint;
mod environment;
mod eval;
mod function;
pub mod functions;
mod scope;

pub use constraint::TypeConstraint;
pub use environment::{EchoTest, Environment, Phase};
pub use eval::{
    MAX_FOR_RESULTS, MAX_TEMPLATE_BYTES, evaluate, evaluate_literal, evaluate_quietly, explain,
    function_names, is_impure,
};
pub use function::{Accepts, CallError, Function, Parameter};
pub use scope::{Bindings, Constant, Scope};
