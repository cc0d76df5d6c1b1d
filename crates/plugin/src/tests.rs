//! The client against a fake plugin: a shell script plays the process, and a server in the test answers its calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use bytes::{BufMut, Bytes};
use prost::Message;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tempfile::TempDir;
use terrane_provider::{ApplyRequest, PlanRequest, Provider, Remote, ResourceKind, Stored};
use terrane_value::{Type, Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};

use crate::process::Process;
use crate::{Package, Plugin, Program, wire};

pub fn attribute(name: &str) -> wire::Attribute {
    wire::Attribute { name: name.into(), ty: r#""string""#.into(), ..Default::default() }
}

pub fn schema_of(attributes: Vec<Vec<u8>>) -> Bytes {
    let block = wire::Block {
        attributes: attributes.into_iter().map(Bytes::from).collect(),
        ..Default::default()
    };
    wire::Schema { version: 3, block: block.encode_to_vec().into() }.encode_to_vec().into()
}

fn named(name: &str, message: impl Into<Bytes>) -> Vec<wire::Named> {
    vec![wire::Named { name: name.into(), message: message.into() }]
}

fn schemas(attributes: Vec<Vec<u8>>, schema_optional: bool) -> Vec<u8> {
    let text = Bytes::from(r#""string""#);
    let variadic = Some(wire::Parameter { ty: text.clone(), ..Default::default() });
    let function = wire::Function {
        variadic,
        returns: Some(wire::Returns { ty: text }),
        ..Default::default()
    };
    wire::SchemaResponse {
        managed: named("thing", schema_of(attributes)),
        functions: named("echo", function.encode_to_vec()),
        capabilities: Some(wire::ServerCapabilities { schema_optional, ..Default::default() }),
        ..Default::default()
    }
    .encode_to_vec()
}

fn in_json(text: &'static str) -> Option<wire::Encoded> {
    Some(wire::Encoded { json: text.into(), ..Default::default() })
}

fn thing(id: &str) -> Value {
    json::decode_implied(&format!(r#"{{"id": "{id}"}}"#)).unwrap()
}

fn script(dir: &Path, text: &str) -> Package {
    let executable = dir.join("plugin");
    std::os::unix::fs::symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/plugin.sh"),
        &executable,
    )
    .unwrap();
    std::fs::write(dir.join("plugin.sh"), text).unwrap();
    Package {
        name: "fake".into(),
        program: Program::Executable(executable),
        content_hash: Some("h1:fake".into()),
    }
}

#[derive(Default)]
struct Calls {
    /// By method. Any other is unimplemented.
    replies: BTreeMap<&'static str, Vec<u8>>,
    requests: Vec<(String, Bytes)>,
}

struct Fake {
    dir: TempDir,
    package: Package,
    calls: Arc<Mutex<Calls>>,
}

impl Fake {
    async fn new(protocol: u8) -> Self {
        Self::announcing(protocol, None).await
    }

    async fn announcing(protocol: u8, other_certificate: Option<&[u8]>) -> Self {
        let key = rcgen::generate_simple_self_signed([]).unwrap();
        let secret = PrivatePkcs8KeyDer::from(key.signing_key.serialize_der()).into();
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![key.cert.der().clone()], secret);
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let certificate = base64::prelude::BASE64_STANDARD_NO_PAD
            .encode(other_certificate.unwrap_or(key.cert.der()));
        let handshake =
            format!("1|{protocol}|tcp|{}|grpc|{certificate}", listener.local_addr().unwrap());
        let dir = tempfile::tempdir().unwrap();
        let package = script(
            dir.path(),
            &format!(
                "echo $$ >$0.pid; echo $PLUGIN_UNIX_SOCKET_DIR >$0.sockets; echo last words >&2; echo '{handshake}'; exec sleep 600"
            ),
        );
        let fake = Self { dir, package, calls: Arc::default() };
        fake.calls
            .lock()
            .unwrap()
            .replies
            .insert("GetSchema", schemas(vec![attribute("id").encode_to_vec()], true));
        let calls = fake.calls.clone();
        tokio::spawn(async move {
            while let Ok(stream) = acceptor.accept(listener.accept().await.unwrap().0).await {
                tokio::spawn(serve(stream, calls.clone()));
            }
        });
        fake
    }

    fn reply(&self, method: &'static str, message: impl Message) {
        self.reply_raw(method, message.encode_to_vec());
    }

    fn reply_raw(&self, method: &'static str, bytes: Vec<u8>) {
        self.calls.lock().unwrap().replies.insert(method, bytes);
    }

    fn requests(&self, path: &str) -> Vec<Bytes> {
        self.calls
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|it| it.0.ends_with(path))
            .map(|it| it.1.clone())
            .collect()
    }

    fn plugin(&self) -> Arc<Plugin> {
        Plugin::new(self.package.clone(), Some(self.dir.path().join("cache")))
    }

    async fn start(&self) -> Arc<dyn Provider> {
        self.plugin().start().await.unwrap()
    }

    fn pid(&self) -> Pid {
        let text = std::fs::read_to_string(self.dir.path().join("plugin.pid")).unwrap();
        Pid::from_raw(text.trim().parse().unwrap()).unwrap()
    }
}

/// A stop request makes the server hang up.
async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, calls: Arc<Mutex<Calls>>) {
    let mut connection = h2::server::handshake(stream).await.unwrap();
    while let Some(Ok((request, respond))) = connection.accept().await {
        if request.uri().path().ends_with("/Stop") {
            return;
        }
        tokio::spawn(answer(request, respond, calls.clone()));
    }
}

