//! Waiting, within a time limit and until the user interrupts.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result};

/// Most things are ready soon, so a wait begins with this pause and doubles it.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a request that changes something may go on after its time is up. Dropping it at once
/// could lose an object that is being created.
const GRACE: Duration = Duration::from_secs(30);
/// Keeps the clock's arithmetic from overflowing.
const LONGEST_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// What one look at a slow operation found.
pub enum Progress<T> {
    Done(T),
    /// How things stand, for the message if time runs out.
    Pending(String),
}

/// When an operation must end.
#[derive(Clone)]
pub struct Deadline {
    end: Instant,
    limit: Duration,
    stop: CancellationToken,
}

impl Deadline {
    pub(crate) fn new(limit: Duration, stop: CancellationToken) -> Self {
        let end = Instant::now() + limit.min(LONGEST_LIMIT);
        Self { end, limit, stop }
    }

    /// Fails if time runs out or the user interrupts.
    pub async fn sleep(&self, pause: Duration) -> Result<()> {
        self.bound(sleep(pause)).await
    }

    /// Looks until it is done. [Transient](Error::is_transient) errors do not end the wait. `what`
    /// follows "while waiting for".
    pub async fn wait_for<T, F>(&self, what: &str, mut look: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<Progress<T>>>,
    {
        let (mut pause, mut last) = (FIRST_PAUSE, String::new());
        let ended = loop {
            last = match self.bound(look()).await {
                Ok(Ok(Progress::Done(done))) => return Ok(done),
                Ok(Ok(Progress::Pending(status))) => status,
                Ok(Err(error)) if error.is_transient() => error.to_string(),
                Ok(Err(error)) => return Err(error),
                Err(ended) => break ended,
            };
            if let Err(ended) = self.sleep(pause).await {
                break ended;
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        };
        let last = if last.is_empty() { last } else { format!(" Last seen: {last}") };
        let ended = ended.to_string();
        Err(Error::new(format!("{} while waiting for {what}.{last}", ended.trim_end_matches('.'))))
    }

    /// Tries again after each error that `is_passing` accepts, such as a conflict with another writer.
    pub async fn retry<T, F>(
        &self,
        is_passing: impl Fn(&Error) -> bool,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut pause = FIRST_PAUSE;
        loop {
            match attempt().await {
                Err(error) if is_passing(&error) => {
                    self.sleep(pause).await.map_err(|end| error.and(end))?
                }
                outcome => return outcome,
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Drops `work` as soon as time runs out or the user interrupts.
    pub async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.bound_after(Duration::ZERO, work).await
    }

    /// Like [`Self::bound`], for work with effects, which should end by itself at its next wait.
    pub(crate) async fn bound_gently<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.bound_after(GRACE, work).await
    }

    async fn bound_after<T>(&self, grace: Duration, work: impl Future<Output = T>) -> Result<T> {
        let ended = async {
            let reason = tokio::select! {
                () = self.stop.cancelled() => "The run was interrupted.".to_owned(),
                () = sleep_until(self.end) => {
                    let limit = jiff::SignedDuration::try_from(self.limit).unwrap_or_default();
                    format!("The time limit of {limit:#} ran out.")
                }
            };
            if grace.is_zero() {
                return reason;
            }
            sleep(grace).await;
            format!("{reason} The API had not answered, and may still carry out the request.")
        };
        tokio::select! {
            biased;
            done = work => Ok(done),
            reason = ended => Err(Error::new(reason)),
        }
    }
}
