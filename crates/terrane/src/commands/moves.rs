//! Twins: the hint on a terminal, and `-generate-moved-out`.

use std::io::{self, IsTerminal};

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Engine, MovedBlocks};
use terrane_plan::Plan;
use terrane_render::explain;

use super::generate::NewFile;
use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::ui::terminal;

/// Follows a plan. A pipe is told nothing, and costs no search, unless it asks for the file.
pub fn mention(
    context: &Context,
    engine: &Engine,
    plan: &Plan,
    file: Option<&NewFile>,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let view = &context.view;
    if plan.errored || file.is_none() && (view.is_json() || !io::stdout().is_terminal()) {
        return Ok(());
    }
    let twins = engine.twins(plan);
    if !view.is_json() {
        terminal::print(explain::twins(&twins, view.style));
    }
    let Some(file) = file else {
        if !twins.pairs.is_empty() {
            view.advise(
                "To keep them, write moved blocks:\n    terrane plan -generate-moved-out=moved.tf",
            );
        }
        return Ok(());
    };
    let MovedBlocks { blocks, clashing } = engine.moved_blocks(plan, &twins);
    let blocks: Vec<_> = blocks
        .iter()
        .map(|(from, to)| format!("moved {{\n  from = {from}\n  to   = {to}\n}}"))
        .collect();
    let name = context.args.text(Flag::GenerateMovedOut).unwrap_or_default();
    view.say(&match (file.write(blocks.iter()).or_report(diags)?, blocks.len()) {
        (None, _) => format!("\nThere is no moved block to write, so {name} was not made."),
        (_, count) => format!(
            "\nWrote {count} moved block{} to {name}. The plan above is without {}: plan again.",
            if count == 1 { "" } else { "s" },
            if count == 1 { "it" } else { "them" },
        ),
    });
    if !twins.ties.is_empty() {
        let count: usize = twins.ties.iter().map(|(old, _)| old.len()).sum();
        let detail = format!(
            "The arguments of {count} old object(s) do not say which new one each becomes. Write \
             their moved blocks yourself, then generate again for the objects that depend on them."
        );
        diags.push(Diagnostic::warning("Some twins are left out", detail));
    }
    if !clashing.is_empty() {
        let pairs: String =
            clashing.iter().map(|(old, new)| format!("\n  {old} -> {new}")).collect();
        let detail = format!(
            "A moved block cannot start at a block that is still declared, or end where another \
             ends. Use \"terrane state mv\" for these:{pairs}"
        );
        diags.push(Diagnostic::warning("Some twins cannot have a moved block", detail));
    }
    Ok(())
}
