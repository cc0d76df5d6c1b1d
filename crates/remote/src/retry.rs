//! Trying again after a [`Fault::Transient`].

use terrane_backend::{Action, StoreError};
use terrane_net::{Error, Retry, StatusCode};

use crate::{Fault, Patience};

/// Awaits `$step` until it succeeds, fails for good, or has used up its retries. A function could
/// not both lend a slot to each attempt and stay `Send`.
macro_rules! patiently {
    ($patience:expr, $step:expr) => {{
        let mut retries = $crate::retry::Retries::new($patience);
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
        let is_due =
            matches!(fault, Some(Fault::Transient(_))) && self.failures < self.policy.retries;
        if is_due {
            tokio::time::sleep(self.policy.backoff(self.failures)).await;
            self.failures += 1;
        }
        is_due
    }
}

impl Fault {
    /// Classifies a server's answer by its status alone.
    pub fn of_status(status: StatusCode, reason: String) -> Self {
        match status.as_u16() {
            408 | 429 | 500 | 502.. => Self::Transient(reason),
            _ => Self::Refused(reason),
        }
    }

    /// Adds what the server gave as its reason.
    pub(crate) fn explained(mut self, reason: &str) -> Self {
        if let (Self::Transient(text) | Self::Refused(text), false) = (&mut self, reason.is_empty())
        {
            *text = format!("{text}. {reason}");
        }
        self
    }

    pub(crate) fn about(self, action: Action, location: String) -> StoreError {
        match (self, action) {
            (Self::Locked(holder), Action::Write) => StoreError::LockLost(holder),
            (Self::Locked(holder), Action::Unlock) => StoreError::OtherLock(holder),
            (Self::Locked(holder), _) => StoreError::Locked { holder, outlives_run: true },
            (Self::Conflict, _) => StoreError::Changed(location),
            (Self::Transient(reason) | Self::Refused(reason), _) => {
                let reason = format!("{}.", reason.trim_end_matches('.'));
                StoreError::Server { action, location, reason }
            }
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Connect { .. } | Error::Interrupted { .. } => Self::Transient(error.to_string()),
            Error::Status { status, .. } => Self::of_status(status, error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}
