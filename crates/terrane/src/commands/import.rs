//! `import`.

use std::mem::ManuallyDrop;

use terrane_diag::{Diagnostic, Diagnostics, Reported};

use crate::args::addresses::managed_instance;
use crate::context::{Context, OrReport};
use crate::providers::Need;
use crate::setup::{Setup, ask_for_variables};

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let addr = managed_instance(&context.args.operands[0]).or_report(diags)?;
    let id = &context.args.operands[1];
    if id.is_empty() {
        return Err(diags.fail(Diagnostic::error("Invalid import ID", "The ID cannot be empty.")));
    }
    context.begin_operation(diags)?;
    let (setup, held) =
        Setup::locked(context, Need::OnePhase, "OperationTypeInvalid", diags).await?;
    let inputs = ask_for_variables(context, setup.config.root(), diags).await?;
    let state = held.snapshot.map(|snapshot| snapshot.state).unwrap_or_default();
    let engine = ManuallyDrop::new(setup.engine());
    let state = context.supervise(engine.import(state, (&addr, id), inputs, diags)).await;
    held.lock.write(state.ok_or(Reported)??, diags)?;
    context.view.say(&format!("\nImport successful!\n\n{addr} is now in the state."));
    context.view.advise("Run \"terrane plan\" to see whether its block describes it.");
    Ok(())
}
