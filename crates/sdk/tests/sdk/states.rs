//! Stored objects: upgrades, moves and imports.

use terrane_sdk::prelude::*;
use terrane_sdk::protocol::{MoveRequest, Stored};

use crate::{Echo, harness};

fn disk() -> Echo {
    let fields = [
        string("name"),
        string("project").local(),
        int("size"),
        string_map("labels"),
        blocks("rule", [int("port")]),
    ];
    let schema =
        Schema::new(fields).moved_from("old").import("p/{project}/d/{name}").import("{name}");
    let schema = schema.upgrade(0, |old| {
        old["name"] = old["title"].take();
        Ok(())
    });
    Echo::new(schema.version(2), |_| ())
}

#[tokio::test]
async fn a_state_takes_only_the_upgrades_since_its_version() {
    let harness = harness(disk()).await;
    let (mut object, stored) =
        (harness.object("t"), json!({ "title": "a", "name": "b", "gone": 1 }));
    for (version, name) in [(0, "a"), (1, "b"), (2, "b")] {
        object.load(version, &stored).await.unwrap();
        assert_eq!(
            (object.state().text("name"), object.state().json("rule")),
            (Some(name), json!([]))
        );
    }
    assert!(object.load(3, &stored).await.unwrap_err().to_string().contains("newer provider"));
}

#[tokio::test]
async fn a_flat_state_is_read() {
    let mut flat = vec![("title", "a"), ("size", "5"), ("labels.%", "1"), ("labels.a.io/b", "c")];
    flat.extend([("rule.#", "2"), ("rule.10.port", "2"), ("rule.9.port", "")]);
    let flat = flat.into_iter().map(|(key, text)| (key.into(), text.into())).collect();
    let reply = harness(disk()).await.provider.upgrade_state("t", 0, Stored::Flat(&flat)).await;
    let rule = json!([{ "port": null }, { "port": 2 }]);
    let expected = json!({ "name": "a", "project": null, "size": 5, "labels": { "a.io/b": "c" }, "rule": rule });
    assert_eq!(reply.value.unwrap().json(""), expected);
}

#[tokio::test]
async fn objects_move_only_from_a_former_type_of_this_provider() {
    let harness = harness(disk()).await;
    for (source_provider, source_type, expected) in [
        ("registry.terraform.io/example/t", "old", Some("a")),
        ("registry.terraform.io/example/t", "other", None),
        ("registry.terraform.io/an-example/t", "old", None),
    ] {
        let request = MoveRequest {
            source_provider,
            source_type,
            source_version: 0,
            source: Stored::Json(r#"{"title":"a"}"#),
            source_private: &[],
            source_identity: None,
            target_type: "t",
        };
        let moved = harness.provider.move_state(request).await.value;
        assert_eq!(moved.as_ref().and_then(|it| it.value.text("name")), expected);
    }
}

#[tokio::test]
async fn an_import_id_is_read_by_the_first_form_that_fits() {
    let echo = disk();
    echo.hold(json!({ "name": "a" }));
    let harness = harness(echo).await;
    let mut object = harness.object("t");
    for (id, project) in [("p/x/d/a", Some("x")), ("a", None)] {
        object.import(id).await.unwrap();
        assert_eq!(object.state().text("project"), project);
    }
    let failure = object.import("").await.unwrap_err().to_string();
    assert!(failure.ends_with("must have the form p/{project}/d/{name} or {name}."), "{failure}");
}
