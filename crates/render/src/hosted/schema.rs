//! Reads schemas in the form of `providers schema -json`, as far as showing a plan needs them.

use std::sync::Arc;

use serde_json::Value as Json;
use terrane_config::Schemas;
use terrane_provider::{
    Attribute, Block, Capabilities, NestedBlock, Nesting, ProviderSchema, ResourceKind,
    ResourceSchema,
};
use terrane_value::json::decode_type;

pub(super) fn entries(json: &Json) -> impl Iterator<Item = (&str, &Json)> {
    json.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

pub(super) fn schemas(mut json: Json) -> Option<Schemas> {
    let mut schemas = Schemas::default();
    for (address, offered) in json.as_object_mut().into_iter().flatten() {
        let mut provider = ProviderSchema::new(Block::default(), None, Capabilities::default());
        let lists = [
            (ResourceKind::Managed, "resource_schemas"),
            (ResourceKind::Data, "data_source_schemas"),
        ];
        for (kind, list) in lists {
            let list = offered.get_mut(list).and_then(Json::as_object_mut).map(std::mem::take);
            for (name, schema) in list.into_iter().flatten() {
                provider.add_resource(kind, name.into(), move || {
                    let block = Arc::new(block(&schema["block"])?);
                    Some(ResourceSchema { version: 0, block, identity: None })
                });
            }
        }
        schemas.0.insert(address.parse().ok()?, Arc::new(provider));
    }
    Some(schemas)
}

fn block(json: &Json) -> Option<Block> {
    let attributes =
        entries(&json["attributes"]).map(|(name, it)| Some((name.into(), attribute(it)?)));
    let blocks = entries(&json["block_types"]).map(|(name, it)| {
        Some((name.into(), NestedBlock::new(nesting(it)?, block(&it["block"])?)))
    });
    Some(Block::new(attributes.collect::<Option<Vec<_>>>()?, blocks.collect::<Option<Vec<_>>>()?))
}

fn attribute(json: &Json) -> Option<Attribute> {
    let plain = match json.get("nested_type") {
        Some(nested) => Attribute::nested(nesting(nested)?, block(nested)?),
        None => Attribute::new(decode_type(&json["type"].to_string()).ok()?),
    };
    Some(Attribute {
        sensitive: json["sensitive"] == true,
        write_only: json["write_only"] == true,
        ..plain
    })
}

fn nesting(json: &Json) -> Option<Nesting> {
    Some(match json["nesting_mode"].as_str()? {
        "single" => Nesting::Single,
        "group" => Nesting::Group,
        "list" => Nesting::List,
        "set" => Nesting::Set,
        "map" => Nesting::Map,
        _ => return None,
    })
}
