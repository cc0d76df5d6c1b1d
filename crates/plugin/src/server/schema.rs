//! Writes a provider's schemas as protocol 6 has them.

use bytes::Bytes;
use prost::Message;
use terrane_provider::{
    Attribute, Block, Capabilities, FunctionParameter, Nesting, ProviderSchema, ResourceKind,
    ResourceSchema,
};
use terrane_value::{Str, Type};

use crate::schema::NESTINGS;
use crate::wire::{self, Named};

pub fn schemas(schema: &ProviderSchema) -> wire::SchemaResponse {
    let of_kind = |kind| each(schema, kind, |it| Some(versioned(it.version, &it.block)));
    wire::SchemaResponse {
        config: versioned(0, &schema.config()),
        meta: schema.meta().map(|meta| versioned(0, &meta)).unwrap_or_default(),
        capabilities: Some(capabilities(schema)),
        managed: of_kind(ResourceKind::Managed),
        data: of_kind(ResourceKind::Data),
        ephemeral: of_kind(ResourceKind::Ephemeral),
        functions: functions(schema),
        ..Default::default()
    }
}

/// Builds no type's schema.
pub fn metadata(schema: &ProviderSchema) -> wire::MetadataResponse {
    let listed = |names: Vec<Str>| names.iter().map(|name| named(name, Bytes::new())).collect();
    wire::MetadataResponse {
        capabilities: Some(capabilities(schema)),
        managed: listed(schema.type_names(ResourceKind::Managed)),
        data: listed(schema.type_names(ResourceKind::Data)),
        ephemeral: listed(schema.type_names(ResourceKind::Ephemeral)),
        functions: listed(schema.function_names()),
    }
}

pub fn identities(schema: &ProviderSchema) -> wire::IdentitiesResponse {
    let identities = each(schema, ResourceKind::Managed, |resource| {
        let identity = resource.identity.as_ref()?;
        let attributes =
            identity.block.attributes.iter().map(|(name, it)| wire::IdentityAttribute {
                name: name.to_string(),
                ty: ty(&it.ty),
                required: it.required,
                optional: !it.required,
                description: it.description.to_string(),
            });
        let (version, attributes) = (identity.version, attributes.collect());
        Some(bytes(wire::IdentitySchema { version, attributes }))
    });
    wire::IdentitiesResponse { identities, diagnostics: Vec::new() }
}

pub fn functions(schema: &ProviderSchema) -> Vec<Named> {
    let parameter = |it: &FunctionParameter| wire::Parameter {
        name: it.name.to_string(),
        ty: ty(&it.ty),
        allow_null: it.allow_null,
        allow_unknown: it.allow_unknown,
        description: it.description.to_string(),
    };
    let function = |name: &Str| {
        let it = schema.function(name)?;
        let function = wire::Function {
            parameters: it.parameters.iter().map(parameter).collect(),
            variadic: it.variadic.as_ref().map(parameter),
            returns: Some(wire::Returns { ty: ty(&it.returns) }),
            summary: it.summary.to_string(),
            description: it.description.to_string(),
            deprecation_message: it.deprecation_message.to_string(),
        };
        Some(named(name, bytes(function)))
    };
    schema.function_names().iter().filter_map(function).collect()
}

fn capabilities(schema: &ProviderSchema) -> wire::ServerCapabilities {
    let Capabilities { plan_destroy, schema_optional, move_state, .. } = schema.capabilities();
    wire::ServerCapabilities { plan_destroy, schema_optional, move_state, generate_config: false }
}

fn each(
    schema: &ProviderSchema,
    kind: ResourceKind,
    write: impl Fn(&ResourceSchema) -> Option<Bytes>,
) -> Vec<Named> {
    let one = |name: &Str| Some(named(name, write(&*schema.resource(kind, name)?)?));
    schema.type_names(kind).iter().filter_map(one).collect()
}

fn named(name: &str, message: Bytes) -> Named {
    Named { name: name.to_owned(), message }
}

fn bytes(message: impl Message) -> Bytes {
    message.encode_to_vec().into()
}

fn versioned(version: u64, it: &Block) -> Bytes {
    bytes(wire::Schema { version, block: block(it) })
}

fn block(it: &Block) -> Bytes {
    let count = |items: usize| items.try_into().unwrap_or(u32::MAX);
    let blocks = it.blocks.iter().map(|(name, nested)| wire::NestedBlock {
        name: name.to_string(),
        block: block(&nested.block),
        nesting: nesting(nested.nesting),
        min_items: count(nested.min_items),
        max_items: count(nested.max_items),
    });
    bytes(wire::Block {
        version: Some(0),
        attributes: it.attributes.iter().map(attribute).collect(),
        blocks: blocks.collect(),
        description: it.description.to_string(),
        description_kind: if it.markdown { wire::MARKDOWN } else { 0 },
        deprecated: it.deprecated,
        deprecation_message: it.deprecation_message.to_string(),
    })
}

fn attribute((name, it): (&Str, &Attribute)) -> Bytes {
    let shared = wire::Attribute {
        name: name.to_string(),
        ty: if it.nested.is_some() { Bytes::new() } else { ty(&it.constraint) },
        description: it.description.to_string(),
        required: it.required,
        optional: it.optional,
        computed: it.computed,
        sensitive: it.sensitive,
        description_kind: if it.markdown { wire::MARKDOWN } else { 0 },
        deprecated: it.deprecated,
    };
    let rest = wire::AttributeRest6 {
        nested: it.nested.as_ref().map(|nested| wire::NestedType {
            attributes: nested.block.attributes.iter().map(attribute).collect(),
            nesting: nesting(nested.nesting),
        }),
        write_only: it.write_only,
        deprecation_message: it.deprecation_message.to_string(),
    };
    // Two messages in a row read as one with the fields of both.
    [shared.encode_to_vec(), rest.encode_to_vec()].concat().into()
}

fn nesting(nesting: Nesting) -> i32 {
    NESTINGS.iter().find(|(_, it)| *it == nesting).map_or(0, |(number, _)| *number)
}

fn ty(ty: &Type) -> Bytes {
    serde_json::to_vec(ty).expect("a schema's type has a JSON form").into()
}
