//! The Kubernetes provider. Its schemas and states are those of `hashicorp/kubernetes`.

pub mod api;

mod client;
mod functions;
mod manifest;
mod parts;
mod sources;
mod typed;

#[cfg(fuzzing)]
pub use manifest::fuzzing;
use terrane_sdk::Provider;

use client::Client;

pub fn provider() -> Provider {
    let provider = Provider::builder::<Client>("hashicorp/kubernetes", "3.1.0")
        .also_replaces("2.33.0")
        .raw_resource("kubernetes_manifest", manifest::Manifest);
    let registers = [functions::register, parts::register, sources::register, typed::register];
    registers.into_iter().fold(provider, |provider, register| register(provider)).build()
}
