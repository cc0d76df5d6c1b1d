//! `apply`, `destroy` and `refresh`.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::Path;

use terrane_addr::Pattern;
use terrane_backend::Lock;
use terrane_backend::workspace::DEFAULT;
use terrane_config::inputs::Origin;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Engine, Inputs};
use terrane_plan::{Plan, PlanMode, Stakes, Totals};
use terrane_render::Completed;
use terrane_state::State;

use super::{converge, moves, plan};
use crate::args::{Command, Flag, help};
use crate::context::{Context, OrReport};
use crate::project_file::guard;
use crate::providers::{Need, Providers};
use crate::saved_plan::SavedPlan;
use crate::setup::{Setup, ask_for_variables};
use crate::ui::prompt::{NoAnswer, Question};
use crate::ui::terminal;
use crate::{backend, io_error};

const APPLYING: &str = "OperationTypeApply";
const REFRESHING: &str = "OperationTypeRefresh";

pub async fn run(context: &mut Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    match context.args.operands.first() {
        Some(path) => apply_saved(context, Path::new(path), diags).await,
        None => plan_and_apply(context, diags).await,
    }
}

/// Also reports if there is nobody to give it.
pub fn needs_approval(context: &Context, diags: &mut Diagnostics) -> bool {
    let needs_approval =
        context.args.command != Command::Refresh && !context.args.is_on(Flag::AutoApprove);
    if needs_approval && context.view.is_json() {
        let detail = "With -json, nobody can be asked. Add -auto-approve, or apply a saved plan.";
        diags.push(Diagnostic::error("Plan file or auto-approve required", detail));
    }
    needs_approval
}

async fn plan_and_apply(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let is_refresh = context.args.command == Command::Refresh;
    needs_approval(context, diags);
    let mut options = plan::options(context, diags)?;
    context.begin_operation(diags)?;
    let operation = if is_refresh { REFRESHING } else { APPLYING };
    let (setup, held) = Setup::locked(context, Need::PlanThenApply, operation, diags).await?;
    if is_refresh && held.snapshot.as_ref().is_none_or(|it| it.state.resources.is_empty()) {
        diags.push(Diagnostic::warning(
            "Empty or non-existent state",
            "There is nothing to refresh.",
        ));
    }
    options.inputs = ask_for_variables(context, setup.config.root(), diags).await?;
    if options.rounds.is_some() {
        return converge::run(context, &setup, held, options, diags).await;
    }
    let engine = ManuallyDrop::new(setup.engine());
    let plan = plan::make(context, &setup, &engine, held.snapshot, &options, diags).await?;
    guard::warn_of_idle_settings(context, &setup, &plan, diags);
    review(context, &setup, &engine, &plan, &options.allow_destroy, 0, diags).await?;
    let (totals, state) =
        perform(context, &engine, &plan, &options.inputs, &held.lock, diags).await?;
    conclude(context, totals, &state);
    Ok(())
}

/// Shows a plan, holds it against the guards, and gets it approved. `spent` is as in [`Stakes`].
pub async fn review(
    context: &Context<'_>,
    setup: &Setup<'_>,
    engine: &Engine<'_>,
    plan: &Plan,
    allowed: &[Pattern],
    spent: usize,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if context.args.command != Command::Refresh {
        context.view.plan(plan, &setup.schemas).or_report(diags)?;
        context.view.put_off(&plan.put_off);
        moves::mention(context, engine, plan, None, diags)?;
    }
    guard::check(context, || Stakes { spent, ..Stakes::of(plan) }, allowed, diags)?;
    if needs_approval(context, diags) && plan.has_changes() {
        context.view.report(diags);
        approve(context, plan.mode, diags).await?;
    }
    Ok(())
}

async fn apply_saved(
    context: &mut Context<'_>,
    path: &Path,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    refuse_convergence(context).or_report(diags)?;
    if path.is_dir() {
        let detail = "To work in that folder, put -chdir=DIR before the command.";
        return Err(diags.fail(Diagnostic::error(format!("{path:?} is not a saved plan"), detail)));
    }
    warn_of_planning_flags(context, diags);
    let bytes = terrane_diag::input::read(path)
        .map_err(|error| io_error("read", path, error))
        .or_report(diags)?;
    let mut saved = ManuallyDrop::new(SavedPlan::open(context, path, &bytes, diags)?);
    saved.check_surroundings(context, diags)?;
    // A guard may have been added since the plan was made.
    let mut allowed = guard::allowances(context, diags);
    allowed.extend(saved.origin.allow_destroy.iter().cloned().map(Pattern::for_any_keys));
    guard::check(context, || Stakes::of(&saved.plan), &allowed, diags)?;
    let need = if saved.plan.has_changes() { Need::OnePhase } else { Need::Schemas };
    let providers = Providers::start(context, need, diags)?;
    let config = saved.load_config(context, diags)?;

    // The plan's own values win over those that merely lie around; a flag that differs is an error.
    let mut inputs = context.inputs(config.root(), diags).clone();
    inputs.retain(|name, input| {
        let is_flag = matches!(input.origin, Origin::Flag | Origin::File);
        config.root().variables.get(name).is_some_and(|variable| variable.ephemeral || is_flag)
    });
    diags.check()?;

    context.begin_operation(diags)?;
    let storage = backend::Storage::open(context, config.root(), &saved.origin.backend, diags)?;
    let lock = backend::lock(context, storage.selected(context, diags)?, APPLYING, diags)?;
    context.view.report(diags);
    saved.check_state(lock.read().as_ref()).or_report(diags)?;
    let setup = Setup::new(context, providers, config, &saved.plan.prior_state, diags).await?;
    context.view.saved_plan(&saved.plan);
    let engine = ManuallyDrop::new(setup.engine());
    let (totals, state) = perform(context, &engine, &saved.plan, &inputs, &lock, diags).await?;
    conclude(context, totals, &state);
    Ok(())
}

