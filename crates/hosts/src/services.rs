//! Service discovery: from a host's name to the URL of each protocol that it speaks.

use std::sync::Arc;

use serde_json::Value;
use terrane_net::Url;

use crate::{Error, Host, Hosts, Result};

const DOCUMENT: &str = "/.well-known/terraform.json";
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

/// By identifier, such as `modules.v1`. Most values are URLs.
pub type ServiceTable = serde_json::Map<String, Value>;

#[derive(Debug)]
pub struct Services {
    host: Host,
    /// Where the table came from, after redirects.
    base: Url,
    table: ServiceTable,
}

impl Services {
    pub fn raw(&self, service: &str) -> Option<&Value> {
        self.table.get(service)
    }

    pub fn url(&self, service: &str) -> Result<Url> {
        let missing = || Error::NotOffered { host: self.host.clone(), service: service.into() };
        self.resolve(self.raw(service).and_then(Value::as_str).ok_or_else(missing)?)
    }

    /// Reads a URL from the table, which may be relative.
    pub fn resolve(&self, text: &str) -> Result<Url> {
        let is_usable = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
        };
        let mut url = self.base.join(text).ok().filter(is_usable).ok_or(Error::Discovery {
            host: self.host.clone(),
            reason: "a service's address must be an http or https URL with no user name".into(),
        })?;
        url.set_fragment(None);
        Ok(url)
    }
}

impl Hosts {
    /// Whether a `host` block says where this host's services are.
    pub fn is_redirected(&self, host: &Host) -> bool {
        self.0.settings.services.contains_key(host)
    }

    pub async fn services(&self, host: &Host) -> Result<Arc<Services>> {
        self.0.services.get(host, async { self.discover(host).await.map(Arc::new) }).await
    }

    async fn discover(&self, host: &Host) -> Result<Services> {
        let mut base = host.url();
        base.set_path(DOCUMENT);
        if let Some(table) = self.0.settings.services.get(host) {
            return Ok(Services { host: host.clone(), base, table: table.clone() });
        }
        // For the peers this name stands for the host of the `cloud` block.
        if host.as_str() == "localterraform.com" {
            let reason = "terrane does not stand this name in for the backend's host. Write the \
                          real one, or give the CLI configuration a host block for it";
            return Err(Error::Discovery { host: host.clone(), reason: reason.into() });
        }
        let request = self.request(host, base).await?;
        let request = request.header("accept", "application/json").limit(MAX_DOCUMENT_BYTES);
        let fetch = async {
            let response = self.client().send(request).await?.success()?;
            Ok(Services { host: host.clone(), table: response.json()?, base: response.url })
        };
        fetch.await.map_err(|error: terrane_net::Error| Error::Discovery {
            host: host.clone(),
            reason: error.to_string(),
        })
    }
}
