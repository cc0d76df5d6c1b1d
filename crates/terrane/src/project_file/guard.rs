//! Holds a plan against `terrane.toml`.

use terrane_addr::{ConfigResource, Pattern};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_plan::{Plan, Stakes};
use terrane_state::State;

use crate::args::Flag;
use crate::args::addresses::pattern;
use crate::context::{Context, OrReport};
use crate::setup::Setup;

/// What `-allow-destroy` names.
pub fn allowances(context: &Context, diags: &mut Diagnostics) -> Vec<Pattern> {
    let parsed = context.args.texts(Flag::AllowDestroy).map(|text| pattern(text).or_report(diags));
    parsed.flatten().map(Pattern::for_any_keys).collect()
}

pub fn check(
    context: &Context,
    stakes: impl FnOnce() -> Stakes,
    allowed: &[Pattern],
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let guard = &context.project_file(diags)?.guard;
    if !guard.is_empty() {
        diags.extend(guard.breaches(&stakes(), allowed));
    }
    diags.check()
}

pub fn count_protected(
    context: &Context,
    state: &State,
    diags: &mut Diagnostics,
) -> Result<usize, Reported> {
    let protect = &context.project_file(diags)?.guard.protect;
    if protect.is_empty() {
        return Ok(0);
    }
    Ok(state.objects().filter(|(addr, ..)| protect.iter().any(|(it, _)| it.contains(addr))).count())
}

/// A misspelt name would leave the user relying on a setting that does nothing.
pub fn warn_of_idle_settings(
    context: &Context,
    setup: &Setup,
    plan: &Plan,
    diags: &mut Diagnostics,
) {
    let Ok(settings) = context.project_file(diags) else { return };
    for (pattern, span) in &settings.guard.protect {
        let mut blocks = setup.config.iter().flat_map(|(_, place)| {
            let block = |resource| ConfigResource { module: place.path.clone(), resource };
            place.module.resources.keys().cloned().map(block)
        });
        // Only a whole plan tells which keys the blocks have.
        let is_declared = match pattern.has_keys() && plan.is_complete() {
            true => plan.changes.iter().any(|change| pattern.contains(&change.addr)),
            false => blocks.any(|block| pattern.may_contain(&block, |_| true)),
        };
        if !is_declared
            && !plan.prior_state.objects().any(|(addr, ..)| pattern.contains(&addr))
            && !plan.moves.values().any(|addr| pattern.contains(addr))
        {
            let detail = format!("{pattern} matches nothing in the configuration or the state.");
            diags.push(Diagnostic::warning("A guard protects nothing", detail).at(*span));
        }
    }
    let providers = setup.schemas.0.keys();
    for limit in &settings.concurrency {
        if !providers.clone().any(|provider| limit.applies_to(provider)) {
            let names = providers.clone().flat_map(|it| [it.name.to_string(), it.short()]);
            let detail = format!(
                "This project uses no provider {:?}.{} Name one by its source, not by a local name.",
                limit.provider,
                did_you_mean(&limit.provider, names)
            );
            diags.push(Diagnostic::warning("A limit applies to nothing", detail).at(limit.span));
        }
    }
}
