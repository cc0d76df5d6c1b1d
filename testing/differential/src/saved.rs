//! Reading saved plans, which unlike their JSON view keep the types and refinements of unknowns.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use prost::Message;
use terrane_testkit::Result;
use terrane_value::{Marks, Path, Step, Type, Value, msgpack};

/// The planned objects, by address.
pub fn planned_objects(file: &[u8]) -> Result<BTreeMap<String, Value>> {
    if terrane_plan::file::is_plan(file) {
        let (plan, ()) = terrane_plan::file::decode(file)?;
        let changes = plan.changes.into_iter();
        return Ok(changes.map(|change| (change.addr.to_string(), change.after)).collect());
    }
    let mut bytes = Vec::new();
    zip::ZipArchive::new(Cursor::new(file))?.by_name("tfplan")?.read_to_end(&mut bytes)?;
    let resources = WirePlan::decode(&*bytes)?.resources.into_iter();
    resources.map(|resource| Ok((resource.address, resource.change.after()?))).collect()
}

#[derive(Message)]
struct WirePlan {
    #[prost(message, repeated, tag = 3)]
    resources: Vec<WireResource>,
}

#[derive(Message)]
struct WireResource {
    #[prost(message, required, tag = 9)]
    change: WireChange,
    #[prost(string, tag = 13)]
    address: String,
}

#[derive(Message)]
struct WireChange {
    #[prost(message, repeated, tag = 2)]
    values: Vec<WireValue>,
    #[prost(message, repeated, tag = 4)]
    sensitive_after: Vec<WirePath>,
}

#[derive(Message)]
struct WireValue {
    #[prost(bytes, tag = 1)]
    msgpack: Vec<u8>,
}

#[derive(Message)]
struct WirePath {
    #[prost(message, repeated, tag = 1)]
    steps: Vec<WireStep>,
}

#[derive(Message)]
struct WireStep {
    #[prost(string, tag = 1)]
    attribute: String,
    #[prost(message, optional, tag = 2)]
    key: Option<WireValue>,
}

impl WireChange {
    /// The new `terraform_data` object.
    fn after(&self) -> Result<Value> {
        let untyped =
            ["input", "output", "triggers_replace"].map(|name| (name.into(), Type::Dynamic));
        let ty = Type::object(untyped.into_iter().chain([("id".into(), Type::String)]));
        let value =
            msgpack::decode(&self.values.last().ok_or("a change has no value")?.msgpack, &ty)?;
        let paths = self
            .sensitive_after
            .iter()
            .map(|path| path.steps.iter().map(WireStep::step).collect::<Result<_>>().map(Path));
        Ok(value.with_marked_paths(&paths.collect::<Result<Vec<_>>>()?, Marks::SENSITIVE))
    }
}

impl WireStep {
    fn step(&self) -> Result<Step> {
        let Some(key) = &self.key else {
            return Ok(Step::Attribute(self.attribute.as_str().into()));
        };
        let as_type = |ty| msgpack::decode(&key.msgpack, &ty);
        let key = as_type(Type::String).or_else(|_| as_type(Type::Number))?;
        let index = key.as_number().and_then(|number| number.to_usize()).map(Step::Index);
        Ok(index.or(key.as_str().cloned().map(Step::Key)).unwrap_or(Step::Element(key)))
    }
}
