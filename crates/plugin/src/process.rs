//! One running plugin, from its launch to its death.
//!
//! Each has a thread of its own, which starts it, does all its I/O and reaps it. The system kills the plugin when that
//! thread ends, however it ends. And since no caller's thread does the I/O, a caller may block on a call.

use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, thread};

use bytes::Bytes;
use prost::Message;
use tokio::io::BufReader;
use tokio::process::{Child, ChildStdout};
use tokio::runtime::{self, Handle};
use tokio::sync::{OnceCell, SetOnce, oneshot};
use tokio::time::{sleep, timeout};

use crate::error::AnyError;
use crate::grpc::{CallError, Channel};
use crate::handshake::{CLIENT_CERTIFICATE, COOKIE, Handshake, PROTOCOL_VERSIONS, SOCKET_DIR};
use crate::logs::silencers;
use crate::output::{Tail, read_line};
use crate::socket_dir::{SocketDir, short_temp_dir};
use crate::tls;
use crate::wire::{Method, Protocol};
use crate::{Oversight, Package, PluginError, Program};

pub const START_LIMIT: Duration = Duration::from_secs(60);
/// How long a plugin that has closed its connection or its output is given to exit, so that we can say how it ended.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How many errors quote a plugin's last output. A crash can fail thousands of objects, and callers drop some errors.
const QUOTATIONS: usize = 20;
const NO_HANDSHAKE: &str = "it ended before its handshake";

/// Dropping it kills the plugin, without waiting.
pub struct Process {
    shared: Arc<Shared>,
    _alive: oneshot::Sender<()>,
}

struct Shared {
    name: String,
    /// Without one, the plugin chooses a place itself.
    socket_dir: Option<SocketDir>,
    link: SetOnce<Result<Link, PluginError>>,
    /// Set once the plugin's output has been read too.
    exit: SetOnce<ExitStatus>,
    output: Tail,
    oversight: Oversight,
    /// It has outlasted our patience once, so no other call waits for it.
    is_given_up: AtomicBool,
    /// Set once it has had time to exit after it closed its connection.
    had_last_words: OnceCell<()>,
    times_quoted: AtomicUsize,
}

/// The connection to a plugin that has started.
#[derive(Clone)]
struct Link {
    protocol: Protocol,
    channel: Channel,
    runtime: Handle,
}

/// A call that got no answer.
pub enum Failure {
    Unimplemented(PluginError),
    Other(PluginError),
}

impl From<Failure> for PluginError {
    fn from(failure: Failure) -> Self {
        let (Failure::Unimplemented(error) | Failure::Other(error)) = failure;
        error
    }
}

impl Process {
    /// Returns at once. A failure to start is the answer to every call.
    pub fn launch(package: &Package, oversight: Oversight, start_limit: Duration) -> Self {
        let shared = Arc::new(Shared {
            name: package.name.clone(),
            socket_dir: SocketDir::create(),
            link: SetOnce::new(),
            exit: SetOnce::new(),
            output: Tail::default(),
            oversight,
            is_given_up: AtomicBool::new(false),
            had_last_words: OnceCell::new(),
            times_quoted: AtomicUsize::new(0),
        });
        let (alive, dropped) = oneshot::channel();
        let (keeper, program) = (shared.clone(), package.program.clone());
        let keep = move || match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(keeper.keep(&program, start_limit, dropped)),
            Err(error) => keeper.settle(Err(error.into())),
        };
        if let Err(error) = thread::Builder::new().name("plugin".into()).spawn(keep) {
            shared.settle(Err(error.into()));
        }
        Self { shared, _alive: alive }
    }

    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// Whether it started, and has ended since.
    pub fn has_died(&self) -> bool {
        self.shared.exit.initialized() && matches!(self.shared.link.get(), Some(Ok(_)))
    }

    /// Fails if a call is sure not to reach the plugin.
    pub fn check_alive(&self, method: Method) -> Result<(), PluginError> {
        match self.has_died() {
            true => Err(self.shared.lost(method, "it is not running")),
            false => Ok(()),
        }
    }

    /// Waits until the plugin has started.
    pub async fn protocol(&self) -> Result<Protocol, PluginError> {
        Ok(self.shared.link().await?.protocol)
    }

    pub async fn call_raw(&self, method: Method, request: &impl Message) -> Result<Bytes, Failure> {
        self.shared.call(method, request).await
    }

    pub async fn call<R: Message + Default>(
        &self,
        method: Method,
        request: &impl Message,
    ) -> Result<R, PluginError> {
        self.decode(method, self.call_raw(method, request).await?)
    }

    /// Passes on each message of a reply that has many, until `receive` has had enough.
    pub async fn stream<R: Message + Default>(
        &self,
        method: Method,
        request: &impl Message,
        mut receive: impl FnMut(R) -> ControlFlow<()>,
    ) -> Result<(), PluginError> {
        let link = self.shared.link().await?;
        let decode = |message| {
            R::decode(message)
                .map(&mut receive)
                .map_err(|error| CallError::Malformed(error.to_string()))
        };
        let call = link.channel.stream(method.path(link.protocol), request, decode);
        let outcome = self.shared.answer(method, call).await?;
        Ok(self.shared.explain(link, method, outcome).await?)
    }

    /// Blocks the calling thread. The plugin must have started.
    pub fn call_blocking<R: Message + Default>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<R, PluginError> {
        let (shared, (sender, receiver)) = (self.shared.clone(), mpsc::channel());
        if let Some(Ok(link)) = self.shared.link.get() {
            link.runtime
                .spawn(async move { sender.send(shared.call(method, &request).await).ok() });
        } else {
            drop(sender);
        }
        self.decode(
            method,
            receiver.recv().map_err(|_| self.shared.failed(method, "it is not running"))??,
        )
    }

    pub fn decode<R: Message + Default>(
        &self,
        method: Method,
        reply: Bytes,
    ) -> Result<R, PluginError> {
        R::decode(reply)
            .map_err(|error| self.shared.failed(method, CallError::Malformed(error.to_string())))
    }
}

