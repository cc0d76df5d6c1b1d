//! `force-unlock`.

use terrane_diag::{Diagnostics, Reported};

use crate::args::Flag;
use crate::backend::{self, Storage};
use crate::context::{Context, OrReport};

pub fn force_unlock(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let storage = Storage::current(context, diags)?;
    let state = storage.workspaces.backend(&context.workspace).or_report(diags)?;
    let explanation = format!(
        "This removes the lock on {}.\nIf the run that holds it is alive, two runs can then change \
         the same objects.\nOnly 'yes' will be accepted to confirm.",
        state.location()
    );
    let ask = || backend::ask(context, "Do you really want to force-unlock?", &explanation);
    let needs_approval = storage.layout.is_none() && !context.args.is_on(Flag::ForceUnlock);
    if needs_approval && ask().or_report(diags)? != "yes" {
        context.view.say("force-unlock cancelled.");
        return Err(Reported);
    }
    state.force_unlock(&context.args.operands[0]).or_report(diags)?;
    context
        .view
        .say(&format!("{} state has been successfully unlocked!", context.dialect().name()));
    Ok(())
}
