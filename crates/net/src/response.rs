//! An answer that has been read to its end.

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use url::Url;

use crate::retry::asked_pause;
use crate::{Error, Result};

const EXCERPT_CHARS: usize = 500;

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Where the answer came from, after redirects.
    pub url: Url,
    /// Whether an earlier try may have taken effect. A conditional write that is then refused may
    /// have lost to itself.
    pub was_repeated: bool,
    pub(crate) request: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Fails unless the status is 2xx.
    pub fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.error()) }
    }

    /// Like [`Self::success`], but 404 gives `None`.
    pub fn found(self) -> Result<Option<Self>> {
        if self.status == StatusCode::NOT_FOUND { Ok(None) } else { self.success().map(Some) }
    }

    /// The status as an error.
    pub fn error(&self) -> Error {
        Error::Status {
            request: self.request.clone(),
            status: self.status,
            pause: asked_pause(self),
        }
    }

    pub fn malformed(&self, reason: impl Into<String>) -> Error {
        Error::Malformed { request: self.request.clone(), reason: reason.into() }
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        let text = self.body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&self.body);
        serde_json::from_slice(text).map_err(|error| {
            let message = error.to_string();
            // The other messages about data quote the value, which may be a token.
            if error.is_data() && !message.starts_with("missing field") {
                let (line, column) = (error.line(), error.column());
                self.malformed(format!("unexpected JSON value at line {line} column {column}"))
            } else {
                self.malformed(format!("invalid JSON: {message}"))
            }
        })
    }

    /// The start of the body, fit for a terminal.
    pub fn excerpt(&self) -> String {
        let start = &self.body[..self.body.len().min(EXCERPT_CHARS * 4)];
        let shown = printable(String::from_utf8_lossy(start).trim());
        // A cut inside `\r\n` would leave a bare return, and what follows would overwrite the line.
        shown.chars().take(EXCERPT_CHARS).collect::<String>().trim_end().to_owned()
    }
}

/// A server's text, with the control characters that could steer a terminal spelt out.
pub fn printable(text: &str) -> String {
    terrane_value::inert(text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_does_not_end_in_half_a_line_end() {
        let line = "a".repeat(EXCERPT_CHARS - 1);
        let response = Response {
            status: StatusCode::BAD_GATEWAY,
            headers: HeaderMap::new(),
            body: format!("{line}\r\nb").into(),
            url: "http://localhost/".parse().unwrap(),
            was_repeated: false,
            request: String::new(),
        };
        assert_eq!(response.excerpt(), line);
    }
}
