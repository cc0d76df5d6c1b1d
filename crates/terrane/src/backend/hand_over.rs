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
    if config.is_some() {
        refuse_legacy(state.providers().iter().chain(required.keys()))?;
    }
    let lock_file = context.lock_file(&mut Diagnostics::default()).ok();
    let is_locked = |addr: &_| lock_file.is_some_and(|file| file.providers.contains_key(addr));
    let mut renames = BTreeMap::new();
    for stored in state.providers() {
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
pub fn refuse_legacy<'a>(
    providers: impl Iterator<Item = &'a ProviderAddr>,
) -> Result<(), Diagnostic> {
    let (legacy, named): (Vec<_>, Vec<_>) = providers.partition(|addr| addr.is_legacy());
    if legacy.is_empty() {
        return Ok(());
    }
    let mut detail =
        "This state is from before Terraform 0.13, and does not say who publishes its \
                      providers. Name them, for example as below, and then run \"terrane init\".\n"
            .to_owned();
    for ProviderAddr { name, .. } in legacy {
        let likely = named.iter().find(|addr| addr.name == *name);
        let source = likely.map_or_else(|| format!("hashicorp/{name}"), |addr| addr.short());
        detail += &format!("\n  terrane state replace-provider -- -/{name} {source}");
    }
    Err(Diagnostic::error("Invalid legacy provider address", detail))
}
