//! `explain`.

use std::mem::ManuallyDrop;
use std::path::Path;

use terrane_addr::Pattern;
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_engine::Engine;
use terrane_plan::explanation::Topic;
use terrane_plan::{Change, Plan};
use terrane_render::explain::{self, Story};
use terrane_render::json;

use super::{apply, plan};
use crate::args::Flag;
use crate::args::addresses;
use crate::context::{Context, OrReport};
use crate::io_error;
use crate::providers::{Need, Providers};
use crate::saved_plan::SavedPlan;
use crate::setup::{Setup, ask_for_variables};
use crate::ui::terminal;

pub async fn run(context: &mut Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let operands = &context.args.operands;
    let target = addresses::pattern(&operands[0]).or_report(diags)?;
    match operands.get(1) {
        Some(path) => of_saved_plan(context, &target, Path::new(path), diags).await,
        None => of_new_plan(context, &target, diags).await,
    }
}

async fn of_new_plan(
    context: &Context<'_>,
    target: &Pattern,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut options = plan::options(context, diags)?;
    context.begin_operation(diags)?;
    let (setup, held) = Setup::locked(context, Need::OnePhase, "OperationTypePlan", diags).await?;
    options.inputs = ask_for_variables(context, setup.config.root(), diags).await?;
    let engine = ManuallyDrop::new(setup.engine());
    let plan = plan::make(context, &setup, &engine, held.snapshot, &options, diags).await?;
    // A plan that `prevent_destroy` has stopped is the very one to explain. Its errors follow.
    tell(context, &engine, &plan, target, diags)?;
    diags.check()
}

async fn of_saved_plan(
    context: &mut Context<'_>,
    target: &Pattern,
    path: &Path,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    apply::warn_of_planning_flags(context, diags);
    let bytes = terrane_diag::input::read(path)
        .map_err(|error| io_error("read", path, error))
        .or_report(diags)?;
    let mut saved = ManuallyDrop::new(SavedPlan::open(context, path, &bytes, diags)?);
    let config = saved.load_config(context, diags)?;
    let providers = Providers::start(context, Need::Schemas, diags)?;
    let setup = Setup::new(context, providers, config, &saved.plan.prior_state, diags).await?;
    tell(context, &ManuallyDrop::new(setup.engine()), &saved.plan, target, diags)
}

fn tell(
    context: &Context,
    engine: &Engine,
    plan: &Plan,
    target: &Pattern,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let topics = topics(plan, target).or_report(diags)?;
    let explanations = ManuallyDrop::new(engine.explain(plan, topics));
    let story = Story::new(plan, &explanations, context.view.style);
    match context.args.is_on(Flag::Json) {
        true => terminal::print_document(json::explanations(&story)),
        false if explanations.topics.is_empty() => {
            context.view.say(&format!("This plan does not change {target}."));
        }
        false => terminal::print_document(explain::explanations(&story, context.view.style)),
    }
    Ok(())
}

/// What the plan does at an address. It is an error if the plan knows of nothing there.
fn topics(plan: &Plan, target: &Pattern) -> Result<Vec<Topic>, Diagnostic> {
    let text = target.to_string();
    let output = text.strip_prefix("output.");
    let is_named = |change: &Change| {
        target.contains(&change.addr)
            || change.moved_from.as_ref().is_some_and(|it| target.contains(it))
    };
    let topics = plan.topics().filter(|topic| match topic {
        Topic::Change(position) => is_named(&plan.changes[*position]),
        Topic::Drift(position) => is_named(&plan.drift[*position]),
        Topic::Output(name) => output == Some(name),
    });
    let topics: Vec<_> = topics.collect();
    let objects = || {
        let stored = plan.prior_state.objects().map(|(addr, ..)| addr);
        stored.chain(plan.changes.iter().map(|change| change.addr.clone()))
    };
    let is_known = || {
        objects().any(|addr| target.contains(&addr))
            || output.is_some_and(|name| plan.outputs.contains_key(name))
    };
    if !topics.is_empty() || !plan.errored && is_known() {
        return Ok(topics);
    }
    let detail = match plan.errored {
        true => "Planning failed before it found a change there.".to_owned(),
        false => {
            let outputs = plan.outputs.keys().map(|name| format!("output.{name}"));
            let names = objects().flat_map(|it| [it.abs_resource().to_string(), it.to_string()]);
            format!(
                "Name a resource, one of its instances, a module or output.NAME.{}",
                did_you_mean(&text, names.chain(outputs))
            )
        }
    };
    Err(Diagnostic::error(format!("The plan has nothing at {text}"), detail))
}
