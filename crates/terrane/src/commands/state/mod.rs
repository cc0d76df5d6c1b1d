//! The `state` commands, `taint` and `untaint`.

mod relocate;

use std::collections::BTreeSet;
use std::sync::Arc;

use terrane_addr::{ResourceInstance, Target};
use terrane_backend::{Backup, Local, Lock};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_render::human;
use terrane_state::{Snapshot, State, file};

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::{addresses, backend, terminal};
use relocate::Cargo;

pub fn pull(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    if let Some(snapshot) = backend::read(context, diags)? {
        terminal::print(file::encode(&snapshot, context.dialect()));
    }
    Ok(())
}

pub fn list(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let state = existing(backend::read(context, diags)?).or_report(diags)?;
    let chosen = match context.args.operands.is_empty() {
        true => instances(&state).collect(),
        false => matching(context, &state, Diagnostic::error, diags),
    };
    diags.check()?;
    let id = context.args.text(Flag::Id);
    for addr in chosen {
        if id.is_none() || state.object(&addr, None).and_then(|object| object.id()).as_deref() == id
        {
            terminal::print_line(addr.to_string());
        }
    }
    Ok(())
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
    let files = edited_files(context, diags)?;
    let lock = lock_for_edit(context, files, "state-rm", diags)?;
    let mut state = existing(lock.read()).or_report(diags)?;
    let mut chosen = matching(context, &state, Diagnostic::warning, diags);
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
    let mut files = edited_files(context, diags)?;
    let other = files.out.take().filter(|out| !backend::is_same_file(out, &files.path));
    let source = lock_for_edit(context, files, "state-mv", diags)?;
    let mut state = existing(source.read()).or_report(diags)?;
    let cargo = Cargo::take(&mut state, &from, &to).or_report(diags)?;
    let moves = cargo.moves.clone();

    let mut writes = Vec::new();
    if let Some(path) = other {
        let backup = args.text(Flag::BackupOut).map_or(Backup::Timestamped, Backup::from_flag);
        let destination =
            backend::lock(context, Local { path, out: None, backup }, "state-mv", diags)?;
        let mut received = destination.read().map(|snapshot| snapshot.state).unwrap_or_default();
        cargo.put(&mut received).or_report(diags)?;
        // The destination is written first: a failure then leaves an object in both states, not in neither.
        writes.push((destination, received));
    } else {
        cargo.put(&mut state).or_report(diags)?;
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
    let settings = backend::current_settings(context, diags)?;
    let files = backend::files(context, &settings, diags)?;
    let lock = lock_for_edit(context, files, if tainted { "taint" } else { "untaint" }, diags)?;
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

/// Each edit by hand keeps a backup of its own.
fn edited_files(context: &Context, diags: &mut Diagnostics) -> Result<Local, Reported> {
    let settings = backend::current_settings(context, diags)?;
    let files = backend::files(context, &settings, diags)?;
    let is_default = matches!(files.backup, Backup::Beside | Backup::None);
    Ok(if is_default { Local { backup: Backup::Timestamped, ..files } } else { files })
}

fn lock_for_edit(
    context: &Context,
    files: Local,
    operation: &'static str,
    diags: &mut Diagnostics,
) -> Result<Lock, Reported> {
    context.begin_operation(diags)?;
    backend::lock(context, files, operation, diags)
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
    unmatched: fn(&'static str, String) -> Diagnostic,
    diags: &mut Diagnostics,
) -> Vec<ResourceInstance> {
    let mut chosen = Vec::new();
    for text in &context.args.operands {
        let Ok(target) = addresses::target(text).or_report(diags) else { continue };
        let found: Vec<_> = match &target {
            Target::Module(_) => instances(state).filter(|addr| target.contains(addr)).collect(),
            Target::Instance(addr) => {
                state.instance(addr).map(|_| addr.clone()).into_iter().collect()
            }
            Target::Resource(addr) => {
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
    let hint = did_you_mean(&addr, instances(state).map(|addr| addr.to_string()));
    format!("The state has no object at {addr}.{hint} \"terrane state list\" shows what it has.")
}
