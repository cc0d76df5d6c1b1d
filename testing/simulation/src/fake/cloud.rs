//! A cloud in which no object may exist without its parents.

use std::collections::{BTreeMap, BTreeSet};

use terrane_value::Value;

#[derive(Default)]
pub struct Cloud {
    pub things: BTreeMap<String, Thing>,
    /// Lets a provider delete objects after those that it is configured from are gone.
    pub ignores_endpoints: bool,
    vanished: BTreeSet<String>,
    made: usize,
}

pub struct Thing {
    pub value: Value,
    /// The objects that cannot be deleted while this one points at them.
    pub pins: BTreeSet<String>,
    /// Whether a plan has said that the state may drop it.
    pub forgotten: bool,
}

impl Cloud {
    /// Creates an object if its ID is unknown, and otherwise updates it.
    pub fn put(&mut self, planned: &Value) -> Result<Value, String> {
        let pins: BTreeSet<_> = ids(planned, "parents").chain(ids(planned, "links")).collect();
        self.require(&pins)?;
        let mut id = text(planned, "id");
        if id.is_empty() {
            self.made += 1;
            id = format!("{}-{}", text(planned, "tag"), self.made);
        } else {
            self.require([&id])?;
        }
        let value = with(planned, "id", Value::string(&id));
        self.things.insert(id, Thing { value: value.clone(), pins, forgotten: false });
        Ok(value)
    }

    pub fn delete(&mut self, id: &str) -> Result<(), String> {
        if let Some(child) = self.child_of(id) {
            return Err(format!("{id} still has the child {child}"));
        }
        let known = self.things.remove(id).is_some() || self.vanished.remove(id);
        if known { Ok(()) } else { Err(format!("{id} does not exist")) }
    }

    /// Deletes an object behind the engine's back, if it has no child. A partial destroy does not
    /// refresh all that it takes down, so one more delete of it succeeds.
    pub fn vanish(&mut self, id: &str) -> bool {
        self.delete(id).is_ok() && self.vanished.insert(id.into())
    }

    fn child_of(&self, id: &str) -> Option<&String> {
        self.things.iter().find(|(_, thing)| thing.pins.contains(id)).map(|(child, _)| child)
    }

    pub fn require<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
        let missing = ids.into_iter().find(|id| !self.things.contains_key(*id));
        missing.map_or(Ok(()), |id| Err(format!("{id} does not exist")))
    }
}

/// A string attribute; empty if it is null or unknown.
pub fn text(object: &Value, name: &str) -> String {
    object.get(name).and_then(Value::as_str).map(ToString::to_string).unwrap_or_default()
}

/// The known strings of a list attribute.
pub fn ids(object: &Value, name: &str) -> impl Iterator<Item = String> {
    let list = object.get(name).and_then(Value::as_seq).unwrap_or_default();
    list.iter().filter_map(Value::as_str).map(ToString::to_string)
}

/// An object with one attribute changed.
pub fn with(object: &Value, name: &str, value: Value) -> Value {
    let fields = object.as_fields().into_iter().flat_map(|fields| fields.iter());
    let kept = fields.map(|(name, value)| (name.clone(), value.clone()));
    Value::object(kept.chain([(name.into(), value)]))
}
