//! The states of a file's runs. One stays in memory until it is about to hold something real, and
//! is then kept as any other state is, with a journal, until it is empty again.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use terrane_addr::{DeposedKey, Mode, ProviderConfig, ResourceInstance};
use terrane_backend::{Backend, Backup, Journal, Local, Lock, Locking, Store};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Severity};
use terrane_plan::Plan;
use terrane_state::{Entry, Haste, Object, RecordError, Recorder, State, Ticket};
use terrane_syntax::Dialect;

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
    /// The objects that a real provider made, as it last described them. A later run may have mocked them since.
    pub real: RefCell<BTreeMap<ResourceInstance, (ProviderConfig, Arc<Object>)>>,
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
    /// The real objects that are mocked now. The file keeps what is true of them.
    masked: BTreeSet<ResourceInstance>,
}

pub fn managed_objects(
    state: &State,
) -> impl Iterator<Item = (ResourceInstance, Option<DeposedKey>)> {
    let objects = state.objects().map(|(addr, deposed, ..)| (addr, deposed));
    objects.filter(|(addr, _)| addr.resource.mode == Mode::Managed)
}

impl Slot<'_> {
    /// The state to plan from: a real provider is never shown what a mock made of its object.
    pub fn state_for(&self, rig: &Rig) -> State {
        rig.real.replace(self.real.borrow().keys().cloned().collect());
        self.restored(&self.state.borrow(), |provider, addr| rig.is_real(provider, addr))
    }

    fn restored(
        &self,
        state: &State,
        is_wanted: impl Fn(&ProviderConfig, &ResourceInstance) -> bool,
    ) -> State {
        let mut restored = state.clone();
        for (addr, (provider, object)) in &*self.real.borrow() {
            let now = state
                .resources
                .get(&addr.abs_resource())
                .filter(|_| state.instance(addr).is_some());
            if now.is_some_and(|now| is_wanted(&now.provider, addr)) {
                let (addr, provider, object) =
                    (addr.clone(), provider.clone(), Some(object.clone()));
                restored.apply(Entry::Put { addr, deposed: None, provider, object });
            }
        }
        restored
    }

    /// If the plan touches anything real, the state gets a file named after the label, unless it has one.
    pub fn begin(
        &self,
        rig: &Rig,
        plan: &Plan,
        (storage, label): (&Storage, &str),
        diags: &mut Diagnostics,
    ) -> Result<Recording, Reported> {
        let mut file = self.file.borrow_mut();
        if file.is_none() && plan.changes.iter().any(|it| rig.can_outlast(&it.provider, &it.addr)) {
            *file = Some(storage.create(label, diags)?);
        }
        let real = self.real.borrow();
        let masked = plan
            .changes
            .iter()
            .filter(|it| real.contains_key(&it.addr) && !rig.is_real(&it.provider, &it.addr));
        let truth =
            || self.restored(&plan.prior_state, |provider, addr| !rig.is_real(provider, addr));
        Ok(Recording {
            state: plan.prior_state.clone().into(),
            journal: file.as_ref().map(|(_, lock)| lock.begin(truth(), diags)).transpose()?,
            masked: masked.map(|change| change.addr.clone()).collect(),
        })
    }

    pub fn finish(&self, rig: &Rig, recording: Recording, diags: &mut Diagnostics) {
        recording.journal.iter().for_each(|journal| drop(journal.finish(diags)));
        let state = std::mem::take(&mut *recording.state.lock());
        let mut known = self.real.take();
        let real = state.objects().filter(|(_, deposed, ..)| deposed.is_none()).filter_map(
            |(addr, _, resource, object)| {
                let truth = match rig.can_outlast(&resource.provider, &addr) {
                    true => (resource.provider.clone(), object.clone()),
                    false => known.remove(&addr)?,
                };
                Some((addr, truth))
            },
        );
        self.real.replace(real.collect());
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
        let made = terrane_os::file::create_private_folder(folder);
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
            if names.is_empty() {
                discard(path);
                continue;
            }
            let detail = format!(
                "A test did not finish cleaning up. Its state still has:{names}\n\nIf they are gone, delete \
                 that state. Otherwise run this with the test's module and variables:\n  terrane destroy -state={}",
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
        let is_true = |entry: &&Entry| match entry {
            Entry::Intent { addr, .. } | Entry::Put { addr, .. } => !self.masked.contains(addr),
            Entry::Output { .. } | Entry::Checks(_) => true,
        };
        let ticket = self
            .journal
            .as_ref()
            .map(|it| it.append(entries.iter().filter(is_true).cloned().collect()));
        let mut state = self.state.lock();
        entries.into_iter().for_each(|entry| state.apply(entry));
        ticket.unwrap_or_default()
    }

    async fn durable(&self, ticket: Ticket, haste: Haste) -> Result<(), RecordError> {
        match &self.journal {
            Some(journal) => journal.durable(ticket, haste).await,
            None => Ok(()),
        }
    }
}
