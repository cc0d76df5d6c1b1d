//! Providers and modules from an OCI registry that wants a token.

use serde_json::json;
use terrane_install::{LockFile, platform};
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

const MODULE: [(&str, &str); 1] = [("main.tf", "# from OCI")];

fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn manifest(kind: &str, files: &[(&str, &str)]) -> String {
    let layer = json!({"mediaType": "archive/zip", "digest": digest(zip_of(files))});
    json!({"artifactType": format!("application/vnd.opentofu.{kind}"), "layers": [layer]})
        .to_string()
}

/// The repository `altered` serves other bytes than its manifests name.
fn registry(settings: &str) -> (Server, Home) {
    let server = Server::start_tls(|request| {
        let (target, module) =
            (manifest("provider-target", &FILES), manifest("modulepkg", &MODULE));
        let is_known = request.header("authorization") == Some("Basic bWU6cHc=")
            || request.form("refresh_token").as_deref() == Some("refresh");
        match request.path().split('/').collect::<Vec<_>>()[1..] {
            ["token"] if is_known => Reply::json(200, &json!({"token": "granted"})),
            _ if request.header("authorization") != Some("Bearer granted") => {
                let challenge = r#"Bearer realm="/token",service="fake",scope="a:b:pull,push""#;
                Reply::status(401).header("www-authenticate", challenge)
            }
            [.., "tags", "list"] if request.query("last").is_none() => {
                Reply::json(200, &json!({"tags": ["0.9.0", "latest", "v9.0.0"]}))
                    .header("link", "<?>; rel=first, <?last=latest>; rel=\"next\"")
            }
            [.., "tags", "list"] => Reply::json(200, &json!({"tags": ["1.0.0"]}))
                .header("link", "?>; rel=next, <?>; title=next; rel=\"prev\""),
            [.., "manifests", "1.0.0"] => {
                let name = platform().to_string();
                let (os, architecture) = name.split_once('_').unwrap();
                let listed = json!({
                    "artifactType": "application/vnd.opentofu.provider-target",
                    "digest": digest(&target),
                    "platform": {"os": os, "architecture": architecture},
                });
                let kind = "application/vnd.opentofu.provider";
                Reply::json(200, &json!({"artifactType": kind, "manifests": [listed]}))
            }
            [.., "manifests", name] if name == digest(&target) => Reply::ok(target),
            [.., "manifests", "large"] => Reply::ok(module + &" ".repeat(4 << 20)),
            [.., "manifests", "absent"] => Reply::status(404),
            [.., "manifests", _] => Reply::ok(module),
            [_, "altered", ..] => Reply::ok(zip_of(&[])),
            [.., "blobs", name] if name == digest(zip_of(&FILES)) => Reply::ok(zip_of(&FILES)),
            _ => Reply::ok(zip_of(&MODULE)),
        }
    });
    let home = Home::with(&settings.replace("HOST", &server.host())).trusting(&server);
    (server, home)
}

#[test]
fn a_mirror_supplies_providers() {
    let settings = r#"
        oci_credentials "HOST" { username = "other" password = "other" }
        oci_credentials "HOST/PREFIX" { username = "me" password = "pw" }
        provider_installation {
          oci_mirror { repository_template = "HOST/PREFIX/${namespace}/${type}" include = ["example.com/*/*"] }
        }"#;
    let (server, home) = registry(&settings.replace("PREFIX", "providers"));
    home.init("> 0").unwrap();
    assert_eq!(home.version(), "1.0.0");
    assert!(home.text(LockFile::NAME).contains(H1));
    let token = server.received().into_iter().find(|request| request.path() == "/token").unwrap();
    assert_eq!(token.query("scope").unwrap(), "repository:providers/a/b:pull");

    let (_server, home) = registry(&settings.replace("PREFIX", "altered"));
    assert_refused(home.init("> 0"), "does not match the checksum");
    home.assert_untouched();
}

#[test]
fn a_module_is_named_by_a_tag_or_a_digest() {
    let (server, home) = registry(r#"oci_credentials "HOST" { refresh_token = "refresh" }"#);
    let get = |rest: &str| home.sibling().get(&format!("oci://{}/{rest}", server.host()));
    for (rest, reason) in [
        ("altered", "does not match the digest"),
        (&format!("m?digest={}", digest("")), "does not match its digest"),
        ("m?tag=1.0.0", "has the artifact type"),
        ("m?tag=large", "limit of 4194304 bytes"),
        ("m?tag=absent", "has no absent"),
        ("m?tag=../x", "not a valid tag"),
        ("m?tag=a&digest=sha256:0", "either"),
        ("m:v1", "without a tag"),
    ] {
        assert_refused(get(rest), reason);
    }
    for rest in ["m", "m?tag=v1", &format!("m?digest={}", digest(manifest("modulepkg", &MODULE)))] {
        assert_eq!(get(rest).unwrap(), MODULE[0].1);
    }
    let is_download = |it: &terrane_testkit::http::Received| {
        it.method == "GET" && it.path().contains("/m/blobs/")
    };
    assert_eq!(server.received().into_iter().filter(is_download).count(), 1);
}

#[test]
fn dockers_credentials_are_found_unless_that_is_turned_off() {
    let (server, home) = registry("");
    let source = |tag| format!("oci://{}/m?tag={tag}", server.host());
    assert_refused(home.get(&source("v1")), "oci_credentials");
    let auths = json!({"auths": {server.url("/v2/"): {"auth": "bWU6cHc="}}});
    home.put(".docker/config.json", &auths.to_string());
    home.get(&source("v1")).unwrap();
    home.put(".terraformrc", "oci_default_credentials { discover_ambient_credentials = false }");
    assert_refused(home.get(&source("v2")), "oci_credentials");
}
