//! Module trees: the manifest, registries, and what a package may reach.

use serde_json::json;
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

fn call(name: &str, source: &str, version: &str) -> String {
    format!("module {name:?} {{\nsource = {source:?}\nversion = {version:?}\n}}\n")
}

/// Each module's `main.tf` names its version. `outer` calls `inner`, and `loop` calls itself.
fn registry() -> (Server, Home) {
    let server =
        Server::start(|request| match request.path().split('/').collect::<Vec<_>>()[1..] {
            ["v1", "acme", "missing", ..] => Reply::status(404),
            ["v1", "acme", _, "aws", "versions"] => {
                let versions =
                    ["1.2.0", "v1.10.0", "2.0.0", "3.0.0-beta"].map(|it| json!({"version": it}));
                Reply::json(200, &json!({"modules": [{"versions": versions}]}))
            }
            ["v1", "acme", "local", ..] => Reply::json(200, &json!({"location": "file:///"})),
            ["v1", "acme", "inner", "aws", version, "download"] => Reply::status(204)
                .header("x-terraform-get", format!("/inner/{version}/m.zip//top-*")),
            ["v1", "acme", name, "aws", version, "download"] => {
                Reply::json(200, &json!({"location": format!("/{name}/{version}/m.zip//top-1")}))
            }
            [name, version, "m.zip"] => {
                let calls = match name {
                    "outer" => call("inner", "acme/inner/aws//part", "~> 1.2"),
                    "loop" => call("again", "acme/loop/aws", "> 0"),
                    _ => String::new(),
                };
                let main = format!("# {version}\n{calls}");
                Reply::ok(zip_of(&[("top-1/main.tf", &main), ("top-1/part/main.tf", "# part")]))
            }
            _ => Reply::status(404),
        });
    let services = format!("services = {{ \"modules.v1\" = {:?} }}", server.url("/v1"));
    (server, Home::with(&format!("host \"registry.opentofu.org\" {{ {services} }}")))
}

#[test]
fn a_registrys_modules_are_fetched_once_and_recorded_as_the_peers_do() {
    let (server, home) = registry();
    let main = call("a", "acme/outer/aws", "~> 1.2") + &call("b", "acme/outer/aws", "1.10.0");
    home.put("main.tf", &main);
    assert_refused(home.plan(), "Module not installed");
    home.get_with(false).unwrap();
    assert_eq!((home.plan(), hits(&server, ".zip")), (Ok(5), 2));
    let record = r#"{"Key":"a.inner","Source":"registry.terraform.io/acme/inner/aws//part","Version":"1.10.0","Dir":"ROOT/.terraform/modules/a.inner/top-1/part"}"#;
    let manifest = home.text(".terraform/modules/modules.json");
    assert!(manifest.contains(record), "{manifest}");

    let requests = server.received().len();
    home.get_with(false).unwrap();
    assert_eq!(server.received().len(), requests);
    let sibling = home.sibling();
    sibling.put("main.tf", &main);
    sibling.get_with(false).unwrap();
    assert_eq!(hits(&server, ".zip"), 2);
    sibling.get_with(true).unwrap();
    assert_eq!(hits(&server, ".zip"), 4);

    home.put("main.tf", &call("a", "acme/outer/aws", "~> 2.0"));
    assert_refused(home.plan(), "version requirements have changed");
    home.put("main.tf", &call("a", "other/outer/aws", "~> 1.2"));
    assert_refused(home.plan(), "source has changed");
}

#[test]
fn a_modules_version_is_the_newest_that_is_allowed() {
    let (_server, home) = registry();
    for (allowed, chosen) in [("< 2", "1.10.0"), ("~> 1", "2.0.0"), ("3.0.0-beta", "3.0.0-beta")] {
        home.put("main.tf", &call("m", "acme/plain/aws", allowed));
        home.get_with(true).unwrap();
        assert_eq!(home.text(".terraform/modules/m/top-1/main.tf").trim(), format!("# {chosen}"));
    }
    for (source, allowed, reason) in [
        ("acme/plain/aws", "> 3", "versions are 1.2.0, 1.10.0"),
        ("acme/missing/aws", "> 0", "no such module"),
        ("acme/local/aws", "> 0", "not the address of a remote package"),
        ("acme/plain/aws//absent", "> 0", "has no folder"),
        ("acme/loop/aws", "> 0", "Module calls itself"),
        ("github.com/a/b", "> 0", "Only modules from a registry have versions"),
    ] {
        home.put("main.tf", &call("other", source, allowed));
        assert_refused(home.get_with(false), reason);
    }
}

#[test]
fn a_local_module_needs_a_record_of_its_source() {
    let home = Home::new();
    home.put("one/main.tf", "# one");
    home.put("two/main.tf", "# two");
    home.put("main.tf", "module \"m\" { source = \"./one\" }");
    assert_refused(home.plan(), "Module not installed");
    home.get("./one/").unwrap();
    home.put("main.tf", "module \"m\" { source = \"./two\" }");
    assert_refused(home.plan(), "source has changed");
    home.put(".terraform/modules/modules.json", "{");
    assert_refused(home.plan(), "is damaged");
    assert_eq!(home.get("./two").unwrap(), "# two");
}

#[test]
fn a_local_path_stays_within_its_package() {
    let home = Home::new();
    home.put("library/shared/main.tf", "");
    home.put("library/inner/main.tf", "module \"up\" { source = \"../shared\" }");
    home.get("ROOT/library//inner").unwrap();
    assert!(home.path(".terraform/modules/m").is_symlink());
    assert_refused(home.get("ROOT/library/inner"), "escapes module package");
    assert_refused(home.get("ROOT/library/inner//../shared"), "leads out of the package");
    std::os::unix::fs::symlink("../shared", home.path("library/inner/link")).unwrap();
    assert_refused(home.get("ROOT/library/inner//link"), "leads out of the package");
}

#[test]
fn a_project_starts_from_a_module_without_overwriting_anything() {
    let (_server, home) = registry();
    let copy = |source| {
        home.run(async |installer, _, diags| {
            installer
                .copy_module(source, &home.path("new"))
                .await
                .map_err(|error| diags.fail(error))
        })
    };
    home.put("new/part/notes", "mine");
    copy("acme/plain/aws").unwrap();
    assert_eq!([home.text("new/main.tf"), home.text("new/part/notes")], ["# 2.0.0\n", "mine"]);
    assert_refused(copy("acme/plain/aws"), "would overwrite");
    assert_refused(copy("../absent"), "is not a folder");
    home.put("library/example/main.tf", "module \"whole\" { source = \"../\" }");
    assert_refused(copy("../library/example"), "outside what would be copied");
}
