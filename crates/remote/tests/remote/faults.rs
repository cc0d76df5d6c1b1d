//! What all remote backends share, under a fault at every request of a run.

use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use terrane_addr::{ProviderAddr, ProviderConfig};
use terrane_backend::workspace::{DEFAULT, Workspaces};
use terrane_backend::{Journal, LockInfo, Locking, Store};
use terrane_diag::{Diagnostics, Reported};
use terrane_remote::{Folders, Remote, block_on};
use terrane_state::{Attributes, Entry, Haste, Object, Operation, Recorder, State, file};
use terrane_syntax::Dialect;

use crate::memory::{Memory, Mishap};

/// One checkout of a project.
struct Checkout {
    folder: TempDir,
    server: Memory,
    store: Store,
}

impl Checkout {
    fn new(server: &Memory) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let folders = Folders { project: folder.path().into(), data: folder.path().into() };
        let remote = Remote { kind: "memory", service: Arc::new(server.clone()), folders };
        let mut store = Store::of(remote.backend(DEFAULT).unwrap(), Dialect::Terraform);
        store.errored_path = folder.path().join("errored.tfstate");
        Self { folder, server: server.clone(), store }
    }

    /// Its server has the object `old`, and counts requests from here.
    fn used(has_versions: bool) -> Self {
        let checkout = Self::new(&Memory::default());
        checkout.server.contents().has_versions = has_versions;
        checkout.apply("old", &mut Diagnostics::default()).unwrap();
        checkout.server.contents().requests = 0;
        checkout
    }

    fn begin(&self, diags: &mut Diagnostics) -> Result<Journal, Reported> {
        let lock = self.store.lock("OperationTypeApply", Locking::Now, diags)?;
        lock.begin(lock.read().map(|snapshot| snapshot.state).unwrap_or_default(), diags)
    }

    /// Leaves a journal with the object `name`, as the first half of an apply does.
    fn create(&self, name: &str, diags: &mut Diagnostics) -> Result<Journal, Reported> {
        let journal = self.begin(diags)?;
        let addr = format!("thing.{name}").parse().unwrap();
        let attributes = Attributes::Json(format!(r#"{{"id":"{name}"}}"#).into());
        let object = Some(Arc::new(Object { attributes, ..Object::default() }));
        let provider = ProviderConfig::default_for(ProviderAddr::builtin());
        let ticket = journal.append(vec![Entry::Put { addr, deposed: None, provider, object }]);
        block_on(journal.durable(ticket, Haste::Now)).unwrap();
        Ok(journal)
    }

    fn apply(&self, name: &str, diags: &mut Diagnostics) -> Result<State, Reported> {
        self.create(name, diags)?.finish(diags)
    }

    /// Takes and releases the lock, and returns the warnings.
    fn plan(&self) -> String {
        let mut diags = Diagnostics::default();
        let locked = self.store.lock("OperationTypePlan", Locking::Now, &mut diags);
        assert!(locked.is_ok(), "{}", text(&diags));
        text(&diags)
    }

    fn stored(&self) -> Vec<String> {
        let snapshot = file::decode(self.server.contents().state.clone().unwrap()).unwrap();
        snapshot.state.objects().map(|(addr, ..)| addr.resource.name.to_string()).collect()
    }

    fn files(&self) -> usize {
        self.folder.path().read_dir().unwrap().count()
    }
}

fn text(diags: &Diagnostics) -> String {
    diags.iter().map(|item| format!("{}\n{}\n", item.summary, item.detail)).collect()
}

/// More than an apply makes.
const REQUESTS: usize = 9;
const LOSSES: [Mishap; 2] = [Mishap::RequestLost, Mishap::AnswerLost];

#[test]
fn two_lost_messages_anywhere_go_unnoticed() {
    let pairs = (1..=REQUESTS).flat_map(|first| (first..first + 3).map(move |last| (first, last)));
    for (first, last) in pairs {
        for variant in 0..8 {
            let checkout = Checkout::used(variant & 4 > 0);
            let mishaps = [(first, LOSSES[variant & 1]), (last, LOSSES[variant >> 1 & 1])];
            checkout.server.contents().mishaps = mishaps.into();
            let mut diags = Diagnostics::default();
            let _ = checkout.apply("new", &mut diags);
            diags.extend(checkout.store.late_faults.take());
            assert_eq!(text(&diags), "", "{mishaps:?}");
            assert_eq!(checkout.stored(), ["new", "old"], "{mishaps:?}");
            let contents = checkout.server.contents();
            assert_eq!(
                (contents.writes, &contents.lock, checkout.files()),
                (2, &None, 0),
                "{mishaps:?}"
            );
        }
    }
}

#[test]
fn an_outage_from_any_request_on_is_made_good_by_the_next_run() {
    let starts = [LOSSES[0], LOSSES[1], Mishap::CredentialExpired];
    for (from, variant) in (1..=REQUESTS).flat_map(|from| (0..6).map(move |it| (from, it))) {
        let (checkout, start) = (Checkout::used(variant < 3), starts[variant % 3]);
        let rest = if start == Mishap::AnswerLost { Mishap::RequestLost } else { start };
        let outage = (from..100).map(|number| (number, if number == from { start } else { rest }));
        checkout.server.contents().mishaps = outage.collect();
        let mut diags = Diagnostics::default();
        let journal = checkout.create("new", &mut diags).ok();
        let expected = if journal.is_some() { &["new", "old"][..] } else { &["old"] };
        if journal.is_some_and(|journal| journal.finish(&mut diags).is_err()) {
            let errored = terrane_backend::read_file(&checkout.store.errored_path, None).unwrap();
            assert_eq!(errored.state.objects().count(), 2);
        }
        diags.extend(checkout.store.late_faults.take());
        assert!(checkout.server.contents().lock.is_none() || diags.has_errors());

        checkout.server.contents().mishaps.clear();
        checkout.plan();
        assert_eq!(checkout.stored(), expected, "{start:?} from {from}");
        assert_eq!(
            (checkout.plan(), checkout.server.contents().lock.take()),
            (String::new(), None)
        );
    }
}

#[test]
fn a_recovery_that_fails_at_any_request_is_done_again() {
    for (from, start) in (1..=REQUESTS).flat_map(|from| LOSSES.map(|start| (from, start))) {
        let checkout = Checkout::used(true);
        drop(checkout.create("new", &mut Diagnostics::default()));
        let from = from + checkout.server.contents().requests;
        let outage = (from + 1..100).map(|number| (number, Mishap::RequestLost));
        checkout.server.contents().mishaps = outage.chain([(from, start)]).collect();
        drop(checkout.store.lock("OperationTypePlan", Locking::Now, &mut Diagnostics::default()));
        checkout.server.contents().mishaps.clear();
        assert!(!checkout.plan().contains("moved on"));
        assert_eq!((checkout.stored(), checkout.files()), (vec!["new".into(), "old".into()], 0));
        assert_eq!(checkout.server.contents().writes, 2);
    }
}

#[test]
fn a_broken_lock_that_nobody_used_is_taken_again() {
    let (checkout, diags) = (Checkout::used(true), &mut Diagnostics::default());
    let journal = checkout.create("new", diags).unwrap();
    checkout.server.contents().lock = None;
    journal.finish(diags).unwrap();
    assert_eq!(checkout.stored(), ["new", "old"]);
}

#[test]
fn a_lost_lock_never_overwrites_a_colleague() {
    for (has_versions, has_finished) in [(true, true), (true, false), (false, true), (false, false)]
    {
        let (ours, diags) = (Checkout::used(has_versions), &mut Diagnostics::default());
        let journal = ours.create("ours", diags).unwrap();
        ours.server.contents().lock = None;
        let theirs = Checkout::new(&ours.server);
        let mut their_journal = Some(theirs.create("theirs", diags).unwrap());
        let mut finish_theirs =
            || their_journal.take().map(|it| it.finish(&mut Diagnostics::default()).unwrap());
        has_finished.then(&mut finish_theirs);

        assert!(journal.finish(diags).is_err());
        assert!(text(diags).contains("Do not push it"), "{}", text(diags));
        drop(journal);
        assert_eq!(ours.server.contents().lock.is_none(), has_finished);
        finish_theirs();
        assert!(ours.plan().contains("to = thing.ours\n    id = \"ours\""));
        assert_eq!(ours.stored(), ["old", "theirs"]);
    }
}

#[test]
fn a_first_state_never_replaces_one_that_came_meanwhile() {
    for has_versions in [true, false] {
        let (ours, diags) = (Checkout::new(&Memory::default()), &mut Diagnostics::default());
        ours.server.contents().has_versions = has_versions;
        let journal = ours.create("ours", diags).unwrap();
        ours.server.contents().lock = None;
        Checkout::new(&ours.server).apply("theirs", diags).unwrap();
        assert!(journal.finish(diags).is_err());
        assert_eq!(ours.stored(), ["theirs"]);
    }
}

#[test]
fn a_plan_whose_lock_was_used_meanwhile_is_not_applied() {
    for has_versions in [true, false] {
        let (ours, diags) = (Checkout::used(has_versions), &mut Diagnostics::default());
        let lock = ours.store.lock("OperationTypeApply", Locking::Now, diags).unwrap();
        ours.server.contents().lock = None;
        Checkout::new(&ours.server).apply("theirs", diags).unwrap();
        assert!(lock.begin(State::default(), diags).is_err());
    }
}

#[test]
fn no_operation_starts_once_the_state_cannot_be_saved() {
    for is_taken_over in [true, false] {
        let (mut checkout, diags) = (Checkout::used(true), &mut Diagnostics::default());
        checkout.store.save_interval = Duration::from_millis(1);
        let journal = checkout.begin(diags).unwrap();
        match is_taken_over {
            true => checkout.server.contents().lock = Some(LockInfo::default()),
            false => {
                let outage = (0..100_000).map(|number| (number, Mishap::CredentialExpired));
                checkout.server.contents().mishaps = outage.collect();
            }
        }
        let record = |entry| block_on(journal.durable(journal.append(vec![entry]), Haste::Now));
        let (addr, provider) =
            ("thing.old".parse().unwrap(), ProviderConfig::default_for(ProviderAddr::builtin()));
        let result = Entry::Put { addr, deposed: None, provider, object: None };
        record(result.clone()).unwrap();
        let addr = "thing.next".parse().unwrap();
        let intent = Entry::Intent { addr, deposed: None, operation: Operation::Create };
        assert!((0..100_000).any(|_| record(intent.clone()).is_err()));
        assert!(record(result).is_ok());
    }
}

#[test]
fn only_a_dead_run_of_this_checkout_loses_its_lock() {
    let (ours, diags) = (Checkout::used(true), &mut Diagnostics::default());
    let alive = ours.store.lock("OperationTypeApply", Locking::Now, diags).unwrap();
    assert!(ours.begin(diags).is_err());
    assert!(text(diags).contains("force-unlock"));
    let copy = Checkout::new(&ours.server);
    for file in ours.folder.path().read_dir().unwrap().flatten() {
        std::fs::copy(file.path(), copy.folder.path().join(file.file_name())).unwrap();
    }
    assert_eq!(copy.files(), 1);
    assert!(copy.begin(diags).is_err());

    ours.server.contents().mishaps = (0..100).map(|it| (it, Mishap::RequestLost)).collect();
    drop(alive);
    ours.server.contents().mishaps.clear();
    assert!(Checkout::new(&ours.server).begin(diags).is_err());
    assert!(ours.plan().contains("Released the lock"));
}

#[test]
fn an_emptied_state_is_refused_until_one_is_pushed() {
    let (mut checkout, diags) = (Checkout::used(true), &mut Diagnostics::default());
    let backup = checkout.store.read(diags).unwrap().unwrap();
    checkout.server.contents().state = Some("".into());
    assert!(checkout.begin(diags).is_err());
    assert!(text(diags).contains("is empty"));
    checkout.store.may_be_emptied = true;
    checkout.store.lock("state-push", Locking::Now, diags).unwrap().replace(backup, diags).unwrap();
    assert_eq!(checkout.stored(), ["old"]);
}
