//! Between values and the JSON of an API.

use terrane_value::{Data, Type, Value};

use crate::{Error, Json, Result};

/// A value as JSON with no notes on its type. What is unknown is null.
pub fn plain_json(value: &Value) -> Json {
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => Json::Null,
        Data::Bool(value) => Json::Bool(*value),
        Data::Number(number) => match number.to_i64() {
            Some(whole) => whole.into(),
            None => number.to_string().parse().map_or(Json::Null, Json::Number),
        },
        Data::String(text) => text.as_str().into(),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            items.iter().map(plain_json).collect()
        }
        Data::Map(fields) | Data::Object(fields) => {
            fields.iter().map(|(key, value)| (key.as_str(), plain_json(value))).collect()
        }
    }
}

/// JSON as a value of a type, leniently: scalars convert where they can, and extra fields are dropped.
pub(crate) fn typed(json: &Json, ty: &Type) -> Result<Value> {
    let mismatch = || Error::new(format!("it is not of the type {}", ty.friendly_name()));
    let all = |items: &[Json], ty| items.iter().map(|it| typed(it, ty)).collect::<Result<Vec<_>>>();
    Ok(match (json, ty) {
        (Json::Null, _) => Value::null(ty.clone()),
        (Json::String(text), Type::String) => Value::string(text),
        (Json::String(text), Type::Number | Type::Bool) if text.is_empty() => {
            Value::null(ty.clone())
        }
        (Json::Bool(value), Type::Bool) => Value::bool(*value),
        (Json::Array(items), Type::List(element)) => {
            Value::list((**element).clone(), all(items, element)?)
        }
        (Json::Array(items), Type::Set(element)) => {
            Value::set((**element).clone(), all(items, element)?)
        }
        (Json::Object(entries), Type::Map(element)) => {
            let entries = entries.iter().map(|(key, it)| Ok((key.into(), typed(it, element)?)));
            Value::map((**element).clone(), entries.collect::<Result<Vec<_>>>()?)
        }
        (Json::Object(_), Type::Object(object)) => {
            let values = object.iter().map(|(name, ty)| typed(&json[name.as_str()], ty));
            Value::object_like(object, values.collect::<Result<_>>()?)
        }
        (_, Type::Number) if let Some(whole) = json.as_i64() => Value::number(whole),
        _ => {
            let implied = terrane_value::json::decode_implied(&json.to_string())?;
            terrane_value::convert(&implied, ty).map_err(|_| mismatch())?
        }
    })
}

/// What the older plugin SDK stores in place of null.
pub(crate) fn zero(ty: &Type) -> Value {
    match ty {
        Type::Bool => Value::bool(false),
        Type::Number => Value::number(0),
        Type::String => Value::string(""),
        Type::List(element) => Value::list((**element).clone(), Vec::new()),
        Type::Set(element) => Value::set((**element).clone(), Vec::new()),
        Type::Map(element) => Value::map((**element).clone(), []),
        _ => Value::null(ty.clone()),
    }
}

/// The JSON merge patch (RFC 7386) that turns one object into the other.
pub fn merge_patch(old: &Json, new: Json) -> Json {
    let (Json::Object(old), Json::Object(entries)) = (old, &new) else { return new };
    let removed = old.keys().filter(|key| !entries.contains_key(*key));
    let changed = entries.iter().filter(|(key, new)| old.get(*key) != Some(new));
    let patch = |key, new: &Json| merge_patch(old.get(key).unwrap_or(&Json::Null), new.clone());
    (removed.map(|key| (key, Json::Null)))
        .chain(changed.map(|(key, new)| (key, patch(key, new))))
        .collect()
}
