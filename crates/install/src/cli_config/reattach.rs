//! `TF_REATTACH_PROVIDERS`: providers that are already running, under a debugger or a test.

use std::collections::BTreeMap;

use serde::Deserialize;
use terrane_addr::ProviderAddr;
use terrane_diag::Diagnostic;
use terrane_syntax::Dialect;

/// Where a provider is listening.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Running {
    /// Of the plugin protocol.
    pub version: u32,
    /// `unix` or `tcp`.
    pub network: String,
    pub address: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    #[serde(default)]
    protocol_version: u32,
    addr: Address,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Address {
    network: String,
    string: String,
}

pub(super) fn parse(
    text: &str,
    dialect: Dialect,
) -> Result<BTreeMap<ProviderAddr, Running>, Diagnostic> {
    let invalid = |detail: String| Diagnostic::error("Invalid TF_REATTACH_PROVIDERS", detail);
    let entries: BTreeMap<String, Entry> = serde_json::from_str(text).map_err(|error| {
        invalid(format!("It must hold the JSON that the provider printed: {error}."))
    })?;
    // Test frameworks also list each provider under its address from before Terraform 0.13.
    let current = entries.into_iter().filter(|(name, _)| !name.split('/').any(|part| part == "-"));
    let running = current.map(|(name, Entry { protocol_version, addr })| {
        let provider = ProviderAddr::parse_source(&name, dialect);
        // Providers from before protocol 6 give no version.
        let version = if protocol_version == 0 { 5 } else { protocol_version };
        let running = Running { version, network: addr.network, address: addr.string };
        Ok((provider.map_err(|error| invalid(error.to_string()))?, running))
    });
    running.collect()
}
