//! When to try again, and how long to wait first.

use std::time::Duration;

use http::StatusCode;

use crate::{Error, Request, Response, Result};

/// The longest `Retry-After` that is waited for in full.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// Tries after the first.
    pub retries: u32,
    pub min_wait: Duration,
    pub max_wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self::times(4)
    }
}

impl Retry {
    pub const NEVER: Self = Self::times(0);

    pub const fn times(retries: u32) -> Self {
        Self { retries, min_wait: Duration::from_millis(200), max_wait: Duration::from_secs(20) }
    }

    /// The wait after `failures` earlier ones. It doubles each time, and is drawn at random so that
    /// clients which failed together do not return together.
    pub fn backoff(&self, failures: u32) -> Duration {
        let least = self.min_wait.saturating_mul(1 << failures.min(20));
        least.saturating_add(least.mul_f64(fastrand::f64() / 2.0)).min(self.max_wait)
    }

    pub(crate) fn wait(&self, failures: u32, outcome: &Result<Response>) -> Duration {
        self.backoff(failures).max(outcome.as_ref().map(asked_pause).unwrap_or_default())
    }
}

#[derive(PartialEq)]
pub(crate) enum Verdict {
    Final,
    /// The server did nothing.
    NotDone,
    /// The server may or may not have acted.
    Unsure,
}

pub(crate) fn judge(request: &Request, outcome: &Result<Response>) -> Verdict {
    let unsure = if request.is_repeatable { Verdict::Unsure } else { Verdict::Final };
    match outcome {
        Err(Error::Connect { .. }) => Verdict::NotDone,
        Err(Error::Interrupted { .. }) => unsure,
        Err(_) => Verdict::Final,
        Ok(response) => match response.status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => Verdict::NotDone,
            StatusCode::NOT_IMPLEMENTED => Verdict::Final,
            status if status.is_server_error() => unsure,
            _ if request.retry_if.is_some_and(|retry_if| retry_if(response)) => Verdict::NotDone,
            _ => Verdict::Final,
        },
    }
}

/// How long the server wants to be left alone.
pub(crate) fn asked_pause(response: &Response) -> Duration {
    retry_after(response).unwrap_or_default().min(MAX_RETRY_AFTER)
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.header("retry-after")?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    jiff::Timestamp::now().duration_until(time).try_into().ok()
}
