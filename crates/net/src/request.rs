//! A request as plain data, which can be signed and sent again.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use crate::{Error, Response, Retry, Secret, encode, redact};

/// The most bytes of an answer that are read, unless the request names a limit.
pub const DEFAULT_LIMIT: u64 = 32 << 20;

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub(crate) limit: u64,
    pub(crate) timeout: Option<Duration>,
    pub(crate) retry: Option<Retry>,
    pub(crate) retry_if: Option<fn(&Response) -> bool>,
    pub(crate) is_repeatable: bool,
    pub(crate) follows_redirects: bool,
    pub(crate) has_secret_path: bool,
    pub(crate) on_progress: Option<Arc<Progress>>,
    /// The first mistake in building, reported on sending.
    pub(crate) mistake: Option<Error>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            is_repeatable: method.is_idempotent(),
            method,
            url,
            headers: HeaderMap::new(),
            body: Bytes::new(),
            limit: DEFAULT_LIMIT,
            timeout: None,
            retry: None,
            retry_if: None,
            follows_redirects: true,
            has_secret_path: false,
            on_progress: None,
            mistake: None,
        }
    }

    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn put(url: Url) -> Self {
        Self::new(Method::PUT, url)
    }

    pub fn post(url: Url) -> Self {
        Self::new(Method::POST, url)
    }

    pub fn delete(url: Url) -> Self {
        Self::new(Method::DELETE, url)
    }

    /// Adds a parameter. A space becomes `%20`, as request signatures expect.
    pub fn query(mut self, name: &str, value: impl AsRef<str>) -> Self {
        let before = self.url.query().map(|query| format!("{query}&")).unwrap_or_default();
        let query = format!("{before}{}={}", encode(name), encode(value.as_ref()));
        self.url.set_query(Some(&query));
        self
    }

    /// Sets a header, in place of any of that name.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let name = name.as_ref();
        match (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_ref())) {
            (Ok(name), Ok(mut value)) => {
                value.set_sensitive(true);
                self.headers.insert(name, value);
                self
            }
            (Err(_), _) => self.mistaken(format!("{name:?} is not a valid header name")),
            (_, Err(_)) => self.mistaken(format!(
                "the value of the {name} header holds a line break or another control character"
            )),
        }
    }

    pub fn bearer(self, token: &Secret) -> Self {
        self.header("authorization", format!("Bearer {}", token.expose()))
    }

    pub fn basic(self, user: &str, password: &Secret) -> Self {
        let pair = BASE64_STANDARD.encode(format!("{user}:{}", password.expose()));
        self.header("authorization", format!("Basic {pair}"))
    }

    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self
    }

    pub fn json(self, body: &impl serde::Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) => self.header("content-type", "application/json").body(body),
            Err(error) => self.mistaken(format!("cannot write the request: {error}")),
        }
    }

    pub fn form<'a>(self, fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let body =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.header("content-type", FORM).body(body)
    }

    /// The most bytes of the answer to accept.
    pub fn limit(mut self, bytes: u64) -> Self {
        self.limit = bytes;
        self
    }

    /// A limit on each whole try, besides the client's limit on silence.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Overrides the client's policy.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Also tries again after these answers, for services that throttle with other statuses.
    pub fn retry_if(mut self, is_passing: fn(&Response) -> bool) -> Self {
        self.retry_if = Some(is_passing);
        self
    }

    /// Says that sending this twice does no harm, as is assumed of GET, HEAD, PUT and DELETE. Other
    /// methods are sent again only where the server cannot have acted.
    pub fn repeatable(mut self) -> Self {
        self.is_repeatable = true;
        self
    }

    /// Returns a redirect as the answer.
    pub fn no_redirects(mut self) -> Self {
        self.follows_redirects = false;
        self
    }

    /// Keeps the path out of messages, for a link that is itself the credential.
    pub fn secret_path(mut self) -> Self {
        self.has_secret_path = true;
        self
    }

    /// Is told how many bytes of the answer have come, and its size if the server gave one.
    pub fn on_progress(mut self, tell: Box<Progress>) -> Self {
        self.on_progress = Some(tell.into());
        self
    }

    fn mistaken(mut self, message: String) -> Self {
        self.mistake.get_or_insert(Error::Invalid(message));
        self
    }

    pub(crate) fn describe(&self) -> String {
        if self.has_secret_path {
            format!("{} {}/...", self.method, self.url.origin().ascii_serialization())
        } else {
            format!("{} {}", self.method, redact(&self.url))
        }
    }
}
