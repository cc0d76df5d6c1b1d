//! A client for an API that speaks JSON over HTTP.

use std::sync::Arc;

use terrane_net::{Client, Method, Request, Response, Secret, Url};

use crate::{Error, Json, Result};

type Authorize = dyn Fn(Request) -> Result<Request> + Send + Sync;
type Explain = dyn Fn(&Response) -> Error + Send + Sync;

/// Retries what is safe to retry, and obeys `Retry-After`. Clones share their connections.
#[derive(Clone)]
pub struct Rest {
    client: Client,
    base: Url,
    authorize: Arc<Authorize>,
    explain: Arc<Explain>,
}

impl Rest {
    pub fn new(base_url: &str) -> Result<Self> {
        let (client, base) = (Client::default(), terrane_net::parse_url(base_url)?);
        Ok(Self { client, base, authorize: Arc::new(Ok), explain: Arc::new(explain) })
    }

    /// A client with its own certificates, proxy or retry policy.
    pub fn client(self, client: Client) -> Self {
        Self { client, ..self }
    }

    pub fn bearer(self, token: &str) -> Self {
        let token = Secret::from(token.to_owned());
        self.authorize(move |request| Ok(request.bearer(&token)))
    }

    /// Signs each try of each request.
    pub fn authorize(
        self,
        sign: impl Fn(Request) -> Result<Request> + Send + Sync + 'static,
    ) -> Self {
        Self { authorize: Arc::new(sign), ..self }
    }

    /// Words a failed answer. Without this, its `message` or `error` is shown, at its `field`.
    pub fn explain(self, explain: impl Fn(&Response) -> Error + Send + Sync + 'static) -> Self {
        Self { explain: Arc::new(explain), ..self }
    }

    /// The URL below the base with these segments. Each stays one segment, whatever it holds.
    pub fn at<S: AsRef<str>>(&self, segments: impl IntoIterator<Item = S>) -> Endpoint<'_> {
        let segments: Vec<_> = segments.into_iter().collect();
        // An empty name would address the whole collection.
        let request = match segments.iter().any(|segment| segment.as_ref().is_empty()) {
            true => Err(Error::new("A name that is part of the URL is empty.")),
            false => terrane_net::join(&self.base, segments).map(Request::get).map_err(Error::from),
        };
        Endpoint { rest: self, request }
    }

    /// The JSON of a successful answer, or null if it is empty.
    pub async fn send(&self, request: Request) -> Result<Json> {
        let build = || std::future::ready((self.authorize)(request.clone()));
        let response = self.client.send_with(build).await?;
        if !response.status.is_success() {
            return Err((self.explain)(&response).with_status(response.status));
        }
        Ok(if response.body.trim_ascii().is_empty() { Json::Null } else { response.json()? })
    }
}

fn explain(response: &Response) -> Error {
    let body: Json = response.json().unwrap_or_default();
    let places = [&body["message"], &body["error"]["message"], &body["error"], &body["detail"]];
    let error = match places.into_iter().find_map(Json::as_str) {
        Some(message) => Error::new(format!("{message}\n\n{}", response.error())),
        None => response.error().into(),
    };
    error.at_api_field(body["field"].as_str().unwrap_or_default())
}

/// A URL to send a request to.
#[derive(Clone)]
#[must_use]
pub struct Endpoint<'a> {
    rest: &'a Rest,
    request: Result<Request>,
}

impl Endpoint<'_> {
    pub fn query(self, name: &str, value: impl AsRef<str>) -> Self {
        Self { request: self.request.map(|request| request.query(name, value)), ..self }
    }

    /// An empty answer is an error, so that it cannot pass for an object that has not changed.
    pub async fn get(self) -> Result<Json> {
        let answer = Some(self.send(Method::GET, None).await?).filter(|json| !json.is_null());
        answer.ok_or_else(|| Error::new("The API's answer is empty."))
    }

    pub async fn post(self, body: &Json) -> Result<Json> {
        self.send(Method::POST, Some(body)).await
    }

    pub async fn put(self, body: &Json) -> Result<Json> {
        self.send(Method::PUT, Some(body)).await
    }

    pub async fn patch(self, body: &Json) -> Result<Json> {
        self.send(Method::PATCH, Some(body)).await
    }

    /// A 404 is success, and gives null.
    pub async fn delete(self) -> Result<Json> {
        Ok(crate::Found::found(self.send(Method::DELETE, None).await)?.unwrap_or_default())
    }

    pub async fn send(self, method: Method, body: Option<&Json>) -> Result<Json> {
        let request = Request::new(method, self.request?.url);
        self.rest.send(body.into_iter().fold(request, Request::json)).await
    }

    /// The `items` of every page. Each answer's `next` field becomes the `parameter` of the next
    /// request, until it is absent or empty.
    pub async fn list(self, items: &str, next: &str, parameter: &str) -> Result<Vec<Json>> {
        let items_of = |mut page: Json| match page.get_mut(items).map(Json::take) {
            Some(Json::Array(items)) => Ok(items),
            None | Some(Json::Null) if page.is_object() => Ok(Vec::new()),
            _ => Err(Error::new(format!("The API's answer has no list of {items:?}."))),
        };
        self.list_with(&items_of, next, parameter).await
    }

    /// Like [`Self::list`], for an API with its own rule for what a page holds.
    pub async fn list_with(
        self,
        items_of: &(dyn Fn(Json) -> Result<Vec<Json>> + Sync),
        next: &str,
        parameter: &str,
    ) -> Result<Vec<Json>> {
        terrane_net::all_pages(|token: Option<String>| {
            let endpoint =
                token.into_iter().fold(self.clone(), |it, token| it.query(parameter, token));
            async move {
                let page = endpoint.get().await?;
                let token = page[next].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
                Ok((items_of(page)?, token))
            }
        })
        .await
    }
}
