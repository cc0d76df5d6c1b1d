//! `plan`, and the planning that `apply`, `destroy` and `refresh` begin with.

use std::mem::ManuallyDrop;
use std::path::Path;

use terrane_addr::Pattern;
use terrane_config::Config;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Engine, PlanOptions, Rounds};
use terrane_plan::{Plan, PlanMode, Selection, Stakes};
use terrane_render::human;
use terrane_state::Snapshot;

use super::generate::{self, NewFile};
use super::moves;
use crate::args::addresses::{action, managed_instance, pattern, targets};
use crate::args::{Command, Flag};
use crate::context::{Context, OrReport};
use crate::project_file::guard;
use crate::providers::Need;
use crate::saved_plan::{Origin, Revision};
use crate::setup::{Setup, ask_for_variables};
use crate::ui::terminal;
use crate::{SUCCESS, backend, encryption, environment};

const HAS_CHANGES: u8 = 2;

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<u8, Reported> {
    let mut options = options(context, diags)?;
    let new_file = NewFile::requested(context, Flag::GenerateConfigOut).or_report(diags)?;
    let moved_file = NewFile::requested(context, Flag::GenerateMovedOut).or_report(diags)?;
    context.begin_operation(diags)?;
    let (mut setup, held) =
        Setup::locked(context, Need::OnePhase, "OperationTypePlan", diags).await?;
    let out = context.args.path(Flag::Out);
    if let Some(out) = &out
        && let Some(files) = held.storage.files(context).or_report(diags)?
        && backend::is_same_file(out, &files.path)
    {
        let detail = format!("{out:?} is the state, which saving the plan would overwrite.");
        return Err(diags.fail(Diagnostic::error("Invalid -out option", detail)));
    }
    let revision = held.snapshot.as_ref().map(Revision::of);
    options.inputs = ask_for_variables(context, setup.config.root(), diags).await?;
    let generated = match &new_file {
        Some(file) => {
            generate::for_imports(context, &mut setup, &held.snapshot, &options, file, diags)
                .await?
        }
        None => Vec::new(),
    };
    let engine = ManuallyDrop::new(setup.engine());
    let mut plan = make(context, &setup, &engine, held.snapshot, &options, diags).await?;
    generate::annotate(&mut plan, generated);
    context.view.plan(&plan, &setup.schemas).or_report(diags)?;
    moves::mention(context, &engine, &plan, moved_file.as_ref(), diags)?;
    guard::warn_of_idle_settings(context, &setup, &plan, diags);
    plan.errored |=
        guard::check(context, || Stakes::of(&plan), &options.allow_destroy, diags).is_err();
    // A failed plan is saved too, so that `show` can explain it. It cannot be applied.
    if let Some(out) = &out {
        let origin = Origin::new(
            context,
            &setup.config,
            held.storage.settings,
            revision,
            options.allow_destroy,
            context.lock_file(diags)?,
        );
        let seals = encryption::seals(context, setup.config.root(), diags)?;
        origin.save_with(&plan, out, &seals).or_report(diags)?;
    }
    diags.check()?;
    context.view.report(diags);
    context.view.recap();
    if !plan.has_changes() {
        return Ok(SUCCESS);
    }
    Ok(conclude_with_changes(context, out.as_deref()))
}

/// Returns the exit status.
pub fn conclude_with_changes(context: &Context, out: Option<&Path>) -> u8 {
    advise_next_step(context, out);
    if context.args.is_on(Flag::DetailedExitcode) { HAS_CHANGES } else { SUCCESS }
}

fn advise_next_step(context: &Context, out: Option<&Path>) {
    if environment::in_automation() || context.view.is_json() {
        return;
    }
    terminal::print(human::rule(context.view.style));
    context.view.advise(&match out {
        Some(path) => format!(
            "Saved the plan to: {name}\n\nTo make exactly these changes, run:\n    terrane apply {quoted}",
            name = path.display(),
            quoted = shlex::try_quote(&path.to_string_lossy()).unwrap_or_default(),
        ),
        None => "This plan was not saved, so \"terrane apply\" will plan again. To apply exactly \
                 what you have reviewed, save it with -out=FILE."
            .to_owned(),
    });
}

