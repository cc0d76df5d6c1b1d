//! Failures, in words that are safe to show: no header, body, password or query value is in them.

use std::time::Duration;

use http::StatusCode;

pub type Result<T> = std::result::Result<T, Error>;

/// Each `request` is a method and a redacted URL.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A URL, header, certificate or proxy that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// Nothing was sent.
    #[error("{request}: cannot connect: {reason}")]
    Connect { request: String, reason: String },
    #[error("{request}: the secure connection failed: {reason}")]
    Tls { request: String, reason: String },
    /// The connection dropped or stalled, and the server may have acted.
    #[error("{request}: {reason}")]
    Interrupted { request: String, reason: String },
    /// `pause` is what its `Retry-After` asks for, if anything.
    #[error("{request}: the server answered {status}")]
    Status { request: String, status: StatusCode, pause: Duration },
    #[error("{request}: the answer is larger than the limit of {limit} bytes")]
    TooLarge { request: String, limit: u64 },
    #[error("{request}: the answer is not what was expected: {reason}")]
    Malformed { request: String, reason: String },
    #[error("{request}: the redirect was not followed, because {reason}")]
    Redirect { request: String, reason: &'static str },
    #[error("{request}: cannot save the answer: {reason}")]
    Save { request: String, reason: String },
    #[error("the server's listing never reaches a last page")]
    EndlessPages,
}

impl Error {
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Status { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// The least wait before another attempt.
    pub fn pause(&self) -> Duration {
        match self {
            Self::Status { pause, .. } => *pause,
            _ => Duration::ZERO,
        }
    }

    pub(crate) fn transport(request: &str, error: reqwest::Error) -> Self {
        let (request, error) = (request.to_owned(), error.without_url());
        let mut cause: &(dyn std::error::Error + 'static) = &error;
        while let Some(deeper) = deeper(cause) {
            cause = deeper;
        }
        let reason = cause.to_string();
        if cause.downcast_ref()
            == Some(&rustls::Error::from(rustls::CertificateError::UnknownIssuer))
        {
            let reason = "the server's certificate is not from an authority that is trusted".into();
            Self::Tls { request, reason }
        } else if cause.is::<rustls::Error>() {
            Self::Tls { request, reason }
        } else if error.is_builder() {
            Self::Invalid(format!("{request}: {reason}"))
        } else if error.is_connect() {
            Self::Connect { request, reason }
        } else {
            Self::Interrupted { request, reason }
        }
    }
}

/// An I/O error's `source` skips the error that it wraps.
fn deeper<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> Option<&'a (dyn std::error::Error + 'static)> {
    match error.downcast_ref::<std::io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
