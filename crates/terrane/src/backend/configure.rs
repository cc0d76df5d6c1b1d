//! What `init` does about the backend.

use terrane_config::{Config, Module};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_render::json::InitStep;
use terrane_state::State;
use terrane_value::Value;

use super::kinds::CLOUD;
use super::migrate::Migration;
use super::settings::Written;
use super::{Record, Settings, Storage, ask, select_workspace};
use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::environment;

/// Returns the state, whose objects need their providers even when their blocks are gone.
pub fn initialize(
    context: &Context,
    config: &Config,
    diags: &mut Diagnostics,
) -> Result<State, Reported> {
    let root = config.root();
    let (storage, workspace) = if context.args.is_on(Flag::Backend) {
        context.view.step(InitStep::Backend, "Initializing the backend...");
        let former = super::recorded_layout();
        let (storage, names) = configure(context, root, diags)?;
        let workspace = match names {
            Some(names) => choose_workspace(context, root, &storage, &names, diags)?,
            None => super::selected_workspace().or_report(diags)?,
        };
        diags.extend(super::stranded::warnings(&*storage.workspaces, &workspace, former));
        (storage, workspace)
    } else {
        // Whoever turns the backend off may have neither its credentials nor its keys.
        let settings = Record::settings(&Record::read().or_report(diags)?);
        if !settings.is_local() || crate::encryption::is_configured(root) {
            return Ok(State::default());
        }
        (Storage::unsealed(context, &settings, diags)?, context.workspace.clone())
    };
    let mut store = storage.store(context, &workspace).or_report(diags)?;
    store.may_be_emptied = !context.args.is_on(Flag::Backend);
    Ok(store.read(diags)?.map(|snapshot| snapshot.state).unwrap_or_default())
}

