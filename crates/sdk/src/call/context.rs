//! What surrounds one request to a type.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use terrane_provider::{Deferral, Problem, Reply};
use tokio_util::sync::CancellationToken;

use crate::{Deadline, Error, Result, Schema};

/// How far the provider is configured.
pub(crate) enum Configured<A> {
    NotYet,
    /// Its configuration depends on something that does not exist yet.
    Unknown,
    Ready(Arc<A>),
}

pub(crate) type Locks = Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>>;

pub struct Context<A> {
    pub type_name: String,
    pub schema: Arc<Schema>,
    /// Whether the caller would put the object off after a [deferring](Error::deferring) error.
    pub can_defer: bool,
    pub(crate) api: Arc<Configured<A>>,
    pub(crate) stop: CancellationToken,
    pub(crate) locks: Locks,
    pub(crate) problems: Mutex<Vec<Problem>>,
}

impl<A> Context<A> {
    /// The configured provider.
    pub fn api(&self) -> Result<&Arc<A>> {
        match &*self.api {
            Configured::Ready(api) => Ok(api),
            Configured::NotYet => Err(Error::new("The provider has not been configured.")),
            Configured::Unknown => Err(Error::new(
                "The provider's configuration depends on values that are known only after apply. \
                 Create what it depends on first, with -target, or add a depends_on.",
            )
            .deferring(Deferral::ProviderConfigUnknown)),
        }
    }

    /// Whether the provider's configuration is unknown. If so and the caller can defer, this defers.
    pub(crate) fn is_unconfigured(&self) -> Result<bool> {
        match *self.api {
            Configured::Unknown if self.can_defer => self.api().map(|_| true),
            Configured::Unknown => Ok(true),
            _ => Ok(false),
        }
    }

    pub fn deadline(&self, limit: Duration) -> Deadline {
        Deadline::new(limit, self.stop.clone())
    }

    pub fn warn(&self, title: impl Into<String>, detail: impl Into<String>) {
        self.report(Problem::warning(title, detail));
    }

    /// Adds a problem to the reply, beside whatever the handler returns.
    pub fn report(&self, problem: Problem) {
        self.problems.lock().push(problem);
    }

    /// Reports an error and lets the handler return an object all the same. `verb` follows "Cannot".
    pub fn fail(&self, verb: &str, error: Error) {
        let title = format!("Cannot {verb} {}", self.type_name);
        self.problems.lock().extend(error.into_problems(&title, &self.schema.table));
    }

    /// Runs a handler, and answers with all that it reported.
    pub(crate) async fn reply<T>(
        &self,
        verb: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Reply<T> {
        let value = guarded(work).await.map_err(|error| self.fail(verb, error)).ok();
        Reply { value, problems: std::mem::take(&mut self.problems.lock()) }
    }
}

/// Turns a panic into an error.
pub(crate) async fn guarded<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
}

pub(crate) fn guarded_now<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

fn panicked(panic: &(dyn std::any::Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::new(format!(
        "The provider has a bug, which its authors should hear of. It panicked: {text}"
    ))
}
