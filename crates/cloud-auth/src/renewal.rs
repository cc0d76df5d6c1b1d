//! Keeping a credential for as long as it is good.

use std::time::{Duration, SystemTime};

use terrane_net::{Client, Request, Response};
use tokio::sync::Mutex;

use crate::Result;

/// Covers a slow upload, and a clock that is a little behind.
const MARGIN: Duration = Duration::from_secs(180);

pub(crate) struct Expiring<T> {
    pub value: T,
    pub expires: Option<SystemTime>,
}

impl<T> Expiring<T> {
    pub fn never(value: T) -> Self {
        Self { value, expires: None }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Expiring<U> {
        Expiring { value: change(self.value), expires: self.expires }
    }

    fn outlasts(&self, time: Duration) -> bool {
        self.expires.is_none_or(|expires| SystemTime::now() + time < expires)
    }
}

pub(crate) struct Renewed<T>(Mutex<Option<Expiring<T>>>);

impl<T> Default for Renewed<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Renewed<T> {
    /// `fetch` is awaited only if there is no credential, or it is about to expire.
    pub async fn get(&self, fetch: impl Future<Output = Result<Expiring<T>>>) -> Result<T> {
        let mut held = self.0.lock().await;
        if let Some(old) = held.as_ref().filter(|old| old.outlasts(MARGIN)) {
            return Ok(old.value.clone());
        }
        match (fetch.await, held.as_ref()) {
            (Ok(new), _) => Ok(held.insert(new).value.clone()),
            (Err(_), Some(old)) if old.outlasts(Duration::ZERO) => Ok(old.value.clone()),
            (Err(error), _) => Err(error),
        }
    }

    /// Sends a request, and once more with a new credential if the server rejects the present one.
    pub async fn send<F: Future<Output = Result<Request>>>(
        &self,
        client: &Client,
        authorized: impl Fn() -> F,
        is_rejected: fn(&Response) -> bool,
    ) -> Result<Response> {
        let response = client.send_with(&authorized).await?;
        if !is_rejected(&response) {
            return Ok(response);
        }
        self.0.lock().await.take();
        client.send_with(authorized).await
    }
}
