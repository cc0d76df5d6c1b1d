//! Files, locks, serials and backups.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::Duration;

#[cfg(target_os = "linux")]
use rustix::fs::{FlockOperation, fcntl_lock};
use terrane_backend::workspace::Layout;
use terrane_backend::{Backup, LockInfo};

use crate::*;

const BACKUP: &str = "terraform.tfstate.backup";
const COPY: &str = ".terraform.tfstate.recovery/copy.tfstate";

#[test]
fn a_run_that_writes_nothing_leaves_nothing() {
    let project = Project::new();
    assert_eq!(project.lock().read(), None);
    assert_eq!(project.read(), (State::default(), String::new()));
    assert!(project.files().is_empty());
}

#[test]
fn only_a_change_is_written_and_the_first_is_backed_up() {
    let project = Project::with(&["a"]);
    let (first, inode) = (project.stored(STATE), fs::metadata(project.path(STATE)).unwrap().ino());
    let reformatted = [project.bytes(STATE), b"\n\n".to_vec()].concat();
    project.put(STATE, &reformatted);
    project.write(state(&["a"]));
    ok(|diags| begin(&project.store()).finish(diags));
    assert_eq!((project.bytes(STATE), project.files()), (reformatted.clone(), vec![STATE.into()]));

    let lock = project.lock();
    ok(|diags| lock.write(state(&["a", "b"]), diags));
    ok(|diags| lock.write(state(&["c"]), diags));
    drop(lock);
    let last = project.stored(STATE);
    assert_eq!(
        (first.serial, last.serial, last.lineage, last.state),
        (1, 3, first.lineage, state(&["c"]))
    );
    assert_eq!(project.bytes(BACKUP), reformatted);
    assert_eq!(project.files(), [STATE, BACKUP]);
    assert_eq!(fs::metadata(project.path(STATE)).unwrap().ino(), inode);
    for name in [STATE, BACKUP] {
        assert_eq!(fs::metadata(project.path(name)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn state_out_gets_even_an_unchanged_state() {
    let project = Project::with(&["a"]);
    let local =
        Local { out: Some(project.path("next")), backup: Backup::None, path: project.path(STATE) };
    let store = Store::new(local, Dialect::Terraform);
    ok(|diags| lock(&store).write(state(&["a"]), diags));
    assert_eq!(project.stored("next"), project.stored(STATE));
    ok(|diags| lock(&store).write(state(&["b"]), diags));
    assert_eq!(
        (project.stored(STATE).state, project.stored("next").state),
        (state(&["a"]), state(&["b"]))
    );
    assert_eq!(project.files(), ["next", STATE]);
}

#[test]
fn a_lock_names_its_holder_and_can_be_waited_for() {
    let project = Project::with(&["a"]);
    let holder = std::cell::RefCell::new(Some(project.lock()));
    let info: LockInfo =
        serde_json::from_slice(&project.bytes(".terraform.tfstate.lock.info")).unwrap();
    let brief = Locking::Wait { timeout: Duration::from_millis(1), keep_waiting: &|| true };
    for locking in [Locking::Now, brief] {
        let message = refusal(|diags| project.store().lock("plan", locking, diags));
        assert!(message.contains(&info.id) && message.contains("OperationTypeApply"), "{message}");
    }
    assert!(ok(|diags| project.store().lock("plan", Locking::Off, diags)).read().is_some());

    let patient =
        Locking::Wait { timeout: Duration::MAX, keep_waiting: &|| holder.take().is_some() };
    drop(ok(|diags| project.store().lock("plan", patient, diags)));
    assert_eq!(project.files(), [STATE]);
}

/// Linux lets one process hold both kinds of lock against each other.
#[cfg(target_os = "linux")]
#[test]
fn the_peers_kind_of_lock_and_ours_exclude_each_other() {
    let project = Project::with(&["a"]);
    let peer = fs::OpenOptions::new().write(true).open(project.path(STATE)).unwrap();
    let ours = project.lock();
    ok(|diags| ours.write(state(&["b"]), diags));
    project.read();
    assert!(fcntl_lock(&peer, FlockOperation::NonBlockingLockExclusive).is_err());
    drop(ours);
    fcntl_lock(&peer, FlockOperation::NonBlockingLockExclusive).unwrap();
    assert!(
        refusal(|diags| project.store().lock("plan", Locking::Now, diags)).contains("state lock")
    );
}

#[test]
fn without_a_lock_a_newer_state_is_not_overwritten() {
    let project = Project::with(&["a"]);
    let unlocked = ok(|diags| project.store().lock("apply", Locking::Off, diags));
    project.write(state(&["a", "b"]));
    assert!(refusal(|diags| unlocked.write(state(&["c"]), diags)).contains("State is in use"));
    assert_eq!(project.stored(STATE).state, state(&["a", "b"]));
}

#[test]
fn a_state_file_replaced_during_a_run_still_gets_the_result() {
    let project = Project::with(&["a"]);
    let lock = project.lock();
    fs::remove_file(project.path(STATE)).unwrap();
    ok(|diags| lock.write(state(&["b"]), diags));
    drop(lock);
    assert_eq!(project.stored(STATE).state, state(&["b"]));
}

#[test]
fn an_unusable_state_is_left_as_it_is() {
    for (bytes, reason) in [
        (r#"{"version":4,"ser"#, "ends too early"),
        (r#"{"version":9}"#, "newer"),
        ("", "is empty"),
    ] {
        let project = Project::new();
        project.put(STATE, bytes);
        project.put(BACKUP, "{}");
        assert!(
            refusal(|diags| project.store().lock("apply", Locking::Now, diags)).contains(reason)
        );
        assert_eq!(project.bytes(STATE), bytes.as_bytes());
        assert_eq!(project.files(), [STATE, BACKUP]);
    }
}

#[test]
fn a_write_cut_at_any_byte_gives_the_new_state() {
    let (project, new) = (Project::with(&["a"]), Project::with(&["b", "c"]).bytes(STATE));
    let old = project.bytes(STATE);
    project.put(COPY, &new);
    assert_eq!(project.read().0, state(&["a"]));
    for cut in 1..=new.len() {
        project.put(STATE, [b"!", &new[1..cut], old.get(cut..).unwrap_or_default()].concat());
        assert_eq!(project.read().0, state(&["b", "c"]));
    }
    drop(project.lock());
    assert_eq!((project.bytes(STATE), project.files()), (new, vec![STATE.into()]));
}

#[test]
fn racing_writers_lose_no_update() {
    let project = Project::new();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let add = |name| {
        let locking = Locking::Wait { timeout: Duration::MAX, keep_waiting: &|| true };
        let lock = ok(|diags| project.store().lock("apply", locking, diags));
        let mut state = lock.read().map(|snapshot| snapshot.state).unwrap_or_default();
        state.apply(made(name));
        ok(|diags| lock.write(state, diags));
    };
    std::thread::scope(|scope| {
        names.into_iter().for_each(|name| drop(scope.spawn(move || add(name))))
    });
    assert_eq!((project.stored(STATE).serial, project.stored(STATE).state), (8, state(&names)));
}

#[test]
fn workspaces_stay_inside_their_folder() {
    let path = |name| Layout::default().state_path(name).ok();
    assert_eq!(path("default"), Some(STATE.into()));
    assert_eq!(path("blue"), Some("terraform.tfstate.d/blue/terraform.tfstate".into()));
    assert_eq!(["", ".", "..", "a/b", "a b"].map(path), [const { None }; 5]);
}
