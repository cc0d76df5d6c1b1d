//! The resources and data sources that have a schema of their own.

pub mod progress;
pub mod quantity;
