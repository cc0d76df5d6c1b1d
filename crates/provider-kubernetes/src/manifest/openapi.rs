//! Asks the server for the shapes of its kinds: from their definitions, or else from OpenAPI.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use terrane_net::StatusCode;
use tokio::sync::Mutex;

use super::shape::{Form, Shape};
use crate::api::{Api, ApiError, ApiResult, Kind, found, root};

/// References nest about fifteen deep in the built-in kinds.
const MAX_DEPTH: usize = 100;

pub struct Shapes {
    /// All that the server stores.
    pub whole: Arc<Shape>,
    /// What a manifest may set: everything but `status`.
    pub settable: Arc<Shape>,
}

#[derive(Default)]
pub struct Catalog(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// By API version and kind.
    shapes: HashMap<(String, String), Arc<Shapes>>,
    /// By API version.
    documents: HashMap<String, Definitions>,
}

/// Each is parsed only if a kind needs it.
type Definitions = BTreeMap<String, Box<RawValue>>;

/// OpenAPI 2 or 3.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    #[serde(alias = "schemas")]
    definitions: Definitions,
    components: Option<Box<Document>>,
}

impl Catalog {
    pub async fn shapes(&self, api: &Api, kind: &Kind) -> ApiResult<Arc<Shapes>> {
        let key = (kind.api_version.clone(), kind.name.clone());
        let mut known = self.0.lock().await;
        if let Some(shapes) = known.shapes.get(&key) {
            return Ok(shapes.clone());
        }
        let shapes = if let Some(schema) = custom_schema(api, kind).await? {
            Reader::new(&Definitions::new()).shapes(&schema)
        } else {
            if !known.documents.contains_key(&key.0) {
                known.documents.insert(key.0.clone(), definitions(api, &key.0).await?);
            }
            let definitions = &known.documents[&key.0];
            Reader::new(definitions).shapes(&described(definitions, kind).unwrap_or_default())
        };
        Ok(known.shapes.entry(key).or_insert(Arc::new(shapes)).clone())
    }
}

fn group_and_version(kind: &Kind) -> (&str, &str) {
    kind.api_version.split_once('/').unwrap_or(("", &kind.api_version))
}

/// A definition is current the moment that it changes, which OpenAPI is not. Not every user may read it.
async fn custom_schema(api: &Api, kind: &Kind) -> ApiResult<Option<Json>> {
    let (group, version) = group_and_version(kind);
    if !group.contains('.') {
        return Ok(None);
    }
    let definitions = api.objects("apiextensions.k8s.io/v1", "customresourcedefinitions", None);
    let definition = match definitions.get(&format!("{}.{group}", kind.plural)).await {
        Err(ApiError { code: Some(StatusCode::FORBIDDEN), .. }) => None,
        definition => definition?,
    };
    Ok(definition.and_then(|definition| {
        let versions = definition["spec"]["versions"].as_array()?;
        let ours = versions.iter().find(|entry| entry["name"] == version)?;
        Some(ours["schema"]["openAPIV3Schema"].clone())
    }))
}

/// Servers before 1.24, and some that extend the API, have only the one large document of version 2.
async fn definitions(api: &Api, api_version: &str) -> ApiResult<Definitions> {
    let path: Vec<_> = ["openapi", "v3"].into_iter().chain(root(api_version)).collect();
    let document: Document = match found(api.get(path).await)? {
        Some(document) => document,
        None => api.get(["openapi", "v2"]).await?,
    };
    Ok(document.components.map_or(document.definitions, |components| components.definitions))
}

fn described(definitions: &Definitions, kind: &Kind) -> Option<Json> {
    let (group, version) = group_and_version(kind);
    let wanted = json!({ "group": group, "version": version, "kind": kind.name });
    let quoted = json!(kind.name).to_string();
    let likely = definitions.values().filter(|text| text.get().contains(&quoted));
    likely.filter_map(|text| serde_json::from_str::<Json>(text.get()).ok()).find(|schema| {
        schema["x-kubernetes-group-version-kind"]
            .as_array()
            .is_some_and(|all| all.contains(&wanted))
    })
}

