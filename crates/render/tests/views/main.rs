//! Compares the views with what Terraform and OpenTofu printed for the same data.

mod plans;
mod recording;
