//! Failures, and what the clouds' answers say of them.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use terrane_net::{Response, StatusCode, printable};

pub type Result<T> = std::result::Result<T, Error>;

/// How much of a server's explanation is shown.
const MESSAGE_CHARS: usize = 600;

/// What AWS answers, with a status that does not say so, when it is only busy.
const BUSY_CODES: [&str; 7] = [
    "ConditionalRequestConflict",
    "OperationAborted",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestTimeout",
    "Throttling",
    "ThrottlingException",
];

/// The message is part of a sentence, and holds no credential.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    /// Whether another attempt may do better.
    pub is_transient: bool,
    /// The least wait before it.
    pub pause: Duration,
}

impl Error {
    pub fn refused(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_transient: false, pause: Duration::ZERO }
    }

    /// Says what was being done.
    pub fn during(self, what: impl std::fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }
}

impl From<terrane_net::Error> for Error {
    fn from(error: terrane_net::Error) -> Self {
        use terrane_net::Error::{Connect, Interrupted, Status};
        let is_transient = match &error {
            Connect { .. } | Interrupted { .. } => true,
            Status { status: StatusCode::NOT_IMPLEMENTED, .. } => false,
            Status { status, .. } => {
                status.is_server_error() || matches!(status.as_u16(), 408 | 429)
            }
            _ => false,
        };
        Self { message: error.to_string(), is_transient, pause: error.pause() }
    }
}

impl From<reqsign_core::Error> for Error {
    fn from(error: reqsign_core::Error) -> Self {
        let cause = std::error::Error::source(&error);
        // Other causes are parsers' errors, which quote what they read.
        let cause = cause.and_then(|cause| cause.downcast_ref::<reqsign_core::Error>());
        let details = error.context().iter().cloned().chain(cause.map(ToString::to_string));
        let message = details.fold(error.to_string(), |message, it| format!("{message}; {it}"));
        Self { is_transient: error.is_retryable(), ..Self::refused(printable(&message)) }
    }
}

/// Fails unless the status is 2xx, with the server's own explanation.
pub fn accepted(response: Response) -> Result<Response> {
    if response.status.is_success() {
        return Ok(response);
    }
    let (mut error, explanation) = (Error::from(response.error()), Explanation::of(&response));
    error.is_transient |= is_busy(&response);
    for part in [explanation.code, explanation.message] {
        let line = part.lines().next().unwrap_or_default().trim().trim_end_matches('.');
        if !line.is_empty() {
            error.message.push_str(": ");
            error.message.extend(printable(line).chars().take(MESSAGE_CHARS));
        }
    }
    Err(error)
}

/// The name of a failure, such as `NoSuchKey`. Empty if the answer gives none.
pub fn error_code(response: &Response) -> String {
    if response.status.is_success() { String::new() } else { Explanation::of(response).code }
}

pub(crate) fn is_busy(response: &Response) -> bool {
    BUSY_CODES.contains(&error_code(response).as_str())
}

pub fn xml<T: DeserializeOwned>(response: &Response) -> Result<T> {
    quick_xml::de::from_reader(&response.body[..])
        .map_err(|_| response.malformed("it is not the XML document that was asked for").into())
}

/// Only these two fields are read. Others repeat the signed request, session token included.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Explanation {
    code: String,
    message: String,
    error: Option<Box<Explanation>>,
}

impl Explanation {
    fn of(response: &Response) -> Self {
        if let Some(code) = response.header("x-ms-error-code").filter(|_| response.body.is_empty())
        {
            return Self { code: code.to_owned(), ..Self::default() };
        }
        let Ok(json) = response.json::<Value>() else {
            let outer: Self = xml(response).unwrap_or_default();
            return match outer.error {
                Some(inner) => *inner,
                None => outer,
            };
        };
        let text = |places: &[&str]| {
            places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or_default()
        };
        let code = text(&["/__type", "/error/status", "/error/code", "/error"]);
        let message =
            text(&["/message", "/Message", "/error/message", "/error_description", "/errors/0"]);
        let code = code.rsplit('#').next().unwrap_or(code).to_owned();
        Self { code, message: message.to_owned(), error: None }
    }
}
