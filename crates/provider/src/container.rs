//! Reads lists, sets, tuples, maps and objects alike.

use terrane_value::{Data, Step, Value};

/// What a container holds. Nothing for any other value.
pub(crate) fn contents(container: &Value) -> &[Value] {
    container.as_seq().or(container.as_fields().map(|fields| fields.values())).unwrap_or_default()
}

/// The element of a list or a map that a step names.
pub(crate) fn element<'a>(container: &'a Value, step: &Step) -> Option<&'a Value> {
    match step {
        Step::Index(index) => container.as_seq()?.get(*index),
        Step::Attribute(key) | Step::Key(key) => container.get(key),
        Step::Element(_) => None,
    }
}

/// What a container holds, each with the step that leads to it.
pub(crate) fn children(container: &Value) -> impl Iterator<Item = (Step, &Value)> {
    contents(container).iter().enumerate().map(|(index, value)| {
        let step = match container.data() {
            Data::Object(fields) => Step::Attribute(fields.keys()[index].clone()),
            Data::Map(fields) => Step::Key(fields.keys()[index].clone()),
            Data::Set(_) => Step::Element(value.clone()),
            _ => Step::Index(index),
        };
        (step, value)
    })
}
