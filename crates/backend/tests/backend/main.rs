mod crash;
mod local;
mod sealed;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use terrane_addr::{ProviderAddr, ProviderConfig};
use terrane_backend::{Journal, Local, Lock, Locking, Store};
use terrane_diag::{Diagnostics, Reported};
use terrane_state::{
    Attributes, Entry, Haste, Object, Operation, RecordError, Recorder, Snapshot, State,
};
use terrane_syntax::Dialect;

const STATE: &str = "terraform.tfstate";
const JOURNAL: &str = ".terraform.tfstate.recovery/run.journal";

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(names: &[&str]) -> Self {
        let project = Self::new();
        project.write(state(names));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn store(&self) -> Store {
        Store::new(Local::new(self.path(STATE)), Dialect::Terraform)
    }

    fn lock(&self) -> Lock {
        lock(&self.store())
    }

    fn write(&self, state: State) {
        ok(|diags| self.lock().write(state, diags));
    }

    /// The file alone, as another tool sees it.
    fn stored(&self, name: &str) -> Snapshot {
        terrane_state::file::decode(self.bytes(name)).unwrap()
    }

    /// The state that a reading command sees, and its warnings.
    fn read(&self) -> (State, String) {
        let mut diags = Diagnostics::default();
        let snapshot = self.store().read(&mut diags).unwrap();
        (snapshot.map(|snapshot| snapshot.state).unwrap_or_default(), text(&diags))
    }
}

fn text(diags: &Diagnostics) -> String {
    diags.iter().map(|item| format!("{}\n{}\n", item.summary, item.detail)).collect()
}

fn ok<T>(action: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>) -> T {
    let mut diags = Diagnostics::default();
    action(&mut diags).unwrap_or_else(|_| panic!("{}", text(&diags)))
}

fn refusal<T>(action: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>) -> String {
    let mut diags = Diagnostics::default();
    assert!(action(&mut diags).is_err());
    text(&diags)
}

fn lock(store: &Store) -> Lock {
    ok(|diags| store.lock("OperationTypeApply", Locking::Now, diags))
}

/// The journal keeps the lock.
fn begin(store: &Store) -> Journal {
    let lock = lock(store);
    ok(|diags| lock.begin(lock.read().map(|snapshot| snapshot.state).unwrap_or_default(), diags))
}

fn record(journal: &Journal, entries: Vec<Entry>) -> Result<(), RecordError> {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(journal.durable(journal.append(entries), Haste::Now))
}

fn intent(name: &str, operation: Operation) -> Entry {
    Entry::Intent { addr: format!("thing.{name}").parse().unwrap(), deposed: None, operation }
}

fn put(name: &str, id: Option<&str>) -> Entry {
    let attributes = |id| Attributes::Json(format!("{{\n  \"id\": \"{id}\"\n}}").into());
    Entry::Put {
        addr: format!("thing.{name}").parse().unwrap(),
        deposed: None,
        provider: ProviderConfig::default_for(ProviderAddr::builtin()),
        object: id.map(|id| Arc::new(Object { attributes: attributes(id), ..Object::default() })),
    }
}

fn made(name: &str) -> Entry {
    put(name, Some(name))
}

fn state(names: &[&str]) -> State {
    let mut state = State::default();
    names.iter().for_each(|name| state.apply(made(name)));
    state
}
