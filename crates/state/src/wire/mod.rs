//! The JSON of state files and journal entries, field for field, and its conversions.

mod entry;
mod field;
mod layout;
mod read;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrane_addr::{DeposedKey, InstanceKey};
use terrane_value::{Str, Type, json};

pub(crate) use entry::Entry;
pub(crate) use field::Field;
use field::{Small, open_struct};
pub(crate) use layout::Layout;

use crate::{Extra, RawJson};

impl Small for bool {}
impl Small for u64 {}
impl Small for String {}
impl Small for Str {}
impl Small for Arc<Vec<String>> {}
impl Small for BTreeMap<String, String> {}
impl Small for Option<Vec<Check>> {}
impl Small for DeposedKey {}
impl Small for InstanceKey {}
impl Small for Mode {}
impl Small for Status {}
impl Small for StepKind {}
impl Small for Type {}

open_struct!(File {
    version: u64,
    terraform_version: String,
    serial: u64,
    lineage: String,
    outputs: BTreeMap<Str, Output>,
    resources: Vec<Resource>,
    check_results: Option<Vec<Check>>,
});

open_struct!(Output { value: RawJson, r#type as "type": Type, sensitive: bool });

open_struct!(Resource {
    module: String,
    mode: Mode,
    r#type as "type": Str,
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

open_struct!(Step { r#type as "type": StepKind, value: RawJson });

#[derive(Clone, Copy, Serialize, Deserialize)]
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
