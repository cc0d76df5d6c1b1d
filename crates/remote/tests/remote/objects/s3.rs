use serde_json::json;
use terrane_remote::Slot;

use super::*;

async fn connect(script: &Script, more: Value) -> Result<Box<dyn Service>, Fault> {
    let usual = json!({
        "bucket": "b", "key": "größe/state", "region": "eu-west-1",
        "access_key": "id", "secret_key": "secret", "skip_metadata_api_check": true,
        "endpoints": { "s3": "<url>", "dynamodb": "<url>", "sts": "<url>" },
    });
    script.connect("s3", [usual, more]).await
}

async fn slot(more: Value) -> (Script, Box<dyn Slot>) {
    let script = Script::new();
    let slot = connect(&script, more).await.unwrap().slot("default").unwrap();
    (script, slot)
}

fn tagged(tag: &str) -> Reply {
    Reply::ok("{}").header("etag", tag)
}

fn item(name: &str, text: &str) -> Reply {
    Reply::json(200, &json!({ "Item": { "LockID": { "S": "" }, name: { "S": text } } }))
}

fn table_error(name: &str) -> Reply {
    Reply::json(400, &json!({ "__type": format!("com.amazonaws.dynamodb.v20120810#{name}") }))
}

#[tokio::test]
async fn a_write_carries_its_settings_and_its_condition() {
    const METHOD: &str = "x-amz-server-side-encryption";
    const OWN_KEY: &str = "x-amz-server-side-encryption-customer-key";
    for (settings, written, read) in [
        (
            json!({ "kms_key_id": "k" }),
            vec![(METHOD, ""), ("x-amz-sdk-checksum-algorithm", "SHA256")],
            "",
        ),
        (
            json!({ "encrypt": true, "acl": "private" }),
            vec![(METHOD, "AES256"), ("x-amz-acl", "private")],
            "",
        ),
        (
            json!({ "encrypt": true, "kms_key_id": "k" }),
            vec![(METHOD, "aws:kms"), ("x-amz-server-side-encryption-aws-kms-key-id", "k")],
            "",
        ),
        (
            json!({ "encrypt": true, "sse_customer_key": KEY }),
            vec![(METHOD, ""), (OWN_KEY, KEY)],
            KEY,
        ),
        (
            json!({ "state_tags": { "a b": "c&d" }, "skip_s3_checksum": true }),
            vec![("x-amz-tagging", "a%20b=c%26d"), ("x-amz-checksum-sha256", "")],
            "",
        ),
    ] {
        let (script, mut slot) = slot(settings).await;
        let lines = [("HEAD", tagged("1")), ("PUT /b/gr%C3%B6%C3%9Fe/state", tagged("2"))];
        let (version, sent) = script.play(lines, slot.put("{}".into(), &at("1"))).await;
        assert_eq!(version.unwrap(), Some(Version("2".into())));
        assert_headers(&sent[0], &[(OWN_KEY, read)]);
        assert_headers(&sent[1], &[written, vec![("if-match", "1")]].concat());
    }
}

#[tokio::test]
async fn a_newer_state_survives_whatever_the_server_makes_of_conditions() {
    let (script, mut slot) = slot(json!({})).await;
    let (old, new, failed) = (("HEAD", tagged("1")), ("HEAD", tagged("2")), Reply::status(412));
    let unknown = ("PUT", xml_error(501, "NotImplemented"));
    for (lines, expected) in [
        (vec![new.clone()], "conflict"),
        (vec![("HEAD", Reply::status(404))], "conflict"),
        (vec![old.clone(), ("PUT", failed.clone()), new], "conflict"),
        (vec![old.clone(), ("PUT", failed), old.clone(), ("PUT", tagged("3"))], "done"),
        (vec![old.clone(), unknown, old.clone(), ("PUT", tagged("3"))], "done"),
        (vec![old.clone(), ("PUT", xml_error(409, "ConditionalRequestConflict"))], "transient"),
        (vec![old.clone(), ("PUT", xml_error(503, "SlowDown"))], "transient"),
        (vec![old.clone(), ("PUT", Reply::hang_up())], "transient"),
        (vec![old, ("PUT", xml_error(403, "AccessDenied"))], "refused"),
    ] {
        assert_ends(script.play(lines, slot.put("{}".into(), &at("1"))).await.0, expected, "");
    }
}