/// Records the root module's backend, after moving the states to it if it is another. Gives its
/// workspaces too, if it has a block.
fn configure(
    context: &Context,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<(Storage, Option<Vec<String>>), Reported> {
    let (args, dialect) = (context.args, context.dialect());
    args.exclusive(&[Flag::Reconfigure], &[Flag::MigrateState]).or_report(diags)?;
    let declared = Written::declared(context, root, dialect, diags)?;
    let overridden = args.has(Flag::BackendConfig);
    let old = if args.is_on(Flag::Reconfigure) { None } else { Record::read().or_report(diags)? };
    let (new, is_same) = match (&declared, &old) {
        (Some(declared), Some(old)) if !overridden && old.stands_for(declared, context, root) => {
            (Some(old.clone()), true)
        }
        (Some(declared), _) if overridden && declared.kind == CLOUD => {
            let detail = "A cloud block takes no -backend-config. Use the TF_CLOUD_ variables.";
            return Err(diags.fail(Diagnostic::error("Invalid command-line option", detail)));
        }
        (Some(declared), _) => {
            let mut complete = declared.clone().with_flags(context, root, diags)?;
            for name in complete.missing().into_iter().filter(|_| context.allows_input()) {
                let explanation = format!("The {} backend needs this argument.", complete.kind);
                let answer = ask(context, name, &explanation).or_report(diags)?;
                complete.set(name, &Value::string(answer)).or_report(diags)?;
            }
            let is_same = old.as_ref().is_some_and(|old| old.holds(&complete));
            (Some(Record::new(declared, &complete)), is_same)
        }
        (None, _) => {
            let detail = "-backend-config has no effect without a backend block. Add `backend \"local\" {}` to use it.";
            diags.extend(
                overridden.then(|| Diagnostic::warning("Missing backend configuration", detail)),
            );
            (None, old.is_none())
        }
    };
    let (from, to) = (Record::settings(&old), Record::settings(&new));
    if !is_same && old.is_some() {
        check_intent(context, &from, &to).or_report(diags)?;
    }
    let storage = Storage::open(context, root, &to, diags)?;
    // A workspace that the block names is made on first use, as a bucket's key would be.
    if let Some(sole) = storage.workspaces.naming().sole() {
        storage.workspaces.prepare(sole).or_report(diags)?;
    }
    let mut moved = Vec::new();
    // Another cloud block only chooses other workspaces, each of which has its own state.
    let is_other_choice = from.kind == CLOUD && to.kind == CLOUD && !asks_to_migrate(context);
    if !is_same && !is_other_choice {
        let source = Storage::open(context, root, &from, diags)?;
        moved = Migration { context, from: &source, to: &storage }.run(diags)?;
    }
    // A backend that does not answer is not recorded, or mending a typo would count as a change.
    let names = new.is_some().then(|| storage.workspaces.names()).transpose().or_report(diags)?;
    if new != old || args.is_on(Flag::Reconfigure) {
        Record::write(new.clone(), dialect).or_report(diags)?;
    }
    // Left in place, these would be offered for copying again by the next `init` from scratch.
    for store in moved.into_iter().filter(|_| old.is_none()) {
        super::lock(context, store, "migration source state", diags)?.delete(diags)?;
    }
    if !is_same {
        context.view.say(&match new {
            Some(_) => format!("\nSuccessfully configured the backend {:?}!\n", to.kind),
            None => format!("\nSuccessfully unset the backend {:?}.\n", from.kind),
        });
    }
    Ok((storage, names))
}

/// For when the dialect has changed since [`initialize`]. Each peer takes only its own hash of a block.
pub fn record_again(
    context: &Context,
    root: &Module,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let dialect = context.dialect();
    let Some(declared) = Written::declared(context, root, dialect, diags)? else { return Ok(()) };
    let recorded = Record::settings(&Record::read().or_report(diags)?);
    let complete = recorded.written(dialect).or_report(diags)?;
    Record::write(Some(Record::new(&declared, &complete)), dialect).or_report(diags)
}

fn asks_to_migrate(context: &Context) -> bool {
    context.args.is_on(Flag::MigrateState) || context.args.is_on(Flag::ForceCopy)
}

/// The peers take a change to or from a `cloud` block as a wish to move the states.
fn check_intent(context: &Context, from: &Settings, to: &Settings) -> Result<(), Diagnostic> {
    if asks_to_migrate(context) || from.kind == CLOUD || to.kind == CLOUD {
        return Ok(());
    }
    Err(Diagnostic::error(
        "Backend configuration changed",
        "The backend is not the one that this folder was initialized with. To copy the states to \
         it, run \"terrane init -migrate-state\". To use it as it is, run \"terrane init \
         -reconfigure\".",
    ))
}

/// The selected workspace or, if the backend lacks it, another.
fn choose_workspace(
    context: &Context,
    root: &Module,
    storage: &Storage,
    names: &[String],
    diags: &mut Diagnostics,
) -> Result<String, Reported> {
    let selected = super::selected_workspace().or_report(diags)?;
    let is_forced = environment::workspace().is_some();
    let missing = |detail: String| {
        Diagnostic::error(
            format!("Currently selected workspace {selected:?} does not exist"),
            detail,
        )
    };
    let chosen = match names {
        _ if names.contains(&selected) => return Ok(selected),
        // A first run in automation names its workspace before anything has made it. Among a
        // cloud block's tags, the peers take an unknown name for a mistake.
        [] | [_] if is_forced && root.cloud.is_none() => {
            return storage.workspaces.prepare(&selected).map(|()| selected).or_report(diags);
        }
        [only] if !is_forced => only.clone(),
        [] if is_forced || !context.allows_input() => {
            let detail = "The backend has no workspaces. Make one with \"terrane workspace new\".";
            return Err(diags.fail(missing(detail.into())));
        }
        [] => {
            let name =
                ask(context, "No workspaces found.", "Name the first one.").or_report(diags)?;
            super::create_workspace(context, storage, &name, None, diags)?;
            name
        }
        _ if is_forced || !context.allows_input() => {
            let choose =
                if is_forced { "Change TF_WORKSPACE" } else { "Use \"terrane workspace select\"" };
            let detail = format!(
                "The backend has these: {}. {choose}, or make this one with \"terrane workspace \
                 new\". Then run init again.",
                names.join(", ")
            );
            return Err(diags.fail(missing(detail)));
        }
        _ => {
            let title = format!("The currently selected workspace ({selected}) does not exist.");
            let lines = names.iter().zip(1..).map(|(name, number)| format!("\n{number}. {name}"));
            let menu = format!("Enter the number of another.\n{}", String::from_iter(lines));
            let number = ask(context, &title, &menu).or_report(diags)?.parse::<usize>().ok();
            let name = number.and_then(|number| names.get(number.checked_sub(1)?)).cloned();
            name.ok_or_else(|| missing("The answer is not one of the numbers.".into()))
                .or_report(diags)?
        }
    };
    select_workspace(&chosen).or_report(diags)?;
    Ok(chosen)
}
