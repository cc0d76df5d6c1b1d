//! The provisioner that runs a command on this machine.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::{env, io};

use async_trait::async_trait;
use terrane_provider::{Attribute, Block, Problem, Provisioner, Reply};
use terrane_value::{Type, Value, write_quoted};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::transcript::Transcript;

pub struct LocalExec;

#[async_trait]
impl Provisioner for LocalExec {
    fn schema(&self) -> Arc<Block> {
        Arc::new(Block::of([
            ("command", Attribute::required(Type::String)),
            ("environment", Attribute::optional(Type::map(Type::String))),
            ("interpreter", Attribute::optional(Type::list(Type::String))),
            ("quiet", Attribute::optional(Type::Bool)),
            ("working_dir", Attribute::optional(Type::String)),
        ]))
    }

    async fn run(
        &self,
        config: &Value,
        _connection: Option<&Value>,
        output: UnboundedSender<String>,
        stop: CancellationToken,
    ) -> Reply<()> {
        let Some(job) = Job::read(config) else {
            return Reply::failed(Problem::error(
                "Invalid local-exec provisioner command",
                "`command` is empty. Give it something to run.",
            ));
        };
        let mut transcript = Transcript::new(output, config.deep_marks());
        transcript.say(&job.announcement());
        let outcome = tokio::select! {
            biased;
            () = stop.cancelled() => Err(io::Error::other("interrupted")),
            outcome = job.run(&mut transcript) => outcome,
        };
        transcript.end_line();
        let cause = match outcome {
            Ok(status) if status.success() => return Reply::ok(()),
            Ok(status) => status
                .code()
                .map_or_else(|| status.to_string(), |code| format!("exit status {code}")),
            Err(error) => error.to_string(),
        };
        let detail = match transcript.tail() {
            Some(tail) => {
                format!("Error running command '{}': {cause}. Output: {tail}", job.command)
            }
            None => format!(
                "Error running command: {cause}. It was given a secret, so neither it nor its output is shown."
            ),
        };
        Reply::failed(Problem::error("local-exec provisioner error", detail))
    }
}

struct Job<'a> {
    command: &'a str,
    /// The interpreter and its arguments, then the command.
    words: Vec<&'a str>,
    working_dir: Option<&'a Path>,
    environment: Vec<(&'a str, &'a str)>,
    quiet: bool,
}

impl<'a> Job<'a> {
    /// `None` when there is no command. Null elements and entries are left out.
    fn read(config: &'a Value) -> Option<Self> {
        let text = |value: &'a Value| value.as_str().map(|text| text.as_str());
        let setting = |name| config.get(name).and_then(text).filter(|text| !text.is_empty());
        let command = setting("command")?;
        let mut words = match config.get("interpreter").and_then(Value::as_seq) {
            None | Some([]) => vec!["/bin/sh", "-c"],
            Some(words) => words.iter().filter_map(text).collect(),
        };
        words.push(command);
        let variables = config
            .get("environment")
            .and_then(Value::as_fields)
            .into_iter()
            .flat_map(|map| map.iter());
        Some(Self {
            command,
            words,
            working_dir: setting("working_dir").map(Path::new),
            environment: variables
                .filter_map(|(name, value)| Some((name.as_str(), text(value)?)))
                .collect(),
            quiet: config.get("quiet").and_then(Value::as_bool) == Some(true),
        })
    }

    fn announcement(&self) -> String {
        if self.quiet {
            return "local-exec: Executing: Suppressed by quiet=true".into();
        }
        let mut quoted = String::new();
        for word in &self.words {
            write_quoted(&mut quoted, word);
            quoted.push(' ');
        }
        format!("Executing: [{}]", quoted.trim_end())
    }

    /// Ends when the command has exited and everything that it started has closed its output. Dropping it kills the command.
    async fn run(&self, transcript: &mut Transcript) -> io::Result<ExitStatus> {
        let (mut child, mut output) = self.spawn()?;
        let mut buffer = [0; 4096];
        while let length @ 1.. = output.read(&mut buffer).await? {
            transcript.write(&buffer[..length]);
        }
        child.wait().await
    }

