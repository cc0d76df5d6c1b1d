//! Finds the state that a command works on: the backend, the workspace, and flags such as `-state`.

mod configure;
mod hand_over;
mod kinds;
mod migrate;
mod record;
mod remote_state;
mod settings;
mod storage;
mod stranded;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use terrane_backend::workspace::{DEFAULT, Layout};
use terrane_backend::{Lock, Locking, Store, write_private};
use terrane_config::Config;
use terrane_diag::{Diagnostic, Diagnostics, Reported, input};
use terrane_remote::Surroundings;
use terrane_state::{Snapshot, State};
use terrane_syntax::Dialect;
use tokio_util::sync::CancellationToken;

pub use configure::{initialize, record_again};
pub use hand_over::{hand_over, refuse_legacy};
pub use kinds::validate;
pub use record::Record;
pub use remote_state::OtherStates;
pub use settings::Settings;
pub use storage::{Storage, surroundings};

use crate::args::{Args, Flag};
use crate::context::{Context, OrReport};
use crate::ui::prompt::Question;
use crate::{environment, io_error};

fn workspace_file() -> PathBuf {
    environment::data_dir().join("environment")
}

pub fn select_workspace(name: &str) -> Result<(), Diagnostic> {
    write_data_file(&workspace_file(), name)
}

/// A remote workspace exists by having a state, so it gets an empty one if there is no `seed`.
pub fn create_workspace(
    context: &Context,
    storage: &Storage,
    name: &str,
    seed: Option<State>,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    storage.workspaces.prepare(name).or_report(diags)?;
    if seed.is_none() && storage.layout.is_some() {
        return Ok(());
    }
    let store = storage.store(context, name).or_report(diags)?;
    let lock = lock(context, store, "workspace-new", diags)?;
    match lock.read().filter(|snapshot| !snapshot.state.is_empty()) {
        None => lock.write(seed.unwrap_or_default(), diags),
        // It was there but not listed, as a hosted workspace is until it has the tags.
        Some(_) if seed.is_none() => Ok(()),
        Some(_) => {
            let summary = format!("Workspace {name:?} already exists");
            Err(diags.fail(Diagnostic::error(summary, "It has a state, which was left as it is.")))
        }
    }
}

pub fn selected_workspace() -> Result<String, Diagnostic> {
    if let Some(name) = environment::workspace() {
        return Ok(name);
    }
    let bytes = read_data_file(&workspace_file())?.unwrap_or_default();
    let name = String::from_utf8_lossy(bytes.trim_ascii());
    Ok(if name.is_empty() { DEFAULT.to_owned() } else { name.into_owned() })
}

fn read_data_file(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    input::if_exists(input::read(path)).map_err(|error| io_error("read", path, error))
}

/// Writes a private file in the data folder, which may not exist yet. Other runs may be reading it.
fn write_data_file(path: &Path, content: &str) -> Result<(), Diagnostic> {
    let scratch = path.with_added_extension(format!("{}.new", std::process::id()));
    fs::create_dir_all(environment::data_dir())
        .and_then(|()| write_private(&scratch, content.as_bytes()))
        .and_then(|_| fs::rename(&scratch, path))
        .map_err(|error| io_error("write", path, error))
}

/// A local state's file, if it is easily found. Whoever opens the state reports any fault.
pub fn local_path(args: &Args, workspace: &str) -> Option<PathBuf> {
    args.path(Flag::State).or(recorded_layout()?.state_path(workspace).ok())
}

/// The recorded backend's folders, if it is local and its record is sound.
fn recorded_layout() -> Option<Layout> {
    let settings = Some(Record::settings(&Record::read().ok()?)).filter(Settings::is_local)?;
    let surroundings = Surroundings::new(Dialect::Terraform, |_| None);
    let written = settings.written(surroundings.dialect).ok()?;
    Some(storage::layout(&written.resolve(&surroundings, &mut Diagnostics::default()).ok()?))
}

/// The current state exactly as it is stored, without a lock.
pub fn read_as_stored(
    context: &Context,
    diags: &mut Diagnostics,
) -> Result<Option<Snapshot>, Reported> {
    let store = Storage::current(context, diags)?.selected(context, diags)?;
    Ok(store.read(diags)?.or_else(|| store.backend().starts_empty().then(|| blank(context))))
}

/// What stands for a remote state that has never been written.
pub fn blank(context: &Context) -> Snapshot {
    let tool_version = context.dialect().version().into();
    Snapshot { lineage: String::new(), serial: 0, tool_version, state: State::default() }
}

/// The current state, without a lock, with its providers named as they are installed.
pub fn read(context: &Context, diags: &mut Diagnostics) -> Result<Option<Snapshot>, Reported> {
    let mut snapshot = read_as_stored(context, diags)?;
    snapshot
        .iter_mut()
        .try_for_each(|it| hand_over(context, None, &mut it.state))
        .or_report(diags)?;
    Ok(snapshot)
}

/// The same, for a command that has loaded the configuration. No state counts as an empty one.
pub fn read_for(
    context: &Context,
    config: &Config,
    diags: &mut Diagnostics,
) -> Result<State, Reported> {
    let store = Storage::of(context, config.root(), diags)?.selected(context, diags)?;
    let mut state = store.read(diags)?.map(|snapshot| snapshot.state).unwrap_or_default();
    hand_over(context, Some(config), &mut state).or_report(diags)?;
    Ok(state)
}

/// Asks one question and waits for the answer.
pub fn ask(context: &Context, title: &str, explanation: &str) -> Result<String, Diagnostic> {
    let unanswered = |reason: &dyn std::fmt::Display| {
        Diagnostic::error("No answer", format!("{title}\n\nThis needs an answer, but {reason}."))
    };
    // As with the peers, an answer that is piped in counts even when input is off.
    if !context.allows_input() && (context.view.is_json() || io::stdin().is_terminal()) {
        return Err(unanswered(&"input is turned off"));
    }
    let question = Question { title, explanation, secret: false, color: context.view.style.color };
    let answer = terrane_remote::block_on(question.ask(&context.interrupts.stop));
    answer.map_err(|reason| unanswered(&reason))
}

/// Takes a lock as `-lock` and `-lock-timeout` say, on any thread. Cancelling `give_up` ends a wait.
pub fn locker(
    context: &Context,
    store: Store,
    operation: &'static str,
    give_up: CancellationToken,
) -> impl FnOnce(&mut Diagnostics) -> Result<Lock, Reported> + Send + use<> {
    let say = context.view.announcer();
    let locks = context.args.is_on(Flag::Lock);
    let timeout = context.args.duration(Flag::LockTimeout).unwrap_or(Duration::ZERO);
    move |diags| {
        let notice = std::sync::Once::new();
        let keep_waiting = || {
            notice.call_once(|| say("Acquiring state lock. This may take a few moments..."));
            !give_up.is_cancelled()
        };
        let waiting = Locking::Wait { timeout, keep_waiting: &keep_waiting };
        store.lock(operation, if locks { waiting } else { Locking::Off }, diags)
    }
}

pub fn lock(
    context: &Context,
    store: Store,
    operation: &'static str,
    diags: &mut Diagnostics,
) -> Result<Lock, Reported> {
    locker(context, store, operation, context.interrupts.stop.clone())(diags)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
