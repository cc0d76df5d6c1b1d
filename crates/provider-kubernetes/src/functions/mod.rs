//! Between manifests and YAML.

pub mod scalar;

use terrane_sdk::Builder;
use terrane_sdk::prelude::*;

use self::scalar::{READING, WRITING};
use crate::Client;
use crate::manifest::missing_field;

pub fn register(provider: Builder<Client>) -> Builder<Client> {
    provider
        .function("manifest_decode", || {
            Function::new(Type::Dynamic, |arguments| decode_one(&arguments[0]))
                .parameter("manifest", Type::String, "YAML with one document.")
                .doc("Reads a manifest from YAML, as Kubernetes would.")
        })
        .function("manifest_decode_multi", || {
            Function::new(Type::Dynamic, |arguments| decode(&arguments[0]).map(Value::tuple))
                .parameter("manifest", Type::String, "YAML with `---` between its documents.")
                .doc("Reads a tuple of manifests from YAML. Empty documents are skipped.")
        })
        .function("manifest_encode", || {
            Function::new(Type::String, |arguments| encode(&arguments[0]).map(Value::string))
                .parameter("manifest", Type::Dynamic, "A manifest, or a list of them.")
                .doc("Writes manifests as YAML.")
        })
}

fn refusal(reason: impl ToString) -> Error {
    Error::new(reason.to_string()).at_argument(0)
}

fn checked((index, manifest): (usize, &Value)) -> Result<&Value> {
    let number = index + 1;
    match missing_field(manifest) {
        _ if manifest.as_fields().is_none() => {
            Err(refusal(format!("manifest {number} is not a mapping")))
        }
        Some(name) => Err(refusal(format!("manifest {number} is missing the field {name:?}"))),
        None => Ok(manifest),
    }
}

fn decode(yaml: &Value) -> Result<Vec<Value>> {
    let all =
        terrane_yaml::decode_all(yaml.text("").unwrap_or_default(), READING).map_err(refusal)?;
    let is_empty = |it: &Value| it.is_null() || it.as_fields().is_some_and(|it| it.is_empty());
    all.iter().filter(|it| !is_empty(it)).enumerate().map(|it| checked(it).cloned()).collect()
}

fn decode_one(yaml: &Value) -> Result<Value> {
    match decode(yaml)?.as_slice() {
        [] => Err(refusal("the YAML holds no manifest")),
        [manifest] => Ok(manifest.clone()),
        _ => Err(refusal("the YAML holds several manifests: use manifest_decode_multi")),
    }
}

fn encode(value: &Value) -> Result<String> {
    let one = |manifest| terrane_yaml::encode(checked(manifest)?, WRITING).map_err(refusal);
    match value.as_seq() {
        Some(all) => all.iter().enumerate().map(|it| Ok(format!("---\n{}", one(it)?))).collect(),
        None => one((0, value)),
    }
}
