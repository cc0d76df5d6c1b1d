//! The states of a file's runs. One stays in memory until it is about to hold something real, and
//! is then kept as any other state is, with a journal, until it is empty again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Mutex;

use async_trait::async_trait;
use terrane_addr::{DeposedKey, Mode, ProviderConfig, ResourceInstance};
use terrane_backend::{Backend, Backup, Journal, Local, Lock, Locking, Store};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Severity};
use terrane_plan::Plan;
use terrane_state::{Entry, RecordError, Recorder, State, Ticket};
use terrane_syntax::Dialect;

use crate::plugins::hold;
use crate::rig::Rig;

/// Not inside `.terraform`, which people delete freely.
const FOLDER: &str = ".terrane-tests";
const IGNORE_FILE: &str = ".gitignore";
/// Where scripts written for OpenTofu look for what a test left.
const OPENTOFU_NAME: &str = "errored_test.tfstate";
const OPERATION: &str = "OperationTypeTest";
const LONGEST_LABEL: usize = 120;

pub struct Storage<'a> {
    /// Gives a state's file the project's encryption and interval between saves.
    pub store: &'a dyn Fn(Local, &mut Diagnostics) -> Result<Store, Reported>,
    pub dialect: Dialect,
}

#[derive(Default)]
pub struct Slot<'a> {
    pub state: RefCell<State>,
    /// The objects that a real provider made.
    pub real: RefCell<BTreeSet<ResourceInstance>>,
    /// The run that last applied to the state, and so can destroy it.
    pub applier: RefCell<Option<Rc<Rig<'a>>>>,
    /// The slots whose outputs went into this one.
    pub needs: RefCell<BTreeSet<usize>>,
    /// The position of the run that last used it.
    pub rank: Cell<usize>,
    file: RefCell<Option<(PathBuf, Lock)>>,
}

/// Keeps its own copy of the state, since a journal that cannot be saved gives none back.
pub struct Recording {
    state: Mutex<State>,
    journal: Option<Journal>,
}

pub fn managed_objects(
    state: &State,
) -> impl Iterator<Item = (ResourceInstance, Option<DeposedKey>)> {
    let objects = state.objects().map(|(addr, deposed, ..)| (addr, deposed));
    objects.filter(|(addr, _)| addr.resource.mode == Mode::Managed)
}

impl Slot<'_> {
    /// With `durably`, the state gets a file named after the label, unless it has one.
    pub fn begin(
        &self,
        durably: Option<(&Storage, &str)>,
        plan: &Plan,
        diags: &mut Diagnostics,
    ) -> Result<Recording, Reported> {
        let mut file = self.file.borrow_mut();
        if let (None, Some((storage, label))) = (&*file, durably) {
            *file = Some(storage.create(label, diags)?);
        }
        let journal = file.as_ref().map(|(_, lock)| lock.begin(plan.prior_state.clone(), diags));
        Ok(Recording { state: plan.prior_state.clone().into(), journal: journal.transpose()? })
    }

    pub fn finish(
        &self,
        recording: Recording,
        is_real: impl Fn(&ProviderConfig, &ResourceInstance) -> bool,
        diags: &mut Diagnostics,
    ) {
        recording.journal.iter().for_each(|journal| drop(journal.finish(diags)));
        let state = std::mem::take(&mut *hold(&recording.state));
        let known = self.real.take();
        let objects = state.objects().filter(|(addr, _, resource, _)| {
            known.contains(addr) || is_real(&resource.provider, addr)
        });
        self.real.replace(objects.map(|(addr, ..)| addr).collect());
        self.state.replace(state);
    }

    /// Gives up the state's file. Returns its path if it still matters.
    pub fn release(&self, storage: &Storage) -> Option<String> {
        let (path, lock) = self.file.take()?;
        drop(lock);
        if managed_objects(&self.state.borrow()).next().is_none() && discard(&path) {
            return None;
        }
        if storage.dialect == Dialect::OpenTofu {
            // An earlier file of that name stays, and messages give the real path.
            let _ = symlink(&path, OPENTOFU_NAME);
        }
        Some(path.display().to_string())
    }
}

