//! What the flags ask of a run on the server.

use std::collections::BTreeMap;

use terrane_config::Module;
use terrane_config::inputs::Origin;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::PlanOptions;
use terrane_expr::functions::source_of;
use terrane_plan::Selection;
use terrane_remote::hosted::Flavor;
use terrane_remote::hosted::run::{Goal, Order, Runner};

use crate::args::{Command, Flag, help};
use crate::commands::{apply, plan};
use crate::context::{Context, OrReport};
use crate::io_error;

const RUN_HERE: &str = "To run here instead, set TF_FORCE_LOCAL_BACKEND=1.";

pub(super) fn from_flags(
    context: &Context,
    runner: &Runner,
    root: &Module,
    options: &PlanOptions,
    diags: &mut Diagnostics,
) -> Result<Order, Reported> {
    let (args, flavor) = (context.args, runner.hosted().flavor);
    refuse_local_flags(context, flavor, diags)?;
    let goal = match args.command {
        Command::Plan if args.has(Flag::Out) => Goal::SavedPlan,
        Command::Plan => Goal::Plan,
        _ if apply::needs_approval(context, diags) => Goal::Apply,
        _ => Goal::AutoApply,
    };
    diags.check()?;
    plan::check_config(context, &context.load_config(diags)?, options.mode, diags)?;
    let targets = match &options.selection {
        Selection::Only(targets) => &targets[..],
        _ => &[],
    };
    if let Some(glob) =
        targets.iter().chain(&options.replace_matching).find(|it| it.glob().is_some())
    {
        let detail = format!("The server takes only whole addresses, not {glob}. {RUN_HERE}");
        return Err(
            diags.fail(Diagnostic::error("Patterns are not supported in a remote run", detail))
        );
    }
    let settings = context.project_file(diags)?;
    if let Some(limit) = settings.concurrency.first() {
        let summary = "Concurrency limits have no effect on a remote run";
        diags.push(Diagnostic::warning(summary, RUN_HERE).at(limit.span));
    }
    Ok(Order {
        goal,
        folder: std::env::current_dir()
            .map_err(|error| io_error("read", ".", error))
            .or_report(diags)?,
        mode: options.mode,
        refreshes: !options.skip_refresh,
        is_guarded: !settings.guard.is_empty(),
        targets: texts(targets),
        replacements: texts(&options.replace),
        invocations: texts(&options.invoke),
        variables: if flavor == Flavor::Cloud {
            variables(context, root, diags)?
        } else {
            BTreeMap::new()
        },
        patience: args.duration(Flag::LockTimeout).filter(|timeout| !timeout.is_zero()),
    })
}

fn texts(addresses: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    addresses.into_iter().map(|address| address.to_string()).collect()
}

/// The server would run without them, and so do something else than was asked.
fn refuse_local_flags(
    context: &Context,
    flavor: Flavor,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    use Flag::*;
    let args = context.args;
    let never = [
        Converge,
        Exclude,
        ExcludeFile,
        GenerateConfigOut,
        GenerateMovedOut,
        MinimalRefresh,
        State,
        StateOut,
        Timings,
    ];
    let only_cloud = [Var, VarFile, Out].into_iter().filter(|_| flavor == Flavor::Remote);
    let throttle = args.count(Parallelism).is_some_and(|count| count != 10).then_some(Parallelism);
    for flag in
        never.into_iter().chain(only_cloud).filter(|&flag| args.changes(flag)).chain(throttle)
    {
        let advice = match flag {
            Var | VarFile => {
                "Set variables in the workspace or in *.auto.tfvars, or use a cloud block."
            }
            Out => "Use a cloud block in place of the remote backend.",
            _ => RUN_HERE,
        };
        let summary = format!("{} is not supported in a remote run", help::spelling(flag));
        diags.push(Diagnostic::error(summary, advice));
    }
    diags.check()
}

/// The server reads the automatic files itself, from the upload.
fn variables(
    context: &Context,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<BTreeMap<String, String>, Reported> {
    let given =
        context.inputs(root, diags).iter().filter(|(_, input)| input.origin != Origin::AutoFile);
    let mut variables = BTreeMap::new();
    for (name, input) in given {
        diags.check()?;
        let unwritable = || {
            Diagnostic::error(
                "Invalid value for variable",
                format!("var.{name} cannot be written as HCL."),
            )
        };
        variables.insert(
            name.to_string(),
            source_of(&input.value).ok_or_else(unwritable).or_report(diags)?,
        );
    }
    diags.check().map(|()| variables)
}
