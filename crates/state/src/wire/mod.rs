//! The JSON of state files and journal entries, field for field, and its conversions.

mod entry;
mod read;
mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{Error, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use terrane_addr::{DeposedKey, InstanceKey};
use terrane_value::{Str, Type};

pub(crate) use entry::Entry;

use crate::{Extra, RawJson};

/// A JSON object whose fields are optional and written in order, followed by the unknown ones.
/// `serde(flatten)` would decode the raw attributes on its way.
macro_rules! open_struct {
    ($name:ident { $($field:ident: $ty:ty),* $(,)? }) => {
        #[derive(Default)]
        pub(crate) struct $name {
            $($field: Option<$ty>,)*
            extra: Extra,
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut map = serializer.serialize_map(None)?;
                $(if let Some(value) = &self.$field {
                    map.serialize_entry(key(stringify!($field)), value)?;
                })*
                for (name, value) in &self.extra.0 {
                    map.serialize_entry(name, value)?;
                }
                map.end()
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map(Self::default())
            }
        }

        impl<'de> Visitor<'de> for $name {
            type Value = Self;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
                while let Some(name) = map.next_key::<String>()? {
                    $(if name == key(stringify!($field)) {
                        if std::mem::replace(&mut self.$field, map.next_value()?).is_some() {
                            return Err(A::Error::duplicate_field(stringify!($field)));
                        }
                        continue;
                    })*
                    self.extra.0.push((name, map.next_value()?));
                }
                Ok(self)
            }
        }
    };
}

fn key(field: &'static str) -> &'static str {
    field.strip_prefix("r#").unwrap_or(field)
}

open_struct!(File {
    version: u64,
    terraform_version: String,
    serial: u64,
    lineage: String,
    outputs: BTreeMap<Str, Output>,
    resources: Vec<Resource>,
    check_results: Option<Vec<Check>>,
});

open_struct!(Output { value: RawJson, r#type: Type, sensitive: bool });

open_struct!(Resource {
    module: String,
    mode: Mode,
    r#type: Str,
    name: Str,
    each: String,
    provider: String,
    instances: Vec<Instance>,
});

open_struct!(Instance {
    index_key: InstanceKey,
    status: Status,
    deposed: DeposedKey,
    provider: String,
    schema_version: u64,
    attributes: RawJson,
    attributes_flat: BTreeMap<String, String>,
    sensitive_attributes: Vec<Vec<Step>>,
    identity_schema_version: u64,
    identity: RawJson,
    private: String,
    dependencies: Arc<Vec<String>>,
    create_before_destroy: bool,
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Data,
    Ephemeral,
    Managed,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[serde(rename = "")]
    Ready,
    Tainted,
}

#[derive(Serialize, Deserialize)]
struct Step {
    r#type: StepKind,
    value: RawJson,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepKind {
    GetAttr,
    Index,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Check {
    object_kind: String,
    config_addr: String,
    status: String,
    objects: Option<Vec<CheckObject>>,
}

#[derive(Serialize, Deserialize)]
struct CheckObject {
    object_addr: String,
    status: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failure_messages: Vec<String>,
}
