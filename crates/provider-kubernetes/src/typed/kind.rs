//! What there is to say about a type besides its table.

use std::sync::Arc;
use std::time::Duration;

use terrane_sdk::Identity;
use terrane_sdk::prelude::*;

use super::waits::Wait;
use crate::Client;
use crate::api::{Objects, Propagation};

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Namespace,
    Cluster,
}

/// Where the API keeps a kind.
#[derive(Clone, Copy)]
pub struct Collection {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Created,
    /// The cluster makes the object, and the resource takes it over.
    Adopted,
    Certificate,
    Token,
}

/// What stored states of schema version 0 need.
#[derive(Clone, Copy)]
pub enum History {
    /// Version 0 is the current one.
    None,
    /// An attribute was dropped.
    Trimmed,
    /// The limits and requests of containers were blocks.
    AmountsAsBlocks,
}

/// Takes out of an object what the cluster put there, unless the resource has it too.
pub type Hide = fn(&mut Json, &Value);

/// Changes the object that is about to be stored.
pub type Amend = fn(&mut Json, &Call<Client>);

#[derive(Clone, Copy)]
pub struct Kind {
    /// Without the provider's prefix.
    pub name: &'static str,
    /// A deprecated name for the same type.
    pub alias: Option<&'static str>,
    /// The type to use instead of this one.
    pub successor: Option<&'static str>,
    pub collection: Collection,
    /// The type is named after a version of the API that is gone, and uses the stable one.
    pub is_redirected: bool,
    pub table: fn() -> Table,
    /// The table of the data source with the same name.
    pub source: Option<fn() -> Table>,
    /// Whether that data source has the alias too.
    pub source_has_alias: bool,
    pub history: History,
    pub has_identity: bool,
    pub timeouts: &'static [(Operation, Duration)],
    pub life: Life,
    pub wait: Option<Wait>,
    pub propagation: Propagation,
    /// Whether a delete lasts until the object's finalizers have let it go.
    pub awaits_removal: bool,
    pub hide: Hide,
    pub amend: Amend,
    pub plan: fn(&mut Plan<Client>) -> Result<()>,
}

/// Names one object.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Address<'a> {
    pub fn of(object: &'a Json) -> Self {
        let metadata = &object["metadata"];
        let name = metadata["name"].as_str().unwrap_or_default();
        Self { namespace: metadata["namespace"].as_str(), name }
    }

    pub fn id(self) -> String {
        self.namespace.map_or_else(|| self.name.to_owned(), |it| format!("{it}/{}", self.name))
    }
}

impl Collection {
    pub fn objects<'a>(self, cx: &'a Call<Client>, namespace: Option<&'a str>) -> Objects<'a> {
        cx.api.api.objects(self.api_version, self.plural, namespace)
    }

    pub async fn get(self, cx: &Call<Client>, address: Address<'_>) -> Result<Option<Json>> {
        Ok(self.objects(cx, address.namespace).get(address.name).await?)
    }

    pub fn parse(self, id: &str) -> Result<Address<'_>> {
        match (self.scope, id.split('/').collect::<Vec<_>>().as_slice()) {
            (_, parts) if parts.contains(&"") => None,
            (Scope::Namespace, &[namespace, name]) => {
                Some(Address { namespace: Some(namespace), name })
            }
            (Scope::Cluster, &[name]) => Some(Address { namespace: None, name }),
            _ => None,
        }
        .ok_or_else(|| {
            let form = if self.scope == Scope::Cluster { "NAME" } else { "NAMESPACE/NAME" };
            Error::new(format!("The ID {id:?} must have the form {form}."))
        })
    }

    /// The object that the arguments name. Its name is empty if the server is to make one up.
    pub fn configured(self, resource: &Value) -> Address<'_> {
        let namespace = resource.text("metadata.namespace").filter(|it| !it.is_empty());
        Address {
            namespace: (self.scope == Scope::Namespace).then(|| namespace.unwrap_or("default")),
            name: resource.text("metadata.name").unwrap_or_default(),
        }
    }

    pub fn body(self, cx: &Call<Client>) -> Result<Json> {
        let mut body = cx.body()?;
        (body["apiVersion"], body["kind"]) = (self.api_version.into(), self.kind.into());
        Ok(body)
    }

    fn identity(self) -> Identity {
        let needed = ["api_version", "kind", "name"].map(|name| string(name).required());
        let namespace = (self.scope == Scope::Namespace).then(|| string("namespace"));
        let of = move |resource: &Value| {
            let address = self.parse(resource.text("id").unwrap_or_default()).ok();
            let mut identity = json!({ "api_version": self.api_version, "kind": self.kind });
            identity["name"] = address.map(|it| it.name).into();
            if let Some(namespace) = address.and_then(|it| it.namespace) {
                identity["namespace"] = namespace.into();
            }
            identity
        };
        let import_id = move |identity: &Value| {
            let namespace = identity.text("namespace").unwrap_or("default");
            let namespace = (self.scope == Scope::Namespace).then_some(namespace);
            Address { namespace, name: identity.text("name").unwrap_or_default() }.id()
        };
        let table = Table::new(needed).with(namespace);
        Identity { version: 1, table, of: Arc::new(of), import_id: Arc::new(import_id) }
    }
}

