//! The `state` commands, `taint`, `untaint` and `force-unlock`.

mod push;
mod relocate;
mod replace_provider;
mod unlock;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use terrane_addr::{Pattern, ResourceInstance, Target};
use terrane_backend::{Backup, Local, Lock, Store};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_render::human;
use terrane_state::{Snapshot, State, file};

use crate::args::addresses;
use crate::args::{Command, Flag};
use crate::backend::{Settings, Storage};
use crate::context::{Context, OrReport};
use crate::project_file::guard;
use crate::ui::terminal;
use crate::{backend, project_file};
pub use push::push;
use relocate::Cargo;
pub use replace_provider::replace_provider;
pub use unlock::force_unlock;

pub fn pull(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let storage = Storage::current(context, diags)?;
    let stored = storage.selected(context, diags)?.read(diags)?;
    let blank = || storage.layout.is_none().then(|| backend::blank(context));
    if let Some(snapshot) = stored.or_else(blank) {
        terminal::print_verbatim(file::encode(&snapshot, context.dialect()));
    }
    Ok(())
}

pub fn list(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let state = existing(backend::read_as_stored(context, diags)?).or_report(diags)?;
    listed(context, &state, diags)?.iter().for_each(|addr| terminal::print_line(addr.to_string()));
    Ok(())
}

pub fn identities(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    context.args.require_json().or_report(diags)?;
    let state = existing(backend::read_as_stored(context, diags)?).or_report(diags)?;
    let identity = |addr| {
        let stored = state.object(addr, None)?.identity.as_ref()?;
        serde_json::from_str::<serde_json::Value>(stored.as_str()).ok()
    };
    let chosen = listed(context, &state, diags)?;
    let identities: BTreeMap<_, _> =
        chosen.iter().filter_map(|addr| Some((addr.to_string(), identity(addr)?))).collect();
    terminal::print_json(serde_json::to_string_pretty(&identities).expect("the keys are strings"));
    Ok(())
}

/// The instances that the operands and `-id` select.
fn listed(
    context: &Context,
    state: &State,
    diags: &mut Diagnostics,
) -> Result<Vec<ResourceInstance>, Reported> {
    let mut chosen = match context.args.operands.is_empty() {
        true => instances(state).collect(),
        false => matching(context, state, addresses::pattern, Diagnostic::error, diags),
    };
    if let Some(id) = context.args.text(Flag::Id) {
        let id_of = |addr: &_| state.object(addr, None)?.id();
        chosen.retain(|addr| id_of(addr).as_deref() == Some(id));
    }
    diags.check().map(|()| chosen)
}

pub async fn show(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let addr = addresses::instance(&context.args.operands[0]).or_report(diags)?;
    let state = existing(backend::read(context, diags)?).or_report(diags)?;
    let resource = state.resources.get(&addr.abs_resource());
    let required =
        resource.map(|resource| (resource.provider.provider.clone(), Default::default()));
    let schemas = super::show::schemas(context, required.into_iter().collect(), diags).await?;
    let text = human::instance(&state, &addr, &schemas, context.view.style).or_report(diags)?;
    let absent = || Diagnostic::error("No such resource instance", absence(&state, &addr));
    text.ok_or_else(absent).map(terminal::print).or_report(diags)
}