impl Shared {
    async fn keep(
        self: &Arc<Self>,
        program: &Program,
        start_limit: Duration,
        dropped: oneshot::Receiver<()>,
    ) {
        let executable = match program {
            Program::Executable(path) => path,
            Program::Running { version, network, address } => {
                let attach =
                    async { open(Handshake::given(&version.to_string(), network, address)?).await };
                self.settle(attach.await);
                return drop(dropped.await);
            }
        };
        if self.oversight.is_intact.as_ref().is_some_and(|is_intact| !is_intact()) {
            let cause = "its files have changed since this run checked them against the lock file. \
                         Run \"terrane init\"";
            return self.settle(Err(cause.into()));
        }
        let mut child = match self.spawn(executable) {
            Ok(child) => child,
            Err(error) => {
                return self.settle(Err(format!(
                    "{} cannot be run: {error}",
                    executable.display()
                )
                .into()));
            }
        };
        let stdout = BufReader::new(child.stdout.take().expect("it is piped"));
        let serve = async {
            tokio::join!(self.watch(&mut child), self.start(stdout, start_limit), self.hang_up());
            // Calls that find the plugin dead still need this runtime.
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = serve => {}
            _ = dropped => {}
        }
        child.kill().await.ok();
        self.remove_socket_dir();
    }

    fn spawn(&self, executable: &Path) -> Result<Child, AnyError> {
        log::debug!("starting {}: {}", self.name, executable.display());
        let mut command = Command::new(executable);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env(COOKIE.0, COOKIE.1);
        if tls::is_wanted() {
            command.env(CLIENT_CERTIFICATE, tls::client_certificate_pem()?);
        }
        command.envs([
            (PROTOCOL_VERSIONS, "6,5"),
            ("PLUGIN_MIN_PORT", "10000"),
            ("PLUGIN_MAX_PORT", "25000"),
        ]);
        command.envs(self.socket_dir.iter().map(|dir| (SOCKET_DIR, dir.path())));
        // Older plugins put their socket straight into the temporary folder.
        command.envs(short_temp_dir().map(|dir| ("TMPDIR", dir)));
        // Writing logs that nobody reads, and collecting garbage eagerly, are more than half of a plugin's work.
        let savings = [("GOGC", "400")].into_iter().chain(silencers());
        command.envs(savings.filter(|(name, _)| env::var_os(name).is_none()));
        terrane_os::process::bind_to_this_thread(&mut command);
        Ok(tokio::process::Command::from(command).spawn()?)
    }

    /// Reads the plugin's standard error until it exits.
    async fn watch(self: &Arc<Self>, child: &mut Child) {
        let (shared, stderr) =
            (self.clone(), BufReader::new(child.stderr.take().expect("it is piped")));
        let reading = tokio::spawn(async move { shared.output.follow(&shared.name, stderr).await });
        if let Ok(status) = child.wait().await {
            // A process that the plugin started may keep the stream open.
            timeout(LAST_WORDS / 2, reading).await.ok();
            self.exit.set(status).ok();
            log::debug!("{} has ended ({status})", self.name);
        }
    }

    /// Ends once the plugin has, and all that it sent has been read. The end of its output and of its connection
    /// would not tell us: a process that it started may hold them open.
    async fn gone(&self) {
        self.exit.wait().await;
        sleep(LAST_WORDS).await;
    }

    async fn hang_up(&self) {
        self.gone().await;
        self.link.wait().await.iter().for_each(|link| link.channel.close());
    }

    async fn start(&self, mut stdout: BufReader<ChildStdout>, limit: Duration) {
        let late = |_| Err(format!("it did not answer within {} seconds", limit.as_secs()).into());
        let link = tokio::select! {
            link = timeout(limit, self.connect(&mut stdout)) => link.unwrap_or_else(late),
            () = self.gone() => Err(NO_HANDSHAKE.into()),
        };
        let report = async {
            if link.is_err() {
                timeout(LAST_WORDS, self.exit.wait()).await.ok();
            }
            self.settle(link);
        };
        tokio::join!(self.output.follow(&self.name, stdout), report);
    }

