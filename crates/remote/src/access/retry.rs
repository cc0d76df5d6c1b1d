//! Trying again after a [`Fault::Transient`].

use std::time::Duration;

use terrane_backend::{Action, StoreError};
use terrane_net::{Error, Retry};

use crate::{Fault, Patience};

/// Awaits `$step` until it succeeds, fails for good, or has used up its retries. A function could
/// not both lend a slot to each attempt and stay `Send`.
macro_rules! patiently {
    ($patience:expr, $step:expr) => {{
        let mut retries = $crate::access::retry::Retries::new($patience);
        loop {
            let result = $step.await;
            if !retries.follow(result.as_ref().err()).await {
                break result;
            }
        }
    }};
}
pub(crate) use patiently;

pub(crate) struct Retries {
    policy: Retry,
    failures: u32,
}

impl Retries {
    pub fn new(Patience { retries, first_pause, longest_pause }: Patience) -> Self {
        let policy = Retry { retries, min_wait: first_pause, max_wait: longest_pause };
        Self { policy, failures: 0 }
    }

    /// Says whether another attempt is due, after pausing for it.
    pub async fn follow(&mut self, fault: Option<&Fault>) -> bool {
        let Some(Fault::Transient { pause, .. }) = fault else { return false };
        let is_due = self.failures < self.policy.retries;
        if is_due {
            tokio::time::sleep(self.policy.backoff(self.failures).max(*pause)).await;
            self.failures += 1;
        }
        is_due
    }
}

impl Fault {
    pub fn transient(reason: impl Into<String>) -> Self {
        Self::Transient { reason: reason.into(), pause: Duration::ZERO }
    }

    /// Adds what the server gave as its reason.
    pub(crate) fn explained(mut self, reason: &str) -> Self {
        if let (Self::Transient { reason: text, .. } | Self::Refused(text), false) =
            (&mut self, reason.is_empty())
        {
            *text = format!("{}. {reason}", text.trim_end_matches('.'));
        }
        self
    }

    pub(crate) fn about(self, action: Action, location: String) -> StoreError {
        match (self, action) {
            (Self::Locked(holder), Action::Write) => StoreError::LockLost(holder),
            (Self::Locked(holder), Action::Unlock) => StoreError::OtherLock(holder),
            (Self::Locked(holder), _) => StoreError::Locked { holder, outlives_run: true },
            (Self::Conflict, _) => StoreError::Changed(location),
            (Self::Transient { reason, .. } | Self::Refused(reason), _) => {
                let reason = format!("{}.", reason.trim_end_matches('.'));
                StoreError::Server { action, location, reason }
            }
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let is_transient = match &error {
            Error::Connect { .. } | Error::Interrupted { .. } => true,
            Error::Status { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..),
            _ => false,
        };
        let (reason, pause) = (error.to_string(), error.pause());
        if is_transient { Self::Transient { reason, pause } } else { Self::Refused(reason) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_attempt_comes_sooner_than_the_server_asked() {
        let (status, pause) =
            (terrane_net::StatusCode::TOO_MANY_REQUESTS, Duration::from_millis(50));
        let fault = Error::Status { request: String::new(), status, pause }.into();
        let hasty =
            Patience { retries: 1, first_pause: Duration::ZERO, longest_pause: Duration::ZERO };
        let (mut retries, start) = (Retries::new(hasty), std::time::Instant::now());
        assert!(retries.follow(Some(&fault)).await);
        assert!(start.elapsed() >= pause);
        assert!(!retries.follow(Some(&fault)).await);
    }
}
