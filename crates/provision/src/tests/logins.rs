use futures_util::stream::poll_fn;
use russh::MethodKind;
use russh::keys::agent::client::AgentClient;
use russh::keys::agent::server::serve;
use russh::keys::ssh_key::LineEnding;
use russh::keys::ssh_key::certificate::CertType::{Host, User};
use russh::keys::{Algorithm, EcdsaCurve, PrivateKey};
use tokio::net::UnixListener;

use super::servers::{Policy, certify, key};
use super::*;

const FAR_FUTURE: u64 = 1 << 36;

fn private(key: &PrivateKey) -> (&'static str, Value) {
    ("private_key", secret(key.to_openssh(LineEnding::LF).unwrap().as_str()))
}

fn host_key(key: &PrivateKey) -> (&'static str, Value) {
    ("host_key", text(key.public_key().to_openssh().unwrap() + "\n"))
}

fn admitting(key: &PrivateKey) -> Policy {
    Policy { authorized: Some(key.public_key().clone()), ..Policy::default() }
}

fn ecdsa_key() -> PrivateKey {
    PrivateKey::random(&mut rand::rng(), Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 }).unwrap()
}

#[tokio::test]
async fn a_password_also_answers_questions() {
    for (only, event) in
        [(None, "password root"), (Some(MethodKind::KeyboardInteractive), "answers root")]
    {
        let server = Server::start(Policy { only, ..Policy::default() }).await;
        assert_eq!(greet(&server, &[]).await.output(), ["hello"]);
        assert_eq!(server.log()[0], event);
    }
}

#[tokio::test]
async fn keys_log_in_however_they_were_saved() {
    let (ecdsa, mut pkcs8) = (ecdsa_key(), Vec::new());
    russh::keys::encode_pkcs8_pem(&ecdsa, &mut pkcs8).unwrap();
    let indented = key(1).to_openssh(LineEnding::CRLF).unwrap().replace('\n', "\n  ");
    for (key, saved, event) in [
        (key(1), format!("\u{feff}{indented}"), "ssh-ed25519 me"),
        (ecdsa, String::from_utf8(pkcs8).unwrap(), "ecdsa-sha2-nistp256 me"),
    ] {
        let server = Server::start(admitting(&key)).await;
        let outcome = greet(&server, &[("user", text("me")), ("private_key", text(saved))]).await;
        assert_eq!(outcome.output(), ["hello"]);
        assert_eq!(server.log()[0], event);
    }
}

#[tokio::test]
async fn a_certificate_logs_in_with_its_own_key() {
    let server = Server::start(admitting(&key(9))).await;
    let issued = certify(&key(1), &key(9), (User, "root", FAR_FUTURE));
    let certificate = ("certificate", text(issued.to_openssh().unwrap()));
    assert_eq!(greet(&server, &[private(&key(1)), certificate.clone()]).await.output(), ["hello"]);
    assert_eq!(server.log()[0], "certificate root");
    greet(&server, &[private(&key(2)), certificate]).await.assert_error("issued for another key");
}

#[tokio::test]
async fn a_server_may_want_a_key_and_a_password() {
    let server = Server::start(Policy { key_needs_password: true, ..admitting(&key(1)) }).await;
    assert_eq!(greet(&server, &[private(&key(1))]).await.output(), ["hello"]);
}

#[tokio::test]
async fn unusable_settings_fail_before_connecting() {
    let server = Server::start(Policy::default()).await;
    for (name, given, expected) in [
        ("private_key", "~/.ssh/hunter2", "must hold the text of a private key"),
        ("private_key", "-----BEGIN ENCRYPTED PRIVATE KEY-----\nhunter2", "passphrase"),
        ("private_key", "-----BEGIN RSA PRIVATE KEY-----\nhunter2", "is damaged"),
        ("host_key", "hunter2", "`host_key` must hold a public key"),
        ("agent", "true", "SSH_AUTH_SOCK is not set"),
    ] {
        let outcome = greet(&server, &[(name, text(given))]).await;
        outcome.assert_error(expected);
        assert!(outcome.lines.is_empty() && !outcome.error.unwrap().contains("hunter2"));
    }
}