#[tokio::test]
async fn only_a_missing_object_is_no_state() {
    let (script, mut slot) = slot(json!({})).await;
    let (state, _) = script.play([("GET", xml_error(404, "NoSuchKey"))], slot.get()).await;
    assert!(state.unwrap().is_none());
    for (reply, start, part) in [
        (xml_error(404, "NoSuchBucket"), "refused", "NoSuchBucket"),
        (Reply::status(301).header("x-amz-bucket-region", "us-east-2"), "refused", "\"us-east-2\""),
        (tagged("1").cut_short(), "transient", ""),
    ] {
        assert_ends(script.play([("GET", reply)], slot.get()).await.0, start, part);
    }
}

#[tokio::test]
async fn the_digest_is_checked_and_is_never_left_wrong() {
    const DIGEST: &str = "99914b932bd37a50b983c5e7c90ae93b";
    let (script, mut slot) = slot(json!({ "dynamodb_table": "locks" })).await;
    for (digest, start, part) in [
        (item("Digest", DIGEST), "done", ""),
        (Reply::ok("{}"), "done", ""),
        (table_error("AccessDeniedException"), "done", ""),
        (item("Digest", &"0".repeat(32)), "transient", DIGEST),
    ] {
        let lines = [("GET", tagged("1")), ("GetItem", digest)];
        assert_ends(script.play(lines, slot.get()).await.0, start, part);
    }
    let lines = ["DeleteItem", "HEAD", "PUT", "PutItem"].map(|words| (words, tagged("1")));
    let (_, sent) = script.play(lines, slot.put("{}".into(), &at("1"))).await;
    assert_eq!(sent[0].json()["Key"]["LockID"]["S"], "b/größe/state-md5");
    assert_eq!(sent[3].json()["Item"]["Digest"]["S"], DIGEST);
}

#[tokio::test]
async fn two_locks_are_taken_together_or_not_at_all() {
    let (script, mut slot) = slot(json!({ "dynamodb_table": "locks", "use_lockfile": true })).await;
    let (done, ours) = (Reply::ok("{}"), lock_info("ours"));
    let theirs = ("GetItem", item("Info", &lock_text("theirs")));
    let lines = [
        ("PUT .tflock", done.clone()),
        ("PutItem", table_error("ConditionalCheckFailedException")),
        theirs.clone(),
        ("DELETE .tflock", done.clone()),
    ];
    let (result, sent) = script.play(lines, slot.lock(&ours)).await;
    assert_eq!(outcome(result), "locked by theirs");
    assert_headers(&sent[0], &[("if-none-match", "*")]);
    assert_eq!(sent[0].json()["Path"], "b/größe/state");

    let lines = [("PUT .tflock", done.clone()), ("PutItem", done.clone())];
    script.play(lines, slot.lock(&ours)).await.0.unwrap();
    let file = ("GET .tflock", Reply::ok(lock_text("ours")));
    let lines = [file.clone(), theirs.clone()];
    assert!(!script.play(lines, slot.holds_lock()).await.0.unwrap());
    script.play([file, ("DELETE .tflock", done), theirs.clone()], slot.unlock()).await.0.unwrap();

    let lines = [("GET .tflock", Reply::status(404)), theirs];
    assert_eq!(outcome(script.play(lines, slot.force_unlock("ours")).await.0), "locked by theirs");
}

