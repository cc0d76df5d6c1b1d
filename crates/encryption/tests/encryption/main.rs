mod services;

use std::sync::Arc;

use serde_json::{Value, json};
use terrane_backend::Seal;
use terrane_config::Encryption;
use terrane_diag::{Diagnostics, Secrecy, Sources};
use terrane_encryption::Seals;
use terrane_expr::{Constant, Environment, Phase};
use terrane_remote::Surroundings;
use terrane_syntax::{Dialect, parse_file};

const STATE: &[u8] = br#"{"version":4,"serial":7,"lineage":"line","outputs":"saffron"}"#;

/// Each text overrides those before it. One that starts with a brace is JSON.
fn configure(texts: &[&str], variables: &[(&'static str, String)]) -> Result<Seals, String> {
    let (sources, mut diags) = (Sources::default(), Diagnostics::default());
    let layers = texts.iter().map(|&text| {
        let name = if text.starts_with('{') { "settings.json" } else { "settings" };
        let body = parse_file(&sources.add(name, text.into(), Secrecy::Secret), &mut diags);
        Encryption::decode(&body, body.span(), &mut diags)
    });
    let settings = layers.reduce(Encryption::overridden_by).unwrap();
    let variables = variables.to_vec();
    let surroundings = Surroundings::new(Dialect::OpenTofu, move |name| {
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
    });
    let environment = Environment::new(Dialect::OpenTofu, Phase::Validate, sources);
    let seals = diags.check().and_then(|()| {
        Seals::configure(&settings, &Constant(&environment), &surroundings, &mut diags)
    });
    seals.map_err(|_| diags.iter().map(|it| format!("{}: {}\n", it.summary, it.detail)).collect())
}

fn seal(texts: &[&str]) -> Arc<dyn Seal> {
    configure(texts, &[]).unwrap().state().unwrap()
}

fn refusal(seal: &dyn Seal, stored: &[u8]) -> String {
    seal.open(stored).err().expect("a refusal").to_string()
}

/// Methods whose keys cost nothing to derive, and one that does not encrypt.
const METHODS: &str = r#"
    method "aes_gcm" "old" { keys = { encryption_key = range(16), decryption_key = range(16) } }
    method "aes_gcm" "new" { keys = { encryption_key = range(32), decryption_key = range(32) } }
    method "aes_gcm" "broken" { keys = "key_provider.pbkdf2.absent" }
    method "unencrypted" "plain" {}
"#;

/// A block for the first method, with the others as its fallbacks.
fn target(kind: &str, methods: &str) -> String {
    let (first, rest) = methods.split_once(' ').unwrap_or((methods, ""));
    let fallback = if rest.is_empty() { String::new() } else { target("fallback", rest) };
    let method = if first == "plain" { "unencrypted" } else { "aes_gcm" };
    format!("{kind} {{\nmethod = method.{method}.{first}\n{fallback}}}\n")
}

fn with(methods: &str) -> Arc<dyn Seal> {
    seal(&[METHODS, &target("state", methods)])
}

#[test]
fn what_opentofu_wrote_opens_and_is_written_alike() {
    macro_rules! sample {
        ($name:literal) => {
            (
                include_str!(concat!("written-by-opentofu/", $name, ".hcl")),
                include_bytes!(concat!("written-by-opentofu/", $name, ".json")).as_slice(),
            )
        };
    }
    for (settings, theirs) in [sample!("passphrase"), sample!("chain"), sample!("program")] {
        let plain = seal(&[settings]).open(theirs).unwrap().plain;
        assert!(String::from_utf8_lossy(&plain).contains("saffron"));
        let ours = seal(&[settings]).seal(&plain).unwrap();
        assert_eq!(seal(&[settings]).open(&ours).unwrap().plain, plain);
        let outline = |stored| {
            let it: Value = serde_json::from_slice(stored).unwrap();
            let labels = Vec::from_iter(it["meta"].as_object().unwrap().keys());
            json!([it["serial"], it["lineage"], it["encryption_version"], labels])
        };
        assert_eq!(outline(&ours), outline(theirs));
    }
}

#[test]
fn a_fallback_reads_but_never_writes() {
    for (writer, reader, expected) in [
        ("new", "new old", Ok(false)),
        ("old", "new old", Ok(true)),
        ("old", "new broken plain old", Ok(true)),
        ("plain", "new plain", Ok(true)),
        ("plain", "plain new", Ok(false)),
        ("new old", "plain new", Ok(true)),
        ("new plain", "old plain", Err("the key is wrong")),
        ("old", "new broken", Err("key_provider.pbkdf2.absent is not declared")),
        ("plain", "new old", Err("It is not encrypted")),
    ] {
        let stored = with(writer).seal(STATE).unwrap();
        assert_eq!(stored == STATE, writer == "plain");
        match expected {
            Err(part) => assert!(refusal(&*with(reader), &stored).contains(part), "{reader}"),
            Ok(is_stale) => {
                let opened = with(reader).open(&stored).unwrap();
                assert_eq!((&*opened.plain, opened.is_stale), (STATE, is_stale), "{reader}");
            }
        }
    }
}

#[test]
fn a_changed_or_cut_file_is_refused() {
    let seal = with("new");
    let stored = seal.seal(STATE).unwrap();
    assert_ne!(stored, seal.seal(STATE).unwrap(), "each write has a nonce of its own");
    (0..stored.len()).for_each(|length| drop(refusal(&*seal, &stored[..length])));
    let intact: Value = serde_json::from_slice(&stored).unwrap();
    for (field, value, part) in [
        ("serial", json!(8), "serial or lineage"),
        ("lineage", json!("other"), "serial or lineage"),
        ("encryption_version", json!("v1"), "format \"v1\""),
        ("encrypted_data", json!("AAAA"), "has been changed"),
        ("encrypted_data", json!("?"), "damaged"),
    ] {
        let mut changed = intact.clone();
        changed[field] = value;
        assert!(refusal(&*seal, changed.to_string().as_bytes()).contains(part), "{field}");
    }
    let resaved = format!("\u{feff}{intact:#}\n").replace('\n', "\r\n");
    assert_eq!(seal.open(resaved.as_bytes()).unwrap().plain, STATE);
}

#[test]
fn a_stored_file_cannot_ask_for_endless_work() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let seal = seal(&[include_str!("written-by-opentofu/passphrase.hcl")]);
    for (iterations, key_length) in [(u64::from(u32::MAX), 32_u64), (1, 1 << 40), (1, 0)] {
        let recipe = json!({
            "salt": "AAAA", "hash_function": "sha512", "iterations": iterations,
            "key_length": key_length,
        });
        let meta =
            json!({ "key_provider.pbkdf2.main": BASE64_STANDARD.encode(recipe.to_string()) });
        let stored = json!({ "meta": meta, "encrypted_data": "", "encryption_version": "v0" });
        assert!(refusal(&*seal, stored.to_string().as_bytes()).contains("past the limit"));
    }
}

#[test]
fn later_settings_complete_earlier_ones_but_cannot_lift_enforcement() {
    let enforced = "state { enforced = true }";
    let json = r#"{
        "key_provider": { "pbkdf2": { "a": { "passphrase": "sixteen letters!" } } },
        "method": { "aes_gcm": { "a": { "keys": "key_provider.pbkdf2.a" } } },
        "state": { "method": "method.aes_gcm.a" }
    }"#;
    let faster = r#"key_provider "pbkdf2" "a" { iterations = 200000 }"#;
    let stored = seal(&[enforced, json, faster]).seal(STATE).unwrap();
    assert_eq!(seal(&[json]).open(&stored).unwrap().plain, STATE);

    let fault = |texts: &[&str]| configure(texts, &[]).err().unwrap();
    assert!(fault(&[enforced]).contains("Missing encryption method"));
    let lifted = [enforced, METHODS, &target("state", "new plain"), "state { enforced = false }"];
    assert!(fault(&lifted).contains("Unencrypted method is forbidden"));
}

