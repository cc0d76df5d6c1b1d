//! Which services a host offers, and the token to use with them.
//!
//! Registries, `login` and the `cloud` backend all start here. This crate knows none of their
//! protocols, and reads no configuration: [`Settings`] come from the caller.

mod helper;
mod host;
mod memo;
mod services;
mod tokens;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use terrane_diag::Diagnostic;
use terrane_net::{Client, Request, Retry, Secret, Url};

pub use helper::Helper;
pub use host::Host;
pub use memo::Memo;
pub use services::{ServiceTable, Services};
pub use tokens::{StoredToken, TokenPlace, tokens_in_environment};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a host name")]
    Name(String),
    #[error("cannot find the services of {host}: {reason}")]
    Discovery { host: Host, reason: String },
    #[error("{host} does not offer the service {service}")]
    NotOffered { host: Host, service: String },
    #[error("{0}")]
    Credentials(String),
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let summary = match error {
            Error::Name(_) => "Invalid host name",
            Error::Discovery { .. } | Error::NotOffered { .. } => "Service discovery failed",
            Error::Credentials(_) => "Cannot use credentials",
        };
        Self::error(summary, format!("The request failed: {error}."))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `host` blocks, which replace discovery.
    pub services: BTreeMap<Host, ServiceTable>,
    /// `TF_TOKEN_*`
    pub environment_tokens: BTreeMap<Host, Secret>,
    /// `credentials` blocks.
    pub tokens: BTreeMap<Host, StoredToken>,
    pub helper: Option<Helper>,
    /// `credentials.tfrc.json`, which need not exist.
    pub credentials_file: Option<PathBuf>,
    /// For discovery and for the requests that [`Hosts::request`] builds.
    pub retries: Option<u32>,
    pub timeout: Option<Duration>,
}

/// Clones share what has been discovered, and what the helper has answered.
#[derive(Clone, Default)]
pub struct Hosts(Arc<Shared>);

#[derive(Default)]
struct Shared {
    settings: Settings,
    client: Client,
    services: Memo<Host, Result<Arc<Services>>>,
    helper_tokens: Memo<Host, Result<Option<Secret>>>,
}

impl Hosts {
    pub fn new(settings: Settings) -> Self {
        Self::with_client(settings, Client::default())
    }

    pub fn with_client(settings: Settings, client: Client) -> Self {
        Self(Arc::new(Shared { settings, client, ..Shared::default() }))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    /// A GET of one of the host's services, with its token.
    pub async fn request(&self, host: &Host, url: Url) -> Result<Request> {
        let Settings { retries, timeout, .. } = self.0.settings;
        let mut request = Request::get(url).retry(retries.map(Retry::times).unwrap_or_default());
        if let Some(timeout) = timeout {
            request = request.timeout(timeout);
        }
        Ok(match self.token(host).await? {
            Some(token) => request.bearer(&token),
            None => request,
        })
    }
}

impl std::fmt::Debug for Hosts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.settings.fmt(f)
    }
}
