//! `graph`.

use std::mem::ManuallyDrop;

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{outline_apply, outline_destruction};
use terrane_plan::{Graph, Step};
use terrane_render::dot;
use terrane_syntax::Dialect;

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::providers::{Need, Providers};
use crate::saved_plan::SavedPlan;
use crate::setup::Setup;
use crate::ui::terminal;
use crate::{backend, io_error};

pub async fn run(context: &mut Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let args = context.args;
    let saved = args.path(Flag::PlanFile).map(|path| {
        let bytes =
            terrane_diag::input::read(&path).map_err(|error| io_error("read", &path, error));
        SavedPlan::open(context, &path, &bytes.or_report(diags)?, diags)
    });
    let saved = saved.transpose()?;
    let kind = args.text(Flag::GraphType);
    let only_resources =
        kind.is_none() && saved.is_none() && context.dialect() == Dialect::Terraform;
    let (graph, mut findings) = outline(context, kind, saved, diags).await?;
    let has_cycles = findings.has_errors();
    if args.is_on(Flag::DrawCycles) {
        findings = findings.into_iter().filter(|finding| !finding.is_error()).collect();
    }
    diags.extend(findings);
    diags.check()?;
    terminal::print(match only_resources && !has_cycles {
        true => dot::resources(&graph),
        false => dot::steps(&graph, args.is_on(Flag::VerboseGraph)),
    });
    Ok(())
}

/// The errors that come with the graph are its cycles.
async fn outline(
    context: &Context<'_>,
    kind: Option<&str>,
    saved: Option<SavedPlan>,
    diags: &mut Diagnostics,
) -> Result<(Graph<Step>, Diagnostics), Reported> {
    let mut findings = Diagnostics::default();
    let (config, state) = match saved {
        Some(saved) if saved.plan.errored => {
            let detail = "Planning failed part of the way, so the plan has no order.";
            return Err(diags.fail(Diagnostic::error("Cannot draw an incomplete plan", detail)));
        }
        Some(saved) if matches!(kind, None | Some("apply")) => {
            return Ok((outline_apply(&saved.plan), findings));
        }
        Some(mut saved) => (saved.load_config(context, diags)?, saved.plan.prior_state),
        None => {
            let config = context.load_config(diags)?;
            let state = backend::read_for(context, &config, diags)?;
            (config, state)
        }
    };
    if kind == Some("plan-destroy") {
        return Ok((outline_destruction(&state), findings));
    }
    let providers = Providers::start(context, Need::Schemas, diags)?;
    let setup = Setup::new(context, providers, config, &state, diags).await?;
    let graph = ManuallyDrop::new(setup.engine()).outline(&state, &mut findings);
    Ok((graph, findings))
}
