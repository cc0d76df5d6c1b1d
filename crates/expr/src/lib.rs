//! Synchronous evaluation of expressions, and the built-in functions.

mod environment;
mod function;
pub mod functions;

pub use environment::{Environment, Phase};
pub use function::{Accepts, CallError, Function, Parameter};
