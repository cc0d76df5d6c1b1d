//! `terrane.lock`.

use std::sync::{Arc, Mutex};

use serde_json::json;
use terrane_install::ModuleOptions;
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

const PLAIN: ModuleOptions = ModuleOptions { upgrade: false, lock: false, readonly: false };
const LOCK: ModuleOptions = ModuleOptions { lock: true, ..PLAIN };
const READONLY: ModuleOptions = ModuleOptions { readonly: true, ..PLAIN };

/// The newest version that a registry lists, and a word that is in all its packages.
type Published = Arc<Mutex<(u32, &'static str)>>;

/// `outer` calls `inner`.
fn registry() -> (Server, Published) {
    let published = Published::new(Mutex::new((1, "first")));
    let shared = published.clone();
    let server = Server::start(move |request| {
        let (newest, word) = *shared.lock().unwrap();
        match request.path().split('/').collect::<Vec<_>>()[1..] {
            ["v1", _, _, _, "versions"] => {
                let versions = (1..=newest).map(|it| json!({"version": format!("{it}.0.0")}));
                Reply::json(200, &json!({"modules": [{"versions": versions.collect::<Vec<_>>()}]}))
            }
            ["v1", _, name, _, version, "download"] => {
                Reply::json(200, &json!({"location": format!("/{name}/{version}/m.zip")}))
            }
            [name, version, "m.zip"] => {
                let call =
                    if name == "outer" { "module \"in\" { source = \"a/inner/b\" }" } else { "" };
                Reply::ok(zip_of(&[("main.tf", &format!("# {version} {word}\n{call}"))]))
            }
            _ => Reply::status(404),
        }
    });
    (server, published)
}

/// A checkout on a machine that has fetched nothing.
fn checkout(server: &Server, lock: Option<&Home>) -> Home {
    let services = format!("services = {{ \"modules.v1\" = {:?} }}", server.url("/v1"));
    let home = Home::with(&format!("host \"registry.opentofu.org\" {{ {services} }}"));
    home.put("main.tf", "module \"m\" { source = \"a/outer/b\" }");
    lock.into_iter().for_each(|other| home.put("terrane.lock", &other.text("terrane.lock")));
    home
}

fn inner(home: &Home) -> String {
    home.text(".terraform/modules/m.in/main.tf").trim().to_owned()
}

#[test]
fn a_lock_holds_every_level_until_an_upgrade() {
    let (server, published) = registry();
    let home = checkout(&server, None);
    home.install_modules(PLAIN).unwrap();
    assert!(!home.path("terrane.lock").exists());
    published.lock().unwrap().0 = 2;
    home.install_modules(LOCK).unwrap();
    assert_eq!(inner(&home), "# 1.0.0 first");

    let colleague = checkout(&server, Some(&home));
    colleague.install_modules(READONLY).unwrap();
    assert_eq!((inner(&colleague), colleague.plan()), ("# 1.0.0 first".into(), Ok(3)));
    let requests = server.received().len();
    colleague.install_modules(PLAIN).unwrap();
    assert_eq!(server.received().len(), requests);

    home.get_with(true).unwrap();
    assert_eq!(inner(&home), "# 2.0.0 first");
    colleague.put("terrane.lock", &home.text("terrane.lock"));
    assert_refused(colleague.plan(), "has another package");
    colleague.install_modules(PLAIN).unwrap();
    assert_eq!((inner(&colleague), colleague.plan()), ("# 2.0.0 first".into(), Ok(3)));
}

#[test]
fn other_content_is_refused_or_replaced() {
    let (server, published) = registry();
    let home = checkout(&server, None);
    home.install_modules(LOCK).unwrap();
    home.put(".terraform/modules/m.in/main.tf", "# edited");
    home.install_modules(PLAIN).unwrap();
    assert_eq!(inner(&home), "# 1.0.0 first");

    published.lock().unwrap().1 = "swapped";
    let colleague = checkout(&server, Some(&home));
    assert_refused(colleague.install_modules(PLAIN), "its content has the hash");
    assert!(!colleague.path(".terraform/modules/m").exists());
    // The first machine's store still has the earlier content.
    colleague.get_with(true).unwrap();
    home.put("terrane.lock", &colleague.text("terrane.lock"));
    home.install_modules(PLAIN).unwrap();
    assert_eq!(inner(&home), "# 1.0.0 swapped");
}

#[test]
fn the_lock_follows_the_calls_but_no_new_constraint() {
    let (server, published) = registry();
    let home = checkout(&server, None);
    home.install_modules(LOCK).unwrap();
    published.lock().unwrap().0 = 2;
    home.put("main.tf", "module \"m\" {\nsource = \"a/outer/b\"\nversion = \"2.0.0\"\n}");
    assert_refused(home.install_modules(PLAIN), "does not meet");

    let source = server.url("/plain/1/m.zip?token=hunter2");
    home.put("main.tf", &format!("module \"m\" {{ source = {source:?} }}"));
    assert_refused(home.install_modules(READONLY), "needs a change");
    home.install_modules(PLAIN).unwrap();
    let lock = home.text("terrane.lock");
    assert!(
        lock.contains("m.zip") && !lock.contains("m.in") && !lock.contains("hunter2"),
        "{lock}"
    );
    assert_eq!(home.plan(), Ok(2));

    for (text, reason) in [
        (lock.replace("\"version\": 1", "\"version\": 2"), "its format is 2"),
        (lock.replace("\"hash\"", "\"commit\": \"main\", \"hash\""), "not a whole commit ID"),
        (format!("<<<<<<< HEAD\n{lock}"), "line 1"),
    ] {
        home.put("terrane.lock", &text);
        assert_refused(home.install_modules(PLAIN), reason);
        assert_refused(home.plan(), reason);
    }
    home.get_with(true).unwrap();
    assert_eq!(home.text("terrane.lock"), lock);
}

#[test]
fn line_ends_are_no_other_content() {
    let (server, published) = registry();
    published.lock().unwrap().1 = "first\n#";
    let home = checkout(&server, None);
    home.install_modules(LOCK).unwrap();
    published.lock().unwrap().1 = "first\r\n#";
    let colleague = checkout(&server, Some(&home));
    colleague.install_modules(READONLY).unwrap();
    assert_eq!(inner(&colleague), "# 1.0.0 first\r\n#");
}

#[test]
fn a_link_that_leads_nowhere_is_no_missing_lock() {
    let (server, _) = registry();
    let home = checkout(&server, None);
    std::os::unix::fs::symlink("nowhere", home.path("terrane.lock")).unwrap();
    assert_refused(home.install_modules(PLAIN), "which does not exist");
}
