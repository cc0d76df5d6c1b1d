//! Damaged caches are rebuilt, and unused ones pruned.

use std::fs::{self, File, FileTimes, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use terrane_install::{LockFile, Pruned, prune};
use terrane_testkit::http::{Reply, Server};
use terrane_testkit::{Damage, files_under};

use crate::home::*;

/// A project that shares the store of `first`, with a provider whose hash is worth remembering.
fn project(first: &Home, letter: &str) -> Home {
    let home = first.sibling();
    home.publish_zip(&[(FILES[0].0, &letter.repeat(1 << 18)), FILES[1]]);
    home.init("> 0").unwrap();
    home
}

#[test]
fn a_provider_is_installed_rightly_from_any_damaged_cache() {
    for folder in ["hashes-v2", "store-v1/notes", "store-v1/providers"] {
        for damage in Damage::ALL {
            let first = Home::new();
            let before = ["a", "b"].map(|letter| (letter, project(&first, letter)));
            damage.strike(&first.cache.join(folder)).unwrap();
            for (letter, earlier) in before {
                let later = project(&first, letter);
                let [due, got] = [&earlier, &later].map(|home| {
                    let program = fs::read(home.package("> 0").unwrap().executable).unwrap();
                    (home.text(LockFile::NAME), sha256(program))
                });
                assert_eq!(due, got, "{folder}: {damage:?}");
            }
        }
    }
}

#[test]
fn a_module_is_installed_rightly_from_any_damaged_cache() {
    let zip = |name: &str| zip_of(&[("main.tf", &format!("# {name}"))]);
    let server = Server::start(move |request| Reply::ok(zip(&request.path()[1..2])));
    let source = |name| server.url(&format!("/{name}.zip?checksum={}", sha256(zip(name))));
    for folder in ["store-v1/notes", "store-v1/archives"] {
        for damage in Damage::ALL {
            let first = Home::new();
            let install = || ["a", "b"].map(|name| first.sibling().get(&source(name)).unwrap());
            install();
            damage.strike(&first.cache.join(folder)).unwrap();
            assert_eq!(install(), ["# a", "# b"], "{folder}: {damage:?}");
            let requests = server.received().len();
            install();
            assert_eq!(server.received().len(), requests, "{folder}: {damage:?} was not mended");
        }
    }
}

#[test]
fn a_file_in_place_of_a_folder_is_replaced() {
    let first = Home::new();
    let home = project(&first, "a");
    let stored = files_under(&first.cache.join("store-v1/providers")).unwrap().pop().unwrap();
    for program in [stored, home.package("> 0").unwrap().executable] {
        let folder = program.parent().unwrap();
        fs::remove_dir_all(folder).unwrap();
        fs::write(folder, "").unwrap();
    }
    home.init("> 0").unwrap();
    home.package("> 0").unwrap();
}

#[test]
fn a_program_that_lost_its_mode_gets_it_back() {
    let first = Home::new();
    let home = project(&first, "a");
    let program = home.package("> 0").unwrap().executable;
    fs::set_permissions(&program, Permissions::from_mode(0o644)).unwrap();
    home.init("> 0").unwrap();
    assert_eq!(program.metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn a_damaged_manifest_stops_a_plan_until_the_next_init() {
    let server = Server::start(|_| Reply::ok(zip_of(&[("main.tf", "# one")])));
    for damage in [Damage::Emptied, Damage::Halved, Damage::Zeroed, Damage::Flipped(6)] {
        let home = Home::new();
        home.get(&server.url("/m.zip")).unwrap();
        damage.strike(&home.path(".terraform/modules/modules.json")).unwrap();
        assert_refused(home.plan(), "terrane init");
        assert_eq!(home.get(&server.url("/m.zip")).unwrap(), "# one");
    }
}

#[test]
fn a_module_has_no_record_while_it_is_replaced() {
    let home = Home::new();
    let manifest = home.path(".terraform/modules/modules.json");
    let server = Server::start(move |request| match request.path() {
        "/missing.zip" => Reply::ok("no archive"),
        _ => {
            let now = fs::read_to_string(&manifest).unwrap_or_default();
            Reply::ok(zip_of(&[("main.tf", &format!("# {}", now.contains("old.zip")))]))
        }
    });
    home.get(&server.url("/old.zip")).unwrap();
    home.get(&server.url("/missing.zip")).unwrap_err();
    assert!(home.text(".terraform/modules/modules.json").contains("old.zip"));
    assert_eq!(home.get(&server.url("/new.zip")).unwrap(), "# false");
}

#[test]
fn pruning_keeps_what_is_recent_or_shared_and_breaks_no_project() {
    let first = Home::new();
    let [unused, shared] = ["a", "b"].map(|letter| project(&first, letter));
    let programs = || {
        let mut files = files_under(&first.cache.join("store-v1/providers")).unwrap();
        files.retain(|path| path.ends_with(FILES[0].0));
        files
    };
    let linked = programs().into_iter().find(|path| fs::read(path).unwrap()[0] == b'b').unwrap();
    fs::hard_link(&linked, shared.path("link")).unwrap();
    fs::write(first.cache.join("history"), "").unwrap();

    let yesterday = SystemTime::now() - Duration::from_hours(24);
    let memo = &files_under(&first.cache.join("hashes-v2")).unwrap()[0];
    let written_long_ago = FileTimes::new().set_modified(SystemTime::UNIX_EPOCH);
    File::open(memo).unwrap().set_times(written_long_ago).unwrap();
    assert_eq!(prune(&first.cache, yesterday).unwrap(), Pruned::default());

    let tomorrow = SystemTime::now() + Duration::from_hours(24);
    assert!(prune(&first.cache, tomorrow).unwrap().bytes > 1 << 18);
    assert_eq!(programs(), [linked]);
    assert!(!memo.exists() && first.cache.join("history").exists());
    unused.package("> 0").unwrap();
    project(&first, "a");
}

#[test]
fn pruning_waits_for_a_run_that_is_installing() {
    let first = Home::new();
    let in_use = first.cache.join("store-v1/in-use");
    let server = Server::start(move |_| {
        let is_held = File::open(&in_use).unwrap().try_lock().is_err();
        Reply::ok(zip_of(&[("main.tf", &format!("# {is_held}"))]))
    });
    assert_eq!(first.get(&server.url("/m.zip")).unwrap(), "# true");

    let tomorrow = SystemTime::now() + Duration::from_hours(24);
    std::thread::scope(|scope| {
        let homes = [(); 3].map(|()| first.sibling());
        let runs = homes.map(|home| scope.spawn(move || drop(project(&home, "a"))));
        while !runs.iter().all(|run| run.is_finished()) {
            prune(&first.cache, tomorrow).unwrap();
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}
