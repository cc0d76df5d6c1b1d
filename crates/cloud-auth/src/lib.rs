//! Credentials and signed requests for AWS, Google Cloud and Azure. It knows nothing of states.
//!
//! Credentials are found at the first request, and again when they expire or are rejected. A source
//! that is configured but fails is an error: no other identity is tried in its place.

pub mod aws;
pub mod azure;
mod environment;
mod error;
pub mod google;
mod oauth;
pub mod program;
mod renewal;
mod signing;

use std::time::Duration;

pub use environment::Environment;
pub use error::{Error, Result, accepted, error_code, xml};
use terrane_net::{Client, Options, Proxy, Retry, Url};

/// Reads the address of a server, for which `https://` may be left out.
pub fn parse_endpoint(text: &str) -> Result<Url> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    Ok(terrane_net::parse_url(&format!("{scheme}{text}"))?)
}

/// For the metadata service of the machine itself, which no proxy can reach and which, on most
/// machines, is not there.
fn metadata_client() -> Result<Client> {
    Ok(Client::new(Options {
        proxy: Proxy::Direct,
        retry: Retry::times(1),
        connect_timeout: Duration::from_secs(1),
        read_timeout: Duration::from_secs(10),
        ..Options::default()
    })?)
}
