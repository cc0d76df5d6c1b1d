//! `file` and `remote-exec` against servers on loopback.

mod arguments;
mod logins;
mod routes;
mod servers;
mod work;

use std::path::Path;

use terrane_provider::{CONNECTION_SCHEMA, Provisioner};
use terrane_value::{Marks, Value};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

use self::servers::{PASSWORD, Server};
use crate::remote_exec::RemoteExec;

type Settings<'a> = &'a [(&'a str, Value)];

const REMOTE_EXEC: RemoteExec = RemoteExec { agent_socket: None };

fn text(text: impl ToString) -> Value {
    Value::string(text.to_string())
}

fn secret(it: impl ToString) -> Value {
    text(it).with_marks(Marks::SENSITIVE)
}

fn path(path: impl AsRef<Path>) -> Value {
    text(path.as_ref().display())
}

fn inline(lines: &[&str]) -> [(&'static str, Value); 1] {
    [("inline", Value::tuple(lines.iter().map(text).collect()))]
}

fn object(settings: Settings) -> Value {
    Value::object(settings.iter().map(|(name, value)| ((*name).into(), value.clone())))
}

/// A password login to the server, but for what `changes` says.
fn connection(server: &Server, changes: Settings) -> Value {
    let usual = [
        ("host", text("127.0.0.1")),
        ("port", text(server.port)),
        ("password", secret(PASSWORD)),
        ("timeout", text("30s")),
        ("script_path", text("script_%RAND%.sh")),
    ];
    CONNECTION_SCHEMA.coerce(&object(&[&usual, changes].concat())).unwrap()
}

#[derive(Debug)]
struct Outcome {
    lines: Vec<String>,
    error: Option<String>,
}

impl Outcome {
    /// What the scripts wrote.
    #[track_caller]
    fn output(&self) -> Vec<&str> {
        assert_eq!(self.error, None);
        self.lines.iter().map(String::as_str).skip_while(|it| *it != "Connected!").skip(1).collect()
    }

    #[track_caller]
    fn assert_error(&self, part: &str) {
        assert!(self.error.as_ref().is_some_and(|it| it.contains(part)), "{part}: {self:?}");
    }
}

async fn run(provisioner: &dyn Provisioner, config: Settings<'_>, connection: &Value) -> Outcome {
    let config = provisioner.schema().coerce(&object(config)).unwrap();
    let (sender, mut receiver) = unbounded_channel();
    let reply = provisioner.run(&config, Some(connection), sender, CancellationToken::new()).await;
    Outcome {
        lines: std::iter::from_fn(|| receiver.try_recv().ok()).collect(),
        error: reply.problems.into_iter().next().map(|problem| problem.detail),
    }
}

async fn greet(server: &Server, changes: Settings<'_>) -> Outcome {
    run(&REMOTE_EXEC, &inline(&["echo hello"]), &connection(server, changes)).await
}
