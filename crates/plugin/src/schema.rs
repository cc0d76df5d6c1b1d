//! Reads a provider's schemas from the bytes that it sent, one type at a time.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use terrane_provider::{
    Attribute, Block, Capabilities, FunctionParameter, FunctionSignature, IdentitySchema,
    NestedBlock, Nesting, Problem, ProviderSchema, ResourceKind, ResourceSchema,
};
use terrane_value::{Str, Type};

use crate::error::AnyError;
use crate::values::problems;
use crate::wire::{self, Named, Protocol};

/// How deep blocks and nested attributes may go.
const DEPTH_LIMIT: usize = 100;

pub const NESTINGS: [(i32, Nesting); 5] = [
    (1, Nesting::Single),
    (2, Nesting::List),
    (3, Nesting::Set),
    (4, Nesting::Map),
    (5, Nesting::Group),
];

/// The replies to the two schema calls.
#[derive(Clone)]
pub struct RawSchema {
    pub protocol: Protocol,
    pub schemas: Bytes,
    pub identities: Bytes,
}

impl RawSchema {
    /// Decodes everything once, so that decoding one type later cannot fail.
    pub fn check(&self) -> Result<(), AnyError> {
        let (mut reply, identities) = self.split()?;
        let reported = problems([reply.diagnostics.as_slice(), &identities.diagnostics].concat());
        if let Some(Problem { summary, detail, .. }) =
            reported.iter().find(|problem| problem.is_error())
        {
            return Err(format!("{summary}\n\n{detail}").trim_end().into());
        }
        let malformed =
            |name: &str, error| format!("the schema of {name:?} is malformed ({error}).");
        for (kind, Named { name, message }) in take_resources(&mut reply) {
            resource(self.protocol, kind, message, None)
                .map_err(|error| malformed(&name, error))?;
        }
        for Named { name, message } in identities.identities {
            identity(message).map_err(|error| malformed(&name, error))?;
        }
        for Named { name, message } in reply.functions {
            function(message).map_err(|error| malformed(&name, error))?;
        }
        Ok(())
    }

    /// Finds where each type is. Only the provider's own configuration is decoded now.
    pub fn index(&self) -> Result<ProviderSchema, AnyError> {
        let protocol = self.protocol;
        let (mut reply, identities) = self.split()?;
        let mut identities: HashMap<_, _> =
            identities.identities.into_iter().map(|it| (it.name, it.message)).collect();
        let wire::ServerCapabilities { plan_destroy, schema_optional, move_state, generate_config } =
            reply.capabilities.take().unwrap_or_default();
        let top = |schema: &Bytes| block(protocol, wire::Schema::decode(schema.clone())?.block, 0);
        let mut schema = ProviderSchema::new(
            top(&reply.config)?,
            (!reply.meta.is_empty()).then(|| top(&reply.meta)).transpose()?,
            Capabilities { plan_destroy, schema_optional, move_state, generate_config },
        );
        for (kind, Named { name, message }) in take_resources(&mut reply) {
            let identity =
                if kind == ResourceKind::Managed { identities.remove(&name) } else { None };
            schema.add_resource(kind, name.into(), move || {
                resource(protocol, kind, message, identity).ok()
            });
        }
        for Named { name, message } in reply.functions {
            schema.add_function(name.into(), move || function(message).ok());
        }
        Ok(schema)
    }

    fn split(
        &self,
    ) -> Result<(wire::SchemaResponse, wire::IdentitiesResponse), prost::DecodeError> {
        Ok((Message::decode(self.schemas.clone())?, Message::decode(self.identities.clone())?))
    }
}

fn take_resources(reply: &mut wire::SchemaResponse) -> impl Iterator<Item = (ResourceKind, Named)> {
    let kinds = [
        (ResourceKind::Managed, &mut reply.managed),
        (ResourceKind::Data, &mut reply.data),
        (ResourceKind::Ephemeral, &mut reply.ephemeral),
        (ResourceKind::Action, &mut reply.actions),
        (ResourceKind::List, &mut reply.lists),
    ];
    kinds.into_iter().flat_map(|(kind, types)| types.drain(..).map(move |named| (kind, named)))
}

fn resource(
    protocol: Protocol,
    kind: ResourceKind,
    message: Bytes,
    identified: Option<Bytes>,
) -> Result<ResourceSchema, AnyError> {
    let message = if kind == ResourceKind::Action {
        wire::ActionSchema::decode(message)?.schema
    } else {
        message
    };
    let schema = wire::Schema::decode(message)?;
    let block = Arc::new(block(protocol, schema.block, 0)?);
    Ok(ResourceSchema {
        version: schema.version,
        block,
        identity: identified.map(identity).transpose()?,
    })
}

