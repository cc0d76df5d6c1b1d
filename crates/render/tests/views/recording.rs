//! Reads a recording: a peer's JSON for a plan and its schemas, beside the text that it printed.
//!
//! To keep recordings small, null attributes and their shadows are left out.

use std::sync::Arc;

use serde_json::Value as Json;
use terrane_addr::{ModulePath, ProviderAddr, ProviderConfig, ResourceInstance};
use terrane_config::Schemas;
use terrane_plan::{Action, Change, Importing, OutputChange, Plan, Reason, RelevantAttribute};
use terrane_provider::{
    Attribute, Block, Capabilities, NestedBlock, Nesting, ProviderSchema, ResourceKind,
    ResourceSchema,
};
use terrane_value::{Marks, Path, Step, Str, Type, Value, json};

fn members(object: &Json) -> impl Iterator<Item = (Str, &Json)> {
    object.as_object().into_iter().flatten().map(|(name, member)| (name.as_str().into(), member))
}

fn items(array: &Json) -> impl Iterator<Item = &Json> {
    array.as_array().into_iter().flatten()
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &Json) -> Option<T> {
    text.as_str().map(|text| text.parse().unwrap())
}

pub fn schemas(recorded: &Json) -> Schemas {
    let provider = |(addr, recorded): (Str, &Json)| {
        let mut schema = ProviderSchema::new(
            block(&recorded["provider"]["block"]),
            None,
            Capabilities::default(),
        );
        for (kind, key) in [
            (ResourceKind::Managed, "resource_schemas"),
            (ResourceKind::Data, "data_source_schemas"),
        ] {
            for (name, resource) in members(&recorded[key]) {
                let block = Arc::new(block(&resource["block"]));
                schema.add_resource(kind, name, || {
                    Some(ResourceSchema { version: 0, block, identity: None })
                });
            }
        }
        (addr.parse().unwrap(), Arc::new(schema))
    };
    Schemas(members(recorded).map(provider).collect())
}

fn nesting(recorded: &Json) -> Nesting {
    match recorded["nesting_mode"].as_str().unwrap() {
        "single" => Nesting::Single,
        "group" => Nesting::Group,
        "list" => Nesting::List,
        "set" => Nesting::Set,
        _ => Nesting::Map,
    }
}

fn block(recorded: &Json) -> Block {
    let attribute = |recorded: &Json| Attribute {
        sensitive: recorded["sensitive"] == true,
        write_only: recorded["write_only"] == true,
        ..match recorded.get("nested_type") {
            Some(nested) => Attribute::nested(nesting(nested), block(nested)),
            None => Attribute::new(serde_json::from_str(&recorded["type"].to_string()).unwrap()),
        }
    };
    let nested = |recorded: &Json| NestedBlock::new(nesting(recorded), block(&recorded["block"]));
    Block::new(
        members(&recorded["attributes"]).map(|(name, it)| (name, attribute(it))),
        members(&recorded["block_types"]).map(|(name, it)| (name, nested(it))),
    )
}

/// Puts a value together again from its known part and its two shadows.
fn value([known, unknown, sensitive]: [&Json; 3], ty: &Type) -> Value {
    let element = ty.element().cloned().unwrap_or(Type::Dynamic);
    let elements = || {
        let one = |(at, item)| {
            let ty = if let Type::Tuple(types) = ty { &types[at] } else { &element };
            value([item, &unknown[at], &sensitive[at]], ty)
        };
        items(known).enumerate().map(one).collect()
    };
    let field = |name: &Str, ty| {
        let key = name.as_str();
        (name.clone(), value([&known[key], &unknown[key], &sensitive[key]], ty))
    };
    let entries = || members(known).chain(members(unknown)).map(|(key, _)| field(&key, &element));
    let plain = match (ty, known) {
        _ if unknown == true => Value::unknown(ty.clone()),
        (_, Json::Null) => Value::null(ty.clone()),
        (Type::List(_), _) => Value::list(element.clone(), elements()),
        (Type::Set(_), _) => Value::set(element.clone(), elements()),
        (Type::Map(_), _) => Value::map(element.clone(), entries()),
        (Type::Object(object), _) => Value::object(object.iter().map(|(name, ty)| field(name, ty))),
        (_, Json::Array(_)) => Value::tuple(elements()),
        (_, Json::Object(_)) => Value::object(entries()),
        _ => json::decode_implied(&known.to_string()).unwrap(),
    };
    if sensitive == true { plain.with_marks(Marks::SENSITIVE) } else { plain }
}

