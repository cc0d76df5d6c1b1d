use base64::prelude::{BASE64_STANDARD, Engine};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use serde_json::json;
use terrane_cloud_auth::Result;
use terrane_cloud_auth::azure::{Access, Account, Azure, Cloud, Identity, Oidc, Storage, Text};
use terrane_net::Client;
use terrane_testkit::http::{Received, Reply};

use crate::{Machine, bearer, expect, rsa_key, verified};

const AUDIENCE: &str = "api://data";

/// Each token tells how it was got.
fn azure(request: &Received) -> Reply {
    let own = format!("http://{}", request.header("host").unwrap());
    let grant = |token: String| json!({ "access_token": token, "expires_in": "3600" });
    let query = |name| request.query(name).unwrap_or_default();
    let answer = match request.path() {
        "/metadata/endpoints" => json!({
            "authentication": { "loginEndpoint": own, "audiences": ["api://manager"] },
            "suffixes": { "storage": "azure.invalid" },
        }),
        "/tenant/oauth2/v2.0/token" => {
            let proof = request.form("client_secret").or(request.form("client_assertion")).unwrap();
            if proof == "hush" {
                let description = "AADSTS7000215: Invalid secret.\r\nTrace ID: 1";
                let error = json!({ "error": "invalid_client", "error_description": description });
                return Reply::json(401, &error);
            }
            grant(format!("{}:{proof}", request.form("client_id").unwrap()))
        }
        "/identity" if request.header("metadata") == Some("true") => {
            grant(format!("machine:{}:{}", query("client_id"), query("resource")))
        }
        "/hosted" => grant(format!("hosted:{}", request.header("x-identity-header").unwrap())),
        "/github" => json!({ "value": format!("{}>{}", bearer(request), query("audience")) }),
        "/devops" if request.method == "POST" => {
            json!({ "oidcToken": format!("{}>{}", bearer(request), query("serviceConnectionId")) })
        }
        path if path.ends_with("/listKeys") => json!({ "keys": [{ "value": "a2V5" }] }),
        path if path.ends_with("/storageAccounts/account") => {
            json!({ "properties": { "primaryEndpoints": { "blob": own } } })
        }
        "/data" => json!({}),
        _ => return Reply::status(404),
    };
    Reply::json(200, &answer)
}

fn machine(variables: &str) -> Machine {
    let mut machine = Machine::new(azure);
    machine.set(variables);
    machine.write("token", "stored\n");
    let cli = r#"#!/bin/sh
        echo "{\"id\": \"selected\", \"accessToken\": \"az $*\", \"expires_on\": 32472144000}""#;
    machine.write("az", cli);
    machine
}

async fn cloud(machine: &Machine) -> Cloud {
    Cloud::discover(&machine.server.url(""), &Client::default()).await.unwrap()
}

async fn token(machine: &Machine, identity: Identity) -> Result<String> {
    let (cloud, environment) = (cloud(machine).await, machine.environment());
    let azure = Azure::new(&cloud, &identity, AUDIENCE, &environment, &Client::default());
    azure.send(machine.request()).await?;
    Ok(bearer(&machine.last()).to_owned())
}

fn given(text: &str) -> Text {
    Text { given: Some(text.into()), file: None }
}

fn app() -> Identity {
    let tenant = Some("tenant".into());
    Identity { tenant, client_id: given("app"), uses_cli: true, ..Identity::default() }
}