#[tokio::test]
async fn connecting_is_retried_until_the_timeout() {
    let server = Server::start(Policy { ignored: 1, ..Policy::default() }).await;
    let outcome = greet(&server, &[]).await;
    assert_eq!(outcome.output(), ["hello"]);
    assert_eq!(outcome.lines.iter().filter(|it| it.starts_with("Connecting to")).count(), 2);
    let refused = greet(&server, &[("password", text("wrong")), ("timeout", text("3s"))]).await;
    refused.assert_error("timeout - last error: SSH login failed (root@127.0.0.1:");
    refused.assert_error("refused the password");
}

#[tokio::test]
async fn any_of_a_hosts_keys_can_be_pinned() {
    let second = ecdsa_key();
    let server =
        Server::start(Policy { host_keys: vec![second.clone()], ..Policy::default() }).await;
    greet(&server, &[host_key(&key(5))]).await.assert_error("host key mismatch");
    assert_eq!(server.log(), [""; 0], "nothing is sent to the wrong host");
    for pinned in [key(0), second] {
        assert_eq!(greet(&server, &[host_key(&pinned)]).await.output(), ["hello"]);
    }
}

#[tokio::test]
async fn host_certificates_are_checked() {
    for (pinned, terms, flaw) in [
        (9, (Host, "127.0.0.1", FAR_FUTURE), None),
        (0, (Host, "other", FAR_FUTURE), None),
        (8, (Host, "127.0.0.1", FAR_FUTURE), Some("nor signed by it")),
        (9, (Host, "other", FAR_FUTURE), Some("other host names")),
        (9, (Host, "127.0.0.1", 1), Some("has expired")),
        (9, (User, "127.0.0.1", FAR_FUTURE), Some("is for a user")),
    ] {
        let host_certificate = Some(certify(&key(0), &key(9), terms));
        let server = Server::start(Policy { host_certificate, ..Policy::default() }).await;
        let outcome = greet(&server, &[host_key(&key(pinned))]).await;
        match flaw {
            None => assert_eq!(outcome.output(), ["hello"]),
            Some(flaw) => outcome.assert_error(flaw),
        }
    }
}

#[tokio::test]
async fn the_agent_signs_with_the_chosen_key_and_is_forwarded() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("agent");
    let listener = UnixListener::bind(&socket).unwrap();
    let clients = poll_fn(move |cx| listener.poll_accept(cx).map(|it| Some(it.map(|it| it.0))));
    tokio::spawn(serve(clients, ()));
    let mut agent = AgentClient::connect_uds(&socket).await.unwrap();
    for seed in 1..=6 {
        agent.add_identity(&key(seed), &[]).await.unwrap();
    }
    let last = agent.request_identities().await.unwrap().pop().unwrap().public_key().into_owned();
    std::fs::write(folder.path().join("id.pub"), last.to_openssh().unwrap()).unwrap();
    let (provisioner, script) =
        (RemoteExec { agent_socket: Some(socket) }, inline(&["touch list-agent"]));
    let server = Server::start(Policy { authorized: Some(last), ..Policy::default() }).await;

    let chosen = [("password", text("")), ("agent_identity", path(folder.path().join("id")))];
    assert_eq!(
        run(&provisioner, &script, &connection(&server, &chosen)).await.output(),
        ["6 keys"]
    );
    assert_eq!(server.log().iter().filter(|it| *it == "ssh-ed25519 root").count(), 1);
    assert!(server.saw("agent offered"));

    let without = connection(&server, &[("agent", Value::bool(false))]);
    assert_eq!(run(&provisioner, &script, &without).await.output(), ["no agent"]);
}
