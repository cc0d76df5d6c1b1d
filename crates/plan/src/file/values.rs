//! Values in a plan file: msgpack, with each distinct type written once.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use terrane_value::{Marks, Path, Step, Str, Type, Value, msgpack};

use super::PlanFileError;

#[derive(Serialize, Deserialize)]
pub struct WireValue {
    ty: usize,
    packed: Vec<u8>,
    sensitive: Vec<WirePath>,
}

pub type WirePath = Vec<WireStep>;

#[derive(Serialize, Deserialize)]
pub enum WireStep {
    Attribute(Str),
    Key(Str),
    Index(usize),
    Element(WireValue),
}

#[derive(Default)]
pub struct ValueWriter {
    indices: HashMap<Type, usize>,
    types: Vec<Type>,
}

impl ValueWriter {
    pub fn value(&mut self, value: &Value) -> Result<WireValue, PlanFileError> {
        if value.deep_marks().contains(Marks::EPHEMERAL) {
            return Err(PlanFileError::Unsavable("an ephemeral value".into()));
        }
        let ty = value.ty();
        let packed = msgpack::encode(value, &ty)
            .map_err(|error| PlanFileError::Unsavable(error.to_string()))?;
        let ty = *self.indices.entry(ty).or_insert_with_key(|ty| {
            self.types.push(ty.clone());
            self.types.len() - 1
        });
        Ok(WireValue { ty, packed, sensitive: self.paths(&value.marked_paths(Marks::SENSITIVE))? })
    }

    pub fn optional(&mut self, value: Option<&Value>) -> Result<Option<WireValue>, PlanFileError> {
        value.map(|value| self.value(value)).transpose()
    }

    pub fn paths(&mut self, paths: &[Path]) -> Result<Vec<WirePath>, PlanFileError> {
        paths.iter().map(|path| self.path(path)).collect()
    }

    pub fn path(&mut self, path: &Path) -> Result<WirePath, PlanFileError> {
        let step = |step: &Step| {
            Ok(match step {
                Step::Attribute(name) => WireStep::Attribute(name.clone()),
                Step::Key(key) => WireStep::Key(key.clone()),
                Step::Index(index) => WireStep::Index(*index),
                Step::Element(element) => WireStep::Element(self.value(element)?),
            })
        };
        path.0.iter().map(step).collect()
    }

    /// The table of types, as JSON.
    pub fn finish(self) -> Result<String, PlanFileError> {
        serde_json::to_string(&self.types)
            .map_err(|error| PlanFileError::Unsavable(error.to_string()))
    }
}

pub struct ValueReader {
    types: Vec<Type>,
}

impl ValueReader {
    pub fn new(table: &str) -> Option<ValueReader> {
        Some(ValueReader { types: serde_json::from_str(table).ok()? })
    }

    pub fn value(&self, wire: WireValue) -> Option<Value> {
        let value = msgpack::decode(&wire.packed, self.types.get(wire.ty)?).ok()?;
        Some(value.with_marked_paths(&self.paths(wire.sensitive)?, Marks::SENSITIVE))
    }

    /// The outer `None` is a failure, as everywhere in this reader.
    pub fn optional(&self, wire: Option<WireValue>) -> Option<Option<Value>> {
        wire.map_or(Some(None), |wire| self.value(wire).map(Some))
    }

    pub fn paths(&self, wire: Vec<WirePath>) -> Option<Vec<Path>> {
        wire.into_iter().map(|path| self.path(path)).collect()
    }

    pub fn path(&self, wire: WirePath) -> Option<Path> {
        let step = |step| {
            Some(match step {
                WireStep::Attribute(name) => Step::Attribute(name),
                WireStep::Key(key) => Step::Key(key),
                WireStep::Index(index) => Step::Index(index),
                WireStep::Element(element) => Step::Element(self.value(element)?),
            })
        };
        wire.into_iter().map(step).collect::<Option<_>>().map(Path)
    }
}
