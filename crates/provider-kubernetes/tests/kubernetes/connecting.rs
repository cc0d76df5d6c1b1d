//! Each way of finding a cluster and signing in to it.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use tempfile::TempDir;
use terrane_sdk::{Access, Json, json};
use terrane_testkit::http::{Received, Reply, Server};

use crate::session::{Session, quiet, said, value};

const VERSION: &str = "kubernetes_server_version";

fn version(_: &Received) -> Reply {
    Reply::json(200, &json!({ "gitVersion": "v1.34.3-eks", "major": "1" }))
}

/// The `Authorization` header that these settings lead to.
async fn signs_in(server: &Server, settings: Json, variables: &[(&str, &str)]) -> String {
    let before = server.received().len();
    let found = quiet(Session::new(settings, variables).await.data(VERSION, json!({})).await);
    assert_eq!((found.text("version"), found.text("major")), (Some("1.34.3-eks"), Some("1")));
    server.received()[before].header("authorization").unwrap_or_default().to_owned()
}

async fn refusal(settings: Json, variables: &[(&str, &str)]) -> String {
    said(&Session::new(settings, variables).await.data(VERSION, json!({})).await)
}

fn direct(server: &Server, mut settings: Json) -> Json {
    settings["host"] = server.host().into();
    settings["cluster_ca_certificate"] = server.certificate().into();
    settings
}

/// A kubeconfig whose users have their own names for tokens.
fn kubeconfig(home: &TempDir, name: &str, cluster: Json, users: [&str; 2]) -> String {
    let file = json!({
        "current-context": users[0],
        "clusters": [{ "name": name, "cluster": cluster }],
        "contexts": users.map(|it| json!({ "name": it, "context": { "cluster": name, "user": it } })),
        "users": users.map(|it| json!({ "name": it, "user": { "token": format!("{name}-{it}") } })),
    });
    let path = home.path().join(name);
    std::fs::write(&path, file.to_string()).unwrap();
    path.display().to_string()
}

#[tokio::test]
async fn credentials_come_from_arguments_before_variables() {
    let server = Server::start_tls(version);
    let script = r#"printf '{"status": {"token": "%s-%s"}}' "$0" "$WORD""#;
    let exec = json!([{
        "api_version": "client.authentication.k8s.io/v1", "command": "sh",
        "args": ["-c", script, "argument"], "env": { "WORD": "variable" },
    }]);
    let user = [("KUBE_USER", "a"), ("KUBE_PASSWORD", "b")];
    for (settings, variables, header) in [
        (json!({ "token": "given" }), &[("KUBE_TOKEN", "other")][..], "Bearer given"),
        (json!({}), &[("KUBE_TOKEN", "other")], "Bearer other"),
        (json!({ "username": "a", "password": "b" }), &[], "Basic YTpi"),
        (json!({}), &user, "Basic YTpi"),
        (json!({ "exec": exec }), &[], "Bearer argument-variable"),
    ] {
        assert_eq!(signs_in(&server, direct(&server, settings), variables).await, header);
    }
}

#[tokio::test]
async fn the_server_must_prove_who_it_is() {
    let server = Server::start_tls(version);
    let url = server.url("");
    signs_in(&server, json!({}), &[("KUBE_HOST", &url), ("KUBE_INSECURE", "true")]).await;
    signs_in(&server, direct(&server, json!({ "tls_server_name": "localhost" })), &[]).await;
    let misnamed = direct(&server, json!({ "tls_server_name": "other.test" }));
    for settings in [misnamed, json!({ "host": url })] {
        assert!(refusal(settings, &[]).await.contains("secure connection failed"));
    }
}

#[tokio::test]
async fn no_credential_is_sent_in_the_clear() {
    let server = Server::start(version);
    assert_eq!(signs_in(&server, json!({ "host": server.host(), "token": "t" }), &[]).await, "");
}

