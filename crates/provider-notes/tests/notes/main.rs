//! The example provider: in process, as a plugin, and under whole tools.

mod api;
mod tools;

use std::time::Duration;

use terrane_provider_notes::provider;
use terrane_sdk::harness::{Action, Harness, UNKNOWN};
use terrane_sdk::{Access, json};
use terrane_testkit::http::Server;

const PROGRAM: &str = env!("CARGO_BIN_EXE_terraform-provider-notes");

async fn notes(server: &Server) -> Harness {
    let harness = Harness::new(provider(), [("NOTES_TOKEN", api::TOKEN)]);
    harness.configure(json!({ "url": server.url("") })).await.unwrap()
}

async fn as_plugin(server: &Server) -> Harness {
    let config = json!({ "url": server.url(""), "token": api::TOKEN });
    Harness::plugin(PROGRAM).await.configure(config).await.unwrap()
}

/// The ID of a new note.
async fn add_note(notes: &Harness, tag: &str) -> String {
    let mut note = notes.object("notes_note");
    note.apply(&json!({ "title": "A", "tags": [tag] })).await.unwrap();
    note.state().text("id").unwrap().to_owned()
}

#[tokio::test]
async fn a_note_is_created_changed_imported_and_destroyed() {
    let server = api::start();
    let steps = [
        json!({ "title": "Shopping", "text": "Milk\n" }),
        json!({ "title": "Shopping", "tags": ["home"] }),
        json!({ "title": "Shopping", "folder": "done" }),
    ];
    notes(&server).await.life_cycle("notes_note", steps).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn every_kind_of_type_works_in_process_and_as_a_plugin() {
    for is_plugin in [false, true] {
        let server = api::start();
        let notes = if is_plugin { as_plugin(&server).await } else { notes(&server).await };
        notes.life_cycle("notes_note", [json!({ "title": "A" }), json!({ "title": "B" })]).await;

        let mut ids = Vec::new();
        for tag in ["x", "y", "x", "x"] {
            ids.push(add_note(&notes, tag).await);
        }
        let found = notes.read("notes_search", json!({ "tag": "x" })).await.unwrap();
        let found: Vec<_> = found.items("notes").iter().filter_map(|it| it.text("id")).collect();
        assert_eq!(found, [&ids[0], &ids[2], &ids[3]]);

        let mut note = notes.object("notes_note");
        note.import_identity(&json!({ "id": ids[1] })).await.unwrap();
        assert_eq!(note.state().texts("tags"), ["y"]);
        assert_eq!(note.stored.identity.unwrap().json(""), json!({ "id": ids[1] }));

        let page = json!([{ "path": "/", "note_id": ids[0] }]);
        let steps = [
            json!({ "name": "a", "page": page, "password": "hush" }),
            json!({ "name": "a", "page": page, "theme": { "colors": "dark" } }),
        ];
        notes.life_cycle_with("notes_site", steps, |_| Some("a".into()), &[]).await;
        assert!(server.received().iter().any(|request| request.text().contains("hush")));

        let session = notes.open("notes_session", json!({})).await.unwrap();
        let id = session.text("secret").unwrap().trim_start_matches("secret-");
        assert_eq!(server.received().pop().unwrap().target, format!("/sessions/{id}"));

        assert_eq!(notes.call("slug", [json!("Hello, World")]), Ok(json!("hello-world")));
        assert_eq!(notes.call("slug", [json!("?")]), Err("it has no letter or digit".into()));

        let page = json!([{ "path": "/", "note_id": ids[0] }, { "path": "/b", "note_id": "none" }]);
        let refusal = notes.object("notes_site").apply(&json!({ "name": "b", "page": page })).await;
        let refusal = refusal.unwrap_err().to_string();
        assert!(
            refusal.starts_with("Cannot create notes_site: There is no such note."),
            "{refusal}"
        );
        assert!(refusal.ends_with("(at .page[1].note_id)"), "{refusal}");
    }
}

#[tokio::test]
async fn a_site_is_kept_however_its_wait_ends() {
    let server = api::start();
    let notes = as_plugin(&server).await;
    let page = json!([{ "path": "/", "note_id": add_note(&notes, "x").await }]);
    for (name, limit, expected) in [
        ("broken", "1h", "out of ink"),
        ("slow", "50ms", "The time limit of 50ms ran out while waiting for the site to be built."),
        ("slow", "1h", "The run was interrupted while waiting for the site to be built."),
    ] {
        let mut site = notes.object("notes_site");
        let config = json!({ "name": name, "page": page, "timeouts": { "create": limit } });
        let before = server.received().len();
        let interrupt = async {
            while expected.contains("interrupted") && server.received().len() < before + 2 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            if expected.contains("interrupted") {
                notes.provider.stop().await;
            }
        };
        let (outcome, ()) = tokio::join!(site.apply(&config), interrupt);
        let failure = outcome.unwrap_err().to_string();
        assert!(failure.contains(expected), "{failure}");
        assert_eq!(site.state().text("name"), Some(name));
    }
}

#[tokio::test]
async fn only_a_404_removes_a_note() {
    let server = api::start();
    let notes = notes(&server).await;
    let mut note = notes.object("notes_note");
    note.apply(&json!({ "title": "A" })).await.unwrap();

    let config = json!({ "url": server.url(""), "token": "wrong" });
    let stranger = Harness::new(provider(), []).configure(config).await.unwrap();
    let mut seen = stranger.object("notes_note");
    seen.stored = note.stored.clone();
    assert!(seen.refresh().await.unwrap_err().to_string().contains("The token is not valid."));

    note.clone().destroy().await.unwrap();
    note.clone().destroy().await.unwrap();
    assert_eq!(note.plan(&json!({ "title": "A" })).await.unwrap().action, Action::Create);
}

#[tokio::test]
async fn missing_settings_are_named_and_unknown_ones_still_plan() {
    let failure =
        Harness::new(provider(), []).configure(json!({ "token": "t" })).await.unwrap_err();
    assert!(
        failure
            .to_string()
            .ends_with("Set \"url\" in the provider block, or NOTES_URL in the environment.")
    );

    let notes = Harness::new(provider(), []).configure(json!({ "url": UNKNOWN })).await.unwrap();
    let mut note = notes.object("notes_note");
    note.load(0, &json!({ "id": "n1", "title": "A", "folder": "inbox" })).await.unwrap();
    assert_eq!(note.plan(&json!({ "title": "B" })).await.unwrap().action, Action::Update);
    assert!(notes.warnings()[0].starts_with("Object was not refreshed"));
}

#[tokio::test]
async fn a_plugin_defers_for_a_host_that_allows_it() {
    let notes = Harness::plugin(PROGRAM).await;
    notes.provider.allow_deferral();
    let notes = notes.configure(json!({ "url": UNKNOWN })).await.unwrap();
    let failures = [
        notes.object("notes_note").plan(&json!({ "title": "A" })).await.unwrap_err(),
        notes.object("notes_note").import("n1").await.unwrap_err(),
        notes.read("notes_search", json!({ "tag": "x" })).await.unwrap_err(),
        notes.open("notes_session", json!({})).await.unwrap_err(),
    ];
    for failure in failures {
        assert_eq!(failure.0[0].deferral, Some(terrane_sdk::Deferral::ProviderConfigUnknown));
    }
}

#[test]
fn the_reference_and_the_tutorial_are_those_of_this_code() {
    assert_eq!(provider().reference(), include_str!("../../REFERENCE.md"));
    let sources = [
        include_str!("../../src/lib.rs"),
        include_str!("../../src/main.rs"),
        include_str!("../../src/note.rs"),
        include_str!("../../src/search.rs"),
        include_str!("../../src/session.rs"),
        include_str!("../../src/site.rs"),
        include_str!("../../src/slug.rs"),
        include_str!("main.rs"),
    ];
    let words = |text: &str| text.split_whitespace().collect::<String>();
    for sample in include_str!("../../../../docs/providers/sdk.md").split("```rust").skip(1) {
        let sample = sample.split("```").next().unwrap();
        assert!(
            sources.iter().any(|it| words(it).contains(&words(sample))),
            "not in the code:{sample}"
        );
    }
}
