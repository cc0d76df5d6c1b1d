//! Sending: each try follows redirects and reads the answer to its end.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{Method, StatusCode};
use url::Url;

use crate::redirect::{MAX_REDIRECTS, follow};
use crate::retry::{Verdict, judge};
use crate::secret::without_credentials;
use crate::{Error, Request, Response, Result, Retry, Tls, is_loopback};

/// How much of a failure's or redirect's body is kept.
const FAILURE_LIMIT: u64 = 1 << 20;

#[derive(Clone)]
pub struct Options {
    pub tls: Tls,
    pub proxy: Proxy,
    pub retry: Retry,
    pub connect_timeout: Duration,
    /// The longest wait for the answer to start, and then for each further part of it.
    pub read_timeout: Duration,
    /// Connects here, whatever the URL's host.
    pub unix_socket: Option<PathBuf>,
    /// Whose requests these are, in the log.
    pub log_target: &'static str,
}

#[derive(Clone, Default)]
pub enum Proxy {
    /// `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. As in the peers, loopback is never proxied.
    #[default]
    Environment,
    Direct,
    /// An `http`, `https` or `socks5` proxy, for all but the hosts in a `NO_PROXY` list.
    Given {
        url: Url,
        except: Option<String>,
    },
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tls: Tls::default(),
            proxy: Proxy::default(),
            retry: Retry::default(),
            connect_timeout: Duration::from_secs(30),
            read_timeout: Duration::from_secs(300),
            unix_socket: None,
            log_target: module_path!(),
        }
    }
}

/// Clones share their connections, which belong to the Tokio runtime that opened them.
#[derive(Clone, Default)]
pub struct Client(Arc<Shared>);

#[derive(Default)]
struct Shared {
    options: Options,
    direct: OnceLock<Result<reqwest::Client>>,
    proxied: OnceLock<Result<reqwest::Client>>,
}

impl Client {
    /// Fails if a certificate or key cannot be used.
    pub fn new(options: Options) -> Result<Self> {
        options.tls.config()?;
        Ok(Self(Arc::new(Shared { options, ..Shared::default() })))
    }

    /// Any status is an answer: see [`Response::success`].
    pub async fn send(&self, request: Request) -> Result<Response> {
        self.send_with(|| std::future::ready(Ok(request.clone()))).await
    }

    /// Builds the request anew for each try, so that it can be signed or get a fresh token.
    pub async fn send_with<E, F>(
        &self,
        build: impl FnMut() -> F,
    ) -> std::result::Result<Response, E>
    where
        E: From<Error>,
        F: Future<Output = std::result::Result<Request, E>>,
    {
        self.persist(build, None).await
    }

    /// Writes a successful answer over the content of `file`, and leaves `Response::body` empty.
    pub async fn download(&self, request: Request, file: &File) -> Result<Response> {
        self.persist(|| std::future::ready(Ok(request.clone())), Some(file)).await
    }

    async fn persist<E, F>(
        &self,
        mut build: impl FnMut() -> F,
        file: Option<&File>,
    ) -> std::result::Result<Response, E>
    where
        E: From<Error>,
        F: Future<Output = std::result::Result<Request, E>>,
    {
        let (mut failures, mut was_repeated) = (0, false);
        loop {
            let request = build().await?;
            let outcome = self.try_once(request.clone(), file).await;
            let retry = request.retry.unwrap_or(self.0.options.retry);
            let verdict = judge(&request, &outcome);
            if verdict == Verdict::Final || failures >= retry.retries {
                return Ok(Response { was_repeated, ..outcome? });
            }
            was_repeated |= verdict == Verdict::Unsure;
            tokio::time::sleep(retry.wait(failures, &outcome)).await;
            failures += 1;
        }
    }

