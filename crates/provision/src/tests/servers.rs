//! An SSH server that runs commands in a folder of its own, and receives uploads as scp does.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use russh::keys::agent::client::AgentClient;
use russh::keys::ssh_key::certificate::{Builder, CertType};
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{Certificate, PrivateKey, PublicKey};
use russh::server::{self, Auth, ChannelOpenHandle, Msg, Response, Session, VerifiedPublicKey};
use russh::{Channel, ChannelId, Disconnect, MethodKind, Pty};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::Notify;

pub const PASSWORD: &str = "hunter2";

type Answer<T> = Result<T, russh::Error>;

pub fn key(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

pub fn certify(
    key: &PrivateKey,
    authority: &PrivateKey,
    (kind, name, expiry): (CertType, &str, u64),
) -> Certificate {
    let mut builder = Builder::new([0; 16], key.public_key().clone(), 0, expiry).unwrap();
    builder.cert_type(kind).unwrap().valid_principal(name).unwrap();
    builder.sign(authority).unwrap()
}

#[derive(Default)]
pub struct Policy {
    /// Besides `key(0)`.
    pub host_keys: Vec<PrivateKey>,
    pub host_certificate: Option<Certificate>,
    /// A user's key, or the authority of a user's certificate.
    pub authorized: Option<PublicKey>,
    pub only: Option<MethodKind>,
    pub key_needs_password: bool,
    /// How many connections are closed before one is served.
    pub ignored: usize,
}

pub struct Server {
    pub port: u16,
    shared: Arc<Shared>,
}

struct Shared {
    policy: Policy,
    home: TempDir,
    log: Mutex<Vec<String>>,
    closed: Notify,
}

/// Gives each connection to a new port to `serve`, and returns the port.
pub async fn listen<F: Future<Output: Send> + Send + 'static>(
    serve: impl Fn(usize, TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        for count in 0.. {
            let (stream, _) = listener.accept().await.unwrap();
            stream.set_nodelay(true).unwrap();
            let work = serve(count, stream);
            tokio::spawn(async move { drop(work.await) });
        }
    });
    port
}

impl Server {
    pub async fn start(policy: Policy) -> Self {
        let mut config = server::Config::default();
        config.keys = [vec![key(0)], policy.host_keys.clone()].concat();
        config.certificates.extend(policy.host_certificate.clone());
        config.auth_rejection_time = Duration::ZERO;
        if let Some(method) = policy.only {
            config.methods = [method].as_slice().into();
        }
        let home = tempfile::tempdir().unwrap();
        let shared =
            Arc::new(Shared { policy, home, log: Mutex::default(), closed: Notify::new() });
        let (config, served) = (Arc::new(config), shared.clone());
        let port = listen(move |count, stream| {
            let (config, shared) = (config.clone(), served.clone());
            async move {
                if count >= shared.policy.ignored {
                    let visit =
                        Visit { shared: shared.clone(), channels: HashMap::new(), keyed: false };
                    let _ = server::run_stream(config, stream, visit).await.ok()?.await;
                    shared.closed.notify_one();
                }
                Some(())
            }
        });
        Self { port: port.await, shared }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.shared.home.path().join(name)
    }

    pub fn log(&self) -> Vec<String> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn saw(&self, event: &str) -> bool {
        self.log().iter().any(|it| it == event)
    }

    pub async fn disconnection(&self) {
        self.shared.closed.notified().await;
    }
}

struct Visit {
    shared: Arc<Shared>,
    channels: HashMap<ChannelId, Channel<Msg>>,
    keyed: bool,
}

impl Visit {
    fn note(&self, event: impl Into<String>) {
        self.shared.log.lock().unwrap().push(event.into());
    }

    fn judge(&self, event: String, right: bool) -> Answer<Auth> {
        self.note(event);
        let methods = self
            .shared
            .policy
            .only
            .map_or(vec![MethodKind::PublicKey, MethodKind::Password], |method| vec![method]);
        let refusal =
            Auth::Reject { proceed_with_methods: Some(methods[..].into()), partial_success: false };
        Ok(if right { Auth::Accept } else { refusal })
    }
}

impl server::Handler for Visit {
    type Error = russh::Error;

    async fn auth_password(&mut self, user: &str, password: &str) -> Answer<Auth> {
        let ready = self.keyed || !self.shared.policy.key_needs_password;
        self.judge(format!("password {user}"), ready && password == PASSWORD)
    }

    async fn auth_publickey(&mut self, user: &str, offer: VerifiedPublicKey<'_>) -> Answer<Auth> {
        let policy = &self.shared.policy;
        self.keyed =
            policy.authorized.iter().any(|it| it.key_data() == offer.public_key.key_data());
        if self.keyed && policy.key_needs_password {
            let next = [MethodKind::Password].as_slice().into();
            return Ok(Auth::Reject { proceed_with_methods: Some(next), partial_success: true });
        }
        self.judge(format!("{} {user}", offer.algorithm), self.keyed)
    }

