//! Synchronous evaluation of expressions, and the built-in functions.
