//! Providers from registries and HashiCorp's release site: checksums and signatures.

use std::collections::BTreeMap;

use pgp::composed::{
    DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedPublicKey, SignedSecretKey,
    SubkeyParamsBuilder,
};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{SignatureConfig, SignatureType, Subpacket, SubpacketData};
use pgp::ser::Serialize;
use pgp::types::{ExpirationDuration, KeyDetails, Password, SigningKey, Timestamp};
use serde_json::{Value, json};
use terrane_install::{InitOptions, LockChange, LockFile, LockOptions, LockSource, platform};
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

const OTHER_ZIP: [(&str, &str); 1] = [("terraform-provider-b_v1.0.0", "for Plan 9\n")];

fn new_key() -> SignedSecretKey {
    let subkey = SubkeyParamsBuilder::default().key_type(KeyType::Ed25519).can_sign(true).build();
    let mut key = SecretKeyParamsBuilder::default();
    key.key_type(KeyType::Ed25519).can_certify(true).can_sign(true);
    key.created_at(Timestamp::from_secs(1_600_000_000));
    key.primary_user_id("Test".into()).subkeys(vec![subkey.unwrap()]);
    key.build().unwrap().generate(&mut rand::rng()).unwrap()
}

fn armored(key: impl Into<SignedPublicKey>) -> String {
    key.into().to_armored_string(Default::default()).unwrap()
}

fn sign(key: &impl SigningKey, text: &str) -> Vec<u8> {
    let (rng, hash) = (&mut rand::rng(), HashAlgorithm::Sha256);
    let signed =
        DetachedSignature::sign_binary_data(rng, key, &Password::empty(), hash, text.as_bytes());
    signed.unwrap().to_bytes().unwrap()
}

/// Version 1.0.0 of a provider, laid out as OpenTofu's registry and the release site are.
struct Site {
    key: SignedSecretKey,
    sums: String,
    release: Value,
    files: BTreeMap<&'static str, Vec<u8>>,
}

fn zip_name(platform: impl std::fmt::Display) -> String {
    format!("terraform-provider-b_1.0.0_{platform}.zip")
}

impl Site {
    fn new() -> Self {
        let (key, ours, other) = (new_key(), zip_of(&FILES), zip_of(&OTHER_ZIP));
        let [name, other_name] = [zip_name(platform()), zip_name("plan9_386")];
        let sums = format!("{}  {name}\n{} *{other_name}\n", sha256(&ours), sha256(&other));
        let release = json!({
            "protocols": ["5.0"],
            "shasums_url": "/files/sums",
            "shasums_signature_url": "/files/signature",
            "signing_keys": {"gpg_public_keys": [
                {"ascii_armor": "not a key"},
                {"ascii_armor": armored(new_key())},
                {"ascii_armor": armored(key.clone()).replace('\n', " \r\n  ")},
            ]},
        });
        let signature = sign(&key.primary_key, &sums);
        let files = [("ours", ours), ("other", other), ("signature", signature)].into();
        Self { key, sums, release, files }
    }

    fn serve(self) -> Server {
        let mut failures = 1;
        Server::start(move |request| match request.path().split('/').collect::<Vec<_>>()[1..] {
            ["v1", _, "b", "versions"] => {
                let versions = ["0.9.0", "1.0.0", "2.0.0-rc1", "nonsense"];
                Reply::json(200, &json!({"versions": versions.map(|it| json!({"version": it}))}))
            }
            ["v1", _, "b", "1.0.0", "download", os, arch] => {
                let (file, files) =
                    if os == "plan9" { ("other", &OTHER_ZIP[..]) } else { ("ours", &FILES[..]) };
                let mut release = json!({
                    "os": os,
                    "arch": arch,
                    "filename": zip_name(format!("{os}_{arch}")),
                    "download_url": format!("/files/{file}"),
                    "shasum": sha256(zip_of(files)),
                });
                release.as_object_mut().unwrap().extend(self.release.as_object().unwrap().clone());
                Reply::json(200, &release)
            }
            ["terraform-provider-b", "index.json"] => {
                Reply::json(200, &json!({"versions": {"1.0.0": {}}}))
            }
            ["terraform-provider-b", "1.0.0", "index.json"] => {
                let builds = [json!({"filename": zip_name(platform())})];
                let index =
                    json!({"shasums": "sums", "shasums_signature": "signature", "builds": builds});
                Reply::json(200, &index)
            }
            ["key"] => Reply::ok(armored(self.key.clone())),
            [.., "sums"] => Reply::ok(&*self.sums),
            ["files", "other"] if std::mem::take(&mut failures) > 0 => {
                Reply::ok(&*self.files["other"]).cut_short()
            }
            [.., name] if self.files.contains_key(name) => Reply::ok(&*self.files[name]),
            _ => Reply::status(404),
        })
    }
}

