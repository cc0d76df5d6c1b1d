//! Encryption, with a stand-in for a method: nothing that is left on disk may be plain.

use terrane_backend::{Opened, Seal, SealError};

use crate::*;

const SECRET: &str = "hunter2";

struct Hex {
    allows_plain: bool,
}

impl Seal for Hex {
    fn seal(&self, plain: &[u8]) -> Result<Vec<u8>, SealError> {
        Ok(format!(r#"{{"encrypted_data":"{}"}}"#, hex::encode(plain)).into())
    }

    fn open(&self, stored: &[u8]) -> Result<Opened, SealError> {
        let digits =
            stored.strip_prefix(br#"{"encrypted_data":""#).and_then(|it| it.strip_suffix(br#""}"#));
        match digits.and_then(|digits| hex::decode(digits).ok()) {
            Some(plain) => Ok(Opened { plain, is_stale: false }),
            None if self.allows_plain => Ok(Opened { plain: stored.into(), is_stale: true }),
            None => Err(SealError("It is not encrypted.".into())),
        }
    }
}

fn sealed(project: &Project, allows_plain: bool) -> Store {
    let mut store = project.store();
    store.seal = Some(Arc::new(Hex { allows_plain }));
    store.errored_path = project.path("errored.tfstate");
    store
}

fn assert_hidden(project: &Project, names: &[&str]) {
    for name in names {
        assert!(!String::from_utf8_lossy(&project.bytes(name)).contains(SECRET), "{name}");
    }
}

#[test]
fn an_encrypted_journal_cut_at_any_byte_replays_its_whole_records() {
    let project = Project::new();
    let store = sealed(&project, false);
    let journal = begin(&store);
    record(&journal, vec![made(SECRET)]).unwrap();
    let first = project.bytes(JOURNAL).len();
    record(&journal, vec![made("b")]).unwrap();
    drop(journal);
    assert_hidden(&project, &[JOURNAL]);
    assert!(refusal(|diags| project.store().read(diags)).contains("Restore the encryption"));

    let whole = project.bytes(JOURNAL);
    for cut in 0..=whole.len() {
        project.put(JOURNAL, &whole[..cut]);
        let found = ok(|diags| store.read(diags)).map(|it| it.state).unwrap_or_default();
        let count = usize::from(cut >= first) + usize::from(cut == whole.len());
        assert_eq!(found, state(&[SECRET, "b"][..count]), "cut at {cut}");
    }
}

#[test]
fn turning_encryption_on_rewrites_the_state_and_leaves_no_plain_backup() {
    let project = Project::with(&[SECRET]);
    assert!(refusal(|diags| sealed(&project, false).read(diags)).contains("not encrypted"));
    ok(|diags| begin(&sealed(&project, true)).finish(diags));
    assert_hidden(&project, &[STATE, "terraform.tfstate.backup"]);
    assert_eq!(ok(|diags| sealed(&project, false).read(diags)).unwrap().state, state(&[SECRET]));
    assert!(refusal(|diags| project.store().read(diags)).contains("It is encrypted"));
}

#[test]
fn what_a_failure_leaves_is_encrypted() {
    let project = Project::new();
    let store = sealed(&project, false);
    let journal = begin(&store);
    record(&journal, vec![made(SECRET)]).unwrap();
    record(&journal, vec![intent(&format!("{SECRET}_2"), Operation::Create)]).unwrap();
    let copy = project.path(".terraform.tfstate.recovery/incomplete");
    fs::create_dir(&copy).unwrap();
    refusal(|diags| journal.finish(diags));
    drop(journal);
    fs::remove_dir(copy).unwrap();
    drop(lock(&store));
    assert_hidden(
        &project,
        &["errored.tfstate", STATE, ".terraform.tfstate.recovery/unsettled.journal"],
    );
    let errored = terrane_backend::read_file(&store.errored_path, store.seal.as_deref()).unwrap();
    assert_eq!(errored.state, state(&[SECRET]));
}
