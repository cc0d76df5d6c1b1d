//! Which fields of an object a manager owns, by its `managedFields`.

use serde_json::Value as Json;

/// The part of one manager's set of fields that lies under some place in the object.
#[derive(Clone, Copy)]
pub struct Owned<'a>(Option<&'a Json>);

impl<'a> Owned<'a> {
    /// What `manager` holds through server-side apply, and would give up by leaving it out.
    pub fn by(manager: &str, object: &'a Json) -> Self {
        let mut entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
        let ours = entries.find(|entry| {
            entry["manager"] == manager
                && entry["operation"] == "Apply"
                && entry["subresource"].is_null()
        });
        Self(ours.map(|entry| &entry["fieldsV1"]))
    }

    fn field(self, name: &str) -> Self {
        Self(self.0.and_then(|set| set.get(format!("f:{name}"))))
    }

    /// A list's elements are known by their keys, or else by their whole values.
    fn element(self, element: &Json) -> Self {
        let mut members = self.0.and_then(Json::as_object).into_iter().flatten();
        Self(members.find_map(|(name, set)| {
            let (form, text) = name.split_once(':')?;
            let is_it = match (form, serde_json::from_str(text).ok()?) {
                ("k", Json::Object(keys)) => keys.iter().all(|(key, value)| element[key] == *value),
                (_, value) => form == "v" && value == *element,
            };
            is_it.then_some(set)
        }))
    }

    /// Whether the value at a path is owned with nothing in it singled out.
    pub fn is_bare(self, path: &[&str]) -> bool {
        let set = path.iter().fold(self, |owned, name| owned.field(name)).0;
        set.and_then(Json::as_object).is_some_and(serde_json::Map::is_empty)
    }

    /// The owned part of a value, or null.
    pub fn extract(self, json: &Json) -> Json {
        match (self.0.and_then(Json::as_object), json) {
            (None, _) => Json::Null,
            (Some(set), Json::Object(fields)) if !set.is_empty() => {
                let owned = fields.iter().map(|(name, it)| (name, self.field(name).extract(it)));
                owned.filter(|(_, it)| !it.is_null()).collect()
            }
            (Some(set), Json::Array(items)) if !set.is_empty() => {
                let owned = items.iter().map(|item| self.element(item).extract(item));
                owned.filter(|item| !item.is_null()).collect()
            }
            _ => json.clone(),
        }
    }

    /// Adds to `body` what is owned in `kept`, so that applying it does not remove that. Their
    /// lists must be in the same order.
    pub fn retain(self, body: &mut Json, kept: &Json) {
        match (body, kept) {
            (Json::Array(items), Json::Array(others)) => {
                for (item, other) in items.iter_mut().zip(others) {
                    self.element(other).retain(item, other);
                }
            }
            (Json::Object(fields), Json::Object(others)) if self.0.is_some() => {
                for (name, other) in others {
                    if let Some(field) = fields.get_mut(name) {
                        self.field(name).retain(field, other);
                    } else {
                        let owned = without_empty_objects(&self.field(name).extract(other));
                        fields.extend((!owned.is_null()).then(|| (name.clone(), owned)));
                    }
                }
            }
            _ => {}
        }
    }
}

/// A state cannot tell an empty object from an absent one.
fn without_empty_objects(json: &Json) -> Json {
    match json {
        Json::Object(fields) => {
            let fields = fields.iter().map(|(name, it)| (name.clone(), without_empty_objects(it)));
            let fields: serde_json::Map<_, _> = fields.filter(|it| !it.1.is_null()).collect();
            if fields.is_empty() { Json::Null } else { fields.into() }
        }
        Json::Array(items) => {
            items.iter().map(without_empty_objects).filter(|item| !item.is_null()).collect()
        }
        _ => json.clone(),
    }
}
