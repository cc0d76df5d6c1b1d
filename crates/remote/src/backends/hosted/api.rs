//! The JSON:API of HCP Terraform, Terraform Enterprise and the servers that copy it.

use serde_json::{Value, json};
use terrane_net::{
    Client, Method, Options, Request, Response, Retry, Secret, StatusCode, Url, all_pages, join,
    printable,
};

use crate::Fault;

const MEDIA_TYPE: &str = "application/vnd.api+json";

#[derive(Clone)]
pub(super) struct Api {
    pub client: Client,
    pub base: Url,
    pub token: Secret,
    /// Sent with each request.
    pub headers: Vec<(&'static str, &'static str)>,
}

/// An object of the API. What it lacks reads as empty or false, as older servers lack much.
#[derive(Clone, Debug)]
pub(super) struct Resource(Value);

impl Resource {
    pub fn id(&self) -> &str {
        self.0["id"].as_str().unwrap_or_default()
    }

    pub fn get(&self, attribute: &str) -> &Value {
        &self.0["attributes"][attribute]
    }

    pub fn text(&self, attribute: &str) -> &str {
        self.get(attribute).as_str().unwrap_or_default()
    }

    pub fn status(&self) -> &str {
        self.text("status")
    }

    pub fn is(&self, attribute: &str) -> bool {
        self.get(attribute) == true
    }

    /// Whether an action is possible now, such as `is-confirmable`.
    pub fn offers(&self, action: &str) -> bool {
        self.get("actions")[action] == true
    }

    /// Whether the token is known to lack a permission.
    pub fn forbids(&self, permission: &str) -> bool {
        self.get("permissions")[permission] == false
    }

    pub fn related(&self, name: &str) -> Option<&str> {
        self.0["relationships"][name]["data"]["id"].as_str()
    }

    pub fn all_related(&self, name: &str) -> impl Iterator<Item = &str> {
        let links = self.0["relationships"][name]["data"].as_array();
        links.into_iter().flatten().filter_map(|link| link["id"].as_str())
    }
}

/// The body that creates or changes an object.
pub(super) fn document(kind: &str, attributes: Value, relationships: Value) -> Value {
    json!({ "data": { "type": kind, "attributes": attributes, "relationships": relationships } })
}

pub(super) fn link(kind: &str, id: &str) -> Value {
    json!({ "data": { "type": kind, "id": id } })
}

pub(super) fn client(retry: Retry) -> Result<Client, Fault> {
    Ok(Client::new(Options { retry, log_target: module_path!(), ..Options::default() })?)
}

impl Api {
    /// With connections of its own, and retrying by itself.
    pub fn with_retry(&self, retry: Retry) -> Result<Self, Fault> {
        Ok(Self { client: client(retry)?, ..self.clone() })
    }

    pub fn request(&self, method: Method, path: &[&str]) -> Result<Request, Fault> {
        let request = Request::new(method, join(&self.base, path)?).bearer(&self.token);
        let request = request.header("accept", MEDIA_TYPE).header("content-type", MEDIA_TYPE);
        Ok(self.headers.iter().fold(request, |request, (name, value)| request.header(name, value)))
    }

    /// A request to an address that the server gave. Only the API's own host gets the token.
    pub fn follow(&self, method: Method, address: &str) -> Result<Request, Fault> {
        let url = self.base.join(address).ok().filter(|_| !address.is_empty());
        let url = url.ok_or_else(|| Fault::Refused("The server gave no usable link.".into()))?;
        let is_own = url.origin() == self.base.origin();
        let request = Request::new(method, url).secret_path();
        Ok(if is_own { request.bearer(&self.token) } else { request })
    }

    /// Any status is an answer.
    pub async fn send(
        &self,
        method: Method,
        path: &[&str],
        body: &Value,
    ) -> Result<Response, Fault> {
        Ok(self.client.send(self.request(method, path)?.body(body.to_string())).await?)
    }

    pub async fn post(&self, path: &[&str], body: &Value) -> Result<Resource, Fault> {
        resource(self.send(Method::POST, path, body).await?)
    }

    /// `POST KIND/ID/actions/ACTION`. False if the object is in no state for it. Doing any of these
    /// twice gives just that answer, so they are retried.
    pub async fn act(&self, kind: &str, id: &str, action: &str) -> Result<bool, Fault> {
        let request = self.request(Method::POST, &[kind, id, "actions", action])?;
        let response = self.client.send(request.repeatable()).await?;
        if response.status == StatusCode::CONFLICT {
            Ok(false)
        } else {
            checked(response).map(|_| true)
        }
    }

    pub async fn fetch(&self, request: Request) -> Result<Response, Fault> {
        checked(self.client.send(request).await?)
    }

    pub async fn get(&self, path: &[&str]) -> Result<Resource, Fault> {
        resource(self.client.send(self.request(Method::GET, path)?).await?)
    }

    /// The API also answers 404 for what the token may not see.
    pub async fn find(&self, path: &[&str]) -> Result<Option<Resource>, Fault> {
        let response = self.client.send(self.request(Method::GET, path)?).await?;
        if response.status == StatusCode::NOT_FOUND {
            Ok(None)
        } else {
            resource(response).map(Some)
        }
    }

    pub async fn list(
        &self,
        path: &[&str],
        filters: &[(String, String)],
    ) -> Result<Vec<Resource>, Fault> {
        let request = self.request(Method::GET, path)?.query("page[size]", "100");
        let request = &filters.iter().fold(request, |request, (name, it)| request.query(name, it));
        all_pages(|page: Option<u64>| async move {
            let request = request.clone().query("page[number]", page.unwrap_or(1).to_string());
            let response = self.fetch(request).await?;
            let answer = response.json::<Value>()?;
            let items = answer["data"].as_array().ok_or_else(|| response.malformed("no list"))?;
            let next = answer["meta"]["pagination"]["next-page"].as_u64().filter(|&next| next > 1);
            Ok((items.iter().cloned().map(Resource).collect(), next))
        })
        .await
    }
}

pub(super) fn resource(response: Response) -> Result<Resource, Fault> {
    let response = checked(response)?;
    let data = response.json::<Value>()?.get_mut("data").map(Value::take).filter(Value::is_object);
    Ok(Resource(data.ok_or_else(|| response.malformed("no object"))?))
}

pub(super) fn checked(response: Response) -> Result<Response, Fault> {
    if response.status.is_success() {
        return Ok(response);
    }
    let reason = match response.status {
        StatusCode::UNAUTHORIZED => "The token is not valid. Run \"terrane login\".".to_owned(),
        _ => complaint(&response),
    };
    Err(Fault::from(response.error()).explained(&reason))
}

/// What a failure's body says.
pub(super) fn complaint(response: &Response) -> String {
    let body = response.json::<Value>().unwrap_or_default();
    let errors = body["errors"].as_array().into_iter().flatten();
    let texts =
        errors.filter_map(|it| it["detail"].as_str().or(it["title"].as_str()).or(it.as_str()));
    printable(&texts.collect::<Vec<_>>().join(" "))
}
