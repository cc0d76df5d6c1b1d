use serde_json::{Value, json};
use terrane_cloud_auth::Result;
use terrane_cloud_auth::google::{Google, Settings};
use terrane_net::Client;
use terrane_testkit::http::{Received, Reply};

use crate::{Machine, bearer, expect, rsa_key, verified};

/// Each token tells how it was got, as in `machine+deployer`.
fn google(request: &Received) -> Reply {
    let grant =
        |token: &str| Reply::json(200, &json!({ "access_token": token, "expires_in": 3600 }));
    let field = |name| request.form(name).or(request.json()[name].as_str().map(Into::into));
    let path = request.path();
    if let Some(account) = path.strip_suffix(":generateAccessToken") {
        let token = format!("{}+{}", bearer(request), account.rsplit('/').next().unwrap());
        let token = token.replace("%40", "@");
        let generated = json!({ "accessToken": token, "expireTime": "2999-01-01T00:00:00Z" });
        return Reply::json(200, &generated);
    }
    match (path, field("refresh_token").as_deref()) {
        ("/data", _) => Reply::ok(""),
        ("/token", Some("good")) => grant("user"),
        ("/token", Some(_)) => Reply::json(400, &json!({ "error": "invalid_grant" })),
        ("/token", None) => grant("key"),
        ("/exchange", _) => grant(&format!("from-{}", field("subject_token").unwrap().trim())),
        _ if request.header("metadata-flavor") == Some("Google") => grant("machine"),
        _ => Reply::status(404),
    }
}

fn user(refresh_token: &str) -> Value {
    json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "hush",
        "refresh_token": refresh_token, "token_uri": "<url>/token", "quota_project_id": "billed",
    })
}

fn external() -> Value {
    json!({
        "type": "external_account", "audience": "pool", "token_url": "<url>/exchange",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "credential_source": { "file": "<home>/subject" },
    })
}

async fn token(machine: &Machine, settings: Settings) -> Result<String> {
    Google::new(settings, &machine.environment(), Client::default())
        .send(machine.request())
        .await?;
    Ok(bearer(&machine.last()).to_owned())
}

fn from(credentials: String) -> Settings {
    Settings { credentials: Some(credentials.into()), ..Settings::default() }
}

#[tokio::test]
async fn each_source_gives_way_to_the_next() {
    let mut machine = Machine::new(google);
    machine.write("subject", "jwt");
    let mut settings = Settings::default();
    expect(token(&machine, settings.clone()).await, "machine", "nothing is set");

    machine.write(".config/gcloud/application_default_credentials.json", &user("good").to_string());
    expect(token(&machine, settings.clone()).await, "user", "gcloud's file");
    assert_eq!(machine.last().header("x-goog-user-project"), Some("billed"));

    machine.set("GOOGLE_APPLICATION_CREDENTIALS=<home>/external");
    expect(
        token(&machine, settings.clone()).await,
        "error: does not name a file",
        "a missing file",
    );
    machine.write("external", &format!("\u{feff}{}\r\n", external()));
    expect(token(&machine, settings.clone()).await, "from-jwt", "an external account");

    settings = from(machine.fill(&user("hush").to_string()));
    expect(token(&machine, settings.clone()).await, "error: invalid_grant", "a revoked user");

    settings.access_token = Some("given\n".into());
    expect(token(&machine, settings.clone()).await, "given", "a token");

    (settings.impersonate, settings.delegates) = (Some("a@p".into()), vec!["b@p".into()]);
    expect(token(&machine, settings).await, "given+a@p", "impersonation");
    let asked = machine.requests("serviceAccounts")[0].json();
    assert_eq!(asked["delegates"], json!(["projects/-/serviceAccounts/b@p"]));
}

#[tokio::test]
async fn a_key_file_signs_its_own_assertion() {
    let (machine, key) = (Machine::new(google), rsa_key());
    let mut file = json!({
        "type": "service_account", "client_email": "sa@p", "private_key": key.serialize_pem(),
        "private_key_id": "one", "token_uri": "<url>/token",
    });
    machine.write("key.json", &file.to_string());
    expect(token(&machine, from("~/key.json".into())).await, "key", "a key file");
    let (_, claims) = verified(&machine.requests("/token")[0].form("assertion").unwrap(), &key);
    assert_eq!(
        (&claims["iss"], &claims["aud"]),
        (&json!("sa@p"), &json!(machine.fill("<url>/token")))
    );

    file["universe_domain"] = json!("cloud.invalid");
    machine.write("key.json", &file.to_string());
    let (header, claims) =
        verified(&token(&machine, from("~/key.json".into())).await.unwrap(), &key);
    assert_eq!((&header["kid"], &claims["sub"]), (&json!("one"), &json!("sa@p")));
}

#[tokio::test]
async fn bad_credentials_are_refused_and_not_quoted() {
    let machine = Machine::new(google);
    let keyless = json!({
        "type": "service_account", "client_email": "a@p", "private_key": "hush",
        "token_uri": "<url>/token",
    });
    for text in ["hush", r#"{"type": "hush"}"#, r#"{"private_key": "hush"#, &keyless.to_string()] {
        let outcome = token(&machine, from(machine.fill(text))).await;
        expect(outcome, "error: the Google credentials", text);
    }
    assert!(machine.server.received().is_empty());
}

#[tokio::test]
async fn a_rejected_token_is_replaced() {
    let mut issued = 0;
    let machine = Machine::new(move |request| match (request.path(), bearer(request)) {
        ("/data", "1") => Reply::status(401),
        ("/data", _) => Reply::ok(""),
        _ => {
            issued += 1;
            Reply::json(200, &json!({ "access_token": issued.to_string(), "expires_in": 3600 }))
        }
    });
    expect(token(&machine, Settings::default()).await, "2", "after a 401");
}