async fn answer(
    request: http::Request<h2::RecvStream>,
    mut respond: h2::server::SendResponse<Bytes>,
    calls: Arc<Mutex<Calls>>,
) -> Option<()> {
    let (head, mut body) = request.into_parts();
    let message = body.data().await?.ok()?.slice(5..);
    let mut calls = calls.lock().unwrap();
    calls.requests.push((head.uri.path().into(), message));
    let Some(reply) = calls.replies.get(head.uri.path().rsplit('/').next()?) else {
        let unimplemented = http::Response::builder().header("grpc-status", "12").body(()).unwrap();
        return respond.send_response(unimplemented, true).ok().map(drop);
    };
    let mut frame = vec![0];
    frame.put_u32(reply.len() as u32);
    frame.put_slice(reply);
    let mut stream = respond.send_response(http::Response::new(()), false).ok()?;
    stream.send_data(frame.into(), false).ok()?;
    stream
        .send_trailers(http::HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]))
        .ok()
}

#[tokio::test]
async fn a_cached_schema_replaces_the_call_only_where_the_provider_allows() {
    for (optional, calls) in [(true, 1), (false, 2)] {
        let fake = Fake::new(5).await;
        fake.reply_raw("GetSchema", schemas(Vec::new(), optional));
        fake.start().await;
        fake.start().await;
        assert_eq!(fake.requests("/tfplugin5.Provider/GetSchema").len(), calls);
    }
}

#[tokio::test]
async fn a_cached_schema_needs_no_process_and_a_cache_is_not_needed() {
    let fake = Fake::new(5).await;
    fake.plugin().schema().await.unwrap();
    let gone = Package { program: Program::Executable(PathBuf::new()), ..fake.package.clone() };
    let schema = Plugin::new(gone, Some(fake.dir.path().join("cache"))).schema().await.unwrap();
    assert_eq!(schema.resource(ResourceKind::Managed, "thing").unwrap().version, 3);
    for cache_dir in [None, Some(fake.dir.path().join("plugin.sh"))] {
        Plugin::new(fake.package.clone(), cache_dir).start().await.unwrap();
    }
    assert_eq!(fake.requests("GetSchema").len(), 3);
}

