//! The objects of one kind, in one namespace or in the whole cluster.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use terrane_net::{Method, Request, StatusCode, Url, all_pages};

use super::{Api, ApiResult, found};

const PAGE_SIZE: usize = 500;

/// How often a listing starts again after the server has dropped its snapshot.
const RESTARTS: usize = 3;

#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub(super) api: &'a Api,
    pub(super) api_version: &'a str,
    pub(super) plural: &'a str,
    pub(super) namespace: Option<&'a str>,
}

/// Who owns the fields of a server-side apply.
#[derive(Clone, Copy)]
pub struct Manager<'a> {
    pub name: &'a str,
    /// Takes fields from other managers, instead of failing.
    pub force: bool,
}

impl Manager<'_> {
    /// The official provider's, so that either provider owns what the other applied.
    pub const DEFAULT_NAME: &'static str = "Terraform";
}

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub labels: &'a str,
    pub fields: &'a str,
    pub limit: Option<usize>,
}

/// What becomes of the objects that a deleted one owns.
#[derive(Clone, Copy)]
pub enum Propagation {
    /// As the kind has it.
    Default,
    /// The owner stays until they are gone.
    Foreground,
}

#[derive(Deserialize)]
struct Page {
    items: Option<Vec<Json>>,
    #[serde(default)]
    metadata: Json,
}

/// Makes the server refuse a field that it does not know, instead of dropping it.
fn strict(request: Request) -> Request {
    request.query("fieldValidation", "Strict")
}

impl Objects<'_> {
    pub(super) fn url(&self, rest: &[&str]) -> ApiResult<Url> {
        if rest.contains(&"") {
            return Err(super::ApiError::new("The object's name is empty."));
        }
        let namespace = self.namespace.into_iter().flat_map(|name| ["namespaces", name]);
        let path = super::root(self.api_version).chain(namespace).chain([self.plural]);
        self.api.url(path.chain(rest.iter().copied()))
    }

    /// `None` only if the server says that there is no such object.
    pub async fn get(&self, name: &str) -> ApiResult<Option<Json>> {
        found(self.api.json(Request::get(self.url(&[name])?)).await)
    }

    pub async fn create(&self, object: &Json) -> ApiResult<Json> {
        self.api.json(strict(Request::post(self.url(&[])?)).json(object)).await
    }

    /// `patch` is a partial object, in which null removes.
    pub async fn patch(&self, name: &str, patch: &Json) -> ApiResult<Json> {
        let format = "application/merge-patch+json";
        let request = strict(Request::new(Method::PATCH, self.url(&[name])?));
        self.api.json(request.json(patch).header("content-type", format)).await
    }

    /// Sends to a part of an object, such as `token` (by POST) or `approval` (by PUT).
    pub async fn subresource(
        &self,
        method: Method,
        name: &str,
        part: &str,
        body: &Json,
    ) -> ApiResult<Json> {
        self.api.json(Request::new(method, self.url(&[name, part])?).json(body)).await
    }

    /// Server-side apply, which creates the object if need be.
    pub async fn apply(&self, name: &str, object: &Json, manager: Manager<'_>) -> ApiResult<Json> {
        let request = Request::new(Method::PATCH, self.url(&[name])?)
            .query("fieldManager", manager.name)
            .query("force", manager.force.to_string())
            .json(object)
            .header("content-type", "application/apply-patch+yaml");
        self.api.json(request.repeatable()).await
    }

    /// An object that is gone already counts as deleted. One with finalizers may linger.
    pub async fn delete(&self, name: &str, propagation: Propagation) -> ApiResult<()> {
        let options = match propagation {
            Propagation::Default => json!({}),
            Propagation::Foreground => json!({ "propagationPolicy": "Foreground" }),
        };
        found(self.api.send(Request::delete(self.url(&[name])?).json(&options)).await).map(drop)
    }

    /// The items of built-in kinds come without `apiVersion` and `kind`.
    pub async fn list(&self, filter: Filter<'_>) -> ApiResult<Vec<Json>> {
        for _ in 0..RESTARTS {
            match self.list_once(filter).await {
                Err(error) if error.code == Some(StatusCode::GONE) => {}
                outcome => return outcome,
            }
        }
        self.list_once(filter).await
    }

    async fn list_once(&self, filter: Filter<'_>) -> ApiResult<Vec<Json>> {
        let limit = filter.limit.unwrap_or(usize::MAX);
        all_pages(|marker: Option<(String, usize)>| async move {
            let (token, so_far) = marker.unwrap_or_default();
            let size = PAGE_SIZE.min(limit - so_far).to_string();
            let query = [
                ("labelSelector", filter.labels),
                ("fieldSelector", filter.fields),
                ("limit", &size),
                ("continue", &token),
            ];
            let given = query.into_iter().filter(|(_, value)| !value.is_empty());
            let request =
                given.fold(Request::get(self.url(&[])?), |to, (name, value)| to.query(name, value));
            let page: Page = self.api.json(request).await?;
            let mut items = page.items.unwrap_or_default();
            items.truncate(limit - so_far);
            let so_far = so_far + items.len();
            let next = page.metadata["continue"].as_str();
            let next = next.filter(|next| !next.is_empty() && so_far < limit);
            Ok((items, next.map(|next| (next.to_owned(), so_far))))
        })
        .await
    }
}
