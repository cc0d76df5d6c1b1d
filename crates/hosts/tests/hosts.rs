use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use terrane_hosts::{
    Helper, Host, Hosts, Settings, StoredToken, TokenPlace, tokens_in_environment,
};
use terrane_net::{Client, Options, Roots, Tls};
use terrane_testkit::http::{Reply, Server};

fn host(name: &str) -> Host {
    Host::parse(name).unwrap()
}

async fn token(hosts: &Hosts, name: &str) -> Option<String> {
    hosts.token(&host(name)).await.unwrap().map(|token| token.expose().to_owned())
}

#[test]
fn names_are_compared_in_one_form() {
    assert_eq!(host("Example.COM:443"), host("example.com"));
    assert_eq!(host("café.fr:8443").as_str(), "xn--caf-dma.fr:8443");
    for name in ["", "a/b", "user@example.com", "https://example.com", "a b", "a:port"] {
        assert!(Host::parse(name).is_err(), "{name}");
    }
    let variables =
        [("TF_TOKEN_xn____caf__dma_fr", "one"), ("TF_TOKEN_A_b", "two"), ("TF_TOKEN_c_d", "")];
    let tokens = tokens_in_environment(variables.map(|(name, value)| (name.into(), value.into())));
    assert_eq!(Vec::from_iter(tokens.into_keys()), [host("a.b"), host("café.fr")]);
}

#[tokio::test]
async fn discovery_runs_once_and_keeps_the_token_from_other_hosts() {
    let table =
        json!({"modules.v1": "../modules/", "bad.v1": "ftp://a", "login.v1": {"client": "c"}});
    let other = Server::start_tls(move |_| Reply::json(200, &table));
    let moved = other.url("/a/b/services.json");
    let server = Server::start_tls(move |_| Reply::status(302).header("location", &moved));
    let roots = Roots::Only(format!("{}{}", server.certificate(), other.certificate()));
    let options = Options { tls: Tls { roots, ..Tls::default() }, ..Options::default() };
    let name = host(&server.host());
    let settings =
        Settings { environment_tokens: [(name.clone(), "t".into())].into(), ..Settings::default() };
    let hosts = Hosts::with_client(settings, Client::new(options).unwrap());

    let (services, _) = tokio::join!(hosts.services(&name), hosts.services(&name));
    let services = services.unwrap();
    assert_eq!(services.url("modules.v1").unwrap().as_str(), other.url("/a/modules/"));
    assert_eq!(services.raw("login.v1"), Some(&json!({"client": "c"})));
    assert!(services.url("bad.v1").is_err());
    assert!(services.url("tfe.v2").unwrap_err().to_string().contains("does not offer"));
    let [asked] = &server.received()[..] else { panic!("discovery ran again") };
    assert_eq!(asked.path(), "/.well-known/terraform.json");
    assert_eq!(asked.header("authorization"), Some("Bearer t"));
    assert_eq!(other.received()[0].header("authorization"), None);
}

#[tokio::test]
async fn a_discovery_document_over_1_mib_is_refused() {
    let server = Server::start_tls(|_| Reply::json(200, &json!({"a.v1": "a".repeat(1 << 20)})));
    let roots = Roots::Only(server.certificate().into());
    let options = Options { tls: Tls { roots, ..Tls::default() }, ..Options::default() };
    let hosts = Hosts::with_client(Settings::default(), Client::new(options).unwrap());
    let error = hosts.services(&host(&server.host())).await.err().unwrap().to_string();
    assert!(error.contains("limit of 1048576 bytes"), "{error}");
}

#[tokio::test]
async fn the_environment_beats_the_file_which_beats_the_helper() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("terraform-credentials-box_v1.0.0");
    std::os::unix::fs::symlink("/bin/sh", program).unwrap();
    let script = r#"case $1 in
        get) [ $2 = broken.test ] && { echo "box is shut" >&2; exit 1; }; cat "$0/$2" || echo {} ;;
        store) cat > "$0/$2" ;;
        forget) rm -f "$0/$2" ;;
    esac"#;
    let args = ["-c", script, folder.path().to_str().unwrap()].map(String::from).into();
    let stored = || StoredToken { token: "file".into(), file: "cli.tfrc".into() };
    let hosts = Hosts::new(Settings {
        environment_tokens: [(host("a.test"), "variable".into())].into(),
        tokens: [(host("a.test"), stored()), (host("b.test"), stored())].into(),
        helper: Some(Helper { name: "box".into(), args, folders: vec![folder.path().into()] }),
        ..Settings::default()
    });
    assert_eq!(token(&hosts, "a.test").await.unwrap(), "variable");
    assert_eq!(token(&hosts, "b.test").await.unwrap(), "file");
    assert!(hosts.forget_token(&host("b.test")).await.is_err());

    assert_eq!(token(&hosts, "c.test").await, None);
    hosts.store_token(&host("c.test"), &"boxed".into()).await.unwrap();
    assert_eq!(token(&hosts, "c.test").await.unwrap(), "boxed");
    hosts.forget_token(&host("c.test")).await.unwrap();
    assert_eq!(token(&hosts, "c.test").await, None);
    let error = hosts.token(&host("broken.test")).await.unwrap_err();
    assert!(error.to_string().contains("box is shut"), "{error}");
}

#[tokio::test]
async fn the_credentials_file_keeps_what_else_it_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("credentials.tfrc.json");
    let before =
        json!({"note": 1, "credentials": {"A.test": {"token": "old"}, "b.test": {"x": 2}}});
    fs::write(&path, format!("\u{feff}{before}")).unwrap();
    let hosts =
        Hosts::new(Settings { credentials_file: Some(path.clone()), ..Settings::default() });
    let saved = || serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap();

    assert_eq!(hosts.token_place(&host("a.test")).unwrap(), TokenPlace::File(path.clone()));
    hosts.store_token(&host("a.test"), &"new".into()).await.unwrap();
    assert_eq!(saved()["credentials"], json!({"a.test": {"token": "new"}, "b.test": {"x": 2}}));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    hosts.forget_token(&host("a.test")).await.unwrap();
    assert_eq!(saved(), json!({"note": 1, "credentials": {"b.test": {"x": 2}}}));
}
