//! The key providers that ask a server. Its "ciphertext" is the key itself, after four letters.

use serde_json::{Value, json};
use terrane_testkit::http::{Received, Reply, Server};

use crate::{STATE, configure, provided};

const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZg==";

fn services(request: &Received) -> Reply {
    let input = request.json();
    let wrap = |key: &Value| format!("wrap{}", key.as_str().unwrap());
    let unwrap = |name| input[name].as_str().unwrap().strip_prefix("wrap").unwrap();
    let (key, own) = (json!(KEY), format!("http://{}", request.header("host").unwrap()));
    let answer = match request.header("x-amz-target").unwrap_or(request.path()) {
        "TrentService.GenerateDataKey" => json!({ "Plaintext": key, "CiphertextBlob": wrap(&key) }),
        "TrentService.Decrypt" => json!({ "Plaintext": unwrap("CiphertextBlob") }),
        "/v1/rings/k:encrypt" => json!({ "ciphertext": wrap(&input["plaintext"]) }),
        "/v1/rings/k:decrypt" => json!({ "plaintext": unwrap("ciphertext") }),
        "/keys/k/encrypt" => {
            json!({ "kid": format!("{own}/keys/k/v7"), "value": wrap(&input["value"]), "iv": "_-8" })
        }
        "/keys/k/v7/decrypt" => json!({ "value": unwrap("value") }),
        "/v1/engine/datakey/plaintext/k" => {
            json!({ "data": { "plaintext": key, "ciphertext": wrap(&key) } })
        }
        "/v1/engine/decrypt/k" => json!({ "data": { "plaintext": unwrap("ciphertext") } }),
        "/identity" => json!({ "access_token": "token" }),
        _ => return Reply::json(403, &json!({ "errors": ["permission denied"] })),
    };
    Reply::json(200, &answer)
}

fn variables(server: &Server) -> Vec<(&'static str, String)> {
    vec![
        ("AWS_ENDPOINT_URL", server.url("")),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.url("")),
        ("GOOGLE_KMS_CUSTOM_ENDPOINT", server.url("/v1/")),
        ("GCE_METADATA_HOST", server.host()),
        ("ARM_MSI_ENDPOINT", server.url("/identity")),
        ("BAO_ADDR", server.url("")),
        ("VAULT_TOKEN", "token".into()),
    ]
}

#[test]
fn a_server_is_asked_once_to_make_a_key_and_once_to_recover_it() {
    for (kind, arguments, (header, value), repeated) in [
        (
            "aws_kms",
            r#"kms_key_id = "k"; key_spec = "AES_128"; encryption_context = { a = "b" }
               region = "eu-west-1"; access_key = "id"; secret_key = "secret""#,
            ("authorization", "/eu-west-1/kms/"),
            ("EncryptionContext", json!({ "a": "b" })),
        ),
        (
            "gcp_kms",
            r#"kms_encryption_key = "rings/k"; key_length = 32; access_token = "token"
               additional_authenticated_data = "AAAA""#,
            ("authorization", "Bearer token"),
            ("additionalAuthenticatedData", json!("AAAA")),
        ),
        (
            "azure_vault",
            r#"vault_uri = "<url>"; vault_key_name = "k"; key_length = 32; use_msi = true
               symmetric = true; symmetric_key_size = 256"#,
            ("authorization", "Bearer token"),
            ("iv", json!("_-8")),
        ),
        (
            "openbao",
            r#"key_name = "k"; key_length = 16; transit_engine_path = "/engine/"
               associated_data = "AAAA""#,
            ("x-vault-token", "token"),
            ("associated_data", json!("AAAA")),
        ),
    ] {
        let server = Server::start(services);
        let settings = provided(kind, &arguments.replace("<url>", &server.url("")));
        let run = || configure(&[&settings], &variables(&server)).unwrap();
        let asked =
            || Vec::from_iter(server.received().into_iter().filter(|it| it.method != "GET"));

        let (writer, reader) = (run(), run());
        assert_eq!(server.received().len(), 0, "{kind}");
        let stored =
            [writer.state(), writer.state(), writer.plan()].map(|it| it.unwrap().seal(STATE));
        for (run, requests) in [(writer, 1), (reader, 2)] {
            for stored in &stored {
                let opened = run.state().unwrap().open(stored.as_ref().unwrap());
                assert_eq!(opened.unwrap().plain, STATE, "{kind}");
            }
            assert_eq!(asked().len(), requests, "{kind}");
        }
        let recovery = &asked()[1];
        assert!(recovery.header(header).unwrap().contains(value), "{kind}");
        assert_eq!(recovery.json()[repeated.0], repeated.1, "{kind}");
    }
}

#[test]
fn a_refusal_gives_the_reason_of_the_server() {
    let server = Server::start(services);
    let seals = configure(&[&provided("openbao", "key_name = \"other\"")], &variables(&server));
    let fault = seals.unwrap().state().unwrap().seal(STATE).unwrap_err().to_string();
    assert!(fault.contains("key_provider.openbao.main") && fault.contains("permission denied"));
}