impl Storage<'_> {
    fn lock(&self, path: &Path, diags: &mut Diagnostics) -> Result<Lock, Reported> {
        let file = Local { backup: Backup::None, ..Local::new(path) };
        (self.store)(file, diags)?.lock(OPERATION, Locking::Now, diags)
    }

    fn create(&self, label: &str, diags: &mut Diagnostics) -> Result<(PathBuf, Lock), Reported> {
        let folder = Path::new(FOLDER);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.and_then(|()| fs::write(folder.join(IGNORE_FILE), "*\n")).map_err(|error| {
            let detail = format!("Nothing was applied, since the state of real objects must be kept in {FOLDER}: {error}.");
            diags.fail(Diagnostic::error("Cannot save the test's state", detail))
        })?;
        let plain = |c: char| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' };
        let label: String = label.chars().map(plain).take(LONGEST_LABEL).collect();
        // Tests may run side by side, and an earlier file may be the only record of an earlier test.
        let path = folder.join(format!("{label}.{:08x}.tfstate", fastrand::u32(..)));
        Ok((path.clone(), self.lock(&path, diags)?))
    }

    /// Warns of the objects that earlier tests left, and removes the states that have none.
    pub fn survey(&self, diags: &mut Diagnostics) {
        let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
        let paths: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
        for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "tfstate")) {
            let mut found = Diagnostics::default();
            let state = self
                .lock(path, &mut found)
                .map(|lock| lock.read().map(|it| it.state).unwrap_or_default());
            // A test that is still running holds its lock.
            let news =
                found.into_iter().filter(|it| it.summary != "Error acquiring the state lock");
            diags.extend(news.map(|it| Diagnostic { severity: Severity::Warning, ..it }));
            let Ok(state) = state else { continue };
            let names: String =
                managed_objects(&state).map(|(addr, _)| format!("\n  {addr}")).collect();
            if names.is_empty() && discard(path) {
                continue;
            }
            let detail = format!(
                "A test did not finish cleaning up. Its state still has:{}\n\nDestroy them with \
                 \"terrane destroy -state={}\" and the test's module and variables. If they are gone, delete that file.",
                if names.is_empty() {
                    "\n  only operations whose outcome is unknown"
                } else {
                    &names
                },
                path.display()
            );
            diags.push(Diagnostic::warning("An earlier test left objects behind", detail));
        }
    }
}

/// Removes a state with no objects, unless an operation's outcome is unknown.
fn discard(path: &Path) -> bool {
    if Local::new(path).recovery_folder().exists() {
        return false;
    }
    // A file that cannot be removed is empty, and does no harm.
    let _ = fs::remove_file(path);
    let _ = fs::remove_file(path.with_added_extension("backup"));
    if fs::read_link(OPENTOFU_NAME).is_ok_and(|target| target == path) {
        let _ = fs::remove_file(OPENTOFU_NAME);
    }
    if fs::read_dir(FOLDER)
        .is_ok_and(|entries| entries.flatten().all(|it| it.file_name() == IGNORE_FILE))
    {
        let _ = fs::remove_file(Path::new(FOLDER).join(IGNORE_FILE))
            .and_then(|()| fs::remove_dir(FOLDER));
    }
    true
}

#[async_trait]
impl Recorder for Recording {
    fn append(&self, entries: Vec<Entry>) -> Ticket {
        let ticket = self.journal.as_ref().map(|journal| journal.append(entries.clone()));
        let mut state = hold(&self.state);
        entries.into_iter().for_each(|entry| state.apply(entry));
        ticket.unwrap_or_default()
    }

    async fn durable(&self, ticket: Ticket) -> Result<(), RecordError> {
        match &self.journal {
            Some(journal) => journal.durable(ticket).await,
            None => Ok(()),
        }
    }
}
