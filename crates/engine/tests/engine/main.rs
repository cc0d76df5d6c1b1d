//! Actions, queries and generated configuration, against a provider in this process.

mod actions;
mod fake;
mod queries;
mod refreshes;
mod vetting;