#[tokio::test]
async fn kubeconfigs_merge_and_yield_to_arguments() {
    let (home, server) = (TempDir::new().unwrap(), Server::start_tls(version));
    let ours = json!({ "server": server.url(""), "insecure-skip-tls-verify": true });
    let first = kubeconfig(&home, "first", ours, ["ada", "bob"]);
    let second = kubeconfig(&home, "second", json!({}), ["bob", "cy"]);
    let (both, folder) = (format!("{first}:{second}"), home.path().display().to_string());
    for (settings, variables, token) in [
        (json!({ "config_path": "~/first" }), &[("HOME", folder.as_str())][..], "first-ada"),
        (json!({}), &[("KUBE_CONFIG_PATH", &first), ("KUBE_CTX", "bob")], "first-bob"),
        (json!({ "config_context": "bob" }), &[("KUBE_CONFIG_PATHS", &both)], "first-bob"),
        (
            json!({ "config_paths": [first, second], "config_context_auth_info": "cy" }),
            &[],
            "second-cy",
        ),
        (
            json!({ "config_paths": [second, first], "config_context_cluster": "first" }),
            &[],
            "second-bob",
        ),
        (json!({ "config_path": first, "token": "given" }), &[], "given"),
    ] {
        assert_eq!(signs_in(&server, settings, variables).await, format!("Bearer {token}"));
    }
    let unnamed = refusal(json!({}), &[("KUBECONFIG", &first), ("HOME", &folder)]).await;
    assert!(unnamed.contains("No cluster is named"), "{unnamed}");
    assert!(
        refusal(json!({ "config_path": format!("{first}.absent") }), &[])
            .await
            .contains("does not exist")
    );
    let lost = refusal(json!({ "config_path": first, "config_context": "dee" }), &[]).await;
    assert!(lost.contains("no context \"dee\""), "{lost}");
}

#[tokio::test]
async fn a_kubeconfigs_proxy_wins() {
    let [server, theirs, ours] = [(); 3].map(|()| Server::start(version));
    let variables = [("KUBE_PROXY_URL", &*ours.url(""))];
    signs_in(&ours, json!({ "host": server.url("") }), &variables).await;
    assert_eq!(ours.received()[0].target, server.url("/version"));

    let home = TempDir::new().unwrap();
    let cluster = json!({ "server": server.url(""), "proxy-url": theirs.url("") });
    signs_in(
        &theirs,
        json!({ "config_path": kubeconfig(&home, "c", cluster, ["a", "b"]) }),
        &variables,
    )
    .await;
    assert_eq!(server.received().len(), 0);
}

#[tokio::test]
async fn a_socks_proxy_carries_tls() {
    let (server, proxy) = (Server::start_tls(version), TcpListener::bind("127.0.0.1:0").unwrap());
    let settings =
        json!({ "proxy_url": format!("socks5://{}", proxy.local_addr().unwrap()), "token": "t" });
    let (mut upstream, (tell, heard)) =
        (TcpStream::connect(server.host()).unwrap(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        let (mut client, mut request) = (proxy.accept()?.0, [0; 10]);
        client.read_exact(&mut [0; 3])?;
        client.write_all(&[5, 0])?;
        client.read_exact(&mut request)?;
        tell.send(u16::from_be_bytes([request[8], request[9]])).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let (mut from, mut to) = (upstream.try_clone()?, client.try_clone()?);
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut client, &mut upstream)
    });
    assert_eq!(signs_in(&server, direct(&server, settings), &[]).await, "Bearer t");
    assert_eq!(format!("127.0.0.1:{}", heard.try_recv().unwrap()), server.host());
}

#[tokio::test]
async fn a_variable_does_not_lead_away_from_the_configured_files() {
    let session = Session::unconfigured(&[("KUBE_CONFIG_PATH", "other")]);
    let config = session.schema.config().coerce(&value(&json!({ "config_paths": ["a"] }))).unwrap();
    let refused = said(&session.provider.configure(&config, "").await);
    assert!(refused.starts_with(".config_paths: This conflicts with KUBE_CONFIG"), "{refused}");
}

#[tokio::test]
async fn arguments_set_aside_how_a_kubeconfig_checks_the_server() {
    let (home, server) = (TempDir::new().unwrap(), Server::start_tls(version));
    let mut cluster = json!({ "server": server.url(""), "tls-server-name": "other.test" });
    let misnamed = kubeconfig(&home, "misnamed", cluster.clone(), ["a", "b"]);
    signs_in(&server, direct(&server, json!({ "config_path": misnamed })), &[]).await;

    cluster["insecure-skip-tls-verify"] = true.into();
    let mut settings = json!({ "config_path": kubeconfig(&home, "lax", cluster, ["a", "b"]) });
    signs_in(&server, settings.clone(), &[]).await;
    settings["cluster_ca_certificate"] = server.certificate().into();
    assert!(refusal(settings, &[]).await.contains("secure connection failed"));
}
