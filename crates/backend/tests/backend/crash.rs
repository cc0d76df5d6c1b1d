//! The journal. Dropping one without finishing it leaves on disk what a killed run leaves.

use std::time::Duration;

use terrane_backend::Backup;

use crate::*;

fn crashed(before: &[&str], entries: Vec<Entry>) -> Project {
    let project = if before.is_empty() { Project::new() } else { Project::with(before) };
    let journal = begin(&project.store());
    entries.into_iter().for_each(|entry| record(&journal, vec![entry]).unwrap());
    project
}

/// What a peer does: it changes the file and knows nothing of the journal.
fn overtake(project: &Project, state: State) {
    let stored = project.stored(STATE);
    let next = Snapshot { serial: stored.serial + 1, state, ..stored };
    project.put(STATE, terrane_state::file::encode(&next, Dialect::Terraform));
}

#[test]
fn a_clean_apply_leaves_only_the_state() {
    let project = Project::new();
    let journal = begin(&project.store());
    record(&journal, vec![intent("a", Operation::Create)]).unwrap();
    journal.append(vec![made("a")]);
    assert_eq!(ok(|diags| journal.finish(diags)), state(&["a"]));
    drop(journal);
    assert_eq!((project.stored(STATE).state, project.files()), (state(&["a"]), vec![STATE.into()]));
}

#[test]
fn a_result_in_no_hurry_is_written_though_nobody_else_asks() {
    let project = Project::new();
    let journal = begin(&project.store());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(journal.durable(journal.append(vec![made("a")]), Haste::Soon)).unwrap();
    let written = project.bytes(JOURNAL);
    drop(journal);
    project.put(JOURNAL, &written);
    assert_eq!(project.read().0, state(&["a"]));
}

#[test]
fn a_journal_cut_at_any_byte_replays_its_whole_records() {
    let project = Project::with(&["old"]);
    let steps = [
        (vec![intent("a", Operation::Create)], &["old"][..], Some("thing.a may have been created")),
        (vec![made("a"), made("b")], &["a", "b", "old"], None),
        (
            vec![intent("old", Operation::Delete)],
            &["a", "b", "old"],
            Some("thing.old may have been destroyed"),
        ),
        (vec![put("old", None)], &["a", "b"], None),
    ];
    let mut expected = vec![(0, &["old"][..], None)];
    let journal = begin(&project.store());
    for (entries, names, doubt) in steps {
        record(&journal, entries).unwrap();
        expected.push((project.bytes(JOURNAL).len(), names, doubt));
    }
    drop(journal);
    let whole = project.bytes(JOURNAL);
    for cut in 0..=whole.len() {
        let (_, names, doubt) = expected.iter().rfind(|(length, ..)| *length <= cut).unwrap();
        project.put(JOURNAL, &whole[..cut]);
        let (found, warnings) = project.read();
        assert_eq!(found, state(names), "cut at {cut}");
        assert_eq!(
            warnings.lines().find(|line| line.contains("may have been")),
            *doubt,
            "cut at {cut}"
        );
    }
}

#[test]
fn the_next_lock_writes_back_what_readers_saw() {
    for before in [&[][..], &["old"]] {
        let project = crashed(before, vec![made("a")]);
        let (seen, journal) =
            (ok(|diags| project.store().read(diags)).unwrap(), project.bytes(JOURNAL));
        drop(project.lock());
        assert_eq!((project.stored(STATE), project.read().1), (seen.clone(), String::new()));

        // A recovery that is killed before it removes the journal is simply done again.
        project.put(JOURNAL, journal);
        assert_eq!(project.read().1, "");
        drop(project.lock());
        assert_eq!(project.stored(STATE), seen);
        assert!(!project.path(".terraform.tfstate.recovery").exists());
    }
}

#[test]
fn moves_and_refreshes_are_recovered_with_the_results() {
    let project = Project::with(&["from"]);
    let journal = ok(|diags| project.lock().begin(state(&["to"]), diags));
    record(&journal, vec![made("a")]).unwrap();
    drop(journal);
    assert_eq!(project.read().0, state(&["a", "to"]));
}

#[test]
fn a_running_apply_is_read_without_warnings_or_harm() {
    let project = Project::new();
    let journal = begin(&project.store());
    record(&journal, vec![made("a"), intent("b", Operation::Create)]).unwrap();
    assert_eq!(project.read(), (state(&["a"]), String::new()));
    let unlocked = ok(|diags| project.store().lock("apply", Locking::Off, diags));
    assert!(refusal(|diags| unlocked.begin(State::default(), diags)).contains("State is in use"));
    drop(unlocked);
    assert!(project.path(JOURNAL).exists());
}

#[test]
fn readers_never_go_backwards_while_the_state_is_saved() {
    let project = Project::new();
    let mut store = project.store();
    store.save_interval = Duration::from_millis(1);
    let journal = begin(&store);
    for count in 1..=40 {
        record(&journal, vec![made(&format!("n{count}"))]).unwrap();
        let (found, warnings) = project.read();
        assert_eq!((found.resources.len(), warnings.as_str()), (count, ""));
    }
}

#[test]
fn the_state_is_saved_on_a_timer_and_the_journal_goes_on_from_it() {
    let project = Project::new();
    let mut store = project.store();
    store.save_interval = Duration::from_millis(5);
    let journal = begin(&store);
    journal.append(vec![made("a")]);
    while terrane_state::file::decode(project.bytes(STATE)).is_err() {
        std::thread::sleep(store.save_interval);
    }
    let saved = project.bytes(STATE);
    record(&journal, vec![made("b")]).unwrap();
    drop(journal);
    project.put(STATE, saved);
    assert_eq!(
        (project.stored(STATE).state, project.read().0),
        (state(&["a"]), state(&["a", "b"]))
    );
}