pub(super) struct Reader<'a> {
    definitions: &'a Definitions,
    named: HashMap<String, Arc<Shape>>,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        Self { definitions, named: HashMap::new(), depth: 0 }
    }

    pub fn shapes(&mut self, schema: &Json) -> Shapes {
        let read = self.read(schema);
        let Form::Object { fields, is_open } = &read.form else {
            let any = Shape::new(Form::Any);
            return Shapes { whole: any.clone(), settable: any };
        };
        // A definition need not list what every object has.
        let mut fields = fields.clone();
        for name in ["apiVersion", "kind"] {
            fields.insert(name.into(), Shape::new(Form::String));
        }
        let metadata = fields.entry("metadata".into()).or_insert_with(|| Shape::new(Form::Any));
        let is_described = metadata.listed_fields().any(|name| name == "uid");
        if !is_described {
            *metadata = Shape::new(Form::Any);
        }
        let whole = Shape::new(Form::Object { fields: fields.clone(), is_open: *is_open });
        fields.remove("status");
        if !is_described {
            fields.insert("metadata".into(), object_metadata());
        }
        Shapes { whole, settable: Shape::new(Form::Object { fields, is_open: *is_open }) }
    }

    fn read(&mut self, schema: &Json) -> Arc<Shape> {
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        if let Some(name) = reference.and_then(|reference| reference.rsplit('/').next()) {
            return self.follow(name);
        }
        let is_either =
            schema["format"] == "int-or-string" || schema["x-kubernetes-int-or-string"] == true;
        Shape::new(match schema["type"].as_str().unwrap_or_default() {
            _ if is_either => Form::IntOrString,
            "string" => Form::String,
            "boolean" => Form::Bool,
            "integer" | "number" => Form::Number,
            "array" => Form::List { element: self.read(&schema["items"]), keys: list_keys(schema) },
            "object" => match (schema["properties"].as_object(), &schema["additionalProperties"]) {
                (Some(listed), others) => Form::Object {
                    fields: listed.iter().map(|(name, it)| (name.into(), self.read(it))).collect(),
                    is_open: schema["x-kubernetes-preserve-unknown-fields"] == true
                        || schema["x-kubernetes-embedded-resource"] == true
                        || others == true,
                },
                (None, element @ Json::Object(_)) => Form::Map(self.read(element)),
                (None, _) => Form::Any,
            },
            _ => Form::Any,
        })
    }

    fn follow(&mut self, name: &str) -> Arc<Shape> {
        if let Some(shape) = self.named.get(name) {
            return shape.clone();
        }
        if name.ends_with(".resource.Quantity") {
            return Shape::new(Form::Quantity);
        }
        // No type can hold itself, so a definition that is met again within itself has none.
        let any = Shape::new(Form::Any);
        self.named.insert(name.to_owned(), any.clone());
        let text = self.definitions.get(name).filter(|_| !name.ends_with(".JSONSchemaProps"));
        let schema = text.and_then(|text| serde_json::from_str::<Json>(text.get()).ok());
        let Some(schema) = schema.filter(|_| self.depth < MAX_DEPTH) else { return any };
        self.depth += 1;
        let shape = self.read(&schema);
        self.depth -= 1;
        self.named.insert(name.to_owned(), shape.clone());
        shape
    }
}

fn list_keys(schema: &Json) -> Vec<String> {
    let single = std::slice::from_ref(&schema["x-kubernetes-patch-merge-key"]);
    let keys = schema["x-kubernetes-list-map-keys"].as_array().map_or(single, Vec::as_slice);
    keys.iter().filter_map(|key| key.as_str().map(str::to_owned)).collect()
}

/// The `metadata` of every object, which the definitions of custom kinds leave out.
fn object_metadata() -> Arc<Shape> {
    let of = Shape::new;
    let list = |element| of(Form::List { element, keys: Vec::new() });
    let object = |strings: &str, others: Vec<(&str, Arc<Shape>)>| {
        let strings = strings.split_whitespace().map(|name| (name, of(Form::String)));
        let fields = strings.chain(others).map(|(name, shape)| (name.into(), shape)).collect();
        of(Form::Object { fields, is_open: false })
    };
    let manager = object(
        "apiVersion fieldsType manager operation subresource time",
        vec![("fieldsV1", of(Form::Any))],
    );
    let owner = object(
        "apiVersion kind name uid",
        vec![("blockOwnerDeletion", of(Form::Bool)), ("controller", of(Form::Bool))],
    );
    object(
        "creationTimestamp deletionTimestamp generateName name namespace resourceVersion selfLink uid",
        vec![
            ("annotations", of(Form::Map(of(Form::String)))),
            ("deletionGracePeriodSeconds", of(Form::Number)),
            ("finalizers", list(of(Form::String))),
            ("generation", of(Form::Number)),
            ("labels", of(Form::Map(of(Form::String)))),
            ("managedFields", list(manager)),
            ("ownerReferences", list(owner)),
        ],
    )
}
