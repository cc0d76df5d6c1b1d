//! The providers that are part of this program, and run in place of a plugin when they are chosen.

use terrane_addr::{Constraints, ProviderAddr};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_install::Locked;
use terrane_sdk::{Identities, Provider};

use crate::context::Context;
use crate::environment;

const VARIABLE: &str = "TERRANE_NATIVE";
/// In the variable, sets aside what `terrane.toml` chooses.
const NONE: &str = "none";

const ALL: &[Native] = &[
    Native { name: "crusoe", build: terrane_provider_crusoe::provider },
    Native { name: "kubernetes", build: terrane_provider_kubernetes::provider },
];

#[derive(Clone, Copy)]
pub struct Native {
    pub name: &'static str,
    build: fn() -> Provider,
}

impl Native {
    pub fn named(name: &str) -> Result<Self, String> {
        ALL.iter().find(|it| it.name == name).copied().ok_or_else(|| {
            let names: Vec<_> = ALL.iter().map(|it| it.name).collect();
            format!(
                "terrane has no native provider {name:?}.{} It has: {}.",
                did_you_mean(name, &names),
                names.join(", ")
            )
        })
    }

    /// The provider, under each address that it stands in for.
    pub fn build(self) -> Vec<(ProviderAddr, Provider)> {
        let provider = (self.build)();
        let addrs = provider.addresses().into_iter().filter_map(|addr| addr.parse().ok());
        addrs.map(|addr| (addr, provider.clone())).collect()
    }
}

/// What the variable chooses, or else `terrane.toml`.
pub fn chosen(context: &Context, diags: &mut Diagnostics) -> Result<Vec<Native>, Reported> {
    let mut chosen = match environment::text(VARIABLE) {
        None => context.project_file(diags)?.native.clone(),
        Some(list) if list.trim() == NONE => Vec::new(),
        Some(list) => (list.split([',', ' ']).filter(|name| !name.is_empty()).map(Native::named))
            .collect::<Result<_, _>>()
            .map_err(|detail| {
                diags.fail(Diagnostic::error(format!("Invalid {VARIABLE}"), detail))
            })?,
    };
    chosen.sort_by_key(|it| it.name);
    chosen.dedup_by_key(|it| it.name);
    Ok(chosen)
}

/// The state may go back to an older official version, unless the lock file has moved past those.
pub fn beside(provider: Provider, locked: Option<&Locked>) -> Provider {
    match locked.zip(provider.version.parse().ok()) {
        Some((locked, ours)) if locked.version >= ours => provider,
        _ => provider.for_older_versions(Identities::WhereStored),
    }
}

/// Choosing a native provider is as deliberate as a constraint, so a mismatch only warns. An
/// argument that the provider lacks, or a state that is too new for it, is an error of its own.
pub fn version_warning(provider: &Provider, allowed: &Constraints) -> Option<Diagnostic> {
    let versions = provider.versions();
    let is_allowed = |version: &&str| version.parse().is_ok_and(|it| allowed.allows(&it));
    let detail = format!(
        "The configuration asks for {} \"{allowed}\", but the native provider that runs in its place \
         is known to share states only with {}. Allow one of those, or run the official plugin with \
         {VARIABLE}={NONE}.",
        provider.source,
        versions.join(" and ")
    );
    (!allowed.is_empty() && !versions.iter().any(is_allowed))
        .then(|| Diagnostic::warning("Native provider is not the required version", detail))
}
