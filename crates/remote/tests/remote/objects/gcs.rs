use serde_json::json;

use super::*;

async fn connect(more: Value) -> (Script, Box<dyn Service>) {
    let usual = json!({
        "bucket": "b", "prefix": "/team//a/", "access_token": "token",
        "storage_custom_endpoint": "<url>/storage/v1/",
    });
    let script = Script::new();
    let service = script.connect("gcs", [usual, more]).await.unwrap();
    (script, service)
}

fn created(generation: &str) -> Reply {
    Reply::json(200, &json!({ "name": "", "generation": generation }))
}

#[tokio::test]
async fn a_write_depends_on_the_generation() {
    let (script, service) = connect(json!({ "kms_encryption_key": "ring/key" })).await;
    let mut slot = service.slot("blue").unwrap();
    assert_eq!(slot.location(), "gs://b/team/a/blue.tfstate");
    for (expected, line, reply, end) in [
        (Expected::Nothing, "ifGenerationMatch=0", created("5"), "done"),
        (at("5"), "ifGenerationMatch=5", Reply::status(412), "conflict"),
        (at("5"), "kmsKeyName=ring%2Fkey", Reply::status(429), "transient"),
        (at("5"), "POST /upload/storage/v1/b/b/o?", Reply::status(404), "refused"),
    ] {
        assert_ends(
            script.play([(line, reply)], slot.put("{}".into(), &expected)).await.0,
            end,
            "",
        );
    }
}

#[tokio::test]
async fn a_busy_server_says_how_long_to_wait() {
    let (script, service) = connect(json!({})).await;
    let mut slot = service.slot("default").unwrap();
    for (asked, due) in [("7", 7), ("86400", 120), ("soon", 0)] {
        let busy = Reply::status(429).header("retry-after", asked);
        let fault = script.play([("GET", busy)], slot.get()).await.0.err();
        assert!(matches!(fault, Some(Fault::Transient { pause, .. }) if pause.as_secs() == due));
    }
}

#[tokio::test]
async fn only_a_missing_object_is_no_state() {
    let (script, service) = connect(json!({ "encryption_key": KEY })).await;
    let mut slot = service.slot("default").unwrap();
    let line = "GET /storage/v1/b/b/o/team%2Fa%2Fdefault.tfstate?alt=media";
    let (state, sent) = script.play([(line, Reply::new(404, "No such object"))], slot.get()).await;
    assert!(state.unwrap().is_none());
    assert_headers(&sent[0], &[("x-goog-encryption-key", KEY), ("authorization", "Bearer token")]);
    let missing = Reply::new(404, "The specified bucket does not exist.");
    assert_ends(script.play([(line, missing)], slot.get()).await.0, "refused", "no bucket");
}

#[tokio::test]
async fn a_lock_is_known_by_its_generation() {
    let (script, service) = connect(json!({ "encryption_key": KEY })).await;
    let (mut slot, ours) = (service.slot("default").unwrap(), lock_info("ours"));
    let theirs = ("GET .tflock", Reply::ok(lock_text("uuid")).header("x-goog-generation", "8"));
    let lines = [("POST .tflock ifGenerationMatch=0", Reply::status(412)), theirs.clone()];
    assert_eq!(outcome(script.play(lines, slot.lock(&ours)).await.0), "locked by 8");
    assert_eq!(
        outcome(script.play([theirs.clone()], slot.force_unlock("7")).await.0),
        "locked by 8"
    );

    let (_, sent) = script.play([("POST", created("7"))], slot.lock(&ours)).await;
    assert_headers(&sent[0], &[("x-goog-encryption-key", "")]);
    assert!(!script.play([theirs], slot.holds_lock()).await.0.unwrap());
    script
        .play([("DELETE ifGenerationMatch=7", Reply::status(412))], slot.unlock())
        .await
        .0
        .unwrap();
}

#[tokio::test]
async fn workspaces_are_listed_from_every_page() {
    let (script, service) = connect(json!({})).await;
    let page = |names: &[&str], next: Option<&str>| {
        let items =
            names.iter().map(|it| json!({ "name": format!("team/a/{it}"), "generation": "1" }));
        Reply::json(200, &json!({ "items": Vec::from_iter(items), "nextPageToken": next }))
    };
    let lines = [
        ("prefix=team%2Fa%2F", page(&["blue.tfstate", "red.tflock"], Some("two"))),
        ("pageToken=two", page(&["green.tfstate"], None)),
    ];
    assert_eq!(script.play(lines, service.workspaces()).await.0.unwrap(), ["blue", "green"]);
}
