//! From the API's JSON to an object.

use std::borrow::Cow;
use std::collections::HashMap;

use terrane_provider::Nesting;
use terrane_value::{Step, Value};

use super::{Field, Nested, Table};
use crate::convert::{typed, zero};
use crate::{Access, Error, Json, Result};

impl Table {
    /// What the JSON lacks is null. What the API never returns comes from `prior`, which may be null.
    pub fn from_json(&self, json: &Json, prior: &Value) -> Result<Value> {
        if !json.is_object() && !json.is_null() {
            return Err(Error::new("The API gave something else where an object was expected."));
        }
        let values = self.fields().iter().map(|field| {
            let value = field.read(json, prior)?;
            Ok(if value.is_null() && field.link.zero_if_absent { zero(&field.ty) } else { value })
        });
        let object = self.object(values.collect::<Result<_>>()?);
        self.hooks.after_receive.iter().try_fold(object, |object, hook| hook(object, json, prior))
    }
}

impl Field {
    fn read(&self, around: &Json, prior_around: &Value) -> Result<Value> {
        let prior = prior_around.get(&self.name).filter(|prior| prior.is_known());
        let kept = || prior.map_or_else(|| self.empty(), Value::unknown_as_null);
        let mut json = match &self.link.on_receive {
            Some(hook) => Cow::Owned(hook(around, prior_around)?),
            None if !self.link.is_returned => return Ok(kept()),
            None => Cow::Borrowed(self.link.path().iter().fold(around, |json, name| &json[name])),
        };
        if let Some(convert) = self.link.from_api.as_ref().filter(|_| !json.is_null()) {
            json = Cow::Owned(convert(json.into_owned())?);
        }
        if self.link.kept_if_absent && (json.is_null() || *json == "") {
            return Ok(kept());
        }
        let misfit = |reason| {
            Error::new(format!("The API's value for {:?} cannot be used: {reason}.", self.name))
        };
        let Some(nested) = self.nested.as_ref().filter(|_| !json.is_null()) else {
            return if json.is_null() {
                Ok(self.empty())
            } else {
                typed(&json, &self.ty).map_err(misfit)
            };
        };
        let value = nested
            .read(&json, prior)?
            .ok_or_else(|| misfit(Error::new("it is not a collection of objects")))?;
        let is_absent = self.link.absent_if_blank
            && nested.objects(&value).iter().all(Value::is_blank)
            && prior.is_none_or(|prior| nested.objects(prior).is_empty());
        Ok(if is_absent { self.empty() } else { value })
    }
}

impl Nested {
    /// `None` if the JSON has another shape.
    fn read(&self, json: &Json, prior: Option<&Value>) -> Result<Option<Value>> {
        let (ty, none) = (self.table.ty().clone(), Value::null(self.table.ty().clone()));
        let one = |json, step| {
            self.table.from_json(json, prior.and_then(|it| it.child(&step)).unwrap_or(&none))
        };
        Ok(Some(match (self.nesting, json) {
            (Nesting::Single | Nesting::Group, _) => {
                self.table.from_json(json, prior.unwrap_or(&none))?
            }
            (Nesting::List, Json::Object(_)) if self.is_one => {
                Value::list(ty, vec![one(json, Step::Index(0))?])
            }
            (Nesting::List, Json::Array(items)) => {
                let objects = items.iter().enumerate().map(|(at, it)| one(it, Step::Index(at)));
                Value::list(ty, objects.collect::<Result<_>>()?)
            }
            (Nesting::Set, Json::Array(items)) => {
                Value::set(ty, self.read_elements(items, prior.map_or(&[], Value::children))?)
            }
            (Nesting::Map, Json::Object(entries)) => {
                let objects = entries
                    .iter()
                    .map(|(key, it)| Ok((key.into(), one(it, Step::Key(key.into()))?)));
                Value::map(ty, objects.collect::<Result<Vec<_>>>()?)
            }
            _ => return Ok(None),
        }))
    }

    /// An element of a set has no place to find its prior by. Where that matters, it is the one
    /// that agrees on the required fields which the API returns.
    fn read_elements(&self, items: &[Json], priors: &[Value]) -> Result<Vec<Value>> {
        let (fields, none) = (self.table.fields(), Value::null(self.table.ty().clone()));
        let is_key = |it: &&Field| it.link.is_returned && it.presence == super::Presence::Required;
        let key = |element: &Value| -> Vec<_> {
            fields.iter().filter(is_key).map(|it| element.get(&it.name).cloned()).collect()
        };
        let matters = fields.iter().any(|it| !it.link.is_returned || it.link.kept_if_absent);
        // Backwards, so that the first of several with one key stays.
        let priors: HashMap<_, _> =
            priors.iter().rev().filter(|_| matters).map(|it| (key(it), it)).collect();
        let read = |json| {
            let fresh = self.table.from_json(json, &none)?;
            match matters.then(|| priors.get(&key(&fresh))).flatten() {
                Some(prior) => self.table.from_json(json, prior),
                None => Ok(fresh),
            }
        };
        items.iter().map(read).collect()
    }
}
