//! Journals of states that this folder no longer uses, which no command would read.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use terrane_backend::awaits_recovery;
use terrane_backend::workspace::{Layout, Workspaces};
use terrane_diag::Diagnostic;

use super::is_same_file;

/// `former` is the backend from before this `init`, if that was local.
pub(super) fn warnings(
    current: &dyn Workspaces,
    selected: &str,
    former: Option<Layout>,
) -> Vec<Diagnostic> {
    let entries = fs::read_dir(".").into_iter().flatten().flatten();
    let mut found: BTreeSet<_> = (entries.map(|entry| PathBuf::from(entry.file_name())))
        .filter(|name| name.extension().is_some_and(|it| it == "recovery"))
        .chain(former.iter().flat_map(|layout| recovery_folders(layout, selected)))
        .filter(|folder| awaits_recovery(folder))
        .collect();
    if !found.is_empty() {
        let ours = recovery_folders(current, selected);
        found.retain(|folder| !ours.iter().any(|it| is_same_file(it, folder)));
    }
    let warning = |folder: PathBuf| {
        let detail = format!(
            "{} has the journal of an apply that did not finish, on a state that is not among this \
             backend's. That state may lack objects which the apply made. To save or name them, \
             run \"terrane init -reconfigure\" with the settings and workspace of that run, and \
             then \"terrane plan\". To forget them, delete that folder.",
            folder.display()
        );
        Diagnostic::warning("An interrupted run on another state has not been recovered", detail)
    };
    found.into_iter().map(warning).collect()
}

/// A workspace is not listed until it has a state, but may have a journal before then.
fn recovery_folders(workspaces: &dyn Workspaces, selected: &str) -> Vec<PathBuf> {
    let names = workspaces.names().unwrap_or_default();
    let names = names.iter().map(String::as_str).chain([selected]);
    names.filter_map(|name| Some(workspaces.backend(name).ok()?.recovery_folder())).collect()
}
