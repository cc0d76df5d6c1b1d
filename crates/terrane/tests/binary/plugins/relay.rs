//! The plugin's process. It passes each call on to the provider, unless it has other orders.

use std::future::{pending, poll_fn};
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use bytes::Bytes;
use h2::client::SendRequest;
use h2::server::SendResponse;
use h2::{RecvStream, SendStream};
use http::{HeaderMap, Request, Response};
use serde::Deserialize;
use terrane_testkit::Result;
use tokio::sync::Mutex;

/// How much goes to each stream, in each form.
const FLOOD_MIB: usize = 24;
const POLL: Duration = Duration::from_millis(20);
/// Stands for a call in an order about the time before the handshake.
const START: &str = "Start";

/// `CALL:DEED`, or `CALL:DEED:WORD` for only the requests that have that word in them.
pub struct Order {
    call: String,
    deed: Deed,
    word: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Deed {
    /// Makes the file `waiting`, and goes on once there is one named `release`.
    Hang,
    Crash,
    /// Crashes after the provider has done the work.
    CrashLate,
    /// Crashes, and leaves a child that holds its output and its connection open.
    Orphan,
    /// Closes its connection, and lives on.
    HangUp,
    /// Writes to all three streams. The files `before` and `after` describe terrane's process.
    Flood,
    /// Sends an action's progress without end.
    Chatter,
    /// The same, in large messages that have nothing to show.
    Ramble,
    Garbage,
    CutShort,
    /// Sends one message after another.
    Endless,
    Oversize,
    NoStatus,
    Reset,
}

struct Relay {
    provider: SendRequest<Bytes>,
    connection: UnixStream,
    stdio: Mutex<Option<SendStream<Bytes>>>,
}

pub fn serve() -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(listen())
}

async fn listen() -> Result<()> {
    match deed_for(START, &[])? {
        Some(Deed::Hang) => hang().await?,
        Some(Deed::Crash) => crash(),
        Some(Deed::Orphan) => orphan(Stdio::null())?,
        Some(Deed::Flood) => flood(io::stdout(), b'x')?,
        _ => {}
    }
    let mut command = Command::new(env::current_exe()?);
    command.env(super::BEHIND_RELAY, "1").stdout(Stdio::piped()).stderr(Stdio::null());
    terrane_os::process::bind_to_this_thread(&mut command);
    let mut handshake = String::new();
    BufReader::new(command.spawn()?.stdout.ok_or("no pipe")?).read_line(&mut handshake)?;
    let behind = handshake.split('|').nth(3).ok_or("no handshake")?;
    let (provider, link) =
        h2::client::handshake(tokio::net::UnixStream::connect(behind).await?).await?;
    tokio::spawn(link);

    let socket = Path::new(&env::var("PLUGIN_UNIX_SOCKET_DIR")?).join("relay");
    let listener = UnixListener::bind(&socket)?;
    println!("1|6|unix|{}|grpc|", socket.display());
    let (connection, _) = listener.accept()?;
    connection.set_nonblocking(true)?;
    let mut calls =
        h2::server::handshake(tokio::net::UnixStream::from_std(connection.try_clone()?)?).await?;
    let relay = Arc::new(Relay { provider, connection, stdio: Mutex::default() });
    tokio::spawn(crash_when_unlisted());
    while let Some(Ok((request, respond))) = calls.accept().await {
        tokio::spawn(relay.clone().answer(request, respond));
    }
    // It never exits by itself.
    pending().await
}

impl Relay {
    async fn answer(
        self: Arc<Self>,
        request: Request<RecvStream>,
        mut respond: SendResponse<Bytes>,
    ) -> Result<()> {
        let (head, body) = request.into_parts();
        let (message, _) = whole(body).await?;
        let call = head.uri.path().rsplit('/').next().unwrap_or_default().to_owned();
        let mut stream = respond.send_response(Response::new(()), false)?;
        if call == "StreamStdio" {
            *self.stdio.lock().await = Some(stream);
            return Ok(());
        }
        let deed = deed_for(&call, &message)?;
        match deed {
            Some(Deed::Hang) => hang().await?,
            Some(Deed::Crash) => crash(),
            Some(Deed::Orphan) => orphan(OwnedFd::from(self.connection.try_clone()?).into())?,
            Some(Deed::HangUp) => return Ok(self.connection.shutdown(Shutdown::Both)?),
            Some(Deed::Flood) => self.flood().await?,
            _ => {}
        }
        let (reply, trailers) = match &*call {
            "ValidateActionConfig" | "PlanAction" => (frame(&[]), success()),
            "InvokeAction" => ([progress(), frame(&field(2, &[]))].concat().into(), success()),
            _ => self.pass_on(Request::from_parts(head, ()), message).await?,
        };
        let reply = match deed {
            Some(Deed::CrashLate) => crash(),
            Some(Deed::Chatter) => {
                return repeat(&mut stream, progress().repeat(1000).into()).await;
            }
            Some(Deed::Ramble) => {
                // A field of 1 MiB that the protocol does not have.
                let message = [&[15 << 3 | 2, 0x80, 0x80, 0x40][..], &vec![0; 1 << 20]].concat();
                return repeat(&mut stream, frame(&message)).await;
            }
            Some(Deed::Endless) => return repeat(&mut stream, reply).await,
            Some(Deed::Oversize) => {
                send(&mut stream, Bytes::from_static(&[0, 0x10, 0, 0, 1])).await?;
                return pending().await;
            }
            Some(Deed::NoStatus) => return Ok(stream.send_data(reply, true)?),
            Some(Deed::Reset) => return Ok(()),
            Some(Deed::Garbage) => frame(&[0xff; 3]),
            Some(Deed::CutShort) => reply.slice(..reply.len() - 1),
            _ if call == "GetProviderSchema" => frame(&[&reply[5..], &action_schema()].concat()),
            _ => reply,
        };
        stream.send_data(reply, false)?;
        Ok(stream.send_trailers(trailers)?)
    }