#[tokio::test]
async fn a_look_at_the_state_beside_the_lock_serves_one_write() {
    let (script, mut slot) = slot(json!({ "use_lockfile": true })).await;
    script.play([("PUT .tflock", Reply::ok(""))], slot.lock(&lock_info("ours"))).await.0.unwrap();
    let check = [("GET .tflock", Reply::ok(lock_text("ours"))), ("HEAD", tagged("1"))];
    let first = Expected::Version(Version("1".into()));

    assert!(script.play(check.clone(), slot.holds_lock_for_write()).await.0.unwrap());
    script.play([("PUT", tagged("2"))], slot.put("{}".into(), &first)).await.0.unwrap();
    let again = script.play([("HEAD", tagged("2"))], slot.put("{}".into(), &first)).await.0;
    assert!(matches!(again, Err(Fault::Conflict)));

    assert!(script.play(check, slot.holds_lock_for_write()).await.0.unwrap());
    let over_another = script.play([], slot.put("{}".into(), &Expected::Nothing)).await.0;
    assert!(matches!(over_another, Err(Fault::Conflict)));
}

#[tokio::test]
async fn workspaces_are_the_folders_that_hold_the_key() {
    for (settings, prefix) in [
        (json!({}), "env:/"),
        (json!({ "workspace_key_prefix": "" }), ""),
        (json!({ "workspace_key_prefix": "a//b" }), "a/b/"),
    ] {
        let script = Script::new();
        let service = connect(&script, settings).await.unwrap();
        let page = |keys: &[&str], more| {
            let keys =
                keys.iter().map(|key| format!("<Contents><Key>{prefix}{key}</Key></Contents>"));
            Reply::ok(format!(
                "<ListBucketResult>{}{more}</ListBucketResult>",
                String::from_iter(keys)
            ))
        };
        let next = "<NextContinuationToken>a+b</NextContinuationToken>";
        let lines = [
            ("GET", page(&["a&amp;b/größe/state", "red/größe/state.tflock", "red/other"], next)),
            ("GET continuation-token=a%2Bb", page(&["blue/größe/state"], "")),
        ];
        let (names, sent) = script.play(lines, service.workspaces()).await;
        assert_eq!(names.unwrap(), ["a&b", "blue"]);
        assert_eq!(sent[0].query("prefix").unwrap(), prefix);
        assert_eq!(
            service.slot("blue").unwrap().location(),
            format!("s3://b/{prefix}blue/größe/state")
        );
    }
}

#[tokio::test]
async fn the_account_may_be_restricted() {
    let caller = "<R><GetCallerIdentityResult><Account>42</Account></GetCallerIdentityResult></R>";
    for (settings, expected) in [
        (json!({ "allowed_account_ids": ["7", "42"] }), "done"),
        (json!({ "allowed_account_ids": ["7"], "skip_requesting_account_id": true }), "refused"),
        (json!({ "forbidden_account_ids": ["7"] }), "done"),
        (json!({ "forbidden_account_ids": ["42"] }), "refused"),
    ] {
        let script = Script::new();
        let (result, _) =
            script.play([("POST", Reply::ok(caller))], connect(&script, settings)).await;
        assert_ends(result, expected, "");
    }
}

#[tokio::test]
async fn wrong_settings_are_refused_before_any_request() {
    for (settings, part) in [
        (json!({ "key": "/state" }), "key must not"),
        (json!({ "region": "auto" }), "skip_region_validation"),
        (json!({ "sse_customer_key": "c2hvcnQ=" }), "32 bytes"),
        (json!({ "sse_customer_key": KEY, "kms_key_id": "k" }), "only one of"),
        (json!({ "endpoint": "<url>" }), "only one of endpoints.s3"),
        (json!({ "secret_key": null }), "together"),
        (json!({ "retry_mode": "eager" }), "retry_mode"),
        (json!({ "assume_role": { "role_arn": "r", "duration": "5m" } }), "duration"),
        (json!({ "assume_role_with_web_identity": { "role_arn": "r" } }), "web_identity_token"),
    ] {
        let script = Script::new();
        assert_ends(script.play([], connect(&script, settings)).await.0, "refused", part);
    }
}