    /// Both streams share one pipe, which keeps them in order.
    fn spawn(&self) -> io::Result<(Child, pipe::Receiver)> {
        let (reader, writer) = io::pipe()?;
        let mut command = std::process::Command::new(locate(self.words[0]));
        command.arg0(self.words[0]).args(&self.words[1..]).envs(self.environment.iter().copied());
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        if let Some(dir) = self.working_dir {
            if !dir.is_dir() {
                return Err(io::Error::other("`working_dir` is not an existing folder"));
            }
            command.current_dir(dir);
        }
        let child = Command::from(command).kill_on_drop(true).spawn();
        let child = child
            .map_err(|error| io::Error::other(format!("the interpreter did not start: {error}")))?;
        Ok((child, pipe::Receiver::from_owned_fd(reader.into())?))
    }
}

/// A bare name is looked for on our own `PATH`: one that `environment` sets is for the command, not for its interpreter.
fn locate(program: &str) -> PathBuf {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let search_path = env::var_os("PATH").filter(|_| !program.contains('/')).unwrap_or_default();
    let mut candidates =
        env::split_paths(&search_path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(program));
    candidates.find(is_program).unwrap_or_else(|| program.into())
}

#[cfg(test)]
mod tests {
    use terrane_value::{Marks, json};
    use tokio::sync::mpsc::unbounded_channel;

    use super::*;

    fn config(text: &str) -> Value {
        LocalExec.schema().coerce(&json::decode_implied(text).unwrap()).unwrap()
    }

    /// The lines sent, and the detail of the error if there is one.
    async fn run(config: Value) -> (Vec<String>, Option<String>) {
        let (sender, mut receiver) = unbounded_channel();
        let reply = LocalExec.run(&config, None, sender, CancellationToken::new()).await;
        let lines = std::iter::from_fn(|| receiver.try_recv().ok()).collect();
        (lines, reply.problems.into_iter().next().map(|problem| problem.detail))
    }

    #[tokio::test]
    async fn lines_are_split_and_trimmed_as_terraform_does() {
        let (lines, error) = run(config(
            r#"{"command": "printf 'a\\r\\n\\nb  \\n c\\rd\\n'; echo \"é\" >&2; printf e"}"#,
        ))
        .await;
        let announced = r#"Executing: ["/bin/sh" "-c" "printf 'a\\r\\n\\nb  \\n c\\rd\\n'; echo \"é\" >&2; printf e"]"#;
        assert_eq!(lines, [announced, "a", "b", " c", "d", "é", "e"]);
        assert_eq!(error, None);
    }

    #[tokio::test]
    async fn every_setting_is_honoured() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("here"), "").unwrap();
        let (lines, _) = run(config(&format!(
            r#"{{"command": "echo $0 $A ${{B-unset}} $PATH *", "interpreter": ["sh", null, "-c"], "quiet": true,
                "environment": {{"A": 1, "B": null, "PATH": "/none"}}, "working_dir": {:?}}}"#,
            dir.path()
        )))
        .await;
        assert_eq!(
            lines,
            ["local-exec: Executing: Suppressed by quiet=true", "sh 1 unset /none here"]
        );
    }

    #[tokio::test]
    async fn failures_say_why() {
        for (text, expected) in [
            (
                r#"{"command": "echo out; exit 3"}"#,
                "Error running command 'echo out; exit 3': exit status 3. Output: out\n",
            ),
            (
                r#"{"command": "true", "working_dir": "/no/such/folder"}"#,
                "`working_dir` is not an existing folder",
            ),
            (
                r#"{"command": "true", "interpreter": ["/no/such/program"]}"#,
                "the interpreter did not start",
            ),
            (r#"{"command": ""}"#, "`command` is empty"),
        ] {
            let error = run(config(text)).await.1.unwrap();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[tokio::test]
    async fn a_secret_is_never_repeated() {
        for mark in [Marks::SENSITIVE, Marks::EPHEMERAL] {
            let secret = config(r#"{"command": "echo hunter2; false"}"#)
                .map_children(|_, it| it.clone().with_marks(mark));
            let (lines, error) = run(secret).await;
            assert_eq!(lines.len(), 2);
            assert!(!format!("{lines:?} {}", error.unwrap()).contains("hunter2"));
        }
    }

    #[tokio::test]
    async fn stopping_ends_the_command() {
        let (sender, mut receiver) = unbounded_channel();
        let (config, stop) =
            (config(r#"{"command": "echo started; exec sleep 600"}"#), CancellationToken::new());
        let interrupt = async {
            while receiver.recv().await.unwrap() != "started" {}
            stop.cancel();
        };
        let (reply, ()) =
            tokio::join!(LocalExec.run(&config, None, sender, stop.clone()), interrupt);
        assert!(reply.problems[0].detail.contains("interrupted"));
    }
}
