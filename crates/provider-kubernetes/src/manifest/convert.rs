//! Between the server's JSON and typed values.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use terrane_value::{Data, Number, PathError, Step, Str, Type, Value, convert, normalize};

use super::shape::{ANY, Form, Shape};

/// What changes with every write, or belongs to the server alone.
const VOLATILE: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/// The part of a stored object that `object` shows.
pub fn settable(shape: &Shape, mut stored: Json) -> Value {
    if let Some(fields) = stored.as_object_mut() {
        fields.remove("status");
    }
    if let Some(Json::Object(metadata)) = stored.get_mut("metadata") {
        metadata.retain(|name, _| !VOLATILE.contains(&name.as_str()));
    }
    from_json(shape, &stored)
}

/// An object that is absent is one whose fields are all null, so that references to them hold.
/// What does not fit its shape keeps the type that it has.
pub fn from_json(shape: &Shape, json: &Json) -> Value {
    match (json, &shape.form) {
        (Json::Null | Json::Object(_), Form::Object { .. })
        | (Json::Object(_), Form::Map(_) | Form::Any) => {
            let given = json.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            let names: BTreeSet<_> = shape.listed_fields().map(Str::as_str).chain(given).collect();
            let entry = |name: &str| {
                Some((normalize(name.into()), from_json(shape.field(name)?, &json[name])))
            };
            shape.mapping(names.into_iter().filter_map(entry).collect())
        }
        (Json::Object(_), _) => from_json(&ANY, json),
        (Json::Null, _) => Value::null(shape.ty.clone()),
        (Json::Array(items), _) => {
            shape.sequence(items.iter().map(|item| from_json(shape.element(), item)).collect())
        }
        (Json::Number(number), _) if shape.ty == Type::String => Value::string(number.to_string()),
        (Json::Number(number), _) => {
            Number::parse(&number.to_string()).map_or(Value::null(Type::Number), Value::number)
        }
        (Json::String(string), _) => Value::string(string),
        (Json::Bool(truth), _) => Value::bool(*truth),
    }
}

/// A known value that is no collection, as the type that its shape asks for.
pub fn scalar(shape: &Shape, value: &Value) -> Result<Value, PathError> {
    let wanted = match shape.form {
        Form::Any => return Ok(value.clone()),
        Form::List { .. } => "a list",
        Form::Map(_) => "a map",
        Form::Object { .. } => "an object",
        _ => return convert(value, &shape.ty),
    };
    Err(PathError::new(format!("{wanted} is required, not {}", value.ty().friendly_name())))
}

/// Nulls and unknowns are left out.
pub fn to_json(shape: &Shape, value: &Value) -> Result<Json, PathError> {
    if value.is_null() || !value.is_known() {
        return Ok(Json::Null);
    }
    if let Some(items) = value.as_seq() {
        let mut list = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let json = to_json(shape.element(), item).map_err(|it| it.under(Step::Index(index)))?;
            list.extend(Some(json).filter(|json| !json.is_null()));
        }
        return Ok(list.into());
    }
    if let Some(fields) = value.as_fields() {
        let mut object = serde_json::Map::new();
        for (name, field) in fields.iter() {
            let json = to_json(shape.field(name).unwrap_or(&ANY), field)
                .map_err(|error| error.under(Step::Attribute(name.clone())))?;
            object.extend(Some((name.to_string(), json)).filter(|entry| !entry.1.is_null()));
        }
        return Ok(object.into());
    }
    Ok(match scalar(shape, value)?.data() {
        Data::String(string) => match (&shape.form, string.parse::<i64>()) {
            (Form::IntOrString, Ok(number)) => number.into(),
            _ => string.as_str().into(),
        },
        Data::Number(number) if number.is_integer() => {
            number.to_i64().ok_or_else(|| PathError::new("the number is over 64 bits long"))?.into()
        }
        Data::Number(number) if number.is_infinite() => {
            return Err(PathError::new("the number is infinite"));
        }
        Data::Number(number) => number.to_f64().into(),
        Data::Bool(truth) => (*truth).into(),
        _ => Json::Null,
    })
}
