//! What names an object of any kind.

use std::fmt;
use std::sync::Arc;

use terrane_sdk::Deferral;
use terrane_sdk::prelude::*;

use crate::api::{Api, Kind};

/// What is absent or unknown is empty.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Address<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Address<'a> {
    fn at(value: &'a Value, paths: [String; 4]) -> Self {
        let [api_version, kind, namespace, name] =
            paths.map(|it| value.text(&it).unwrap_or_default());
        Self { api_version, kind, namespace, name }
    }

    /// Where a manifest has the parts.
    pub fn paths(attribute: &str) -> [String; 4] {
        ["apiVersion", "kind", "metadata.namespace", "metadata.name"]
            .map(|it| format!("{attribute}.{it}"))
    }

    /// From the manifest in one of a resource's attributes.
    pub fn of(resource: &'a Value, attribute: &str) -> Self {
        Self::at(resource, Self::paths(attribute))
    }

    /// `object` has each part as text, unless `computed_fields` has left it unknown.
    pub fn planned(resource: &'a Value) -> Self {
        let is_known = |path: &String| resource.find(path).is_some_and(Value::is_known);
        let is_typed = Self::paths("object").iter().all(is_known);
        Self::of(resource, if is_typed { "object" } else { "manifest" })
    }

    /// From `api_version` and `kind`, and from `namespace` and `name` in `block`.
    pub fn from_arguments(resource: &'a Value, block: &str) -> Self {
        let inner = |name| format!("{block}.{name}");
        Self::at(resource, ["api_version".into(), "kind".into(), inner("namespace"), inner("name")])
    }

    pub fn parse(id: &'a str) -> Option<Self> {
        let mut address = Self::default();
        for part in id.split(',') {
            match part.split_once('=')? {
                ("apiVersion", text) => address.api_version = text,
                ("kind", text) => address.kind = text,
                ("namespace", text) => address.namespace = text,
                ("name", text) => address.name = text,
                _ => return None,
            }
        }
        (![address.api_version, address.kind, address.name].contains(&"")).then_some(address)
    }

    /// A kind that is not served may be once its definition is applied, so the error defers.
    pub async fn served(&self, api: &Api, argument: &str) -> Result<Arc<Kind>> {
        let Self { api_version, kind, .. } = self;
        api.kind(api_version, kind).await?.ok_or_else(|| {
            Error::new(format!(
                "The cluster does not serve the kind {kind:?} in {api_version:?}. Check the spelling. \
                 A custom kind's definition must be applied before its objects can be planned."
            ))
            .at(argument)
            .deferring(Deferral::ResourceConfigUnknown)
        })
    }

    /// The kind of a stored object. One that is not served proves nothing about its objects: the
    /// version may be switched off, or an aggregated API unregistered or still starting.
    pub async fn still_served(&self, api: &Api) -> Result<Arc<Kind>> {
        api.kind(self.api_version, self.kind).await?.ok_or_else(|| {
            Error::new(format!(
                "The cluster does not serve this kind in {:?} now, so {} may or may not exist. If it \
                 was deleted with its definition, remove it from the state with `state rm`. If \
                 another version is served, remove it and import it under that.",
                self.api_version,
                self.describe()
            ))
            .deferring(Deferral::AbsentPrerequisite)
        })
    }

    /// For messages.
    pub fn describe(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} \"{}{slash}{}\"", self.kind, self.namespace, self.name)
    }
}

/// The form of an ID.
impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "apiVersion={},kind={},name={}", self.api_version, self.kind, self.name)?;
        match self.namespace {
            "" => Ok(()),
            namespace => write!(f, ",namespace={namespace}"),
        }
    }
}
