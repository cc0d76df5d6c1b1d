//! Values, and the shadows that say which of their parts are unknown or sensitive.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use terrane_addr::{InstanceKey, ProviderAddr, ResourceInstance};
use terrane_value::{Data, Marks, Path, Step, Type, Value};

/// One value on a line, as `output -json NAME` prints it. Marks are ignored.
pub fn value(value: &Value) -> String {
    super::compact(&Known(value))
}

/// What is known of a value: unknown attributes are left out, and unknown elements are null.
pub(super) struct Known<V>(pub V);

impl<V: std::borrow::Borrow<Value>> Serialize for Known<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.borrow().data() {
            Data::Null(_) | Data::Unknown(_) => serializer.serialize_unit(),
            Data::Bool(flag) => serializer.serialize_bool(*flag),
            Data::Number(number) => match number.to_i64() {
                Some(small) => serializer.serialize_i64(small),
                // JSON has no infinity.
                None => RawValue::from_string(number.to_string()).ok().serialize(serializer),
            },
            Data::String(text) => serializer.serialize_str(text),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                serializer.collect_seq(items.iter().map(Known))
            }
            Data::Map(fields) | Data::Object(fields) => {
                let known = fields.iter().filter(|(_, field)| field.is_known());
                serializer.collect_map(known.map(|(key, field)| (key, Known(field))))
            }
        }
    }
}

/// A value's collections, with `true` at each part that has a quality.
/// `false` is written for elements, and left out for attributes.
#[derive(Clone)]
pub(super) struct Shadow(pub Value, pub Quality);

#[derive(Clone, Copy)]
pub(super) enum Quality {
    Unknown,
    Sensitive,
}

enum Silhouette<'a> {
    Flag(bool),
    Items(&'a [Value]),
    Fields(&'a [terrane_value::Str], &'a [Value]),
}

impl Quality {
    fn of(self, value: &Value) -> Silhouette<'_> {
        match (self, value.data()) {
            (Self::Sensitive, _) if value.marks().contains(Marks::SENSITIVE) => {
                Silhouette::Flag(true)
            }
            (Self::Unknown, Data::Unknown(_)) => Silhouette::Flag(true),
            (Self::Sensitive, Data::Unknown(_)) => match value.ty() {
                Type::List(_) | Type::Set(_) | Type::Tuple(_) => Silhouette::Items(&[]),
                Type::Map(_) | Type::Object(_) => Silhouette::Fields(&[], &[]),
                _ => Silhouette::Flag(false),
            },
            (_, Data::List(items) | Data::Set(items) | Data::Tuple(items)) => {
                Silhouette::Items(items)
            }
            (_, Data::Map(fields) | Data::Object(fields)) => {
                Silhouette::Fields(fields.keys(), fields.values())
            }
            _ => Silhouette::Flag(false),
        }
    }
}

impl Serialize for Shadow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, quality) = self;
        let shadow = |child: &Value| Self(child.clone(), *quality);
        match quality.of(value) {
            Silhouette::Flag(flag) => serializer.serialize_bool(flag),
            Silhouette::Items(items) => serializer.collect_seq(items.iter().map(shadow)),
            Silhouette::Fields(keys, values) => {
                let fields = keys.iter().zip(values);
                let telling = fields
                    .filter(|(_, field)| !matches!(quality.of(field), Silhouette::Flag(false)));
                serializer.collect_map(telling.map(|(key, field)| (key, shadow(field))))
            }
        }
    }
}

pub(super) fn path(path: &Path) -> Vec<Known<Value>> {
    let step = |step: &Step| match step {
        Step::Attribute(name) | Step::Key(name) => Value::string(name.clone()),
        Step::Index(index) => Value::number(*index),
        Step::Element(element) => element.clone(),
    };
    path.0.iter().map(step).map(Known).collect()
}

pub(super) fn key(key: &InstanceKey) -> Option<Known<Value>> {
    match key {
        InstanceKey::None => None,
        InstanceKey::Int(index) => Some(Known(Value::number(*index))),
        InstanceKey::String(text) => Some(Known(Value::string(text.clone()))),
    }
}

/// The fields that name an object, in states and in plans.
#[derive(Serialize)]
pub(super) struct Naming<'a> {
    address: String,
    mode: &'static str,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<Known<Value>>,
    provider_name: String,
}

impl<'a> Naming<'a> {
    pub fn new(addr: &'a ResourceInstance, provider: &ProviderAddr) -> Self {
        Self {
            address: addr.to_string(),
            mode: addr.resource.mode.name(),
            type_name: &addr.resource.type_name,
            name: &addr.resource.name,
            index: key(&addr.key),
            provider_name: provider.to_string(),
        }
    }
}
