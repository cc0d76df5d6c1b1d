//! `state replace-provider`.

use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Diagnostics, Reported};

use crate::args::Flag;
use crate::backend;
use crate::context::{Context, OrReport};

pub fn replace_provider(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (args, view) = (context.args, &context.view);
    let invalid = |error| Diagnostic::error("Invalid provider address", format!("{error}"));
    let from = ProviderAddr::parse_stored(&args.operands[0], context.dialect());
    let from = from.map_err(invalid).or_report(diags)?;
    let to = ProviderAddr::parse_source(&args.operands[1], context.dialect());
    let to = to.map_err(invalid).or_report(diags)?;
    let (_, store) = super::edited(context, args.path(Flag::StateOut), diags)?;
    let lock = super::lock_for_edit(context, store, "state-replace-provider", diags)?;
    let mut state = super::existing(lock.read()).or_report(diags)?;

    let mut changed = Vec::new();
    for (addr, resource) in &mut state.resources {
        let stored = &mut resource.provider.provider;
        // A legacy provider has no real host.
        if *stored == from || (stored.is_legacy() && from.is_legacy() && stored.name == from.name) {
            *stored = to.clone();
            changed.push(addr.to_string());
        }
    }
    if changed.is_empty() {
        view.say("No matching resources found.");
        return Ok(());
    }
    let (tool, count) = (context.dialect().name(), changed.len());
    view.say(&format!(
        "{tool} will perform the following actions:\n\n  ~ Updating provider:\n    - {from}\n    \
         + {to}\n\nChanging {count} resources:\n\n  {}\n",
        changed.join("\n  ")
    ));
    let explanation = "Only 'yes' will be accepted to continue.";
    let ask = || backend::ask(context, "Do you want to make these changes?", explanation);
    if !args.is_on(Flag::AutoApprove) && ask().or_report(diags)? != "yes" {
        view.say("Cancelled replacing providers.");
        return Ok(());
    }
    lock.write(state, diags)?;
    view.say(&format!("Successfully replaced provider for {count} resources."));
    Ok(())
}