fn home_for(host: &str, server: &Server) -> Home {
    Home::with(&format!(
        "host {host:?} {{ services = {{ \"providers.v1\" = {:?} }} }}
         credentials {host:?} {{ token = \"for-{host}\" }}
         credentials \"registry.terraform.io\" {{ token = \"never sent\" }}",
        server.url("/v1/")
    ))
}

fn init_public(home: &Home, namespace: &str) -> Result<LockChange, String> {
    let addr = format!("registry.terraform.io/{namespace}/b").parse().unwrap();
    home.init_with(&[(addr, Default::default())].into(), &InitOptions::default())
}

#[test]
fn a_signed_provider_locks_every_platform_and_is_downloaded_once() {
    let server = Site::new().serve();
    let home = home_for("example.com", &server);
    assert_eq!(home.init("> 0"), Ok(LockChange::Created));
    assert_eq!(home.version(), "1.0.0");
    assert!(home.events().contains("Signed { key_id"));
    let lock = home.text(LockFile::NAME);
    let hashes = [H1.to_owned(), sha256(zip_of(&FILES)), sha256(zip_of(&OTHER_ZIP))];
    assert!(hashes.iter().all(|hash| lock.contains(hash)), "{lock}");
    for request in server.received() {
        let token = request.path().starts_with("/v1/").then_some("Bearer for-example.com");
        assert_eq!(request.header("authorization"), token);
    }

    let unlocked = home.sibling();
    unlocked.init("> 0").unwrap();
    assert_eq!((unlocked.text(LockFile::NAME), hits(&server, "/ours")), (lock.clone(), 1));

    // A lock file from another platform has only the zip's hash for this one.
    let (locked, requests) = (home.sibling(), server.received().len());
    locked.put(LockFile::NAME, &lock.replace(H1, "h1:other="));
    assert_eq!(locked.init("> 0"), Ok(LockChange::Updated));
    assert_eq!((locked.version(), server.received().len()), ("1.0.0".into(), requests));

    let wrong = home.sibling();
    wrong.put(
        LockFile::NAME,
        "provider \"example.com/a/b\" {\nversion = \"1.0.0\"\nhashes = [\"zh:0\"]\n}",
    );
    assert_refused(wrong.init("> 0"), "matches no hash in the lock file");
}

#[test]
fn whatever_is_altered_is_refused() {
    type Change = fn(&mut Site);
    let changes: [(Change, &str); 9] = [
        (|site| site.files.get_mut("ours").unwrap().push(0), "does not match the checksum"),
        (|site| site.sums.push('\n'), "not signed by a key"),
        (|site| drop(site.files.insert("signature", b"junk".into())), "not signed by a key"),
        (|site| site.release["signing_keys"] = json!({"gpg_public_keys": null}), "no usable key"),
        (|site| site.release["shasum"] = sha256("").into(), "not the one in the author's"),
        (|site| site.release["filename"] = "other.zip".into(), "does not list"),
        (|site| site.release["os"] = "aix".into(), "another platform"),
        (|site| site.release["protocols"] = json!(["4.0"]), "not 5 or 6"),
        (|site| site.release["download_url"] = "file:///b.zip".into(), "not an http or https URL"),
    ];
    for (change, reason) in changes {
        let mut site = Site::new();
        change(&mut site);
        let server = site.serve();
        let home = home_for("example.com", &server);
        assert_refused(home.init("> 0"), reason);
        home.assert_untouched();
    }
}

#[test]
fn a_subkey_counts_only_if_its_key_has_signed_it() {
    for is_own in [true, false] {
        let mut site = Site::new();
        let owner = if is_own { site.key.clone() } else { new_key() };
        site.files.insert("signature", sign(&owner.secret_subkeys[0].key, &site.sums));
        let public_subkeys = SignedPublicKey::from(owner).public_subkeys;
        let key = armored(SignedPublicKey { public_subkeys, ..site.key.clone().into() });
        site.release["signing_keys"] = json!({"gpg_public_keys": [{"ascii_armor": key}]});
        let server = site.serve();
        assert_eq!(home_for("example.com", &server).init("> 0").is_ok(), is_own);
    }
}

#[test]
fn a_revoked_key_is_refused_and_an_expired_one_on_request() {
    let home_and_server = |kind| {
        let mut site = Site::new();
        let (secret, mut public) = (&site.key.primary_key, SignedPublicKey::from(site.key.clone()));
        let mut config = SignatureConfig::v4(kind, secret.algorithm(), HashAlgorithm::Sha256);
        let one_second = ExpirationDuration::from_secs(1.try_into().unwrap());
        let parts = [
            SubpacketData::SignatureCreationTime(Timestamp::now()),
            SubpacketData::KeyExpirationTime(one_second),
        ];
        config.hashed_subpackets = parts.map(|part| Subpacket::regular(part).unwrap()).into();
        let signature = config.sign_key(secret, &Password::empty(), &public.primary_key).unwrap();
        match kind {
            SignatureType::Key => public.details.direct_signatures.push(signature),
            _ => public.details.revocation_signatures.push(signature),
        }
        let keys = json!({"gpg_public_keys": [{"ascii_armor": armored(public)}]});
        site.release["signing_keys"] = keys;
        let server = site.serve();
        (home_for("example.com", &server), server)
    };
    let (home, _server) = home_and_server(SignatureType::KeyRevocation);
    assert_refused(home.init("> 0"), "has been revoked");

    let (mut home, _server) = home_and_server(SignatureType::Key);
    home.variables.push(("OPENTOFU_ENFORCE_GPG_EXPIRATION", "true".into()));
    assert_refused(home.init("> 0"), "has expired");
    home.variables.pop();
    assert_eq!(home.init("> 0"), Ok(LockChange::Created));
}

#[test]
fn opentofus_registry_stands_in_for_terraforms_and_may_lack_a_key() {
    let mut site = Site::new();
    site.release["signing_keys"] = json!({});
    let server = site.serve();
    let mut home = home_for("registry.opentofu.org", &server);
    home.variables.push(("OPENTOFU_ENFORCE_GPG_VALIDATION", "true".into()));
    assert_refused(init_public(&home, "a"), "no usable key");
    home.variables.pop();
    init_public(&home, "a").unwrap();
    assert!(home.events().contains("SigningSkipped"));
    assert!(home.text(LockFile::NAME).contains("registry.terraform.io/a/b"));
    let token = server.received()[0].header("authorization").map(String::from);
    assert_eq!(token.unwrap(), "Bearer for-registry.opentofu.org");

    // A host block takes even HashiCorp's providers from where it says.
    let server = Site::new().serve();
    init_public(&home_for("registry.terraform.io", &server), "hashicorp").unwrap();
}

#[test]
fn the_release_site_is_believed_only_with_hashicorps_key() {
    let server = Site::new().serve();
    let home = Home::with(&format!(
        "host \"releases.hashicorp.com\" {{ services {{ \"releases.v1\" = {:?}, \"signing-key.v1\" = {:?} }} }}",
        server.url("/"),
        server.url("/key")
    ));
    assert_refused(init_public(&home, "hashicorp"), "is not HashiCorp's key");
    home.assert_untouched();
}

#[test]
fn a_missing_token_is_explained() {
    let server = Server::start(|_| Reply::status(401));
    assert_refused(home_for("example.com", &server).init("> 0"), "TF_TOKEN_example_com");
}

#[test]
fn other_platforms_are_locked_and_mirrored_despite_a_broken_download() {
    let server = Site::new().serve();
    let mut home = home_for("example.com", &server);
    let platforms = vec![platform(), "plan9_386".parse().unwrap()];
    let options = LockOptions { platforms, source: LockSource::Registry, use_plugin_cache: false };
    let required = required("> 0");
    let lock = |home: &Home| {
        home.run(async |it, lock, diags| it.lock_providers(&required, lock, &options, diags).await)
    };
    assert_eq!(lock(&home), Ok(LockChange::Created));
    assert_eq!(home.text(LockFile::NAME).matches("h1:").count(), 2);
    assert_eq!(lock(&home), Ok(LockChange::None));
    assert_eq!(hits(&server, "/other"), 2);

    let target = (&*home.path("mirror"), &options.platforms[..]);
    home.run(async |it, lock, diags| it.mirror_providers(&required, lock, target, diags).await)
        .unwrap();
    let index: Value =
        serde_json::from_str(&home.text("mirror/example.com/a/b/1.0.0.json")).unwrap();
    let ours = json!({"hashes": [H1], "url": zip_name(platform())});
    assert_eq!(index["archives"][platform().to_string()], ours);
    let from_mirror = InitOptions { plugin_dirs: vec![home.path("mirror")], ..Default::default() };
    assert_eq!(home.init_with(&required, &from_mirror), Ok(LockChange::None));

    let server = Site::new().serve();
    home = home_for("example.com", &server);
    home.variables.push(("TF_PROVIDER_DOWNLOAD_RETRY", "0".into()));
    assert_refused(lock(&home), "/files/other");
}

#[test]
fn the_environment_beats_the_file_on_how_patiently_a_registry_is_asked() {
    let server = Server::start(|_| Reply::status(503));
    let mut home = home_for("example.com", &server);
    let block = "registry_protocols {\nretry_count = 1\nrequest_timeout_seconds = 30\n}";
    home.put("other.tfrc", &format!("{}\n{block}", home.text(".terraformrc")));
    home.variables.push(("TERRAFORM_CONFIG", "other.tfrc".into()));
    let requests_and_seconds = |home: &Home| {
        let before = hits(&server, "/versions");
        assert_refused(home.init("> 0"), "503");
        let (project, _) = attempt(async |diags| home.open(diags)).unwrap();
        let timeout = project.cli.hosts.settings().timeout.unwrap();
        (hits(&server, "/versions") - before, timeout.as_secs())
    };
    assert_eq!(requests_and_seconds(&home), (2, 30));
    home.variables.push(("TF_REGISTRY_DISCOVERY_RETRY", "0".into()));
    home.variables.push(("TF_REGISTRY_CLIENT_TIMEOUT", "40".into()));
    assert_eq!(requests_and_seconds(&home), (1, 40));
}
