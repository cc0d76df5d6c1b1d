//! Between values and the objects of a state.

use std::sync::Arc;

use terrane_addr::{ConfigResource, ResourceInstance};
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::PlanMode;
use terrane_provider::{Block, Remote, ResourceSchema, contract};
use terrane_state::{Attributes, Object, State};
use terrane_value::{Marks, PathError, Value, json};

use super::Site;
use crate::blueprint::ResourceNode;

/// Encodes an object. What providers do not see, such as dependencies, is kept from `previous`.
pub fn store(
    remote: &Remote,
    schema: &ResourceSchema,
    previous: Option<&Object>,
    site: Site,
    diags: &mut Diagnostics,
) -> Result<Object, Reported> {
    encode(remote, schema, previous).map_err(|error| {
        site.provider_bug(
            "Provider produced invalid object",
            &format!("returned what cannot be stored: {error}"),
            diags,
        )
    })
}

fn encode(
    remote: &Remote,
    schema: &ResourceSchema,
    previous: Option<&Object>,
) -> Result<Object, PathError> {
    let attributes = Attributes::Json(json::encode(&remote.value, schema.block.ty())?.into());
    let identity =
        remote.identity.as_ref().filter(|value| !value.is_null()).zip(schema.identity.as_ref());
    // A version with no identity would only keep older providers from opening the state.
    let identity_schema_version = identity.map_or(0, |(_, schema)| schema.version);
    let identity =
        identity.map(|(value, schema)| json::encode(&value.unknown_as_null(), schema.block.ty()));
    let kept = previous.cloned().unwrap_or_default();
    Ok(Object {
        attributes,
        schema_version: schema.version,
        private: remote.private.clone(),
        sensitive_paths: remote.value.marked_paths(Marks::SENSITIVE),
        identity: identity.transpose()?.map(Into::into),
        identity_schema_version,
        ..kept
    })
}

/// A provider's answer as it may be kept: without write-only values, and sensitive wherever
/// `source` or the schema is.
pub fn marked_like(answer: &Value, source: &Value, block: &Block) -> Value {
    let paths = source.marked_paths(Marks::SENSITIVE);
    block.mark_sensitive(
        &block.without_write_only(answer).with_marked_paths(&paths, Marks::SENSITIVE),
    )
}

/// An instance as the state has it, without asking its provider. It is unknown if it is absent,
/// or needs an upgrade that only the provider can make.
pub fn stored_value(state: &State, addr: &ResourceInstance, node: &ResourceNode) -> Value {
    let block = &node.schema.block;
    let decode = || {
        let object = state.object(addr, None)?;
        let Attributes::Json(raw) = &object.attributes else { return None };
        let value =
            json::decode(&contract::drop_unknown_attributes(raw.as_str(), block.ty()), block.ty())
                .ok()?;
        Some(
            block.mark_sensitive(
                &value.with_marked_paths(&object.sensitive_paths, Marks::SENSITIVE),
            ),
        )
    };
    decode().unwrap_or_else(|| Value::unknown(block.ty().clone()))
}

/// The dependencies in either list, in the order in which a state has them.
pub fn merged(one: &[ConfigResource], other: &[ConfigResource]) -> Arc<[ConfigResource]> {
    let mut both = [one, other].concat();
    both.sort_by_cached_key(ToString::to_string);
    both.dedup();
    both.into()
}

/// An instance that a run leaves alone. If it does not exist, a normal run does without it; the
/// others take it for unknown, so that no reference to it can stop them.
pub fn untouched_value(
    state: &State,
    mode: PlanMode,
    addr: &ResourceInstance,
    node: &ResourceNode,
) -> Option<Value> {
    (mode != PlanMode::Normal || state.object(addr, None).is_some())
        .then(|| stored_value(state, addr, node))
}