#[test]
fn a_remote_state_has_its_own_method_or_the_default() {
    let blocks = target("default", "old") + &target("remote_state_data_source \"a.b[0]\"", "new");
    let seals = configure(&[METHODS, &format!("remote_state_data_sources {{\n{blocks}}}")], &[]);
    let seals = seals.unwrap();
    assert!(seals.state().is_none() && seals.plan().is_none());
    for (address, method) in [
        ("module.a.data.terraform_remote_state.b[0]", "new"),
        ("module.a.data.terraform_remote_state.b[1]", "old"),
        ("data.terraform_remote_state.b", "old"),
    ] {
        let stored = with(method).seal(STATE).unwrap();
        assert!(seals.remote_state(address).unwrap().open(&stored).is_ok(), "{address}");
    }
}

/// Settings with one key provider, `main`, and one method.
fn provided(kind: &str, arguments: &str) -> String {
    format!(
        "key_provider {kind:?} \"main\" {{\n{}\n}}
        method \"aes_gcm\" \"main\" {{ keys = key_provider.{kind}.main }}
        state {{ method = method.aes_gcm.main }}
        plan {{ method = method.aes_gcm.main }}",
        arguments.replace("; ", "\n")
    )
}

#[test]
fn wrong_settings_are_refused_at_once_and_not_quoted() {
    let good = r#"passphrase = "hush hush hush hush""#;
    for (kind, arguments, part) in [
        ("pbkdf2", r#"passphrase = "hush""#, "at least 16 bytes"),
        ("pbkdf2", "", "exactly one of"),
        ("pbkdf2", &format!("{good}; iterations = 1000"), "iterations must be from 200000"),
        ("pbkdf2", &format!("{good}; hash_function = \"md5\""), "hash_function must be"),
        ("pbkdf2", &format!("{good}; key_length = 20"), "16, 24 or 32 bytes, not 20"),
        ("pbkdf2", &format!("{good}; key_length = 1.5"), "whole number"),
        ("pbkdf2", &format!("{good}; salt = 1"), "Unsupported argument"),
        ("pbkdf2", "chain = key_provider.pbkdf2.main", "circle"),
        ("pbkdf2", "chain = \"hush\"", "keys come from a key provider"),
        ("pbkdf2", "passphrase = key_provider.pbkdf2.main", "passphrase"),
        ("pbkdf2", "passphrase = uuid()", "not known"),
        ("external", "command = []", "must list a program"),
        ("aws_kms", r#"kms_key_id = "k"; key_spec = "AES_1""#, "key_spec"),
        ("gcp_kms", "key_length = 32", "kms_encryption_key must be set"),
        ("azure_vault", "symmetric = true", "symmetric_key_size"),
        ("openbao", r#"key_name = "k"; key_length = 24"#, "16, 32 or 64"),
        ("rot13", "", "unknown type"),
    ] {
        let fault = configure(&[&provided(kind, arguments)], &[]).err().expect(arguments);
        assert!(fault.contains(part) && !fault.contains("hush"), "{arguments}: {fault}");
    }
}

#[test]
fn a_program_that_misbehaves_seals_nothing() {
    let greeting = r#"echo '{"magic":"OpenTofu-External-Key-Provider","version":1}'"#;
    for (script, part) in [
        ("echo locked >&2 && false", "locked"),
        ("echo hush", "the first line"),
        (&format!("{greeting} && echo hush"), "expected JSON"),
        (&format!(r#"{greeting} && echo '{{"keys":{{}}}}'"#), "no encryption_key"),
        (&format!(r#"{greeting} && echo '{{"keys":{{"encryption_key":"hush"}}}}'"#), "not 3"),
    ] {
        let settings = provided("external", &format!("command = [\"sh\", \"-c\", {script:?}]"));
        let fault = seal(&[&settings]).seal(STATE).unwrap_err().to_string();
        assert!(fault.contains(part) && !fault.contains("hush"), "{script}: {fault}");
    }
}