pub fn remove(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (_, store) = edited(context, None, diags)?;
    let lock = lock_for_edit(context, store, "state-rm", diags)?;
    let mut state = existing(lock.read()).or_report(diags)?;
    let exact = |text: &str| addresses::target(text).map(Pattern::Address);
    let mut chosen = matching(context, &state, exact, Diagnostic::warning, diags);
    let mut doomed = BTreeSet::new();
    chosen.retain(|addr| doomed.insert(addr.clone()));
    diags.check()?;
    if chosen.is_empty() {
        if context.args.is_on(Flag::DryRun) {
            context.view.say("Would have removed nothing.");
            return Ok(());
        }
        return Err(diags
            .fail(Diagnostic::error("Invalid target address", "No address matches an object.")));
    }
    if context.args.is_on(Flag::DryRun) {
        chosen.iter().for_each(|addr| context.view.say(&format!("Would remove {addr}")));
        return Ok(());
    }
    state.resources.retain(|addr, resource| {
        resource.instances.retain(|key, _| !doomed.contains(&addr.instance(key.clone())));
        !resource.instances.is_empty()
    });
    lock.write(state, diags)?;
    chosen.iter().for_each(|addr| context.view.say(&format!("Removed {addr}")));
    context.view.say(&format!("Successfully removed {} resource instance(s).", chosen.len()));
    Ok(())
}

pub fn relocate(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let args = context.args;
    let [from, to] = [0, 1].map(|index| addresses::target(&args.operands[index]).or_report(diags));
    let (from, to) = (from?, to?);
    let (storage, store) = edited(context, None, diags)?;
    let location = store.backend().location();
    let other =
        args.path(Flag::StateOut).filter(|out| !backend::is_same_file(out, location.as_ref()));
    let source = lock_for_edit(context, store, "state-mv", diags)?;
    let mut state = existing(source.read()).or_report(diags)?;
    let protected = guard::count_protected(context, &state, diags)?;
    let cargo = Cargo::take(&mut state, &from, &to).or_report(diags)?;
    let moves = cargo.moves.clone();

    let mut writes = Vec::new();
    if let Some(path) = other {
        let backup = args.text(Flag::BackupOut).map_or(Backup::Timestamped, Backup::from_flag);
        let store = storage.store_on(context, Arc::new(Local { path, out: None, backup }));
        let destination = backend::lock(context, store, "state-mv", diags)?;
        let mut received = destination.read().map(|snapshot| snapshot.state).unwrap_or_default();
        cargo.put(&mut received).or_report(diags)?;
        // The destination is written first: a failure then leaves an object in both states, not in neither.
        writes.push((destination, received));
    } else {
        cargo.put(&mut state).or_report(diags)?;
    }
    if guard::count_protected(context, &state, diags)? < protected {
        let detail = format!("No pattern of protect in {} matches {to} here.", project_file::NAME);
        diags.push(Diagnostic::warning("Moved objects lose their protection", detail));
    }
    writes.push((source, state));

    if args.is_on(Flag::DryRun) {
        moves
            .iter()
            .for_each(|(from, to)| context.view.say(&format!("Would move {from:?} to {to:?}")));
        return Ok(());
    }
    writes.into_iter().try_for_each(|(lock, state)| lock.write(state, diags))?;
    moves.iter().for_each(|(from, to)| context.view.say(&format!("Move {from:?} to {to:?}")));
    context.view.say(&format!("Successfully moved {} object(s).", moves.len()));
    Ok(())
}

pub fn set_tainted(
    context: &Context,
    tainted: bool,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    let addr = addresses::managed_instance(&context.args.operands[0]).or_report(diags)?;
    let store = Storage::current(context, diags)?.selected(context, diags)?;
    let lock = lock_for_edit(context, store, if tainted { "taint" } else { "untaint" }, diags)?;
    let mut state = lock.read().map(|snapshot| snapshot.state).unwrap_or_default();
    let resource = state.resources.get_mut(&addr.abs_resource());
    let Some(object) = resource.and_then(|it| it.instances.get_mut(&addr.key)?.current.as_mut())
    else {
        let report = if context.args.is_on(Flag::AllowMissing) {
            Diagnostic::warning
        } else {
            Diagnostic::error
        };
        diags.push(report("No such resource instance", absence(&state, &addr)));
        return diags.check();
    };
    if !tainted && !object.tainted {
        let detail =
            format!("{addr} is not marked for replacement, so there is nothing to take back.");
        return Err(diags.fail(Diagnostic::error("Resource instance is not tainted", detail)));
    }
    Arc::make_mut(object).tainted = tainted;
    lock.write(state, diags)?;
    let outcome = if tainted { "marked as tainted" } else { "successfully untainted" };
    context.view.say(&format!("Resource instance {addr} has been {outcome}."));
    Ok(())
}

