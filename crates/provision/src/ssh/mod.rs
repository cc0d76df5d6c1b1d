//! A machine reached over SSH: commands to run there, and files to put there.

mod agent;
mod host_key;
mod login;
mod process;
mod proxy;
mod route;
mod scp;

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::time::Duration;

use russh::client::Msg;
use russh::{Channel, Pty};
use terrane_provider::{Problem, Reply};
use terrane_value::Marks;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::process::Process;
use self::route::{Link, Route};
pub use self::scp::Upload;
use crate::connection::{Connection, Platform};
use crate::transcript::Transcript;

/// Pauses double between these. A quicker pace trips the rate limits of firewalls.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

pub struct Remote<'a> {
    route: Route<'a>,
    link: Link,
}

impl<'a> Remote<'a> {
    /// Keeps trying until the timeout, even when a login is refused: a new machine often starts
    /// its server before it has its keys.
    pub async fn connect(
        connection: &'a Connection<'a>,
        agent_socket: Option<&Path>,
        transcript: Option<&Transcript>,
    ) -> Result<Self, Failure> {
        let route = Route::prepare(connection, agent_socket).await?;
        let say =
            |text: &str| text.lines().for_each(|it| transcript.iter().for_each(|t| t.say(it)));
        let mut last = Failure::new(format!("{} did not answer", route.first_stop()));
        let attempts = async {
            let mut pause = FIRST_PAUSE;
            loop {
                say(&route.description());
                match route.open().await {
                    Err(failure) if !failure.lasting => last = failure,
                    outcome => return outcome,
                }
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        let outcome = timeout(connection.timeout, attempts).await;
        let link = outcome.map_err(|_| last.during("timeout - last error"))??;
        say("Connected!");
        Ok(Self { route, link })
    }

    pub fn platform(&self) -> Platform {
        self.route.connection.platform
    }

    /// Runs a user's command, on a terminal where the platform has them, as `sudo` may require.
    pub async fn run(&mut self, command: &str, transcript: &Transcript) -> Result<(), Failure> {
        let channel = self.channel().await?;
        if self.route.forwards_agent() {
            channel.agent_forward(false).await?;
        }
        if self.platform() == Platform::Unix {
            channel.request_pty(false, "xterm", 80, 40, 0, 0, &[(Pty::ECHO, 0)]).await?;
        }
        Process::start(channel, command).await?.relay(transcript).await
    }

    pub async fn start(&mut self, command: &str) -> Result<Process, Failure> {
        Process::start(self.channel().await?, command).await
    }

    pub async fn write(&mut self, path: &str, mode: u32, content: &[u8]) -> Result<(), Failure> {
        let (folder, name) = self.platform().split(path);
        if name.is_empty() {
            return Err(Failure::new(format!("{path} names a folder; add the name of the file")));
        }
        let mut upload = Upload::into_folder(self, folder).await?;
        upload.file(name.as_ref(), mode, content.len() as u64, content).await?;
        upload.finish().await
    }

    /// An earlier script may have restarted the server, so a dead link is opened again, once.
    async fn channel(&mut self) -> Result<Channel<Msg>, Failure> {
        if let Ok(channel) = self.link.target.channel_open_session().await {
            return Ok(channel);
        }
        self.link = self.route.open().await?;
        Ok(self.link.target.channel_open_session().await?)
    }
}

/// Stopping drops the work, and with it the connection.
pub async fn conclude(
    provisioner: &str,
    stop: CancellationToken,
    work: impl Future<Output = Result<(), Failure>>,
) -> Reply<()> {
    let outcome = stop.run_until_cancelled(work).await;
    let outcome = outcome.unwrap_or_else(|| Err(Failure::new("interrupted")));
    outcome
        .map_err(|it| Problem::error(format!("{provisioner} provisioner error"), it.message))
        .into()
}

#[derive(Debug)]
pub struct Failure {
    message: String,
    /// Connecting again would not help.
    lasting: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), lasting: false }
    }

    fn lasting(message: impl Into<String>) -> Self {
        Self { message: message.into(), lasting: true }
    }

    pub fn unreadable(path: impl Display, error: io::Error) -> Self {
        Self::new(format!("cannot read {path}: {error}"))
    }

    pub fn during(self, activity: impl Display) -> Self {
        Self { message: format!("{activity}: {}", self.message), ..self }
    }

    /// Withholds a message that may quote a path with these marks, or a part of one.
    pub fn unless(self, marks: Marks) -> Self {
        if marks.is_empty() {
            return self;
        }
        Self { message: "the reason is not shown, because a path is secret".into(), ..self }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        use russh::Error::{Disconnect, HUP, RecvError, SendError, UnknownKey};
        match error {
            Disconnect | HUP | RecvError | SendError => Self::new("the connection was closed"),
            UnknownKey => {
                Self::lasting("host key mismatch: it changed, or is for a user, not a host")
            }
            _ => Self::new(error.to_string()),
        }
    }
}
