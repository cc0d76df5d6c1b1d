//! `ignore_changes`: puts parts of the prior object in place of what was configured or planned.

use terrane_config::IgnoreChanges;
use terrane_provider::{Block, Member};
use terrane_value::{Data, Step, Str, Type, Value};

/// The configuration to send to the provider.
pub fn in_config(ignore: &IgnoreChanges, block: &Block, prior: &Value, config: &Value) -> Value {
    match ignore {
        IgnoreChanges::All if !prior.is_null() => as_config(block, prior),
        _ => in_plan(ignore, prior, config),
    }
}

/// A legacy provider may plan changes that nobody configured, so its answer is treated again.
pub fn in_plan(ignore: &IgnoreChanges, prior: &Value, planned: &Value) -> Value {
    match ignore {
        _ if prior.is_null() => planned.clone(),
        IgnoreChanges::All => prior.clone(),
        IgnoreChanges::Paths(paths) => paths.iter().fold(planned.clone(), |value, ignored| {
            restore(prior, &value, &ignored.path.0).unwrap_or(value)
        }),
    }
}

/// Nothing, where the path does not exist on both sides.
fn restore(prior: &Value, value: &Value, steps: &[Step]) -> Option<Value> {
    match steps {
        [Step::Key(key)] if matches!(value.ty_ref(), Type::Map(_)) => {
            restore_key(prior, value, key)
        }
        // The peers ignore all of an object when a last key names a part of it.
        [] | [Step::Key(_)] => Some(prior.clone()),
        [step, rest @ ..] => {
            let restored = restore(child(prior, step)?, child(value, step)?, rest)?;
            Some(
                value.map_children(
                    |at, old| if at == *step { restored.clone() } else { old.clone() },
                ),
            )
        }
    }
}

fn child<'v>(value: &'v Value, step: &Step) -> Option<&'v Value> {
    let fits = matches!(
        (value.data(), step),
        (Data::Object(_), Step::Attribute(_))
            | (Data::Map(_), Step::Key(_))
            | (Data::List(_) | Data::Tuple(_), Step::Index(_))
    );
    value.child(step).filter(|_| fits)
}

/// An ignored key neither appears, changes nor disappears.
fn restore_key(prior: &Value, map: &Value, key: &Str) -> Option<Value> {
    let element = map.ty_ref().element().filter(|_| map.is_known())?;
    let old = prior.get(key).filter(|old| old.has_type(element));
    if map.is_null() && old.is_none() {
        return None;
    }
    let fields = map.as_fields().into_iter().flat_map(|fields| fields.iter());
    let entries = fields.filter(|(name, _)| *name != key).chain(old.map(|old| (key, old)));
    let entries = entries.map(|(name, value)| (name.clone(), value.clone()));
    Some(Value::map(element.clone(), entries).with_marks(map.marks()))
}

/// A stored object, less what only the provider may set.
fn as_config(block: &Block, object: &Value) -> Value {
    block.map_members(object, |_, member, value| match (member, member.inside()) {
        (Member::Attribute(it), _) if it.computed && !it.optional => Value::null(value.ty()),
        (_, Some((nesting, block))) => nesting.map_objects(value, |it| as_config(block, it)),
        (_, None) => value.clone(),
    })
}