/// The state that is edited by hand, with a backup for each edit if it is local. Here `-state` names
/// a file whatever the backend is. The result is written to `out`, if that is given.
fn edited(
    context: &Context,
    out: Option<PathBuf>,
    diags: &mut Diagnostics,
) -> Result<(Storage, Store), Reported> {
    let storage = match context.args.has(Flag::State) {
        true => Storage::open(context, &*context.load_root(diags)?, &Settings::default(), diags)?,
        false => Storage::current(context, diags)?,
    };
    let store = match storage.files(context).or_report(diags)? {
        Some(Local { path, backup, .. }) => {
            let is_default = matches!(backup, Backup::Beside | Backup::None);
            let backup = if is_default { Backup::Timestamped } else { backup };
            storage.store_on(context, Arc::new(Local { path, out, backup }))
        }
        None if context.args.command == Command::StateMove => {
            storage.store(context, &context.workspace).or_report(diags)?
        }
        None => storage.selected(context, diags)?,
    };
    Ok((storage, store))
}

fn lock_for_edit(
    context: &Context,
    store: Store,
    operation: &'static str,
    diags: &mut Diagnostics,
) -> Result<Lock, Reported> {
    context.begin_operation(diags)?;
    backend::lock(context, store, operation, diags)
}

fn existing(snapshot: Option<Snapshot>) -> Result<State, Diagnostic> {
    snapshot.map(|snapshot| snapshot.state).ok_or_else(|| {
        let detail = "Nothing has been applied in this folder and workspace. -state=PATH names another file.";
        Diagnostic::error("No state file was found!", detail)
    })
}

fn instances(state: &State) -> impl Iterator<Item = ResourceInstance> {
    state
        .resources
        .iter()
        .flat_map(|(addr, it)| it.instances.keys().map(|key| addr.instance(key.clone())))
}

/// The instances that each operand selects, in turn. `unmatched` says how grave it is to select none.
fn matching(
    context: &Context,
    state: &State,
    parse: fn(&str) -> Result<Pattern, Diagnostic>,
    unmatched: fn(&'static str, String) -> Diagnostic,
    diags: &mut Diagnostics,
) -> Vec<ResourceInstance> {
    let mut chosen = Vec::new();
    for text in &context.args.operands {
        let Ok(target) = parse(text).or_report(diags) else { continue };
        let found: Vec<_> = match &target {
            Pattern::Glob(_) | Pattern::Address(Target::Module(_)) => {
                instances(state).filter(|addr| target.contains(addr)).collect()
            }
            Pattern::Address(Target::Instance(addr)) => {
                state.instance(addr).map(|_| addr.clone()).into_iter().collect()
            }
            Pattern::Address(Target::Resource(addr)) => {
                let keys = state.resources.get(addr).into_iter().flat_map(|it| it.instances.keys());
                keys.map(|key| addr.instance(key.clone())).collect()
            }
        };
        if found.is_empty() {
            diags.push(unmatched("Unknown address", absence(state, &target)));
        }
        chosen.extend(found);
    }
    chosen
}

fn absence(state: &State, addr: &impl ToString) -> String {
    let addr = addr.to_string();
    let any_keys = addresses::pattern(&addr).map(Pattern::for_any_keys);
    let hint = match any_keys.ok().and_then(|it| instances(state).find(|addr| it.contains(addr))) {
        Some(keyed) => format!(" Give its keys, as in {keyed}."),
        None => did_you_mean(&addr, instances(state).map(|addr| addr.to_string())),
    };
    format!("The state has no object at {addr}.{hint} \"terrane state list\" shows what it has.")
}
