//! One real object, as its provider last described it.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use serde::Deserialize;
use terrane_addr::{ConfigResource, InstanceKey};
use terrane_value::{Marks, Path, PathError, Step, Type, Value, json};

use crate::{Extra, RawJson};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attributes {
    Json(RawJson),
    /// The form from before Terraform 0.12, which only the provider can upgrade.
    Flat(BTreeMap<String, String>),
}

impl Attributes {
    /// The size of their JSON, as a guide to the room that a view of them needs.
    pub fn length(&self) -> usize {
        match self {
            Self::Json(raw) => raw.as_str().len(),
            Self::Flat(_) => 0,
        }
    }
}

impl Default for Attributes {
    fn default() -> Self {
        Self::Flat(BTreeMap::new())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub attributes: Attributes,
    pub schema_version: u64,
    pub tainted: bool,
    pub private: Vec<u8>,
    pub sensitive_paths: Vec<Path>,
    /// In any order.
    pub dependencies: Arc<[ConfigResource]>,
    pub create_before_destroy: bool,
    pub identity: Option<RawJson>,
    pub identity_schema_version: u64,
    /// Which instance of an OpenTofu provider with `for_each` manages this.
    pub provider_key: InstanceKey,
    pub extra: Extra,
}

impl Object {
    /// The attributes as a value of the schema's type, with the sensitive ones marked.
    pub fn decode(&self, ty: &Type) -> Result<Value, PathError> {
        let Attributes::Json(raw) = &self.attributes else {
            let message = "the object is stored in an old form, which the next apply will upgrade";
            return Err(PathError { path: Path(Vec::new()), message: message.into() });
        };
        Ok(json::decode(raw.as_str(), ty)?
            .with_marked_paths(&self.sensitive_paths, Marks::SENSITIVE))
    }

    /// The `id` attribute, if it is a string. It may be secret: see [`Self::id_is_sensitive`].
    pub fn id(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Identified {
            id: String,
        }
        match &self.attributes {
            Attributes::Json(raw) => {
                Some(serde_json::from_str::<Identified>(raw.as_str()).ok()?.id)
            }
            Attributes::Flat(attributes) => attributes.get("id").cloned(),
        }
    }

    pub fn id_is_sensitive(&self) -> bool {
        self.sensitive_paths.iter().any(|path| match path.0.first() {
            Some(Step::Attribute(name) | Step::Key(name)) => name == "id",
            _ => true,
        })
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        let Self {
            attributes,
            schema_version,
            tainted,
            private,
            sensitive_paths,
            dependencies,
            create_before_destroy,
            identity,
            identity_schema_version,
            provider_key,
            extra,
        } = self;
        *schema_version == other.schema_version
            && *tainted == other.tainted
            && *create_before_destroy == other.create_before_destroy
            && *identity_schema_version == other.identity_schema_version
            && *provider_key == other.provider_key
            && *private == other.private
            && *identity == other.identity
            && *extra == other.extra
            && *attributes == other.attributes
            && same_members(sensitive_paths, &other.sensitive_paths)
            && same_members(dependencies, &other.dependencies)
    }
}

impl Eq for Object {}

fn same_members<T: Eq + Hash>(a: &[T], b: &[T]) -> bool {
    a == b || a.iter().collect::<HashSet<_>>() == b.iter().collect()
}