fn block(protocol: Protocol, message: Bytes, depth: usize) -> Result<Block, AnyError> {
    let wire = wire::Block::decode(message)?;
    let mut block = members(protocol, wire.attributes, wire.blocks, depth)?;
    block.description = wire.description.into();
    block.markdown = wire.description_kind == wire::MARKDOWN;
    block.deprecated = wire.deprecated;
    block.deprecation_message = wire.deprecation_message.into();
    Ok(block)
}

fn members(
    protocol: Protocol,
    attributes: Vec<Bytes>,
    blocks: Vec<wire::NestedBlock>,
    depth: usize,
) -> Result<Block, AnyError> {
    if depth > DEPTH_LIMIT {
        return Err(format!("it is nested more than {DEPTH_LIMIT} levels deep").into());
    }
    let nested_block = |wire: wire::NestedBlock| {
        let inner =
            NestedBlock::new(nesting(wire.nesting)?, block(protocol, wire.block, depth + 1)?);
        Ok((
            wire.name.into(),
            NestedBlock {
                min_items: wire.min_items as usize,
                max_items: wire.max_items as usize,
                ..inner
            },
        ))
    };
    let block = Block::new(
        attributes
            .into_iter()
            .map(|message| attribute(protocol, message, depth))
            .collect::<Result<Vec<_>, _>>()?,
        blocks.into_iter().map(nested_block).collect::<Result<Vec<_>, AnyError>>()?,
    );
    match block.blocks.keys().find(|name| block.attributes.contains_key(*name)) {
        Some(name) => Err(format!("{name:?} is both an attribute and a block").into()),
        None => Ok(block),
    }
}

fn attribute(
    protocol: Protocol,
    message: Bytes,
    depth: usize,
) -> Result<(Str, Attribute), AnyError> {
    let wire = wire::Attribute::decode(message.clone())?;
    let rest = match protocol {
        Protocol::V6 => wire::AttributeRest6::decode(message)?,
        Protocol::V5 => {
            let wire::AttributeRest5 { write_only, deprecation_message } =
                Message::decode(message)?;
            wire::AttributeRest6 { nested: None, write_only, deprecation_message }
        }
    };
    let typed = match rest.nested {
        Some(it) => Attribute::nested(
            nesting(it.nesting)?,
            members(protocol, it.attributes, Vec::new(), depth + 1)?,
        ),
        None => Attribute::new(ty(&wire.ty)?),
    };
    let attribute = Attribute {
        required: wire.required,
        optional: wire.optional,
        computed: wire.computed,
        sensitive: wire.sensitive,
        write_only: rest.write_only,
        deprecated: wire.deprecated,
        deprecation_message: rest.deprecation_message.into(),
        description: wire.description.into(),
        markdown: wire.description_kind == wire::MARKDOWN,
        ..typed
    };
    Ok((wire.name.into(), attribute))
}

fn nesting(number: i32) -> Result<Nesting, AnyError> {
    let found = NESTINGS.iter().find(|(it, _)| *it == number);
    Ok(found.ok_or_else(|| format!("{number} is not a nesting mode"))?.1)
}

fn ty(json: &[u8]) -> serde_json::Result<Type> {
    serde_json::from_slice(json)
}

fn identity(message: Bytes) -> Result<IdentitySchema, AnyError> {
    let wire = wire::IdentitySchema::decode(message)?;
    let attribute = |it: wire::IdentityAttribute| {
        let flagged = if it.required { Attribute::required } else { Attribute::optional };
        Ok((
            it.name.into(),
            Attribute { description: it.description.into(), ..flagged(ty(&it.ty)?) },
        ))
    };
    let attributes =
        wire.attributes.into_iter().map(attribute).collect::<serde_json::Result<Vec<_>>>()?;
    Ok(IdentitySchema { version: wire.version, block: Arc::new(Block::new(attributes, [])) })
}

fn function(message: Bytes) -> Result<FunctionSignature, AnyError> {
    let wire = wire::Function::decode(message)?;
    let parameter = |wire::Parameter { name, ty: json, allow_null, allow_unknown, description }| {
        let (name, description) = (name.into(), description.into());
        ty(&json).map(|ty| FunctionParameter { name, ty, allow_null, allow_unknown, description })
    };
    Ok(FunctionSignature {
        parameters: wire.parameters.into_iter().map(parameter).collect::<Result<_, _>>()?,
        variadic: wire.variadic.map(parameter).transpose()?,
        returns: ty(&wire.returns.unwrap_or_default().ty)?,
        summary: wire.summary.into(),
        description: wire.description.into(),
        deprecation_message: wire.deprecation_message.into(),
    })
}