#[tokio::test]
async fn each_protocol_numbers_attribute_fields_its_own_way() {
    let secret = attribute("secret").encode_to_vec();
    let in_five = [
        secret.clone(),
        wire::AttributeRest5 { write_only: true, ..Default::default() }.encode_to_vec(),
    ];
    let inner =
        [secret, wire::AttributeRest6 { write_only: true, ..Default::default() }.encode_to_vec()]
            .concat();
    let nested = Some(wire::NestedType { attributes: vec![inner.into()], nesting: 2 });
    let in_six = [
        attribute("rules").encode_to_vec(),
        wire::AttributeRest6 { nested, ..Default::default() }.encode_to_vec(),
    ];
    for (protocol, method, parts, ty) in [
        (5, "GetSchema", in_five, r#"["object",{"secret":"string"}]"#),
        (
            6,
            "GetProviderSchema",
            in_six,
            r#"["object",{"rules":["list",["object",{"secret":"string"}]]}]"#,
        ),
    ] {
        let fake = Fake::new(protocol).await;
        fake.reply_raw(method, schemas(vec![parts.concat()], true));
        let block = fake
            .plugin()
            .schema()
            .await
            .unwrap()
            .resource(ResourceKind::Managed, "thing")
            .unwrap()
            .block
            .clone();
        assert_eq!(*block.ty(), serde_json::from_str::<Type>(ty).unwrap());
        assert!(block.has_write_only());
    }
}

#[tokio::test]
async fn a_malformed_schema_is_refused_and_not_cached() {
    let fake = Fake::new(5).await;
    fake.reply_raw(
        "GetSchema",
        schemas(vec![wire::Attribute { ty: "[".into(), ..attribute("id") }.encode_to_vec()], true),
    );
    assert!(
        fake.plugin()
            .schema()
            .await
            .unwrap_err()
            .detail
            .contains(r#"the schema of "thing" is malformed"#)
    );
    assert!(!fake.dir.path().join("cache").exists());
}

#[tokio::test]
async fn a_flat_state_is_sent_and_a_json_reply_is_read() {
    let fake = Fake::new(5).await;
    fake.reply(
        "UpgradeResourceState",
        wire::UpgradeStateResponse { state: in_json(r#"{"id":"a"}"#), diagnostics: Vec::new() },
    );
    let flat = BTreeMap::from([("id".to_owned(), "a".to_owned())]);
    assert_eq!(
        fake.start().await.upgrade_state("thing", 1, Stored::Flat(&flat)).await.value,
        Some(thing("a"))
    );
    let request =
        wire::UpgradeRequest::decode(fake.requests("UpgradeResourceState").remove(0)).unwrap();
    assert_eq!((request.version, request.stored.unwrap().flat), (1, flat));
}

#[tokio::test]
async fn a_bad_reply_is_a_problem() {
    let fake = Fake::new(5).await;
    let provider = fake.start().await;
    let reply = |state, deferred| {
        wire::ReadResponse { state, deferred, ..Default::default() }.encode_to_vec()
    };
    let cut_short = Some(wire::Encoded { msgpack: vec![0x81, 0xa2].into(), ..Default::default() });
    for (bytes, expected) in [
        (vec![0xff; 3], "its reply is malformed"),
        (reply(cut_short, None), "does not fit its own schema"),
        (reply(in_json(r#"{"id":[]}"#), None), "does not fit its own schema"),
        (reply(in_json(r#"{"id":"a"}"#), Some(wire::Deferred { reason: 3 })), "put off its answer"),
    ] {
        fake.reply_raw("ReadResource", bytes);
        let reply = provider.read("thing", &Remote::new(thing("a")), None).await;
        assert!(reply.value.is_none() && reply.problems[0].detail.contains(expected), "{reply:?}");
    }
    assert!(
        provider.close_ephemeral("thing", &[]).await.problems[0]
            .detail
            .contains("does not have this feature")
    );
}

#[tokio::test]
async fn a_failed_apply_keeps_its_object() {
    let fake = Fake::new(5).await;
    let steps = vec![wire::PathStep { attribute: Some("id".into()), ..Default::default() }];
    let diagnostics = vec![wire::Diagnostic {
        severity: 1,
        path: Some(wire::AttributePath { steps }),
        ..Default::default()
    }];
    let state = in_json(r#"{"id":"made"}"#);
    fake.reply(
        "ApplyResourceChange",
        wire::ApplyResponse { state, private: vec![7], diagnostics, ..Default::default() },
    );
    let (value, planned) = (&thing("a"), &Remote::new(thing("a")));
    let reply = fake
        .start()
        .await
        .apply(ApplyRequest {
            type_name: "thing",
            prior: value,
            planned,
            config: value,
            meta: None,
        })
        .await;
    assert!(reply.has_errors());
    assert_eq!(reply.problems[0].path.as_ref().unwrap().to_string(), ".id");
    assert_eq!(
        reply.value.unwrap().object,
        Remote { private: vec![7], ..Remote::new(thing("made")) }
    );
}

#[tokio::test]
async fn a_deletion_is_not_planned_by_a_provider_that_did_not_ask_to() {
    let fake = Fake::new(5).await;
    let (prior, none) =
        (&Remote { private: vec![7], ..Remote::new(thing("a")) }, &Value::null(thing("a").ty()));
    let reply = fake
        .start()
        .await
        .plan(PlanRequest { type_name: "thing", prior, proposed: none, config: none, meta: None })
        .await;
    assert_eq!(reply.value.unwrap().object, Remote { value: none.clone(), ..prior.clone() });
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_function_call_blocks_until_it_is_answered() {
    let fake = Fake::new(5).await;
    let (provider, arguments) = (fake.start().await, [Value::string("a"), Value::string("b")]);
    fake.reply("CallFunction", wire::FunctionResponse { result: in_json(r#""ab""#), error: None });
    assert_eq!(provider.call_function("echo", &arguments), Ok(Value::string("ab")));
    let error = Some(wire::FunctionFailure { text: "no".into(), argument: Some(1) });
    fake.reply("CallFunction", wire::FunctionResponse { result: None, error });
    assert_eq!(provider.call_function("echo", &arguments).unwrap_err().argument, Some(1));
}

#[tokio::test]
async fn a_crash_is_reported_with_the_last_output() {
    let fake = Fake::new(5).await;
    let provider = fake.start().await;
    kill_process(fake.pid(), Signal::KILL).unwrap();
    provider.stop().await;
    let problem = provider.close_ephemeral("thing", &[]).await.problems.remove(0);
    assert_eq!(problem.summary, "Provider crashed");
    assert!(
        problem.detail.contains("SIGKILL") && problem.detail.ends_with("last words"),
        "{}",
        problem.detail
    );
}

#[tokio::test]
async fn dropping_a_provider_ends_its_process() {
    let fake = Fake::new(5).await;
    let provider = fake.start().await;
    assert!(test_kill_process(fake.pid()).is_ok());
    drop(provider);
    while test_kill_process(fake.pid()).is_ok() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn the_socket_folder_is_gone_once_the_plugin_has_started() {
    let fake = Fake::new(5).await;
    let _provider = fake.start().await;
    let folder = std::fs::read_to_string(fake.dir.path().join("plugin.sockets")).unwrap();
    assert!(folder.contains("terrane") && !Path::new(folder.trim()).exists());
}

#[tokio::test]
async fn only_the_announced_certificate_is_trusted() {
    let fake = Fake::announcing(5, Some(b"another")).await;
    assert!(fake.plugin().schema().await.unwrap_err().detail.contains("invalid peer certificate"));
}

#[tokio::test]
async fn a_failed_start_says_why() {
    let (patient, hasty) = (crate::process::START_LIMIT, Duration::from_millis(1));
    for (text, limit, expected) in [
        (
            "echo no licence >&2; exit 3",
            patient,
            "before its handshake (exit status: 3).\n\nIts last output was:\n\n  no licence",
        ),
        (
            "echo Usage; echo more",
            patient,
            "not a plugin's handshake: \"Usage\" (exit status: 0).\n\nIts last output was:\n\n  more",
        ),
        ("echo \"1|5|unix|$0.socket|grpc|YQ\"", patient, "connecting to it failed"),
        ("exec sleep 600", hasty, "did not answer within"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let error = Process::launch(&script(dir.path(), text), Default::default(), limit)
            .protocol()
            .await
            .unwrap_err();
        assert!(error.detail.contains(expected), "{text}: {}", error.detail);
    }
    let missing = Package {
        name: "fake".into(),
        program: Program::Executable("/no/such/plugin".into()),
        content_hash: None,
    };
    assert!(
        Plugin::new(missing, None)
            .schema()
            .await
            .unwrap_err()
            .detail
            .contains("/no/such/plugin cannot be run")
    );
}

#[tokio::test]
async fn an_action_has_worked_only_if_it_says_so() {
    let fake = Fake::new(5).await;
    let action = wire::ActionSchema { schema: schema_of(vec![attribute("id").encode_to_vec()]) };
    let actions = named("ring", action.encode_to_vec());
    fake.reply("GetSchema", wire::SchemaResponse { actions, ..Default::default() });
    let provider = fake.start().await;
    let (progress, mut messages) = tokio::sync::mpsc::unbounded_channel();

    let said = Some(wire::ActionProgress { message: "ding".into() });
    fake.reply("InvokeAction", wire::ActionEvent { progress: said, completed: None });
    assert!(provider.invoke_action("ring", &thing("a"), progress.clone()).await.has_errors());
    assert_eq!(messages.try_recv().unwrap(), "ding");

    let completed = Some(wire::DiagnosticsResponse::default());
    fake.reply("InvokeAction", wire::ActionEvent { progress: None, completed });
    assert_eq!(provider.invoke_action("ring", &thing("a"), progress).await.value, Some(()));
}

#[tokio::test]
async fn a_running_plugin_is_joined_as_often_as_needed() {
    let fake = Fake::new(5).await;
    let (socket, calls) = (fake.dir.path().join("socket"), fake.calls.clone());
    let listener = UnixListener::bind(&socket).unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream, calls.clone()));
        }
    });
    let address = socket.display().to_string();
    let program = Program::Running { version: 5, network: "unix".into(), address };
    for round in 1..=2 {
        let package = Package { name: "fake".into(), program: program.clone(), content_hash: None };
        Plugin::new(package, Some(fake.dir.path().join("cache"))).start().await.unwrap();
        assert_eq!(fake.requests("/GetSchema").len(), round);
    }
}