#[tokio::test]
async fn each_method_gets_its_token() {
    let machine = machine(
        "AZURE_CLIENT_ID=pod AZURE_TENANT_ID=tenant AZURE_FEDERATED_TOKEN_FILE=<home>/token",
    );
    let stored = || Text { given: None, file: Some("~/token".into()) };
    let secret = |client_secret| Identity { client_secret, ..app() };
    let oidc = |oidc| Identity { oidc: Some(oidc), ..app() };
    let service = |path| Oidc {
        request_url: Some(machine.server.url(path)),
        request_token: Some("job".into()),
        ..Oidc::default()
    };
    let cli = |account| {
        format!("az account get-access-token --resource={AUDIENCE} {account} --output=json")
    };
    for (identity, expected) in [
        (secret(given("word")), "app:word"),
        (secret(stored()), "app:stored"),
        (secret(Text { given: Some("hush".into()), ..stored() }), "error: differs"),
        (secret(given("hush")), "error: invalid_client: AADSTS7000215: Invalid secret"),
        (oidc(Oidc { token: stored(), ..service("/github") }), "app:stored"),
        (oidc(service("/github?v=2")), "app:job>api://AzureADTokenExchange"),
        (
            oidc(Oidc { service_connection: Some("link".into()), ..service("/devops") }),
            "app:job>link",
        ),
        // A block that says `use_oidc` for CI works at a desk too.
        (oidc(Oidc::default()), &cli("--tenant=tenant")),
        (Identity { uses_aks: true, ..Identity::default() }, "pod:stored"),
        (Identity { uses_managed: true, ..app() }, "machine:app:api://data"),
        (Identity { subscription: Some("paid".into()), ..app() }, &cli("--subscription=paid")),
        (Identity::default(), "error: no Azure credentials were found"),
    ] {
        expect(token(&machine, identity).await, expected, expected);
    }
}

#[tokio::test]
async fn a_hosted_app_has_an_identity_endpoint_of_its_own() {
    let machine = machine("IDENTITY_ENDPOINT=<url>/hosted IDENTITY_HEADER=pass");
    let identity = Identity { uses_managed: true, ..Identity::default() };
    expect(token(&machine, identity).await, "hosted:pass", "App Service");
}

#[tokio::test]
async fn a_certificate_signs_an_assertion() {
    let (machine, key) = (machine(""), rsa_key());
    let certificate = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    let chain = PrivateKeyChain::new(
        [1].as_slice(),
        PrivateKey::from_der(key.serialized_der()).unwrap(),
        [Certificate::from_der(certificate.der()).unwrap()],
    );
    let mut store = KeyStore::new();
    store.add_entry("app", KeyStoreEntry::PrivateKeyChain(chain));
    let archive = store.writer("word").encryption_iterations(1).mac_iterations(1).write().unwrap();
    let identity = |password: &str| Identity {
        certificate: given(&BASE64_STANDARD.encode(&archive)),
        certificate_password: password.into(),
        ..app()
    };
    expect(token(&machine, identity("hush")).await, "error: password is wrong", "a wrong password");
    let issued = token(&machine, identity("word")).await.unwrap();
    let (header, claims) = verified(issued.strip_prefix("app:").unwrap(), &key);
    assert_eq!(header["x5t"].as_str().map(str::len), Some(27));
    assert_eq!(claims["aud"], machine.server.url("/tenant/oauth2/v2.0/token"));
    assert_eq!((&claims["iss"], &claims["sub"]), (&json!("app"), &json!("app")));
}

#[tokio::test]
async fn a_storage_account_is_reached_in_four_ways() {
    for (access, target, authorization) in [
        (Access::Key("a2V5".into()), "/data?a=1", "SharedKey account:"),
        (Access::LookedUpKey, "/data?a=1", "SharedKey account:"),
        (Access::Signature("?sig=x%2By".into()), "/data?a=1&sig=x%2By", ""),
        (Access::Token, "/data?a=1", "Bearer app:word"),
    ] {
        let machine = machine("");
        let (name, resource_group) = ("account".into(), Some("group".into()));
        let account = Account { name, resource_group, access, looks_up_endpoint: true };
        let identity = Identity { client_secret: given("word"), ..app() };
        let (cloud, environment) = (cloud(&machine).await, machine.environment());
        let storage =
            Storage::new(account, &cloud, &identity, &environment, &Client::default()).await;
        let storage = storage.unwrap();
        assert_eq!(storage.endpoint().as_str(), machine.server.url("/"));
        storage.send(machine.request().query("a", "1")).await.unwrap();

        let sent = machine.last();
        assert_eq!(sent.target, target);
        assert!(sent.header("authorization").unwrap_or_default().starts_with(authorization));
        assert!(!machine.requests("/subscriptions/selected/resourceGroups/group/").is_empty());
        let scopes = machine.requests("oauth2").into_iter().filter_map(|it| it.form("scope"));
        let all = ["api://manager/.default", "https://storage.azure.com/.default"];
        let needed = if authorization.starts_with("Bearer") { 2 } else { 1 };
        assert_eq!(Vec::from_iter(scopes), all[..needed]);
    }
}
