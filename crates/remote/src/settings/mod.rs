//! What a backend or a key provider is configured with.

pub mod accounts;
pub mod argument;
pub(crate) mod arguments;
