//! The provisioner that runs scripts on another machine.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use terrane_provider::{Attribute, Block, Problem, Provisioner, Reply};
use terrane_value::{Marks, Type, Value};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, Text, is_blank};
use crate::connection::{Connection, Platform};
use crate::ssh::{self, Failure, Remote};
use crate::transcript::Transcript;

/// A script may hold secrets, so only its owner can read it.
const SCRIPT_MODE: u32 = 0o700;
/// The script may have shut the machine down, so emptying it is not worth a long wait.
const ERASE_TIMEOUT: Duration = Duration::from_secs(15);

pub struct RemoteExec {
    pub agent_socket: Option<PathBuf>,
}

#[async_trait]
impl Provisioner for RemoteExec {
    fn schema(&self) -> Arc<Block> {
        Arc::new(Block::of([
            ("inline", Attribute::optional(Type::list(Type::String))),
            ("script", Attribute::optional(Type::String)),
            ("scripts", Attribute::optional(Type::list(Type::String))),
        ]))
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        Scripts::read(config).err().unwrap_or_default()
    }

    fn validate_connection(&self, connection: Option<&Value>) -> Vec<Problem> {
        Connection::check(connection)
    }

    async fn run(
        &self,
        config: &Value,
        connection: Option<&Value>,
        output: UnboundedSender<String>,
        stop: CancellationToken,
    ) -> Reply<()> {
        let work = async |scripts: Scripts, connection: Connection| {
            let marks = config.deep_marks() | connection.script_path.marks;
            let transcript = Transcript::new(output, marks);
            let scripts = scripts.load()?;
            let mut remote =
                Remote::connect(&connection, self.agent_socket.as_deref(), Some(&transcript))
                    .await?;
            for script in scripts {
                run_script(&mut remote, connection.script_path, script, &transcript).await?;
            }
            Ok(())
        };
        match (Scripts::read(config), Connection::read(connection)) {
            (Ok(scripts), Ok(connection)) => {
                ssh::conclude("remote-exec", stop, work(scripts, connection)).await
            }
            (Err(problems), _) | (_, Err(problems)) => Reply::from_problems(problems),
        }
    }
}

enum Scripts<'a> {
    Inline(Vec<Text<'a>>),
    Files(Vec<Text<'a>>),
}

impl<'a> Scripts<'a> {
    fn read(config: &'a Value) -> Result<Self, Vec<Problem>> {
        let mut arguments = Arguments::new(config, "Invalid remote-exec provisioner configuration");
        arguments.require_one_of(&["inline", "script", "scripts"]);
        let scripts = if arguments.known("inline").is_some() {
            Self::Inline(elements(&mut arguments, "inline"))
        } else if arguments.known("script").is_some() {
            Self::Files(vec![arguments.required("script")])
        } else {
            Self::Files(elements(&mut arguments, "scripts"))
        };
        arguments.finish(scripts)
    }

    fn load(&self) -> Result<Vec<Vec<u8>>, Failure> {
        let read =
            |path: &Text| std::fs::read(path.raw).map_err(|it| Failure::unreadable(path, it));
        match self {
            Self::Inline(lines) => {
                Ok(vec![lines.iter().flat_map(|line| line.raw.bytes().chain(*b"\n")).collect()])
            }
            Self::Files(paths) => paths.iter().map(read).collect(),
        }
    }
}

fn elements<'a>(arguments: &mut Arguments<'a>, name: &str) -> Vec<Text<'a>> {
    let list = arguments.known(name);
    let marks = list.map_or(Marks::empty(), Value::deep_marks);
    let elements = list.and_then(Value::as_seq).unwrap_or_default();
    if elements.iter().any(is_blank) {
        arguments.fault(name, "has a null or empty element. Leave it out, or use `compact`.");
    }
    elements.iter().filter_map(Text::of).map(|text| Text { marks, ..text }).collect()
}

async fn run_script(
    remote: &mut Remote<'_>,
    pattern: Text<'_>,
    mut script: Vec<u8>,
    transcript: &Transcript,
) -> Result<(), Failure> {
    let platform = remote.platform();
    let mut path = pattern.raw.replace("%RAND%", &(rand::random::<u32>() >> 1).to_string());
    if platform == Platform::Unix {
        if !script.starts_with(b"#!") {
            script.splice(..0, *b"#!/bin/sh\n");
        }
        if !path.contains('/') {
            path.insert_str(0, "./");
        }
    }
    let installed = install(remote, &path, &script).await;
    installed.map_err(|it| it.unless(pattern.marks).during("Failed to upload script"))?;
    let outcome = remote.run(&platform.quote(&path), transcript).await;
    // A failed script stays for the user to look at, unless it holds a secret.
    if outcome.is_ok() || transcript.is_secret() {
        timeout(ERASE_TIMEOUT, remote.write(&path, SCRIPT_MODE, b"")).await.ok();
    }
    let shown = Text { raw: &path, ..pattern };
    outcome.map_err(|failure| failure.during(format!("error executing \"{shown}\"")))
}

async fn install(remote: &mut Remote<'_>, path: &str, script: &[u8]) -> Result<(), Failure> {
    remote.write(path, SCRIPT_MODE, script).await?;
    match remote.platform() {
        // scp leaves the mode of a file that already exists.
        Platform::Unix => {
            let command = format!("chmod {SCRIPT_MODE:o} {}", Platform::Unix.quote(path));
            remote.start(&command).await?.finish().await
        }
        Platform::Windows => Ok(()),
    }
}
