//! From an object to the API's JSON.

use terrane_provider::Nesting;
use terrane_value::Value;

use super::{Field, Nested, Table};
use crate::convert::zero;
use crate::{Access, Json, Result, json, plain_json};

impl Table {
    /// What is null, unknown or only computed is left out.
    pub fn to_json(&self, object: &Value) -> Result<Json> {
        let mut out = json!({});
        for (field, value) in self.fields().iter().zip(object.children()) {
            if let Some(hook) = &field.link.on_send {
                hook(object, &mut out)?;
            } else if let Some(json) = field.to_json(value)? {
                merge(slot(&mut out, field.link.path()), json);
            }
        }
        self.hooks.after_send.iter().try_for_each(|hook| hook(object, &mut out))?;
        Ok(out)
    }
}

impl Field {
    fn to_json(&self, value: &Value) -> Result<Option<Json>> {
        if self.link.is_always_sent && (value.is_null() || !value.is_known()) {
            return Some(zero(&self.ty))
                .filter(|it| !it.is_null())
                .map_or(Ok(None), |it| self.to_json(&it));
        }
        let is_zero = || self.ty.as_object().is_none() && value.is_blank();
        if !(self.link.is_sent && self.is_configurable() && value.is_known())
            || value.is_null()
            || ((self.is_one() || self.link.omit_zero == Some(true)) && is_zero())
        {
            return Ok(None);
        }
        let json = match &self.nested {
            Some(nested) => nested.to_json(value)?,
            None => plain_json(value),
        };
        let json = match &self.link.to_api {
            Some(convert) => convert(json)?,
            None => json,
        };
        Ok(Some(json).filter(|json| !json.is_null()))
    }
}

impl Nested {
    fn to_json(&self, value: &Value) -> Result<Json> {
        let mut objects = self.objects(value).iter().map(|object| self.table.to_json(object));
        match (self.nesting, value.as_fields()) {
            _ if self.is_one || self.nesting.is_single() => {
                objects.next().unwrap_or(Ok(Json::Null))
            }
            (Nesting::Map, Some(entries)) => {
                let keys = entries.keys().iter();
                keys.zip(objects).map(|(key, json)| Ok((key.as_str(), json?))).collect()
            }
            _ => objects.collect(),
        }
    }
}

fn slot<'a>(json: &'a mut Json, path: &[String]) -> &'a mut Json {
    path.iter().fold(json, |json, name| &mut json[name])
}

/// Several fields may write into one object.
fn merge(into: &mut Json, json: Json) {
    match (into, json) {
        (Json::Object(into), Json::Object(entries)) => {
            for (key, json) in entries {
                merge(into.entry(key).or_insert(Json::Null), json);
            }
        }
        (into, json) => *into = json,
    }
}
