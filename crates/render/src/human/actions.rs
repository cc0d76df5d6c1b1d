//! Actions, in a plan and while they run.

use terrane_addr::ResourceInstance;
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_plan::{Event, Invocation, Plan, Stage, Timing, Trigger};
use terrane_syntax::Dialect;
use terrane_value::Value;

use super::echo::Echoes;
use crate::Detail;
use crate::diff::{Layout, Pair, Printer, compare_block};
use crate::stored::schema_of;
use crate::text::{Ink, Text};

/// What follows a change that triggers actions.
pub(super) fn triggered(
    out: &mut Text,
    plan: &Plan,
    addr: &ResourceInstance,
    schemas: &Schemas,
    echoes: &Echoes,
    detail: Detail,
) -> Result<(), Diagnostic> {
    let invocations = &plan.invocations[plan.triggered_by(addr)];
    for group in invocations.chunk_by(|a, b| a.timing() == b.timing()) {
        let when = if group[0].timing() == Some(Timing::Before) { "before" } else { "after" };
        if detail == Detail::Headings {
            for invocation in group {
                out.foreign(format_args!("  # (invokes {} {when} this change)\n", invocation.addr));
            }
            continue;
        }
        out.push("\n").inked(
            &[Ink::Bold],
            format_args!("    # Actions to be invoked {when} this change in order:"),
        );
        out.push("\n");
        group.iter().try_for_each(|invocation| block(out, invocation, schemas, echoes))?;
        out.push("\n");
    }
    Ok(())
}

/// The actions that `-invoke` asks for.
pub(super) fn requested(
    out: &mut Text,
    plan: &Plan,
    schemas: &Schemas,
    echoes: &Echoes,
    detail: Detail,
) -> Result<(), Diagnostic> {
    let requested =
        &plan.invocations[..plan.invocations.partition_point(|it| it.trigger.is_none())];
    if requested.is_empty() {
        return Ok(());
    }
    out.push("\nTerrane will invoke the following action(s):\n\n");
    for invocation in requested {
        out.inked(&[Ink::Bold], format_args!("  # {}", invocation.addr)).push(" will be invoked\n");
        if detail != Detail::Headings {
            block(out, invocation, schemas, echoes)?;
            out.push("\n");
        }
    }
    Ok(())
}

pub(crate) fn block(
    out: &mut Text,
    invocation: &Invocation,
    schemas: &Schemas,
    echoes: &Echoes,
) -> Result<(), Diagnostic> {
    let (action, config) = (&invocation.addr.resource, &echoes.hide(&invocation.config));
    let schema = schema_of(schemas, &invocation.provider.provider, action)?;
    out.push("    action ").quoted(&action.type_name).push(" ").quoted(&action.name).push(" {\n");
    if *config != schema.block.empty_value() {
        let (nothing, dialect) = (Value::null(schema.block.ty().clone()), Dialect::Terraform);
        let diff = compare_block(Pair::new(&nothing, config, dialect), &schema.block);
        out.push("        config ");
        Printer { out, dialect, margin: false }.print(&diff, Layout::at_depth(2));
        out.push("\n");
    }
    out.push("    }\n");
    Ok(())
}

pub(super) fn progress(out: &mut Text, event: &Event, trigger: Option<&Trigger>, failure: &str) {
    const STRONG: &[Ink] = &[Ink::Reset, Ink::Bold];
    let cause = trigger.map_or("CLI".into(), |trigger| trigger.resource.to_string());
    let name = format!("{} (triggered by {cause})", event.addr);
    match event.stage {
        Stage::Started => out.inked(STRONG, format_args!("Action started: {name}")),
        Stage::Output(message) => {
            out.inked(STRONG, format_args!("Action {name}:")).push(" ").foreign(message)
        }
        Stage::Finished(_) => out.inked(STRONG, format_args!("Action complete: {name}")),
        Stage::Failed(_) => out.inked(
            &[Ink::Reset, Ink::Bold, Ink::Red],
            format_args!("Action failed: {name} - {failure}"),
        ),
    }
    .push("\n");
}
