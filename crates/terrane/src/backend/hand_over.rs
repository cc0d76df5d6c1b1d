//! Taking over a state from the other peer, whose providers are named for its own registry.

use std::collections::BTreeMap;

use terrane_addr::ProviderAddr;
use terrane_config::Config;
use terrane_diag::{Diagnostic, Diagnostics};
use terrane_state::State;
use terrane_syntax::Dialect;

use crate::context::Context;

/// Moves each provider of one public registry to the other, where that is the one which the
/// configuration requires or, failing that, which is locked. One that only the state knows comes
/// from the dialect's registry. Without a configuration, only the lock file counts.
pub fn hand_over(
    context: &Context,
    config: Option<&Config>,
    state: &mut State,
) -> Result<(), Diagnostic> {
    let required = config.map(Config::requirements).unwrap_or_default();
    let lock_file = context.lock_file(&mut Diagnostics::default()).ok();
    let is_locked = |addr: &_| lock_file.is_some_and(|file| file.providers.contains_key(addr));
    let mut renames = BTreeMap::new();
    for stored in state.providers() {
        if stored.is_legacy() && config.is_some() {
            return Err(legacy(&stored, required.keys()));
        }
        let Some(other) = stored.dialect().map(Dialect::other) else { continue };
        let twin = ProviderAddr { host: other.default_host().into(), ..stored.clone() };
        let claim = |addr: &ProviderAddr| {
            let is_native = config.is_some() && addr.dialect() == Some(context.dialect());
            match (required.contains_key(addr), is_locked(addr)) {
                (true, _) => 3,
                (_, true) => 2,
                _ => u8::from(is_native),
            }
        };
        if claim(&twin) > claim(&stored) {
            renames.insert(stored, twin);
        }
    }
    for resource in state.resources.values_mut() {
        if let Some(twin) = renames.get(&resource.provider.provider) {
            resource.provider.provider = twin.clone();
        }
    }
    Ok(())
}

/// Before Terraform 0.13 a state did not say whose provider it meant, and a guess could be wrong.
fn legacy<'a>(
    stored: &ProviderAddr,
    mut required: impl Iterator<Item = &'a ProviderAddr>,
) -> Diagnostic {
    let name = &stored.name;
    let likely = required.find(|addr| addr.name == *name).map(ProviderAddr::short);
    let detail = format!(
        "This state is from before Terraform 0.13, and does not say who publishes the provider \
         {name:?}. Name it, for example:\n\n  terrane state replace-provider -- -/{name} {}",
        likely.unwrap_or_else(|| format!("hashicorp/{name}"))
    );
    Diagnostic::error("Invalid legacy provider address", detail)
}