    async fn connect(&self, stdout: &mut BufReader<ChildStdout>) -> Result<Link, AnyError> {
        let mut line = Vec::new();
        if !read_line(stdout, &mut line).await {
            return Err(NO_HANDSHAKE.into());
        }
        open(Handshake::parse(&String::from_utf8_lossy(&line), tls::is_wanted())?).await
    }

    fn settle(&self, link: Result<Link, AnyError>) {
        self.remove_socket_dir();
        let explain = |cause| {
            let status = self.exit.get().map(|status| format!(" ({status})")).unwrap_or_default();
            let detail = format!(
                "The provider {} did not start: {cause}{status}.{}",
                self.name,
                self.output.paragraph()
            );
            PluginError { summary: "Provider failed to start", detail }
        };
        self.link.set(link.map_err(explain)).ok();
    }

    fn remove_socket_dir(&self) {
        self.socket_dir.iter().for_each(SocketDir::remove);
    }

    async fn link(&self) -> Result<&Link, PluginError> {
        let link = match self.link.get() {
            Some(link) => link,
            None => self
                .unless_interrupted(self.link.wait())
                .await
                .ok_or_else(|| self.left("started"))?,
        };
        link.as_ref().map_err(Clone::clone)
    }

    /// Only a call with effects is waited for however long it takes.
    async fn answer<T>(
        &self,
        method: Method,
        call: impl Future<Output = T>,
    ) -> Result<T, PluginError> {
        if method.has_effects {
            return Ok(call.await);
        }
        let left = || self.left(&format!("answered {}", method.name));
        self.unless_interrupted(call).await.ok_or_else(left)
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        if self.is_given_up.load(Ordering::Relaxed) {
            return None;
        }
        tokio::select! {
            biased;
            outcome = work => Some(outcome),
            () = self.oversight.patience() => {
                self.is_given_up.store(true, Ordering::Relaxed);
                None
            }
        }
    }

    fn left(&self, deed: &str) -> PluginError {
        let detail =
            format!("The provider {} had not {deed} when the run was interrupted.", self.name);
        PluginError { summary: "Provider did not answer", detail }
    }

    async fn call(
        self: &Arc<Self>,
        method: Method,
        request: &impl Message,
    ) -> Result<Bytes, Failure> {
        let link = self.link().await.map_err(Failure::Other)?;
        log::trace!("{}: calling {}", self.name, method.name);
        let call = link.channel.call(method.path(link.protocol), request);
        let outcome = self.answer(method, call).await.map_err(Failure::Other)?;
        log::trace!("{}: {} has returned", self.name, method.name);
        self.explain(link, method, outcome).await
    }

    async fn explain<T>(
        self: &Arc<Self>,
        link: &Link,
        method: Method,
        outcome: Result<T, CallError>,
    ) -> Result<T, Failure> {
        match outcome {
            Ok(reply) => Ok(reply),
            Err(error @ CallError::Unimplemented) => {
                Err(Failure::Unimplemented(self.failed(method, error)))
            }
            Err(CallError::Connection(error)) if !error.is_reset() => {
                let shared = self.clone();
                let exit = async move { drop(timeout(LAST_WORDS, shared.exit.wait()).await) };
                self.had_last_words
                    .get_or_init(async || drop(link.runtime.spawn(exit).await))
                    .await;
                Err(Failure::Other(self.lost(method, error)))
            }
            Err(error) => Err(Failure::Other(self.failed(method, error))),
        }
    }

    fn failed(&self, method: Method, cause: impl std::fmt::Display) -> PluginError {
        let detail =
            format!("The provider {} could not answer {}: {cause}.", self.name, method.name);
        PluginError { summary: "Provider call failed", detail }
    }

    fn lost(&self, method: Method, cause: impl std::fmt::Display) -> PluginError {
        let mut error = match self.exit.get() {
            None => self.failed(method, cause),
            Some(status) => PluginError {
                summary: "Provider crashed",
                detail: format!(
                    "The provider {} ended ({status}) before it answered {}. Unless it was killed or ran out of memory, \
                     this is a bug to report to its authors.",
                    self.name, method.name
                ),
            },
        };
        if self.times_quoted.fetch_add(1, Ordering::Relaxed) < QUOTATIONS {
            error.detail += &self.output.paragraph();
        }
        error
    }
}

async fn open(handshake: Handshake) -> Result<Link, AnyError> {
    let protocol = handshake.protocol;
    let channel =
        handshake.connect().await.map_err(|error| format!("connecting to it failed: {error}"))?;
    tokio::spawn(channel.clone().drain(crate::wire::STDIO_STREAM));
    Ok(Link { protocol, channel, runtime: Handle::current() })
}