#[test]
fn a_create_in_flight_is_named_until_its_address_is_filled() {
    let project =
        crashed(&["old"], vec![intent("a", Operation::Create), intent("old", Operation::Update)]);
    drop(project.lock());
    let warnings = project.read().1;
    assert!(
        warnings.contains("to = thing.a") && warnings.contains("thing.old may have been updated")
    );

    ok(|diags| begin(&project.store()).finish(diags));
    let warnings = project.read().1;
    assert!(warnings.contains("thing.a") && !warnings.contains("thing.old"), "{warnings}");

    project.write(state(&["a", "old"]));
    project.write(state(&["old"]));
    assert_eq!(project.read().1, "");
    assert!(!project.path(".terraform.tfstate.recovery").exists());
}

#[test]
fn an_abandoned_operation_is_named_at_once_and_afterwards() {
    let project = Project::new();
    let journal = begin(&project.store());
    record(&journal, vec![intent("a", Operation::Create)]).unwrap();
    let mut diags = Diagnostics::default();
    journal.finish(&mut diags).unwrap();
    drop(journal);
    assert_eq!(diags[0].address.as_deref(), Some("thing.a"));
    assert_eq!(project.read().1, text(&diags));
}

#[test]
fn an_overtaken_journal_is_reported_until_its_objects_are_imported() {
    let project = crashed(&["old"], vec![made("a"), made("twice"), intent("b", Operation::Create)]);
    let mut theirs = state(&["old", "b"]);
    theirs.apply(put("twice", Some("another")));
    overtake(&project, theirs.clone());
    assert!(project.read().1.contains("thing.b may have been created"));
    for _ in 0..2 {
        drop(project.lock());
        let (found, warnings) = project.read();
        assert_eq!(found, theirs);
        assert!(
            warnings.contains("to = thing.a\n    id = \"a\"")
                && warnings.contains("id = \"twice\"")
        );
    }
    project.write(state(&["a"]));
    assert!(!project.read().1.contains("thing.a") && project.read().1.contains("thing.twice"));
    project.write(state(&["twice"]));
    assert!(!project.path(".terraform.tfstate.recovery").exists());
}

#[test]
fn a_sensitive_id_is_not_printed() {
    let mut secret = put("a", Some("hunter2"));
    if let Entry::Put { object: Some(object), .. } = &mut secret {
        let id = terrane_value::Step::Attribute("id".into());
        Arc::make_mut(object).sensitive_paths.push(terrane_value::Path(vec![id]));
    }
    let project = crashed(&["old"], vec![secret]);
    overtake(&project, state(&[]));
    assert!(project.read().1.contains("thing.a") && !project.read().1.contains("hunter2"));
}

#[test]
fn objects_beyond_a_damaged_record_are_named_not_replayed() {
    let project = crashed(&[], vec![made("a"), made("b"), made("c")]);
    project.put(
        JOURNAL,
        String::from_utf8(project.bytes(JOURNAL)).unwrap().replace("thing.b", "thing.x"),
    );
    let (found, warnings) = project.read();
    assert_eq!(found, state(&["a"]));
    assert!(warnings.contains("is damaged") && warnings.contains("to = thing.c"), "{warnings}");
}

#[test]
fn a_journal_of_another_version_is_refused_and_kept() {
    let project = Project::with(&["a"]);
    project.put(JOURNAL, "terrane journal 2\n");
    assert!(
        refusal(|diags| project.store().lock("apply", Locking::Now, diags)).contains("run.journal")
    );
    assert_eq!(project.bytes(JOURNAL), b"terrane journal 2\n");
}

#[test]
fn a_crashed_state_is_not_copied_without_its_journal() {
    let project = crashed(&["old"], vec![made("a")]);
    let local = Local { out: Some(project.path("next")), ..Local::new(project.path(STATE)) };
    let store = Store::new(local, Dialect::Terraform);
    assert!(refusal(|diags| store.lock("apply", Locking::Now, diags)).contains("unfinished"));
}

#[test]
fn a_failed_save_leaves_both_a_copy_and_the_journal() {
    let project = Project::with(&["old"]);
    let local =
        Local { backup: Backup::At(project.path("no/folder")), ..Local::new(project.path(STATE)) };
    let mut store = Store::new(local, Dialect::Terraform);
    store.errored_path = project.path("errored.tfstate");
    let journal = begin(&store);
    journal.append(vec![made("a")]);
    assert!(refusal(|diags| journal.finish(diags)).contains("errored.tfstate"));
    drop(journal);
    assert_eq!(project.stored(STATE).state, state(&["old"]));
    assert_eq!(project.stored("errored.tfstate").state, state(&["a", "old"]));
    assert_eq!(project.read().0, state(&["a", "old"]));
}

#[test]
fn results_outlive_a_journal_that_cannot_be_written() {
    let project = Project::new();
    let journal = begin(&project.store());
    fs::create_dir_all(project.path(JOURNAL)).unwrap();
    assert!(record(&journal, vec![made("a")]).is_err());
    assert!(record(&journal, vec![made("b")]).is_err());
    ok(|diags| journal.finish(diags));
    assert_eq!(project.stored(STATE).state, state(&["a", "b"]));
}
