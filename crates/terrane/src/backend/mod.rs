//! Finds the state that a command works on: the backend, the workspace, and flags such as `-state`.

mod record;
mod settings;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use terrane_backend::workspace::DEFAULT;
use terrane_backend::{Backup, Local, Lock, Locking, Store};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_state::Snapshot;
use tokio_util::sync::CancellationToken;

pub use record::{Record, configure};
pub use settings::Settings;

use crate::args::{Args, Flag};
use crate::context::{Context, OrReport};
use crate::{environment, io_error};

pub fn workspace_file() -> PathBuf {
    environment::data_dir().join("environment")
}

pub fn selected_workspace() -> Result<String, Diagnostic> {
    if let Some(name) = environment::workspace() {
        return Ok(name);
    }
    let bytes = read_if_exists(&workspace_file())?.unwrap_or_default();
    let name = String::from_utf8_lossy(bytes.trim_ascii());
    Ok(if name.is_empty() { DEFAULT.to_owned() } else { name.into_owned() })
}

fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| io_error("read", path, error)),
    }
}

/// Writes a file in the data folder, which may not exist yet.
pub fn write_data_file(path: &Path, content: &str) -> Result<(), Diagnostic> {
    fs::create_dir_all(environment::data_dir())
        .and_then(|()| fs::write(path, content))
        .map_err(|error| io_error("write", path, error))
}

/// The state file's bytes, if they are easily had. Whoever opens the state reports any fault.
pub fn peek(args: &Args, workspace: &str) -> Option<Vec<u8>> {
    let settings = Record::settings(&Record::read().ok()?);
    fs::read(state_path(args, &settings, workspace, &mut Diagnostics::default()).ok()?).ok()
}

pub fn state_path(
    args: &Args,
    settings: &Settings,
    workspace: &str,
    diags: &mut Diagnostics,
) -> Result<PathBuf, Reported> {
    let path = settings.layout().state_path(workspace, diags)?;
    Ok(args.path(Flag::State).unwrap_or(path))
}

/// The settings that `init` recorded, once the root module is known to agree with them.
pub fn current_settings(context: &Context, diags: &mut Diagnostics) -> Result<Settings, Reported> {
    let root = context.load_root(diags)?;
    let record = Record::read().or_report(diags)?;
    Record::check(&record, context, &root, diags)?;
    Ok(Record::settings(&record))
}

/// The state's files, as the flags choose them.
pub fn files(
    context: &Context,
    settings: &Settings,
    diags: &mut Diagnostics,
) -> Result<Local, Reported> {
    Ok(Local {
        path: state_path(context.args, settings, &context.workspace, diags)?,
        out: context.args.path(Flag::StateOut),
        backup: context.args.text(Flag::Backup).map(Backup::from_flag).unwrap_or_default(),
    })
}

pub fn store(context: &Context, files: Local) -> Store {
    let mut store = Store::new(files, context.dialect());
    store.save_interval = environment::save_interval().unwrap_or(store.save_interval);
    store
}

/// The current state, without a lock.
pub fn read(context: &Context, diags: &mut Diagnostics) -> Result<Option<Snapshot>, Reported> {
    let settings = current_settings(context, diags)?;
    store(context, files(context, &settings, diags)?).read(diags)
}

/// Takes a lock as `-lock` and `-lock-timeout` say, on any thread. Cancelling `give_up` ends a wait.
pub fn locker(
    context: &Context,
    files: Local,
    operation: &'static str,
    give_up: CancellationToken,
) -> impl FnOnce(&mut Diagnostics) -> Result<Lock, Reported> + Send + use<> {
    let (store, say) = (store(context, files), context.view.announcer());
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
    files: Local,
    operation: &'static str,
    diags: &mut Diagnostics,
) -> Result<Lock, Reported> {
    locker(context, files, operation, context.interrupts.stop.clone())(diags)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