fn edit(recorded: &Json, ty: &Type) -> (Action, Value, Value) {
    let actions: Vec<&str> = items(&recorded["actions"]).filter_map(Json::as_str).collect();
    let action = match actions[..] {
        ["delete", "create"] => Action::DeleteThenCreate,
        ["create", "delete"] => Action::CreateThenDelete,
        _ => variant(actions[0]),
    };
    let before = value([&recorded["before"], &Json::Null, &recorded["before_sensitive"]], ty);
    (
        action,
        before,
        value([&recorded["after"], &recorded["after_unknown"], &recorded["after_sensitive"]], ty),
    )
}

/// The variant whose name is these words in camel case.
fn variant<T: serde::de::DeserializeOwned>(words: &str) -> T {
    let name: String =
        words.split(['_', '-']).map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    serde_json::from_value(name.into()).unwrap()
}

fn path(steps: &Json) -> Path {
    let step = |step: &Json| match step.as_str() {
        Some(name) => Step::Attribute(name.into()),
        None => Step::Index(step.as_u64().unwrap() as usize),
    };
    Path(items(steps).map(step).collect())
}

fn change(recorded: &Json, schemas: &Schemas) -> Change {
    let addr: ResourceInstance = parsed(&recorded["address"]).unwrap();
    let provider: ProviderAddr = parsed(&recorded["provider_name"]).unwrap();
    let schema = schemas.resource(&provider, &addr.resource).unwrap();
    let (action, before, after) = edit(&recorded["change"], schema.block.ty());
    let provider = ProviderConfig { module: ModulePath::root(), provider, alias: None };
    let identity =
        |key| recorded["change"].get(key).map(|it| json::decode_implied(&it.to_string()).unwrap());
    Change {
        deposed: parsed(&recorded["deposed"]),
        moved_from: parsed(&recorded["previous_address"]),
        reason: recorded["action_reason"].as_str().map(variant::<Reason>),
        replace_paths: items(&recorded["change"]["replace_paths"]).map(path).collect(),
        importing: recorded["change"].get("importing").map(|importing| {
            match importing["id"].as_str() {
                Some(id) => Importing::Id(id.into()),
                None => Importing::Identity(
                    json::decode_implied(&importing["identity"].to_string()).unwrap(),
                ),
            }
        }),
        before_identity: identity("before_identity"),
        after_identity: identity("after_identity"),
        ..Change::new(addr, provider, action, before, after)
    }
}

pub fn plan(recorded: &Json, schemas: &Schemas) -> Plan {
    let changes = |key: &str| items(&recorded[key]).map(|it| change(it, schemas)).collect();
    let output = |(name, recorded): (Str, &Json)| {
        let (action, before, after) = edit(recorded, &Type::Dynamic);
        (
            name,
            OutputChange { action, before, after, sensitive: recorded["after_sensitive"] == true },
        )
    };
    let relevant = |recorded: &Json| RelevantAttribute {
        resource: parsed(&recorded["resource"]).unwrap(),
        path: path(&recorded["attribute"]),
    };
    Plan {
        changes: changes("resource_changes"),
        drift: changes("resource_drift"),
        outputs: members(&recorded["output_changes"]).map(output).collect(),
        relevant_attributes: items(&recorded["relevant_attributes"]).map(relevant).collect(),
        ..Plan::default()
    }
}

pub fn builtin_schemas() -> Schemas {
    Schemas([(ProviderAddr::builtin(), terrane_provider::builtin::schema())].into())
}

/// A resource change without what recordings leave out.
pub fn abridged(mut change: Json) -> Json {
    let implied = ["mode", "type", "name", "index", "module_address"];
    change.as_object_mut().unwrap().retain(|key, _| !implied.contains(&key.as_str()));
    for key in ["before", "after", "after_unknown", "before_sensitive", "after_sensitive"] {
        let is_empty_shadow =
            |part: &Json| key.contains('_') && matches!(part.to_string().as_str(), "[]" | "{}");
        if let Some(attributes) = change["change"][key].as_object_mut() {
            attributes.retain(|_, part| !part.is_null() && !is_empty_shadow(part));
        }
    }
    change
}
