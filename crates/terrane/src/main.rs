//! An infrastructure-as-code engine for Terraform and OpenTofu projects.

fn main() {}
