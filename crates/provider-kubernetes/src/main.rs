//! The provider as a plugin, for Terraform, OpenTofu and terrane.

fn main() -> std::process::ExitCode {
    terrane_sdk::serve(terrane_provider_kubernetes::provider())
}