pub fn refuse_convergence(context: &Context) -> Result<(), Diagnostic> {
    let detail = "-converge makes a plan for each round, so it cannot be given a saved one.";
    match context.args.is_on(Flag::Converge) {
        true => Err(Diagnostic::error("Incompatible options", detail)),
        false => Ok(()),
    }
}

/// Wrappers pass the same flags to `plan` and to `apply`, so the peers let these through. Whoever
/// relies on one should hear that it does nothing.
pub fn warn_of_planning_flags(context: &Context, diags: &mut Diagnostics) {
    use Flag::*;
    let flags = [
        Destroy,
        RefreshOnly,
        Refresh,
        MinimalRefresh,
        Replace,
        Invoke,
        Target,
        TargetFile,
        Exclude,
        ExcludeFile,
    ];
    let flags = flags.into_iter().chain([Summary, ShowUnchanged]);
    for flag in flags.filter(|&flag| context.args.changes(flag)) {
        let detail = format!(
            "{} only affects planning. A saved plan stays as it was made.",
            help::spelling(flag)
        );
        diags.push(Diagnostic::warning("Option has no effect on a saved plan", detail));
    }
    context.view.report(diags);
}

async fn approve(
    context: &Context<'_>,
    mode: PlanMode,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    context.view.recap();
    let unasked = |reason: &str| {
        let detail = format!(
            "It was not applied, because {reason}. To apply without being asked, add -auto-approve."
        );
        Diagnostic::error("The plan was not approved", detail)
    };
    // As with the peers, an answer that is piped in counts even when input is off.
    if !context.allows_input() && io::stdin().is_terminal() {
        return Err(diags.fail(unasked("input is turned off")));
    }
    let (title, explanation) = approval_question(context, &context.workspace, mode);
    let color = context.view.style.color;
    terminal::print("\n");
    let question = Question { title: &title, explanation: &explanation, secret: false, color };
    match question.ask(&context.interrupts.stop).await {
        Ok(answer) if answer == "yes" => Ok(()),
        Ok(_) | Err(NoAnswer::Interrupted) => {
            context.view.say(if mode == PlanMode::Destroy {
                "Destroy cancelled."
            } else {
                "Apply cancelled."
            });
            Err(Reported)
        }
        Err(reason) => Err(diags.fail(unasked(&reason.to_string()))),
    }
}

/// Scripts wait for these lines, so they are the peers' own.
pub fn approval_question(context: &Context, workspace: &str, mode: PlanMode) -> (String, String) {
    let tool = context.dialect().name();
    let named = (workspace != DEFAULT).then(|| format!("{workspace:?}"));
    let place = named.as_ref().map(|name| format!(" in workspace {name}")).unwrap_or_default();
    let no_undo = "There is no undo. Only 'yes' will be accepted to confirm.";
    match mode {
        PlanMode::Normal => (
            format!("Do you want to perform these actions{place}?"),
            format!(
                "{tool} will perform the actions described above.\nOnly 'yes' will be accepted to approve."
            ),
        ),
        PlanMode::Destroy => (
            format!("Do you really want to destroy all resources{place}?"),
            format!(
                "{tool} will destroy all your managed infrastructure, as shown above.\n{no_undo}"
            ),
        ),
        PlanMode::RefreshOnly if context.args.has(Flag::Invoke) => (
            format!("Would you like to invoke the specified actions{place}?"),
            format!(
                "{tool} will invoke the actions described above, which may change real infrastructure.\n{no_undo}"
            ),
        ),
        PlanMode::RefreshOnly => (
            format!(
                "Would you like to update the {tool} state{} to reflect these detected changes?",
                named.map(|name| format!(" for {name}")).unwrap_or_default()
            ),
            format!(
                "{tool} will write these changes to the state without modifying any real infrastructure.\n{no_undo}"
            ),
        ),
    }
}

/// Applies through the journal. The state is saved however the apply ends.
pub async fn perform(
    context: &Context<'_>,
    engine: &Engine<'_>,
    plan: &Plan,
    inputs: &Inputs,
    lock: &Lock,
    diags: &mut Diagnostics,
) -> Result<(Totals, ManuallyDrop<State>), Reported> {
    context.view.recap();
    engine.check_inputs(plan, inputs, diags)?;
    let journal = lock.begin(plan.prior_state.clone(), diags)?;
    let totals = context.supervise(engine.apply(plan, inputs, &journal, diags)).await;
    let state = ManuallyDrop::new(journal.finish(diags)?);
    let Some(totals) = totals else {
        let detail = "The operations in flight were abandoned. The state has every finished one.";
        return Err(diags.fail(Diagnostic::error("Stopped by a second interrupt", detail)));
    };
    diags.check()?;
    context.view.report(diags);
    Ok((totals, state))
}

pub fn conclude(context: &Context, totals: Totals, state: &State) {
    match context.args.command {
        Command::Refresh => {}
        Command::Destroy => context.view.completed(Completed::Destroy, totals),
        _ => context.view.completed(Completed::Apply, totals),
    }
    if context.args.command != Command::Destroy {
        context.view.outputs(state);
    }
}
