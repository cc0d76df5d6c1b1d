//! The cluster's API as JSON. It knows no schema of the provider.

mod discovery;
mod error;
mod field_path;
mod objects;
mod ownership;
mod read_ahead;

use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use terrane_kube::Cluster;
use terrane_net::{Method, Request, Response, Url, join};

pub use discovery::Kind;
pub use error::{ApiError, ApiResult, Cause, found};
pub use field_path::FieldPath;
pub use objects::{Filter, Manager, Objects, Propagation};
pub use ownership::Owned;

/// A page of 500 large objects, or the description of a large API group.
const ANSWER_LIMIT: u64 = 1 << 30;

pub struct Api {
    /// Or why there is none, which matters only once it is needed: a cluster is often made in the
    /// same run as its objects.
    cluster: ApiResult<Cluster>,
    kinds: discovery::Kinds,
    read_ahead: read_ahead::ReadAhead,
}

/// `api/v1` or `apis/GROUP/VERSION`.
pub fn root(api_version: &str) -> impl Iterator<Item = &str> {
    let first = if api_version.contains('/') { "apis" } else { "api" };
    [first].into_iter().chain(api_version.splitn(2, '/'))
}

impl Api {
    pub fn new(cluster: ApiResult<Cluster>) -> Self {
        Self { cluster, kinds: Default::default(), read_ahead: Default::default() }
    }

    /// With no namespace, the kind is cluster-scoped or a listing spans all namespaces.
    pub fn objects<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
        namespace: Option<&'a str>,
    ) -> Objects<'a> {
        Objects { api: self, api_version, plural, namespace }
    }

    /// Reads what is not an object, such as `version`.
    pub async fn get<'a, T: DeserializeOwned>(
        &self,
        path: impl IntoIterator<Item = &'a str>,
    ) -> ApiResult<T> {
        let request = Request::get(self.url(path)?);
        self.json(request).await
    }

    fn cluster(&self) -> ApiResult<&Cluster> {
        self.cluster.as_ref().map_err(ApiError::clone)
    }

    pub fn url<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> ApiResult<Url> {
        Ok(join(self.cluster()?.server(), path)?)
    }

    /// Fails unless the status is 2xx. Throttled and interrupted requests are tried again.
    pub async fn send(&self, request: Request) -> ApiResult<Response> {
        self.send_limited(request, ANSWER_LIMIT).await
    }

    async fn send_limited(&self, request: Request, bytes: u64) -> ApiResult<Response> {
        self.read_ahead.has_written.fetch_or(request.method != Method::GET, Ordering::Relaxed);
        let request = request.header("accept", "application/json").limit(bytes);
        let response = self.cluster()?.send(request).await?;
        if response.status.is_success() {
            Ok(response)
        } else {
            Err(ApiError::from_response(&response))
        }
    }

    async fn json<T: DeserializeOwned>(&self, request: Request) -> ApiResult<T> {
        Ok(self.send(request).await?.json()?)
    }
}
