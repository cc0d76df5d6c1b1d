//! Commands in a workspace of the `remote` backend or the `cloud` block whose runs happen on the server.

mod guard;
mod order;
mod screen;

use std::path::Path;

use terrane_config::Module;
use terrane_config::inputs::{self, Input, Origin};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::Inputs;
use terrane_plan::PlanMode;
use terrane_remote::hosted::run::{Bookmark, Console, Goal, Run, Runner};
use terrane_value::Value;

use self::screen::Screen;
use crate::args::{Command, Flag};
use crate::backend::{Record, Storage};
use crate::commands::{apply, plan};
use crate::context::{Context, OrReport};
use crate::ui::terminal;
use crate::{SUCCESS, io_error};

/// The exit status, if the command was one for the server.
pub async fn divert(
    context: &Context<'_>,
    diags: &mut Diagnostics,
) -> Result<Option<u8>, Reported> {
    use Command::*;
    let args = context.args;
    let file = args.operands.first().map(Into::into).or(args.path(Flag::PlanFile));
    let is_run = matches!(args.command, Plan | Apply | Destroy | Refresh);
    if !(is_run || (args.command == Show && file.is_some())) || !is_hosted() {
        return Ok(None);
    }
    let bookmark =
        file.as_ref().and_then(|path| Bookmark::parse(&terrane_diag::input::read(path).ok()?));
    if !is_run && bookmark.is_none() {
        return Ok(None);
    }
    let root = context.load_root(diags)?;
    let Some(runner) = runner(context, &root, diags).await? else { return Ok(None) };
    context.project_file(diags)?;
    context.begin_operation(diags)?;
    let Some(bookmark) = bookmark else {
        return match file {
            None => start(context, &runner, &root, diags).await.map(Some),
            Some(_) => Err(diags.fail(Diagnostic::error(
                "Applying a saved local plan is not supported",
                "This workspace applies on the server, and only plans that were made there.",
            ))),
        };
    };
    let run = runner.open(&bookmark).await.or_report(diags)?;
    let screen = Screen::new(context, runner.name(), PlanMode::Normal);
    if is_run {
        apply::refuse_convergence(context).or_report(diags)?;
        apply::warn_of_planning_flags(context, diags);
        screen.say(&format!("To view this run in a browser, visit:\n{}", run.link()));
        until_interrupted(context, &run, Goal::Apply, &screen, run.apply_saved(&screen)).await
    } else {
        show(context, &run).await
    }
    .or_report(diags)?;
    Ok(Some(SUCCESS))
}

/// Cheap enough for every run. Whoever opens the state reports a damaged record.
fn is_hosted() -> bool {
    Record::read()
        .is_ok_and(|record| matches!(&*Record::settings(&record).kind, "cloud" | "remote"))
}

async fn runner(
    context: &Context<'_>,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<Option<Runner>, Reported> {
    let record = Record::read().or_report(diags)?;
    Record::check(&record, context, root, diags)?;
    let storage = Storage::unsealed(context, &Record::settings(&record), diags)?;
    let Some(hosted) = &storage.hosted else { return Ok(None) };
    storage.workspaces.naming().check(&context.workspace).or_report(diags)?;
    hosted.runner(&context.workspace).await.or_report(diags)
}

async fn start(
    context: &Context<'_>,
    runner: &Runner,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<u8, Reported> {
    let options = plan::options(context, diags)?;
    let order = order::from_flags(context, runner, root, &options, diags)?;
    guard::check_destruction(context, &options, diags)?;
    context.view.report(diags);
    let screen = Screen::new(context, runner.name(), options.mode);
    let (what, host) = (if order.goal.applies() { "apply" } else { "plan" }, &runner.hosted().host);
    screen.say(&format!(
        "Running {what} on {host}. Output will stream here.\n\nPreparing the remote {what}...\n"
    ));
    let uploaded =
        context.interrupts.stop.run_until_cancelled(runner.upload(&order, &screen)).await;
    let interrupted =
        || Err(Diagnostic::error("The upload was interrupted", "No run was started."));
    let configuration = uploaded.unwrap_or_else(interrupted).or_report(diags)?;

    let run = runner.start(&order, &configuration).await.or_report(diags)?;
    screen.say(&format!("To view this run in a browser, visit:\n{}\n", run.link()));
    let outcome =
        until_interrupted(context, &run, order.goal, &screen, run.watch(&order, &screen)).await;
    let out = context.args.path(Flag::Out);
    // A failed plan is saved too, so that `show` can explain it.
    if let Some(out) = &out {
        save(&run.bookmark(), out).or_report(diags)?;
    }
    Ok(match outcome.or_report(diags)? && !order.goal.applies() {
        true => plan::conclude_with_changes(context, out.as_deref()),
        false => SUCCESS,
    })
}

async fn until_interrupted<T>(
    context: &Context<'_>,
    run: &Run<'_>,
    goal: Goal,
    screen: &Screen<'_>,
    work: impl Future<Output = Result<T, Diagnostic>>,
) -> Result<T, Diagnostic> {
    match context.interrupts.stop.run_until_cancelled(work).await {
        Some(result) => result,
        None => Err(run.interrupt(goal, screen).await),
    }
}

fn save(bookmark: &Bookmark, path: &Path) -> Result<(), Diagnostic> {
    let text = serde_json::json!(bookmark).to_string();
    terrane_backend::write_private(path, text.as_bytes())
        .map(drop)
        .map_err(|error| io_error("write", path, error))
}

async fn show(context: &Context<'_>, run: &Run<'_>) -> Result<(), Diagnostic> {
    if context.args.is_on(Flag::Markdown) || context.args.is_on(Flag::Html) {
        let detail =
            format!("-markdown and -html need a local plan. This one is at:\n    {}", run.link());
        return Err(Diagnostic::error("The plan was made on a server", detail));
    }
    let as_json = context.args.is_on(Flag::Json);
    let json = run.plan_json(as_json).await?;
    if as_json {
        terminal::print_json(String::from_utf8_lossy(json.trim_ascii()));
        return Ok(());
    }
    let style = context.view.style;
    let text = terrane_render::hosted::plan(&json, run.mode().await?, style).ok_or_else(|| {
        Diagnostic::error("The plan cannot be shown here", format!("It is at:\n    {}", run.link()))
    })?;
    terminal::print(text);
    Ok(())
}

/// `import`, `console` and `explain` always run here, so they fetch the variables that the server would set.
pub async fn add_stored_variables(
    context: &Context<'_>,
    root: &Module,
    given: &mut Inputs,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if !matches!(context.args.command, Command::Import | Command::Console | Command::Explain)
        || !is_hosted()
    {
        return Ok(());
    }
    let Some(runner) = runner(context, root, diags).await? else { return Ok(()) };
    for stored in runner.variables().await.or_report(diags)? {
        let Some(variable) = root.variables.get(stored.name.as_str()) else { continue };
        if given.contains_key(&variable.name) {
            continue;
        }
        let plain = |value| Input { value, origin: Origin::Environment, span: None };
        let input = match &stored.text {
            Some(text) if stored.is_hcl => {
                plain(inputs::parse_text(&stored.name, text, context.sources, diags)?)
            }
            Some(text) => plain(Value::string(text.as_str())),
            None => {
                let summary = format!("Value for var.{} unavailable", stored.name);
                let detail =
                    "The workspace keeps it secret, and this command runs here. Set it with -var.";
                diags.push(Diagnostic::warning(summary, detail));
                plain(Value::dynamic())
            }
        };
        given.insert(variable.name.clone(), input);
    }
    Ok(())
}