    async fn try_once(&self, mut request: Request, file: Option<&File>) -> Result<Response> {
        if let Some(mistake) = request.mistake.take() {
            return Err(mistake);
        }
        // A redirect's target is often a signed link, so messages name only what was asked for.
        let name = request.describe();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&request, &name, file).await?;
            match follow(&request, &response)? {
                Some(next) => request = next.secret_path(),
                None => return Ok(response),
            }
        }
        Err(Error::Redirect { request: name, reason: "there were too many in a row" })
    }

    async fn exchange(
        &self,
        request: &Request,
        name: &str,
        file: Option<&File>,
    ) -> Result<Response> {
        let failed = |error| self.failure(request, name, error);
        let mut builder = self
            .transport(&request.url)?
            .request(request.method.clone(), request.url.clone())
            .headers(request.headers.clone());
        if !request.body.is_empty() {
            builder = builder.body(request.body.clone());
        } else if matches!(request.method, Method::POST | Method::PUT | Method::PATCH)
            && !request.headers.contains_key("content-length")
        {
            builder = builder.header("content-length", 0);
        }
        if let Some(timeout) = request.timeout {
            builder = builder.timeout(timeout);
        }
        log::trace!(target: self.0.options.log_target, "{name}");
        let mut answer = builder.send().await.map_err(failed)?;

        let status = answer.status();
        log::debug!(target: self.0.options.log_target, "{name}: {status}");
        let file = file.filter(|_| status.is_success());
        let unsaved = |error: std::io::Error| Error::Save {
            request: name.to_owned(),
            reason: error.to_string(),
        };
        if let Some(mut file) = file {
            file.set_len(0).and_then(|()| file.rewind()).map_err(unsaved)?;
        }
        let too_large = || Error::TooLarge { request: name.to_owned(), limit: request.limit };
        if status.is_success() && answer.content_length().is_some_and(|size| size > request.limit) {
            return Err(too_large());
        }
        let (mut body, mut size) = (Vec::new(), 0);
        let total = answer.content_length();
        let ends_at_close = total.is_none() && !answer.headers().contains_key("transfer-encoding");
        while let Some(chunk) = match answer.chunk().await {
            // Some servers close TLS without saying so, which the peers accept too.
            Err(error) if ends_at_close && size > 0 && is_abrupt_close(&error) => None,
            chunk => chunk.map_err(failed)?,
        } {
            size += chunk.len() as u64;
            request.on_progress.iter().for_each(|tell| tell(size, total));
            if status.is_success() && size > request.limit {
                return Err(too_large());
            }
            match file {
                Some(mut file) => file.write_all(&chunk).map_err(unsaved)?,
                None => body.extend_from_slice(&chunk),
            }
            if !status.is_success() && size > FAILURE_LIMIT {
                break;
            }
        }
        if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            // A proxy's page may quote its login, which is not among the request's headers.
            body.clear();
        } else if status.is_client_error() || status.is_server_error() {
            body = without_credentials(&body, request);
        }
        Ok(Response {
            status,
            headers: std::mem::take(answer.headers_mut()),
            body: body.into(),
            url: request.url.clone(),
            was_repeated: false,
            request: name.to_owned(),
        })
    }

    /// A time-out names its limit.
    fn failure(&self, request: &Request, name: &str, error: reqwest::Error) -> Error {
        let Options { connect_timeout, read_timeout, .. } = self.0.options;
        let reason = |limit: Duration| {
            format!("timed out (the limit is {:?})", limit.min(request.timeout.unwrap_or(limit)))
        };
        match (error.is_timeout(), error.is_connect()) {
            (true, true) => {
                Error::Connect { request: name.into(), reason: reason(connect_timeout) }
            }
            (true, false) => {
                Error::Interrupted { request: name.into(), reason: reason(read_timeout) }
            }
            (false, _) => Error::transport(name, error),
        }
    }

    fn transport(&self, url: &Url) -> Result<&reqwest::Client> {
        let Shared { options, direct, proxied } = &*self.0;
        let (cell, proxy) = match &options.proxy {
            Proxy::Environment if is_loopback(url) => (direct, &Proxy::Direct),
            proxy => (proxied, proxy),
        };
        cell.get_or_init(|| build(options, proxy)).as_ref().map_err(Error::clone)
    }
}

fn is_abrupt_close(error: &dyn std::error::Error) -> bool {
    std::iter::successors(error.source(), |cause| cause.source())
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == std::io::ErrorKind::UnexpectedEof)
}

fn build(options: &Options, proxy: &Proxy) -> Result<reqwest::Client> {
    let unusable = |error| Error::transport("cannot set up the HTTP client", error);
    let mut builder = reqwest::Client::builder()
        .tls_backend_preconfigured(options.tls.config()?)
        .user_agent(user_agent())
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(options.connect_timeout)
        .read_timeout(options.read_timeout);
    builder = match proxy {
        Proxy::Environment => builder,
        Proxy::Direct => builder.no_proxy(),
        Proxy::Given { url, except } => {
            let except = except.as_deref().and_then(reqwest::NoProxy::from_string);
            builder.proxy(reqwest::Proxy::all(url.clone()).map_err(unusable)?.no_proxy(except))
        }
    };
    if let Some(socket) = &options.unix_socket {
        builder = builder.unix_socket(socket.clone());
    }
    builder.build().map_err(unusable)
}

fn user_agent() -> String {
    let setting = |name| {
        let text = std::env::var(name).ok()?.replace(char::is_control, " ");
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    };
    let ours = || concat!("terrane/", env!("CARGO_PKG_VERSION")).to_owned();
    let agent = setting("OPENTOFU_USER_AGENT").unwrap_or_else(ours);
    match setting("TF_APPEND_USER_AGENT") {
        Some(more) => format!("{agent} {more}"),
        None => agent,
    }
}
