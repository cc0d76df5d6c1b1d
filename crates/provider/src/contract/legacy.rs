//! Repairs the shapes that the older SDK gives to nested blocks.

use terrane_value::Value;

use crate::{Block, Member, NestedBlock, Nesting};

/// Gives null and unknown nested blocks the form that a configuration would have: an empty collection for null, and one
/// block of unknown attributes for unknown.
pub fn normalize_legacy(block: &Block, object: &Value) -> Value {
    if !object.is_known() {
        return placeholder(block).with_marks(object.marks());
    }
    if block.blocks.is_empty() {
        return object.clone();
    }
    block.map_members(object, |_, member, value| match member {
        // The older SDK has neither maps of blocks nor dynamic types, so those come from a provider that means them.
        Member::Block(nested)
            if nested.nesting != Nesting::Map && !nested.block.ty().has_dynamic() =>
        {
            normalize_blocks(nested, value)
        }
        _ => value.clone(),
    })
}

fn normalize_blocks(nested: &NestedBlock, blocks: &Value) -> Value {
    if blocks.is_null() {
        nested.empty_value().with_marks(blocks.marks())
    } else if !blocks.is_known() {
        placeholders(nested).with_marks(blocks.marks())
    } else if nested.block.blocks.is_empty() && blocks.is_wholly_known() {
        blocks.clone()
    } else {
        nested.nesting.map_objects(blocks, |object| normalize_legacy(&nested.block, object))
    }
}

fn placeholder(block: &Block) -> Value {
    Value::object(block.members().map(|(name, member)| match member {
        Member::Attribute(attribute) => (name.clone(), Value::unknown(attribute.ty.clone())),
        Member::Block(nested) => (name.clone(), placeholders(nested)),
    }))
}

fn placeholders(nested: &NestedBlock) -> Value {
    let (ty, one) = (nested.block.ty().clone(), placeholder(&nested.block));
    match nested.nesting {
        Nesting::Single | Nesting::Group => one,
        Nesting::List => Value::list(ty, vec![one]),
        Nesting::Set => Value::set(ty, vec![one]),
        Nesting::Map => nested.empty_value(),
    }
}