impl Kind {
    pub fn new(name: &'static str, collection: Collection, table: fn() -> Table) -> Self {
        Self {
            name,
            alias: None,
            successor: None,
            collection,
            is_redirected: false,
            table,
            source: None,
            source_has_alias: true,
            history: History::None,
            has_identity: false,
            timeouts: &[],
            life: Life::Created,
            wait: None,
            propagation: Propagation::Default,
            awaits_removal: false,
            hide: |_, _| {},
            amend: |_, _| {},
            plan: |_| Ok(()),
        }
    }

    /// The type under each of its names.
    pub fn names(self) -> impl Iterator<Item = Self> {
        let source = self.source.filter(|_| self.source_has_alias);
        let alias = |name| Self { name, successor: Some(self.name), source, ..self };
        [self].into_iter().chain(self.alias.map(alias))
    }

    /// What the schemas of the resource and the data source share.
    pub fn schema_of(&self, table: Table, verb: &str) -> Schema {
        let Collection { api_version, kind, .. } = self.collection;
        let id =
            string("id").optional_computed().not_sent().doc("The namespace, if any, and the name.");
        let id = id.on_receive(|object, _| Ok(Address::of(object).id().into()));
        let table = table.with([id]).map_all(&described);
        let schema = Schema::legacy(table).doc(format!("{verb} one `{kind}` of `{api_version}`."));
        match self.successor {
            Some(successor) => schema.deprecated(format!("Use kubernetes_{successor} instead.")),
            None => schema,
        }
    }

    pub fn resource_schema(&self) -> Schema {
        let schema = self.schema_of((self.table)(), "Manages");
        let schema =
            self.timeouts.iter().fold(schema, |it, &(step, limit)| it.timeout(step, limit));
        let schema =
            if self.has_identity { schema.identity(self.collection.identity()) } else { schema };
        match self.history {
            History::None => schema,
            History::Trimmed => schema.version(1),
            History::AmountsAsBlocks => schema.upgrade(0, |state| {
                amounts_to_maps(state);
                Ok(())
            }),
        }
    }

    /// The object as the API has it, or `None` if it is gone.
    pub async fn fetch(&self, cx: &Call<Client>, address: Address<'_>) -> Result<Option<Json>> {
        let Collection { api_version, kind, .. } = self.collection;
        let found = self.collection.get(cx, address).await?;
        // A cluster too old for the stable version says "not found" of every object.
        if found.is_none()
            && self.is_redirected
            && cx.api.api.kind(api_version, kind).await?.is_none()
        {
            return Err(Error::new(format!(
                "This cluster does not serve {kind} in {api_version}. Use the official provider with it."
            )));
        }
        Ok(found)
    }
}

/// A field that is one of the API's says which, since Kubernetes documents them all.
fn described(field: Field) -> Field {
    match (field.description(), field.api_name()) {
        ("", name) if !name.is_empty() => field.doc(format!("The API's `{name}`.")),
        _ => field,
    }
}

fn amounts_to_maps(state: &mut Json) {
    match state {
        Json::Array(items) => items.iter_mut().for_each(amounts_to_maps),
        Json::Object(members) => {
            for (name, member) in members {
                match (name.as_str(), &member) {
                    ("limits" | "requests", Json::Array(_)) => {
                        let amounts = member[0].as_object().into_iter().flatten();
                        let given = amounts
                            .filter(|(_, size)| size.as_str().is_some_and(|it| !it.is_empty()));
                        *member = given.map(|(name, size)| (name.as_str(), size.clone())).collect();
                    }
                    _ => amounts_to_maps(member),
                }
            }
        }
        _ => {}
    }
}
