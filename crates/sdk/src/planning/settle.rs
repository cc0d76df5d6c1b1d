//! Decides what is stored, from what the API said and what was planned or stored before.

use terrane_provider::Nesting;
use terrane_value::{Data, Value};

use super::pairing::Pairing;
use crate::convert::zero;
use crate::schema::Style;
use crate::table::Presence;
use crate::{Access, Schema, Table};

/// The object to store after a read.
pub(crate) fn refreshed(schema: &Schema, found: &Value, prior: &Value) -> Value {
    match schema.style {
        Style::Strict => keep_spelling(&schema.table, found, Some(prior)),
        Style::Legacy => with_zeros(&schema.table, found, true),
    }
}

/// The object to store after a create or an update.
pub(crate) fn applied(schema: &Schema, found: &Value, planned: &Value) -> Value {
    match schema.style {
        Style::Strict => fill(planned, found),
        Style::Legacy => as_planned(&with_zeros(&schema.table, found, true), planned),
    }
}

/// Keeps the prior form of each value that still means the same, so that the API's way of
/// spelling it is no drift.
fn keep_spelling(table: &Table, found: &Value, prior: Option<&Value>) -> Value {
    table.map_fields(found, |field, found| {
        let prior =
            prior.and_then(|prior| prior.get(&field.name)).filter(|it| it.is_wholly_known());
        let (empty, default) = (field.empty(), field.default.as_ref());
        let old = prior.unwrap_or(&empty);
        if let Some(default) = default.filter(|_| old.is_null() && found.is_null()) {
            return default.clone();
        }
        let takes_zero = old.is_null()
            && (field.is_computed() || default.is_some() || field.presence == Presence::Required);
        let is_same = |old: &Value, new: &Value| {
            !old.is_null() && !new.is_null() && field.same.as_ref().is_some_and(|it| it(old, new))
        };
        if old == found
            || (!takes_zero && old.is_blank() && found.is_blank())
            || is_same(old, found)
        {
            return old.clone();
        }
        let settled = match &field.nested {
            Some(nested) if nested.nesting == Nesting::Set => {
                let mut pairing = Pairing::new(old.children(), Some(&nested.table));
                found.map_children(|step, found| {
                    let is_it =
                        |old: &Value| keep_spelling(&nested.table, found, Some(old)) == *old;
                    let old = (old.child(&step))
                        .or_else(|| Some(&old.children()[pairing.claim(found, is_it)?]));
                    keep_spelling(&nested.table, found, old)
                })
            }
            Some(nested) => nested
                .map_objects(found, prior, |found, old| keep_spelling(&nested.table, found, old)),
            None => return found.clone(),
        };
        if is_same(old, &settled) { old.clone() } else { settled }
    })
}

/// The plan, with what was found in the place of each unknown. The contract allows nothing else,
/// and the next refresh reports whatever the API made of the rest.
fn fill(planned: &Value, found: &Value) -> Value {
    match planned.data() {
        _ if planned.is_wholly_known() => planned.clone(),
        Data::Unknown(_) => found.unknown_as_null(),
        Data::Set(_) => {
            let mut pairing = Pairing::new(found.children(), None);
            planned.map_children(|_, planned| {
                match pairing.claim(planned, |it| fits(planned, it)) {
                    Some(position) => fill(planned, &found.children()[position]),
                    None => planned.unknown_as_null(),
                }
            })
        }
        _ => planned.map_children(|step, planned| match found.child(&step) {
            Some(found) => fill(planned, found),
            None => planned.unknown_as_null(),
        }),
    }
}

/// Whether `found` agrees with all that was planned and is not blank.
fn fits(planned: &Value, found: &Value) -> bool {
    match planned.data() {
        Data::Unknown(_) => true,
        _ if planned.is_blank() => true,
        Data::Set(elements) => {
            elements.iter().all(|planned| found.children().iter().any(|it| fits(planned, it)))
        }
        _ if planned.children().is_empty() => planned == found,
        _ => planned.steps().all(|(step, it)| match found.child(&step) {
            Some(found) => fits(it, found),
            None => it.is_blank() || !it.is_known(),
        }),
    }
}

/// The older SDK has no null for what a provider wrote, and writes nested blocks whole.
fn with_zeros(table: &Table, object: &Value, is_top: bool) -> Value {
    table.map_fields(object, |field, value| match &field.nested {
        _ if field.is_write_only || (is_top && !field.link.is_returned) => value.clone(),
        _ if value.is_null() && !field.is_nullable => zero(&field.ty),
        Some(it) => it.map_objects(value, None, |object, _| with_zeros(&it.table, object, false)),
        None => value.clone(),
    })
}

/// The older SDK lets the plan decide between null and an empty collection, and what a set holds.
fn as_planned(found: &Value, planned: &Value) -> Value {
    let is_collection = found.ty_ref().is_collection();
    match found.data() {
        _ if !planned.is_known() => found.clone(),
        _ if is_collection && found.is_blank() && planned.is_blank() => planned.clone(),
        _ if planned.is_null() => found.clone(),
        Data::Null(_) | Data::Set(_) if planned.is_wholly_known() => planned.clone(),
        Data::List(items) if items.len() != planned.children().len() => found.clone(),
        Data::List(_) | Data::Object(_) => found.map_children(|step, found| {
            planned.child(&step).map_or_else(|| found.clone(), |it| as_planned(found, it))
        }),
        _ => found.clone(),
    }
}

/// Gives each null collection of blocks the form that a configuration would have.
pub(crate) fn with_blocks(table: &Table, object: &Value) -> Value {
    table.map_fields(object, |field, value| match &field.nested {
        _ if value.is_null() => field.empty(),
        Some(it) => it.map_objects(value, None, |object, _| with_blocks(&it.table, object)),
        None => value.clone(),
    })
}

/// The object with each write-only value taken from `source`, or null where that has none.
pub(crate) fn with_write_only(table: &Table, object: &Value, source: Option<&Value>) -> Value {
    table.map_fields(object, |field, value| {
        let source = source.and_then(|source| source.get(&field.name));
        match &field.nested {
            _ if field.is_write_only => source.cloned().unwrap_or_else(|| field.empty()),
            Some(it) => {
                it.map_objects(value, source, |own, other| with_write_only(&it.table, own, other))
            }
            None => value.clone(),
        }
    })
}
