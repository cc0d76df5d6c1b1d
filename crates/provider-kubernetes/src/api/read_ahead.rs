//! Refreshes many objects of one collection from its listing. A page of 500 costs the server about
//! as much as ten single reads.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;
use terrane_net::{Request, Retry, Url};
use tokio::sync::Mutex;

use super::{Api, ApiResult, Objects, found};

/// The single reads that earn one more page, so that a few objects among very many cost little.
const READS_PER_PAGE: usize = 16;
const PAGE_BYTES: u64 = 16 << 20;
const FRESH_FOR: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct ReadAhead {
    listings: Mutex<HashMap<Url, Arc<Mutex<Listing>>>>,
    /// No listing is believed once this provider has changed anything.
    pub has_written: AtomicBool,
}

#[derive(Default)]
struct Listing {
    /// Each serves one read.
    unread: HashMap<String, Box<RawValue>>,
    kind: String,
    single_reads: usize,
    began: Option<Instant>,
    next_page: String,
    is_over: bool,
}

#[derive(Deserialize)]
struct Page {
    kind: String,
    metadata: Metadata,
    items: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    r#continue: String,
}

impl Objects<'_> {
    /// Like [`Self::get`], for a refresh. What no listing shows is asked for by name, so an object
    /// is still gone only by its own 404, and a user who may not list loses nothing.
    pub async fn refresh(&self, name: &str) -> ApiResult<Option<Json>> {
        found(self.read(name).await)
    }

    /// For a kind that can come and go. Discovery may list it while the server that answers does
    /// not serve it, and then says "not found" of the path.
    pub async fn refresh_if_served(&self, name: &str) -> ApiResult<Option<Json>> {
        match self.read(name).await {
            Err(error) if !error.names_object => Err(error),
            outcome => found(outcome),
        }
    }

    async fn read(&self, name: &str) -> ApiResult<Json> {
        let ahead = &self.api.read_ahead;
        // Secrets that nobody asked for are not fetched.
        if self.plural != "secrets" && !ahead.has_written.load(Ordering::Relaxed) {
            let url = self.url(&[])?;
            let listing = ahead.listings.lock().await.entry(url.clone()).or_default().clone();
            if let Some(mut object) = listing.lock().await.take(self.api, url, name).await {
                object["apiVersion"] = self.api_version.into();
                return Ok(object);
            }
        }
        self.api.json(Request::get(self.url(&[name])?)).await
    }
}

impl Listing {
    async fn take(&mut self, api: &Api, url: Url, name: &str) -> Option<Json> {
        if self.began.is_some_and(|began| began.elapsed() > FRESH_FOR) {
            *self = Self::default();
        }
        if !self.is_over && !self.unread.contains_key(name) {
            self.single_reads += 1;
            if self.single_reads > READS_PER_PAGE {
                self.single_reads = 0;
                self.is_over =
                    self.turn_page(api, url).await.is_none() || self.next_page.is_empty();
            }
        }
        let mut object: Json = serde_json::from_str(self.unread.remove(name)?.get()).ok()?;
        object["kind"] = self.kind.as_str().into();
        Some(object)
    }

    async fn turn_page(&mut self, api: &Api, url: Url) -> Option<()> {
        self.began.get_or_insert_with(Instant::now);
        let request = Request::get(url).query("limit", "500").query("continue", &self.next_page);
        let response = api.send_limited(request.retry(Retry::NEVER), PAGE_BYTES).await.ok()?;
        let page: Page = response.json().ok()?;
        self.kind = page.kind.strip_suffix("List")?.to_owned();
        self.next_page = page.metadata.r#continue;
        for text in page.items {
            self.unread.insert(serde_json::from_str::<Item>(text.get()).ok()?.metadata.name, text);
        }
        Some(())
    }
}
