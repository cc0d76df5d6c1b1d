//! A scriptable HTTP server on loopback, for fakes of registries, stores and APIs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::Result;

/// Stops listening when dropped.
pub struct Server {
    address: SocketAddr,
    certificate: Option<String>,
    shared: Arc<Shared>,
}

type Handler = Box<dyn FnMut(&Received) -> Reply + Send>;

struct Shared {
    /// Requests are handled one at a time, so a handler's state needs no lock of its own.
    handler: Mutex<Handler>,
    received: Mutex<Vec<Received>>,
    is_stopped: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    delivery: Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Delivery {
    Whole,
    Half,
    Nothing,
}

impl Server {
    pub fn start(handler: impl FnMut(&Received) -> Reply + Send + 'static) -> Self {
        Self::listen(Box::new(handler), false).expect("a server on loopback")
    }

    /// Serves HTTPS with a new self-signed certificate for `localhost` and 127.0.0.1.
    pub fn start_tls(handler: impl FnMut(&Received) -> Reply + Send + 'static) -> Self {
        Self::listen(Box::new(handler), true).expect("a server on loopback")
    }

    fn listen(handler: Handler, is_secure: bool) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (certificate, tls) = is_secure.then(self_signed).transpose()?.unzip();
        let shared = Arc::new(Shared {
            handler: Mutex::new(handler),
            received: Mutex::default(),
            is_stopped: AtomicBool::new(false),
        });
        let server = Self { address: listener.local_addr()?, certificate, shared: shared.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.is_stopped.load(Ordering::SeqCst) {
                    return;
                }
                let (shared, tls) = (shared.clone(), tls.clone());
                std::thread::spawn(move || {
                    stream.set_nodelay(true)?;
                    match tls {
                        Some(tls) => {
                            shared.serve(StreamOwned::new(ServerConnection::new(tls)?, stream))
                        }
                        None => shared.serve(stream),
                    }
                });
            }
        });
        Ok(server)
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> String {
        self.address.to_string()
    }

    /// The URL of a path, which starts with a slash or is empty.
    pub fn url(&self, path: &str) -> String {
        let scheme = if self.certificate.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{path}", self.address)
    }

    /// The PEM text to trust, for example through `SSL_CERT_FILE`. Empty without TLS.
    pub fn certificate(&self) -> &str {
        self.certificate.as_deref().unwrap_or_default()
    }

    /// Every request so far.
    pub fn received(&self) -> Vec<Received> {
        self.shared.received.lock().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the listening thread.
        let _ = TcpStream::connect(self.address);
    }
}

fn self_signed() -> Result<(String, Arc<ServerConfig>)> {
    let made = rcgen::generate_simple_self_signed(["localhost".into(), "127.0.0.1".into()])?;
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into())?;
    Ok((made.cert.pem(), Arc::new(config)))
}

impl Shared {
    fn serve(&self, stream: impl Read + Write) -> Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = Received::read(&mut stream)?;
            if self.is_stopped.load(Ordering::SeqCst) {
                return Ok(());
            }
            self.received.lock().push(request.clone());
            let reply = self.handler.lock()(&request);
            reply.write(stream.get_mut(), request.method == "HEAD")?;
            if reply.delivery != Delivery::Whole {
                return Ok(());
            }
        }
    }
}

fn read_line(stream: &mut impl BufRead) -> Result<String> {
    Ok(stream.lines().next().ok_or("the client has gone")??)
}

impl Received {
    fn read(stream: &mut impl BufRead) -> Result<Self> {
        let first = read_line(stream)?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = words.next().zip(words.next()).ok_or("not a request")?;
        let mut request = Self { method, target, headers: Vec::new(), body: Vec::new() };
        while let Some((name, value)) = read_line(stream)?.split_once(':') {
            request.headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
        }
        if request.header("transfer-encoding") == Some("chunked") {
            loop {
                let size = u64::from_str_radix(&read_line(stream)?, 16)?;
                stream.take(size).read_to_end(&mut request.body)?;
                read_line(stream)?;
                if size == 0 {
                    return Ok(request);
                }
            }
        }
        request.body = vec![0; request.header("content-length").unwrap_or("0").parse()?];
        stream.read_exact(&mut request.body)?;
        Ok(request)
    }

    /// The path, still percent-encoded.
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// The decoded value of a query parameter.
    pub fn query(&self, name: &str) -> Option<String> {
        field(self.target.split_once('?')?.1.as_bytes(), name)
    }

    /// Every query parameter, decoded.
    pub fn queries(&self) -> impl Iterator<Item = (String, String)> {
        let query = self.target.split_once('?').map_or("", |(_, query)| query);
        url::form_urlencoded::parse(query.as_bytes()).into_owned()
    }

    /// The decoded value of a form field in the body.
    pub fn form(&self, name: &str) -> Option<String> {
        field(&self.body, name)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(given, _)| given.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

fn field(encoded: &[u8], name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(encoded);
    pairs.find(|(given, _)| given == name).map(|(_, value)| value.into_owned())
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), delivery: Delivery::Whole }
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, body)
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, "")
    }

    pub fn json(status: u16, body: &serde_json::Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Closes the connection without an answer.
    pub fn hang_up() -> Self {
        Self { delivery: Delivery::Nothing, ..Self::status(200) }
    }

    /// Closes the connection after half of the body.
    pub fn cut_short(self) -> Self {
        Self { delivery: Delivery::Half, ..self }
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    fn write(&self, stream: &mut impl Write, is_head: bool) -> io::Result<()> {
        let size = match self.delivery {
            Delivery::Nothing => return Ok(()),
            _ if is_head => 0,
            Delivery::Half => self.body.len() / 2,
            Delivery::Whole => self.body.len(),
        };
        let mut message = Vec::new();
        write!(message, "HTTP/1.1 {} -\r\ncontent-length: {}\r\n", self.status, self.body.len())?;
        for (name, value) in &self.headers {
            write!(message, "{name}: {value}\r\n")?;
        }
        message.extend_from_slice(b"\r\n");
        message.extend_from_slice(&self.body[..size]);
        stream.write_all(&message)?;
        stream.flush()
    }
}
