//! What projects share through the store, and what they do not.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use terrane_install::LockFile;
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

/// Two projects that install one package from a mirror.
fn siblings(program: &str) -> [Home; 2] {
    let first = Home::new();
    let second = first.sibling();
    fs::copy(first.publish_zip(&[(FILES[0].0, program)]), second.publish_zip(&[])).unwrap();
    [first, second].map(|home| home.init("> 0").map(|_| home).unwrap())
}

#[test]
fn an_edit_to_a_small_provider_stays_in_its_project() {
    let [first, second] = siblings("program");
    fs::write(first.package("> 0").unwrap().executable, "altered").unwrap();
    assert_refused(first.package("> 0"), "matches no hash");
    second.package("> 0").unwrap();

    fs::remove_dir_all(&first.cache).unwrap();
    second.package("> 0").unwrap();
}

#[test]
fn a_large_provider_is_shared_read_only_and_never_run_once_altered() {
    let [first, second] = siblings(&"x".repeat(32 << 20));
    let [path, other] = [&first, &second].map(|home| home.package("> 0").unwrap().executable);
    let file = path.metadata().unwrap();
    assert_eq!((file.ino(), file.mode() & 0o222), (other.metadata().unwrap().ino(), 0));

    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(&path, "altered").unwrap();
    assert_refused(second.package("> 0"), "matches no hash");
    second.init("> 0").unwrap();
    second.package("> 0").unwrap();
}

#[test]
fn runs_at_the_same_time_download_once() {
    let server = Server::start(|_| Reply::ok(zip_of(&[("main.tf", "# one")])));
    let source =
        server.url(&format!("/m.zip?checksum={}", sha256(zip_of(&[("main.tf", "# one")]))));
    let first = Home::new();
    std::thread::scope(|scope| {
        for home in [(); 6].map(|()| first.sibling()) {
            let source = &source;
            scope.spawn(move || assert_eq!(home.get(source).unwrap(), "# one"));
        }
    });
    assert_eq!(server.received().len(), 1);

    first.get(&source).unwrap();
    first.put(".terraform/modules/m/main.tf", "# edited");
    assert_eq!(first.sibling().get(&source).unwrap(), "# one");
    assert_eq!(server.received().len(), 1);

    let archive = first.cache.join("store-v1/archives").read_dir().unwrap().next().unwrap();
    fs::write(archive.unwrap().path(), zip_of(&[("main.tf", "# damaged")])).unwrap();
    assert_eq!(first.sibling().get(&source).unwrap(), "# one");
    assert_eq!(server.received().len(), 2);
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let mut home = Home::new();
    home.cache = home.path(".terraformrc/cache");
    home.publish_zip(&FILES);
    home.init("> 0").unwrap();
    assert!(home.text(LockFile::NAME).contains(H1));
    home.package("> 0").unwrap();
    assert_eq!(home.path(".terraform").read_dir().unwrap().count(), 1);
}
