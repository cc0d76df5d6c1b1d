//! The objects of one kind in one namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use terrane_kube::Cluster;
use terrane_net::{Request, Response, StatusCode, Url, all_pages, join, printable, redact};

use super::Labels;
use crate::Fault;

/// Keeps the states themselves out of a listing.
const ONLY_METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// What is not ours is kept, so that an update drops nothing.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Object {
    pub metadata: Metadata,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    /// Empty for an object that is yet to be created.
    pub resource_version: String,
    pub labels: Labels,
    pub annotations: BTreeMap<String, String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Page {
    items: Option<Vec<Object>>,
    metadata: Value,
}

impl Object {
    pub fn new(name: &str, labels: &Labels) -> Self {
        let metadata =
            Metadata { name: name.into(), labels: labels.clone(), ..Metadata::default() };
        Self { metadata, fields: Map::new() }
    }

    pub fn text(&self, field: &str, key: &str) -> Option<&str> {
        self.fields.get(field)?[key].as_str()
    }

    pub fn set(&mut self, field: &str, key: &str, text: Option<String>) {
        let field = self.fields.entry(field).or_insert(Value::Null);
        if !field.is_object() {
            *field = Map::new().into();
        }
        field[key] = text.into();
    }
}

#[derive(Clone)]
pub(super) struct Collection {
    cluster: Arc<Cluster>,
    url: Url,
    api_version: &'static str,
    kind: &'static str,
}

impl Collection {
    pub fn new(
        cluster: &Arc<Cluster>,
        api_version: &'static str,
        namespace: &str,
        kind: &'static str,
    ) -> Result<Self, Fault> {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let api = join(cluster.server(), [root].into_iter().chain(api_version.split('/')))?;
        let url = join(&api, ["namespaces", namespace, &format!("{}s", kind.to_lowercase())])?;
        Ok(Self { cluster: cluster.clone(), url, api_version, kind })
    }

    pub fn location(&self, name: &str) -> String {
        format!("{}/{name}", redact(&self.url))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Object>, Fault> {
        let response = self.cluster.send(Request::get(join(&self.url, [name])?)).await?;
        match response.status {
            StatusCode::NOT_FOUND => Ok(None),
            _ => Ok(Some(checked(response)?.json()?)),
        }
    }

    /// Creates the object, or replaces the version that it names. Anything else is a conflict.
    pub async fn save(&self, mut object: Object) -> Result<Object, Fault> {
        object.fields.insert("apiVersion".into(), self.api_version.into());
        object.fields.insert("kind".into(), self.kind.into());
        let is_new = object.metadata.resource_version.is_empty();
        let request = match is_new {
            true => Request::post(self.url.clone()),
            false => Request::put(join(&self.url, [&object.metadata.name])?),
        };
        let response = self.cluster.send(request.json(&object)).await?;
        match response.status {
            StatusCode::CONFLICT => Err(Fault::Conflict),
            StatusCode::NOT_FOUND if !is_new => Err(Fault::Conflict),
            _ => Ok(checked(response)?.json()?),
        }
    }

    pub async fn delete(&self, name: &str) -> Result<(), Fault> {
        let response = self.cluster.send(Request::delete(join(&self.url, [name])?)).await?;
        match response.status {
            StatusCode::NOT_FOUND => Ok(()),
            _ => checked(response).map(drop),
        }
    }

    pub async fn list(&self, selector: &str) -> Result<Vec<Metadata>, Fault> {
        all_pages(|marker: Option<String>| async move {
            let request = Request::get(self.url.clone())
                .header("accept", ONLY_METADATA)
                .query("labelSelector", selector)
                .query("limit", "500")
                .query("continue", marker.unwrap_or_default());
            let page: Page = checked(self.cluster.send(request).await?)?.json()?;
            let next = page.metadata["continue"].as_str().filter(|next| !next.is_empty());
            let items = page.items.into_iter().flatten().map(|item| item.metadata);
            Ok((items.collect(), next.map(str::to_owned)))
        })
        .await
    }
}

fn checked(response: Response) -> Result<Response, Fault> {
    if response.status.is_success() {
        return Ok(response);
    }
    let status = response.json::<Value>().unwrap_or_default();
    let message = printable(status["message"].as_str().unwrap_or_default());
    Err(Fault::from(response.error()).explained(&message))
}

impl From<terrane_kube::Error> for Fault {
    fn from(error: terrane_kube::Error) -> Self {
        match error {
            terrane_kube::Error::Setup(message) => Self::Refused(message),
            terrane_kube::Error::Net(error) => error.into(),
        }
    }
}