    async fn pass_on(&self, request: Request<()>, message: Bytes) -> Result<(Bytes, HeaderMap)> {
        let (response, mut body) =
            self.provider.clone().ready().await?.send_request(request, false)?;
        body.send_data(message, true)?;
        whole(response.await?.into_body()).await
    }

    async fn flood(&self) -> Result<()> {
        // Only Linux has it.
        let describe = |name| {
            let status = format!("/proc/{}/status", std::os::unix::process::parent_id());
            fs::write(name, fs::read(status).unwrap_or_default())
        };
        describe("before")?;
        for last in [b'x', b'\n'] {
            flood(io::stdout(), last)?;
            flood(io::stderr(), last)?;
        }
        let mut stdio = self.stdio.lock().await;
        let message = frame(&field(2, &[b'x'; 100])).repeat(10_000);
        for _ in 0..FLOOD_MIB * 4 {
            send(stdio.as_mut().ok_or("nobody reads the stream")?, message.clone().into()).await?;
        }
        Ok(describe("after")?)
    }
}

fn deed_for(call: &str, message: &[u8]) -> Result<Option<Deed>> {
    for text in env::var("DEEDS").unwrap_or_default().split_whitespace() {
        let mut parts = text.split(':');
        let mut next = || parts.next().unwrap_or_default().to_owned();
        let order =
            Order { call: next(), deed: serde_json::from_value(next().into())?, word: next() };
        if order.call == call && memchr::memmem::find(message, order.word.as_bytes()).is_some() {
            return Ok(Some(order.deed));
        }
    }
    Ok(None)
}

/// Each process that serves has a file, whose removal makes it crash.
async fn crash_when_unlisted() -> io::Result<()> {
    let name = format!("serving-{}", std::process::id());
    fs::write(&name, "")?;
    while Path::new(&name).exists() {
        tokio::time::sleep(POLL).await;
    }
    crash()
}

async fn hang() -> io::Result<()> {
    fs::write("waiting", "")?;
    while !Path::new("release").exists() {
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

fn crash() -> ! {
    eprintln!("panic: on purpose");
    terrane_os::process::exit(2)
}

/// The child ends when the project's folder is removed.
fn orphan(input: Stdio) -> io::Result<()> {
    Command::new("sh")
        .args(["-c", "while test -e main.tf; do sleep 0.2; done"])
        .stdin(input)
        .spawn()?;
    crash()
}

fn flood(mut stream: impl Write, last: u8) -> io::Result<()> {
    let mut piece = [b'x'; 1 << 10];
    piece[..8].copy_from_slice(b"[noise] ");
    piece[piece.len() - 1] = last;
    let mebibyte = piece.repeat(1 << 10);
    (0..FLOOD_MIB).try_for_each(|_| stream.write_all(&mebibyte))?;
    stream.flush()
}

async fn whole(mut body: RecvStream) -> Result<(Bytes, HeaderMap)> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.data().await.transpose()? {
        body.flow_control().release_capacity(chunk.len())?;
        bytes.extend(chunk);
    }
    Ok((bytes.into(), body.trailers().await?.unwrap_or_default()))
}

/// No faster than it is read.
async fn send(stream: &mut SendStream<Bytes>, mut bytes: Bytes) -> Result<()> {
    while !bytes.is_empty() {
        stream.reserve_capacity(bytes.len());
        while stream.capacity() == 0 {
            poll_fn(|context| stream.poll_capacity(context)).await.ok_or("it is closed")??;
        }
        stream.send_data(bytes.split_to(stream.capacity().min(bytes.len())), false)?;
    }
    Ok(())
}

async fn repeat(stream: &mut SendStream<Bytes>, bytes: Bytes) -> Result<()> {
    loop {
        send(stream, bytes.clone()).await?;
    }
}

fn success() -> HeaderMap {
    HeaderMap::from_iter([(http::HeaderName::from_static("grpc-status"), 0.into())])
}

fn frame(message: &[u8]) -> Bytes {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

/// A protobuf field of under 128 bytes.
fn field(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag << 3 | 2, content.len() as u8], content].concat()
}

/// The provider's server has no actions. Added to a schema, this gives it `unruly_ring`.
fn action_schema() -> Vec<u8> {
    let schema = field(2, &field(4, b"Rings a bell."));
    field(11, &[field(1, b"unruly_ring"), field(2, &field(1, &schema))].concat())
}

fn progress() -> Bytes {
    frame(&field(1, &field(1, b"ding")))
}
