//! `show -json` of a state, and `output -json`.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use terrane_addr::{DeposedKey, ResourceInstance};
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_state::{OutputValue, ResourceState, State};
use terrane_syntax::Dialect;
use terrane_value::{Str, Type, Value};

use super::checks::{self, Check};
use super::value::{Known, Naming, Quality, Shadow};
use super::{compact_with_room, indented, is_default};
use crate::stored::{ModuleTree, Stored};

/// Fails if an object does not fit its provider's schema.
pub fn state(state: &State, schemas: &Schemas, dialect: Dialect) -> Result<String, Diagnostic> {
    let decoder = Decoder::new(schemas, dialect);
    let mut document = Document::new(state, &decoder);
    if document.values.is_some() {
        document.checks = checks::all(state.checks.as_deref().unwrap_or_default());
    }
    let room = state.objects().map(|(.., object)| object.attributes.length() + 512).sum();
    decoder.check(compact_with_room(&document, room))
}

/// All outputs, the sensitive ones too.
pub fn outputs(outputs: &BTreeMap<Str, OutputValue>) -> String {
    indented(&Output::all(outputs))
}

#[derive(Serialize)]
pub(super) struct Document<'a> {
    format_version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    terraform_version: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Values<'a, Undecoded<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check<'a>>,
}

impl<'a> Document<'a> {
    pub fn new(state: &'a State, decoder: &'a Decoder) -> Self {
        let objects: Vec<_> = state.objects().map(|found| Undecoded { found, decoder }).collect();
        let values = (!objects.is_empty() || !state.outputs.is_empty()).then(|| {
            let tree = ModuleTree::of(objects, |object| &object.found.0.module);
            let root_module = Module::new(None, tree, &|object| object);
            Values { outputs: Output::all(&state.outputs), root_module }
        });
        let terraform_version = values.as_ref().map(|_| decoder.dialect.version());
        Self { format_version: "1.0", terraform_version, values, checks: Vec::new() }
    }
}

/// Decodes stored objects one at a time, as they are written, and keeps the first failure.
pub(super) struct Decoder<'a> {
    schemas: &'a Schemas,
    dialect: Dialect,
    failure: OnceCell<Diagnostic>,
}

impl<'a> Decoder<'a> {
    pub fn new(schemas: &'a Schemas, dialect: Dialect) -> Self {
        Self { schemas, dialect, failure: OnceCell::new() }
    }

    pub fn check(&self, written: String) -> Result<String, Diagnostic> {
        self.failure.get().cloned().map_or(Ok(written), Err)
    }
}

pub(super) struct Undecoded<'a> {
    found:
        (ResourceInstance, Option<DeposedKey>, &'a ResourceState, &'a Arc<terrane_state::Object>),
    decoder: &'a Decoder<'a>,
}

impl Serialize for Undecoded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Decoder { schemas, dialect, failure }, (addr, deposed, resource, object)) =
            (self.decoder, &self.found);
        match Stored::decode(addr.clone(), *deposed, resource, object, schemas) {
            Ok(stored) => Object::stored(&stored, *dialect).serialize(serializer),
            Err(error) => {
                failure.get_or_init(|| error);
                serializer.serialize_unit()
            }
        }
    }
}

#[derive(Serialize)]
pub(super) struct Values<'a, O> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<&'a str, Output<'a>>,
    pub root_module: Module<O>,
}

#[derive(Serialize)]
pub(super) struct Output<'a> {
    sensitive: bool,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Known<&'a Value>>,
}

impl<'a> Output<'a> {
    pub fn new(value: &'a Value, sensitive: bool) -> Self {
        let known = value.is_wholly_known().then_some(value);
        Self { sensitive, ty: known.map(Value::ty), value: known.map(Known) }
    }

    pub fn all(outputs: &'a BTreeMap<Str, OutputValue>) -> BTreeMap<&'a str, Self> {
        outputs
            .iter()
            .map(|(name, output)| (name.as_str(), Self::new(&output.value, output.sensitive)))
            .collect()
    }
}

#[derive(Serialize)]
pub(super) struct Module<O> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<O>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    child_modules: Vec<Module<O>>,
}

impl<O> Module<O> {
    pub fn new<T>(address: Option<String>, tree: ModuleTree<T>, object: &impl Fn(T) -> O) -> Self {
        let children = tree.children.into_iter();
        Self {
            resources: tree.items.into_iter().map(object).collect(),
            address,
            child_modules: children
                .map(|(address, child)| Self::new(Some(address), child, object))
                .collect(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Object<'a> {
    #[serde(flatten)]
    naming: Naming<'a>,
    schema_version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Known<Value>>,
    sensitive_values: Shadow,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    tainted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed_key: Option<String>,
    #[serde(flatten)]
    pub identity: Option<Identity>,
}

#[derive(Serialize)]
pub(super) struct Identity {
    pub identity_schema_version: u64,
    pub identity: Known<Value>,
}

impl<'a> Object<'a> {
    pub fn new(naming: Naming<'a>, schema_version: u64, value: Value) -> Self {
        Self {
            naming,
            schema_version,
            values: value.children().iter().any(Value::is_known).then(|| Known(value.clone())),
            sensitive_values: Shadow(value, Quality::Sensitive),
            depends_on: Vec::new(),
            tainted: false,
            deposed_key: None,
            identity: None,
        }
    }

    fn stored(stored: &'a Stored, dialect: Dialect) -> Self {
        let object = stored.object;
        let mut depends_on: Vec<String> =
            object.dependencies.iter().map(ToString::to_string).collect();
        depends_on.sort_unstable();
        let identity =
            object.identity.as_ref().filter(|_| dialect == Dialect::Terraform).and_then(|raw| {
                let identity = Known(terrane_value::json::decode_implied(raw.as_str()).ok()?);
                Some(Identity { identity_schema_version: object.identity_schema_version, identity })
            });
        Self {
            depends_on,
            tainted: object.tainted,
            deposed_key: stored.deposed.map(|key| key.to_string()),
            identity,
            ..Self::new(
                Naming::new(&stored.addr, stored.provider),
                object.schema_version,
                stored.value.clone(),
            )
        }
    }
}