/// A plan that failed part of the way comes with errors.
/// The plan is never freed: that would only delay the end of the process.
pub async fn make(
    context: &Context<'_>,
    setup: &Setup<'_>,
    engine: &Engine<'_>,
    snapshot: Option<Snapshot>,
    options: &PlanOptions,
    diags: &mut Diagnostics,
) -> Result<ManuallyDrop<Plan>, Reported> {
    check_config(context, &setup.config, options.mode, diags)?;
    let state = snapshot.map(|snapshot| snapshot.state).unwrap_or_default();
    match context.supervise(engine.plan(state, options, diags)).await {
        Some(plan) if !context.interrupts.stop.is_cancelled() => plan.map(ManuallyDrop::new),
        _ if diags.has_errors() => Err(Reported),
        _ => Err(diags.fail(Diagnostic::error("Planning was interrupted", "Nothing was changed."))),
    }
}

pub fn check_config(
    context: &Context,
    config: &Config,
    mode: PlanMode,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let needs_config = mode != PlanMode::Destroy && context.args.command != Command::Refresh;
    if needs_config && config.is_empty() {
        return Err(diags.fail(Diagnostic::error(
            "No configuration files",
            "This folder has no .tf files, so a plan would destroy everything in its state. Check \
             the folder, or run \"terrane destroy\" if that is what you want.",
        )));
    }
    Ok(())
}

/// What the flags say about planning. The variables come later.
pub fn options(context: &Context, diags: &mut Diagnostics) -> Result<PlanOptions, Reported> {
    use Flag::*;
    let args = context.args;
    let conflicts = [
        args.exclusive(&[RefreshOnly], &[Destroy, Refresh, Replace]),
        args.exclusive(&[Destroy], &[Replace]),
        args.exclusive(&[Converge, MinimalRefresh], &[Destroy, RefreshOnly, Invoke]),
        args.exclusive(&[MinimalRefresh], &[Refresh]),
        args.exclusive(&[Invoke], &[Destroy, Replace, Target, TargetFile, Exclude, ExcludeFile]),
        args.exclusive(&[GenerateConfigOut], &[Destroy, RefreshOnly, Invoke]),
        // A partial plan could hide an equal candidate, and a saved one would lack the moves.
        args.exclusive(&[GenerateMovedOut], &[Destroy, RefreshOnly, Invoke, Out]),
        args.exclusive(&[GenerateMovedOut], &[Target, TargetFile, Exclude, ExcludeFile]),
        args.exclusive(&[Target, TargetFile], &[Exclude, ExcludeFile]),
    ];
    diags.extend(conflicts.into_iter().filter_map(Result::err));
    let mode = if args.command == Command::Destroy || args.is_on(Destroy) {
        PlanMode::Destroy
    } else if args.command == Command::Refresh || args.is_on(RefreshOnly) || args.has(Invoke) {
        PlanMode::RefreshOnly
    } else {
        PlanMode::Normal
    };
    let selection = match (
        targets(context, Target, TargetFile, diags),
        targets(context, Exclude, ExcludeFile, diags),
    ) {
        (only, _) if !only.is_empty() => Selection::Only(only),
        (_, except) if !except.is_empty() => Selection::Except(except),
        _ => Selection::All,
    };
    let (mut replace, mut replace_matching) = (Vec::new(), Vec::new());
    for text in args.texts(Replace) {
        match pattern(text).or_report(diags) {
            Ok(Pattern::Address(_)) => replace.extend(managed_instance(text).or_report(diags)),
            glob => replace_matching.extend(glob),
        }
    }
    if args.texts(Invoke).count() > 1 {
        diags.push(Diagnostic::error("Too many actions", "-invoke takes one action for each run."));
    }
    let options = PlanOptions {
        invoke: args.text(Invoke).and_then(|text| action(text).or_report(diags).ok()),
        mode,
        selection,
        skip_refresh: !args.is_on(Refresh),
        minimal_refresh: args.is_on(MinimalRefresh),
        replace,
        replace_matching,
        allow_destroy: guard::allowances(context, diags),
        rounds: args.is_on(Converge).then(Rounds::default),
        ..PlanOptions::default()
    };
    diags.check().map(|()| options)
}
