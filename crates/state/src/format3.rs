//! States from before Terraform 0.12, which are read as the peers read them and saved in format 4.
//!
//! Attributes stay flat until their provider upgrades them. Dependencies are left out, because they
//! name modules and locals as well; the next apply records them afresh.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use terrane_addr::{DeposedKey, ProviderConfig, ResourceInstance};
use terrane_value::{Str, Value, json};

use crate::{Attributes, Entry, Object, OutputValue, Snapshot, State, StateError};

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    terraform_version: String,
    #[serde(default)]
    serial: u64,
    #[serde(default)]
    lineage: String,
    modules: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    path: Vec<String>,
    outputs: Option<BTreeMap<Str, Output>>,
    resources: Option<BTreeMap<String, Resource>>,
}

#[derive(Deserialize)]
struct Output {
    #[serde(default)]
    sensitive: bool,
    value: Box<RawValue>,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(default)]
    provider: String,
    primary: Option<Instance>,
    deposed: Option<Vec<Option<Instance>>>,
}

#[derive(Deserialize)]
struct Instance {
    #[serde(default)]
    id: String,
    attributes: Option<BTreeMap<String, String>>,
    meta: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(default)]
    tainted: bool,
}

pub(crate) fn decode(text: &str) -> Result<Snapshot, StateError> {
    let file: File = serde_json::from_str(text)
        .map_err(|error| StateError::Shape { line: error.line(), column: error.column() })?;
    let mut state = State::default();
    for module in file.modules {
        let steps = module.path.iter().skip(1);
        let prefix: String = steps.map(|name| format!("module.{name}.")).collect();
        for (name, output) in module.outputs.into_iter().flatten().filter(|_| prefix.is_empty()) {
            let value = json::decode_implied(output.value.get())
                .map_err(|_| StateError::Invalid(format!("The output {name:?} cannot be read.")))?;
            let output = OutputValue { value: as_collection(value), sensitive: output.sensitive };
            state.outputs.insert(name, output);
        }
        for (key, resource) in module.resources.into_iter().flatten() {
            resource.add_to(&mut state, &prefix, &key).map_err(|what| {
                let key = format!("{prefix}{key}");
                StateError::Invalid(format!("The {what} of {key:?} cannot be read."))
            })?;
        }
    }
    let File { lineage, serial, terraform_version: tool_version, .. } = file;
    Ok(Snapshot { lineage, serial, tool_version, state })
}

/// A list or a map, if all the elements have one type. The same then goes for each of them.
fn as_collection(value: Value) -> Value {
    let [first, others @ ..] = value.children() else { return value };
    if others.iter().any(|other| other.ty_ref() != first.ty_ref()) {
        return value;
    }
    let elements: Vec<_> = value.children().iter().cloned().map(as_collection).collect();
    let ty = elements[0].ty();
    match value.as_fields() {
        Some(fields) => Value::map(ty, fields.keys().iter().cloned().zip(elements)),
        None => Value::list(ty, elements),
    }
}

impl Resource {
    /// `key` is `[data.]TYPE.NAME[.INDEX]`.
    fn add_to(self, state: &mut State, prefix: &str, key: &str) -> Result<(), &'static str> {
        let is_index = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let addr = match key.rsplit_once('.').filter(|(_, last)| is_index(last)) {
            Some((resource, index)) => format!("{prefix}{resource}[{index}]"),
            None => format!("{prefix}{key}"),
        };
        let addr: ResourceInstance = addr.parse().map_err(|_| "address")?;
        let provider = match self.provider.as_str() {
            "" => {
                let implied = addr.resource.type_name.split('_').next().unwrap_or_default();
                format!("{prefix}provider.{implied}")
            }
            full if full.split('.').any(|part| part == "provider") => full.to_owned(),
            name => format!("{prefix}provider.{name}"),
        };
        let provider: ProviderConfig = provider.parse().map_err(|_| "provider")?;
        let keys = (1..).map(|number: u32| Some(DeposedKey::from(number)));
        let deposed = keys.zip(self.deposed.into_iter().flatten());
        for (deposed, instance) in [(None, self.primary)].into_iter().chain(deposed) {
            let Some(instance) = instance else { continue };
            if state.object(&addr, deposed).is_some() {
                return Err("repeated record");
            }
            let object = Some(Arc::new(instance.into_object().ok_or("schema version")?));
            state.apply(Entry::Put {
                addr: addr.clone(),
                deposed,
                provider: provider.clone(),
                object,
            });
        }
        Ok(())
    }
}

impl Instance {
    fn into_object(self) -> Option<Object> {
        let mut meta = self.meta.unwrap_or_default();
        let schema_version = match meta.remove("schema_version") {
            None => 0,
            Some(serde_json::Value::String(text)) => text.parse().ok()?,
            Some(number) => number.as_u64()?,
        };
        let mut attributes = self.attributes.unwrap_or_default();
        if !self.id.is_empty() {
            attributes.entry("id".into()).or_insert(self.id);
        }
        Some(Object {
            attributes: Attributes::Flat(attributes),
            schema_version,
            tainted: self.tainted,
            private: if meta.is_empty() { Vec::new() } else { serde_json::to_vec(&meta).ok()? },
            ..Object::default()
        })
    }
}
