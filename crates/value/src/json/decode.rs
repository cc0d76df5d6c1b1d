//! JSON to values.

use super::reader::{Reader, Token};
use super::types::read_type;
use crate::convert::parse_primitive;
use crate::wire::{Members, child_type, descend, expected, sequence};
use crate::{Number, PathError, Step, Str, Type, Value, normalize};

/// Reads a value of a type. Attributes that are left out are null; those the type lacks are errors.
pub fn decode(text: &str, ty: &Type) -> Result<Value, PathError> {
    Reader::whole(text, |reader| read(reader, ty, 0))
}

/// Reads any JSON: arrays become tuples, objects become objects, and nulls have no type.
pub fn decode_implied(text: &str) -> Result<Value, PathError> {
    Reader::whole(text, |reader| read_implied(reader, 0))
}

fn number(text: &str) -> Result<Value, PathError> {
    Number::parse(text)
        .map(Value::number)
        .ok_or_else(|| PathError::new("the number is out of range"))
}

fn read(reader: &mut Reader, ty: &Type, depth: usize) -> Result<Value, PathError> {
    match (reader.token()?, ty) {
        (Token::Object, Type::Dynamic) => read_dynamic(reader, descend(depth)?),
        (Token::Object, _) => {
            let (mut members, depth) = (Members::new(ty)?, descend(depth)?);
            reader.members(|reader, key| members.add(key, |ty| read(reader, ty, depth)))?;
            members.finish(ty)
        }
        (Token::Array, Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let depth = descend(depth)?;
            let values = reader.elements(|reader, index| {
                read(reader, child_type(ty, index)?, depth)
                    .map_err(|error| error.under(Step::Index(index)))
            })?;
            sequence(ty, values)
        }
        (token, _) => scalar(token, ty),
    }
}

fn scalar(token: Token, ty: &Type) -> Result<Value, PathError> {
    match (token, ty) {
        (Token::Null, _) => Ok(Value::null(ty.clone())),
        (Token::String(text), Type::String) => Ok(Value::string(&*text)),
        (Token::String(text), Type::Number | Type::Bool) => parse_primitive(&text, ty),
        (Token::Number(text), Type::Number) => number(text),
        (Token::Number(text), Type::String) => Ok(Value::string(text)),
        (Token::Bool(value), Type::Bool) => Ok(Value::bool(value)),
        (Token::Bool(value), Type::String) => Ok(Value::string(value.to_string())),
        (_, Type::Dynamic) => Err(malformed_dynamic()),
        _ => Err(expected(ty)),
    }
}

fn malformed_dynamic() -> PathError {
    PathError::new(r#"a value of any type must be written as an object with "value" and "type""#)
}

fn read_dynamic(reader: &mut Reader, depth: usize) -> Result<Value, PathError> {
    let (mut value, mut ty) = (None, None);
    reader.members(|reader, key| match key {
        "value" if value.is_none() => {
            value = Some(*reader);
            reader.skip().map(drop)
        }
        "type" => read_type(reader, 0).map(|found| ty = Some(found)),
        _ => Err(malformed_dynamic()),
    })?;
    let (mut value, ty) = value.zip(ty).ok_or_else(malformed_dynamic)?;
    read(&mut value, &ty, depth)
}

fn read_implied(reader: &mut Reader, depth: usize) -> Result<Value, PathError> {
    match reader.token()? {
        Token::Null => Ok(Value::null(Type::Dynamic)),
        Token::Bool(value) => Ok(Value::bool(value)),
        Token::Number(text) => number(text),
        Token::String(text) => Ok(Value::string(&*text)),
        Token::Array => {
            let depth = descend(depth)?;
            reader.elements(|reader, _| read_implied(reader, depth)).map(Value::tuple)
        }
        Token::Object => {
            let (mut members, depth) = (Vec::new(), descend(depth)?);
            reader.members(|reader, key| {
                read_implied(reader, depth)
                    .map(|value| members.push((normalize(key.into()), value)))
            })?;
            implied_object(members)
        }
    }
}

/// A key may be repeated if its values have one type; the last wins.
fn implied_object(mut members: Vec<(Str, Value)>) -> Result<Value, PathError> {
    members.sort_by(|a, b| a.0.cmp(&b.0));
    if members.array_windows().any(|[a, b]| a.0 == b.0 && a.1.ty_ref() != b.1.ty_ref()) {
        return Err(PathError::new("a JSON object repeats a key, with values of different types"));
    }
    Ok(Value::object(members))
}
