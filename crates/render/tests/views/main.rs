//! Compares the views with what Terraform and OpenTofu printed for the same data.

mod diagnostics;
mod plans;
mod progress;
mod recording;
mod secrets;
mod states;