    async fn auth_openssh_certificate(&mut self, user: &str, it: &Certificate) -> Answer<Auth> {
        let signed =
            self.shared.policy.authorized.iter().any(|key| key.key_data() == it.signature_key());
        self.judge(format!("certificate {user}"), signed)
    }

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        user: &str,
        _: &str,
        response: Option<Response<'a>>,
    ) -> Answer<Auth> {
        let Some(mut answers) = response else {
            let prompts = vec![("Password: ".into(), false)].into();
            return Ok(Auth::Partial { name: "".into(), instructions: "".into(), prompts });
        };
        self.judge(format!("answers {user}"), answers.next().is_some_and(|it| it == PASSWORD))
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Answer<()> {
        self.channels.insert(channel.id(), channel);
        reply.accept().await;
        Ok(())
    }

    async fn channel_open_direct_tcpip(
        &mut self,
        channel: Channel<Msg>,
        host: &str,
        port: u32,
        _: &str,
        _: u32,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Answer<()> {
        self.note(format!("tunnel {host}"));
        reply.accept().await;
        tokio::spawn(splice(channel.into_stream(), port as u16));
        Ok(())
    }

    async fn pty_request(
        &mut self,
        _: ChannelId,
        _: &str,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: &[(Pty, u32)],
        _: &mut Session,
    ) -> Answer<()> {
        self.note("terminal");
        Ok(())
    }

    async fn agent_request(&mut self, _: ChannelId, _: &mut Session) -> Answer<bool> {
        self.note("agent offered");
        Ok(true)
    }

    async fn exec_request(
        &mut self,
        id: ChannelId,
        command: &[u8],
        session: &mut Session,
    ) -> Answer<()> {
        let command = String::from_utf8(command.into()).unwrap();
        self.note(&command);
        session.channel_success(id)?;
        let (shared, mut channel) = (self.shared.clone(), self.channels.remove(&id).unwrap());
        let session = session.handle();
        tokio::spawn(async move {
            let status = match command.strip_prefix("scp ") {
                Some(arguments) => {
                    receive(&shared, &mut channel, arguments).await.map_or(1, |()| 0)
                }
                None => execute(&shared, &channel, &command).await,
            };
            // Scripts ask for what only the server can do by leaving these files.
            if fs::remove_file(shared.home.path().join("list-agent")).is_ok() {
                let listing = list_agent(&session).await.unwrap_or("no agent".into());
                channel.data_bytes(listing).await?;
            }
            if fs::remove_file(shared.home.path().join("vanish")).is_err() {
                channel.exit_status(status).await?;
                channel.close().await?;
                if fs::remove_file(shared.home.path().join("restart")).is_err() {
                    return Ok(());
                }
            }
            session.disconnect(Disconnect::ByApplication, String::new(), String::new()).await
        });
        Ok(())
    }
}

/// Joins a stream to a port of this machine, whichever host was asked for.
pub async fn splice(
    mut near: impl AsyncReadExt + AsyncWriteExt + Unpin,
    port: u16,
) -> io::Result<()> {
    let mut far = TcpStream::connect(("127.0.0.1", port)).await?;
    far.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut near, &mut far).await.map(drop)
}

async fn list_agent(session: &server::Handle) -> Option<String> {
    let mut agent = AgentClient::connect(session.channel_open_agent().await.ok()?.into_stream());
    Some(format!("{} keys", agent.request_identities().await.ok()?.len()))
}

fn shell(shared: &Shared, command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(shared.home.path()).env("HOME", shared.home.path());
    shell.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    shell
}

async fn execute(shared: &Shared, channel: &Channel<Msg>, command: &str) -> u32 {
    let mut child = shell(shared, command).spawn().unwrap();
    let _ = channel.data(child.stdout.take().unwrap()).await;
    let _ = channel.extended_data(1, child.stderr.take().unwrap()).await;
    child.wait().await.unwrap().code().unwrap() as u32
}

/// Files are written by a shell, as a descriptor of ours could leak into another test's child and
/// make the script "busy".
async fn receive(shared: &Shared, channel: &mut Channel<Msg>, arguments: &str) -> io::Result<()> {
    let (option, quoted) = arguments.split_once(" -t ").unwrap();
    let word = shell(shared, &format!("printf %s {quoted}")).output().await?.stdout;
    let mut place = shared.home.path().join(String::from_utf8(word).unwrap());
    let mut answers = Box::pin(channel.make_writer());
    if option.ends_with("-d") && !place.is_dir() {
        answers.write_all(format!("\x01scp: {quoted}: Not a directory\n").as_bytes()).await?;
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let mut input = BufReader::new(Box::pin(channel.make_reader()));
    loop {
        answers.write_all(b"\0").await?;
        let mut header = String::new();
        input.read_line(&mut header).await?;
        match header.trim_end_matches('\n').splitn(3, ' ').collect::<Vec<_>>()[..] {
            [""] => return Ok(()),
            ["E"] => _ = place.pop(),
            ["D0755", "0", name] => {
                place.push(name);
                fs::create_dir(&place)?;
            }
            [mode, length, name] => {
                answers.write_all(b"\0").await?;
                let (file, length) = (place.join(name), length.parse().unwrap());
                let is_new = !file.exists();
                let mut writer =
                    shell(shared, r#"cat > "$0""#).arg(&file).stdin(Stdio::piped()).spawn()?;
                tokio::io::copy(&mut (&mut input).take(length), &mut writer.stdin.take().unwrap())
                    .await?;
                assert!(writer.wait().await?.success() && input.read_u8().await? == 0);
                if is_new {
                    let mode = u32::from_str_radix(&mode[1..], 8).unwrap();
                    fs::set_permissions(file, fs::Permissions::from_mode(mode))?;
                }
            }
            _ => panic!("unexpected header {header:?}"),
        }
    }
}
