use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::*;

const HOLDER: &str = "x-ms-meta-terraformlockid";

/// Looking up the endpoint is what brings the blobs to this server.
async fn connect(more: Value) -> (Script, Box<dyn Service>) {
    let usual = json!({
        "storage_account_name": "account", "container_name": "c", "key": "state",
        "access_key": KEY, "metadata_host": "<url>", "lookup_blob_endpoint": true,
        "resource_group_name": "g", "subscription_id": "s",
        "tenant_id": "t", "client_id": "app", "client_secret": "secret",
    });
    let script = Script::new();
    let url = script.server.url("");
    let cloud = json!({
        "authentication": { "loginEndpoint": url, "audiences": [] },
        "suffixes": { "storage": "azure.invalid" },
    });
    let lines = [
        ("/metadata/endpoints", cloud),
        ("/t/oauth2", json!({ "access_token": "token" })),
        (
            "/storageAccounts/account",
            json!({ "properties": { "primaryEndpoints": { "blob": url } } }),
        ),
    ];
    let lines = lines.map(|(words, answer)| (words, Reply::json(200, &answer)));
    let (service, _) = script.play(lines, script.connect("azurerm", [usual, more])).await;
    (script, service.unwrap())
}

fn failure(status: u16, code: &str) -> Reply {
    Reply::status(status).header("x-ms-error-code", code)
}

fn leased(holder: Option<&str>) -> (&'static str, Reply) {
    let head = Reply::ok("").header("x-ms-lease-status", "locked").header("x-ms-meta-team", "red");
    let text = holder.map(|id| BASE64_STANDARD.encode(lock_text(id)));
    ("HEAD", text.into_iter().fold(head, |head, text| head.header(HOLDER, text)))
}

#[tokio::test]
async fn a_lock_is_a_lease_and_writes_keep_the_metadata() {
    let (script, service) = connect(json!({ "snapshot": true })).await;
    let (mut slot, done) = (service.slot("blue").unwrap(), Reply::status(201));
    let lines = [
        ("comp=lease", failure(404, "BlobNotFound")),
        ("PUT /c/stateenv%3Ablue", done.clone()),
        ("comp=lease", done.clone()),
        leased(None),
        ("comp=metadata", done.clone()),
    ];
    let (result, sent) = script.play(lines, slot.lock(&lock_info("ours"))).await;
    result.unwrap();
    assert_headers(&sent[1], &[("if-none-match", "*")]);
    assert_headers(&sent[2], &[("x-ms-proposed-lease-id", "ours"), ("x-ms-lease-duration", "-1")]);
    assert_headers(&sent[4], &[("x-ms-lease-id", "ours"), ("x-ms-meta-team", "red")]);

    let lines = [leased(Some("ours")), ("comp=snapshot", done.clone()), ("PUT", done.clone())];
    let (_, sent) = script.play(lines, slot.put("{}".into(), &at("1"))).await;
    let holder = BASE64_STANDARD.encode(lock_text("ours"));
    assert_headers(&sent[2], &[("x-ms-lease-id", "ours"), ("if-match", "1"), (HOLDER, &holder)]);

    let lines = [leased(Some("ours")), ("comp=metadata", done.clone()), ("comp=lease", done)];
    let (_, sent) = script.play(lines, slot.unlock()).await;
    assert_headers(&sent[1], &[(HOLDER, ""), ("x-ms-meta-team", "red")]);
    assert_headers(&sent[2], &[("x-ms-lease-action", "release"), ("x-ms-lease-id", "ours")]);
}

#[tokio::test]
async fn a_write_fails_against_a_newer_state_or_another_lease() {
    let (script, service) = connect(json!({})).await;
    let mut slot = service.slot("default").unwrap();
    let theirs = leased(Some("theirs"));
    for (lines, expected) in [
        (vec![leased(None), ("PUT", failure(412, "ConditionNotMet"))], "conflict"),
        (vec![theirs.clone(), ("PUT", failure(412, "LeaseIdMissing")), theirs], "locked by theirs"),
        (vec![("HEAD", failure(404, "ContainerNotFound"))], "refused"),
        (vec![("HEAD", failure(503, "ServerBusy"))], "transient"),
    ] {
        assert_ends(script.play(lines, slot.put("{}".into(), &at("1"))).await.0, expected, "");
    }
}

#[tokio::test]
async fn only_a_lease_without_a_holder_is_broken() {
    let (script, service) = connect(json!({})).await;
    let mut slot = service.slot("default").unwrap();
    let (result, _) = script.play([leased(Some("theirs"))], slot.force_unlock("unknown")).await;
    assert_eq!(outcome(result), "locked by theirs");
    let lines = [leased(None), ("comp=lease", Reply::status(202))];
    let (_, sent) = script.play(lines, slot.force_unlock("unknown")).await;
    assert_headers(&sent[1], &[("x-ms-lease-action", "break")]);
}

#[tokio::test]
async fn workspaces_are_listed_from_every_page() {
    let (script, service) = connect(json!({})).await;
    let page = |names: &[&str], next| {
        let blobs = names.iter().map(|name| format!("<Blob><Name>stateenv:{name}</Name></Blob>"));
        let blobs = String::from_iter(blobs);
        Reply::ok(format!(
            "\u{feff}<Results><Blobs>{blobs}</Blobs><NextMarker>{next}</NextMarker></Results>"
        ))
    };
    let lines = [
        ("prefix=stateenv%3A", page(&["blue", "red/other"], "two")),
        ("marker=two", page(&[], "three")),
        ("marker=three", page(&["green"], "")),
    ];
    assert_eq!(script.play(lines, service.workspaces()).await.0.unwrap(), ["blue", "green"]);
}
