//! `show`.

use std::path::{Path, PathBuf};

use terrane_config::Schemas;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_encryption::Sealed;
use terrane_install::Requirements;
use terrane_plan::explanation::{Explanations, Topic};
use terrane_plan::file::is_plan;
use terrane_render::{Detail, html, human, json, markdown};
use terrane_state::State;

use crate::args::{Args, Flag, help};
use crate::context::{Context, OrReport};
use crate::providers::{self, Need, Providers};
use crate::saved_plan::{PEER_SIGNATURE, SavedPlan};
use crate::setup::Setup;
use crate::ui::terminal;
use crate::{backend, encryption, io_error};

pub async fn run(context: &mut Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let args = context.args;
    let file = args.operands.first().map(PathBuf::from);
    let subjects = [Flag::ShowState, Flag::PlanFile, Flag::ShowConfig, Flag::ShowModule];
    if subjects.into_iter().filter(|&flag| args.changes(flag)).count() + args.operands.len() > 1 {
        let detail = "Give only one of -state, -plan=PATH, -config, -module=DIR and a file.";
        return Err(diags.fail(Diagnostic::error("Incompatible options", detail)));
    }
    let limit = markdown_limit(args).or_report(diags)?;
    if args.is_on(Flag::ShowConfig) || args.has(Flag::ShowModule) {
        return show_config(context, diags).await;
    }
    let Some(path) = file.or(args.path(Flag::PlanFile)) else {
        refuse_plan_views(args).or_report(diags)?;
        let snapshot = backend::read(context, diags)?;
        return show_state(context, snapshot.as_ref().map(|it| &it.state), diags).await;
    };
    let bytes = terrane_diag::input::read(&path)
        .map_err(|error| io_error("read", &path, error))
        .or_report(diags)?;
    let sealed = Sealed::of(&bytes);
    let is_plain_plan = is_plan(&bytes) || bytes.starts_with(PEER_SIGNATURE);
    if args.has(Flag::PlanFile) || is_plain_plan || sealed.as_ref().is_some_and(Sealed::is_plan) {
        return show_plan(context, &path, &bytes, limit, diags).await;
    }
    refuse_plan_views(args).or_report(diags)?;
    let seals = sealed.map(|_| encryption::seals_here(context, diags)).transpose()?;
    let seal = seals.and_then(|seals| seals.state());
    let snapshot = terrane_backend::read_file(&path, seal.as_deref()).or_report(diags)?;
    show_state(context, Some(&snapshot.state), diags).await
}

async fn show_config(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    context.args.require_json().or_report(diags)?;
    let text = match context.args.path(Flag::ShowModule) {
        Some(dir) => json::module_outline(&context.load_alone(&dir, diags)?),
        None => {
            let config = context.load_nonempty_config(diags)?;
            json::configuration(&config, &schemas(context, config.requirements(), diags).await?)
        }
    };
    text.map(terminal::print).or_report(diags)
}

async fn show_plan(
    context: &mut Context<'_>,
    path: &Path,
    bytes: &[u8],
    markdown_limit: usize,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut saved = std::mem::ManuallyDrop::new(SavedPlan::open(context, path, bytes, diags)?);
    let config = saved.load_config(context, diags)?;
    let providers = Providers::start(context, Need::Schemas, diags)?;
    let setup = Setup::new(context, providers, config, &saved.plan.prior_state, diags).await?;
    let (plan, args, view) = (&saved.plan, context.args, &context.view);
    let explain = |is_wanted: &dyn Fn(&Topic) -> bool| match view.style.detail {
        Detail::Headings => Explanations::default(),
        _ => setup.engine().explain(plan, plan.topics().filter(is_wanted)),
    };
    let text = if args.is_on(Flag::Json) {
        json::plan(plan, &setup.config, &setup.schemas)
    } else if args.is_on(Flag::Markdown) {
        let destroys = |topic: &Topic| matches!(*topic, Topic::Change(at) if plan.changes[at].action.deletes());
        markdown::plan(plan, &setup.schemas, &explain(&destroys), markdown_limit, view.style)
    } else if args.is_on(Flag::Html) {
        html::plan(plan, &setup.schemas, &explain(&|_| true), &saved.origin.workspace, view.style)
    } else {
        return view.plan(plan, &setup.schemas).map(|()| view.recap()).or_report(diags);
    };
    text.map(terminal::print_document).or_report(diags)
}

fn markdown_limit(args: &Args) -> Result<usize, Diagnostic> {
    let detail = match args.count(Flag::MarkdownLimit) {
        None => return Ok(markdown::USUAL_LIMIT),
        Some(_) if !args.is_on(Flag::Markdown) => "It is of use only with -markdown.".into(),
        Some(limit) if limit >= markdown::SMALLEST_LIMIT => return Ok(limit),
        Some(_) => format!("The totals and headings need {} bytes.", markdown::SMALLEST_LIMIT),
    };
    Err(Diagnostic::error("Invalid -markdown-limit option", detail))
}

fn refuse_plan_views(args: &Args) -> Result<(), Diagnostic> {
    let views = [Flag::Markdown, Flag::Html, Flag::Summary];
    let Some(flag) = views.into_iter().find(|&flag| args.is_on(flag)) else { return Ok(()) };
    let flag = help::spelling(flag);
    let detail = format!(
        "{flag} shows only plans. Save one and show that:\n    terrane plan -out=FILE\n    terrane show {flag} FILE"
    );
    Err(Diagnostic::error("A saved plan is required", detail))
}

async fn show_state(
    context: &Context<'_>,
    state: Option<&State>,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let as_json = context.args.is_on(Flag::Json);
    let empty = State::default();
    if state.is_none() && !as_json {
        terminal::print_line("No state.");
        return Ok(());
    }
    let state = state.unwrap_or(&empty);
    let schemas =
        schemas(context, providers::with_state(Requirements::new(), state), diags).await?;
    let text = match as_json {
        true => json::state(state, &schemas, context.dialect()),
        false => human::state(state, &schemas, context.view.style),
    };
    text.map(terminal::print_document).or_report(diags)
}

pub async fn schemas(
    context: &Context<'_>,
    required: Requirements,
    diags: &mut Diagnostics,
) -> Result<Schemas, Reported> {
    Providers::start(context, Need::Schemas, diags)?.require(required, diags).await
}
