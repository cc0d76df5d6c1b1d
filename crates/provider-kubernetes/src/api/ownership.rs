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

    pub fn is_any(self) -> bool {
        self.0.is_some()
    }

    pub fn field(self, name: &str) -> Self {
        Self(self.0.and_then(|set| set.get(format!("f:{name}"))))
    }

    /// The element of a list that has the same keys as `element`.
    pub fn element(self, element: &Json) -> Self {
        let mut members = self.0.and_then(Json::as_object).into_iter().flatten();
        Self(members.find_map(|(name, set)| {
            let keys: Json = serde_json::from_str(name.strip_prefix("k:")?).ok()?;
            keys.as_object()?.iter().all(|(key, value)| element[key] == *value).then_some(set)
        }))
    }

    /// Adds to `body` what is owned here in `kept`, so that applying it does not remove that.
    pub fn retain(self, body: &mut Json, kept: &Json) {
        let is_whole = self.0.and_then(Json::as_object).is_some_and(|set| set.is_empty());
        match (&mut *body, kept) {
            _ if !self.is_any() => {}
            (Json::Array(items), Json::Array(others)) => {
                for (item, other) in items.iter_mut().zip(others) {
                    self.element(other).retain(item, other);
                }
            }
            (Json::Object(_) | Json::Null, Json::Object(others)) if !is_whole => {
                for (name, other) in others {
                    let mut field = body.get_mut(name).map(Json::take).unwrap_or_default();
                    self.field(name).retain(&mut field, other);
                    if !field.is_null() {
                        body[name] = field;
                    }
                }
            }
            (Json::Null, _) => *body = without_empty_objects(kept),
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
