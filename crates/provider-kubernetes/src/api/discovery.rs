//! Which kinds the server serves, and under what names.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use terrane_net::Request;
use tokio::sync::Mutex;

use super::{Api, ApiResult, Objects, found, root};

#[derive(Debug)]
pub struct Kind {
    pub api_version: String,
    pub name: String,
    pub plural: String,
    pub is_namespaced: bool,
}

/// By API version and name. That a kind is absent is not remembered: it may be defined any moment.
pub(super) type Kinds = Mutex<BTreeMap<(String, String), Arc<Kind>>>;

#[derive(Deserialize)]
struct Listing {
    resources: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    kind: String,
    namespaced: bool,
}

impl Api {
    /// `None` if the server does not serve that kind in that version.
    pub async fn kind(&self, api_version: &str, name: &str) -> ApiResult<Option<Arc<Kind>>> {
        let key = (api_version.to_owned(), name.to_owned());
        let mut kinds = self.kinds.lock().await;
        if !kinds.contains_key(&key) {
            let request = Request::get(self.url(root(api_version))?);
            let listing: Option<Listing> = found(self.json(request).await)?;
            let entries = listing.and_then(|listing| listing.resources).unwrap_or_default();
            for entry in entries.into_iter().filter(|entry| !entry.name.contains('/')) {
                let kind = Kind {
                    api_version: api_version.to_owned(),
                    name: entry.kind.clone(),
                    plural: entry.name,
                    is_namespaced: entry.namespaced,
                };
                kinds.insert((api_version.to_owned(), entry.kind), Arc::new(kind));
            }
        }
        Ok(kinds.get(&key).cloned())
    }
}

impl Kind {
    /// The namespace is `default` if empty, and ignored if the kind has none.
    pub fn objects<'a>(&'a self, api: &'a Api, namespace: &'a str) -> Objects<'a> {
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        api.objects(&self.api_version, &self.plural, self.is_namespaced.then_some(namespace))
    }
}
