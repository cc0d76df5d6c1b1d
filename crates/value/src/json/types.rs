//! Types as JSON: `"string"`, `["list","string"]`, `["object",{"a":"bool"},["a"]]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::reader::{Reader, Token};
use super::write_string;
use crate::wire::descend;
use crate::{PathError, Str, Type};

pub fn decode_type(text: &str) -> Result<Type, PathError> {
    Reader::whole(text, |reader| read_type(reader, 0))
}

/// Fails only for a type that nests too deeply to be read back.
pub fn encode_type(ty: &Type) -> Result<String, PathError> {
    let mut out = String::new();
    write_type(&mut out, ty, 0)?;
    Ok(out)
}

fn write_type(out: &mut String, ty: &Type, depth: usize) -> Result<(), PathError> {
    let (open, close) = match ty {
        Type::Dynamic | Type::Bool | Type::Number | Type::String => {
            write_string(out, ty.keyword());
            return Ok(());
        }
        Type::List(_) | Type::Set(_) | Type::Map(_) => ("", ""),
        Type::Tuple(_) => ("[", "]"),
        Type::Object(_) => ("{", "}"),
    };
    let depth = descend(depth)?;
    out.extend(["[\"", ty.keyword(), "\",", open]);
    for (index, child) in ty.children().iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        if let Some(object) = ty.as_object() {
            write_string(out, &object.names()[index]);
            out.push(':');
        }
        write_type(out, child, depth)?;
    }
    out.push_str(close);
    let optional = ty.as_object().map_or(&[][..], |object| object.optional_names());
    for (index, name) in optional.iter().enumerate() {
        out.push_str(if index == 0 { ",[" } else { "," });
        write_string(out, name);
    }
    out.push_str(if optional.is_empty() { "]" } else { "]]" });
    Ok(())
}

pub(super) fn read_type(reader: &mut Reader, depth: usize) -> Result<Type, PathError> {
    match reader.token()? {
        Token::String(name) => {
            let simple = [Type::String, Type::Number, Type::Bool, Type::Dynamic];
            simple
                .into_iter()
                .find(|ty| ty.keyword() == name)
                .ok_or_else(|| reader.expected("the name of a type"))
        }
        Token::Array => read_compound(reader, descend(depth)?),
        _ => Err(reader.expected("a type")),
    }
}

fn read_compound(reader: &mut Reader, depth: usize) -> Result<Type, PathError> {
    let kind = reader.string()?;
    reader.require(b',')?;
    let ty = match &*kind {
        "list" => Type::list(read_type(reader, depth)?),
        "set" => Type::set(read_type(reader, depth)?),
        "map" => Type::map(read_type(reader, depth)?),
        "tuple" => match reader.token()? {
            Token::Array => Type::tuple(reader.elements(|reader, _| read_type(reader, depth))?),
            // Go writes some empty slices as null.
            Token::Null => Type::tuple([]),
            _ => return Err(reader.expected("an array of types")),
        },
        "object" => read_object(reader, depth)?,
        _ => return Err(reader.expected("a list, set, map, tuple or object type")),
    };
    reader.require(b']')?;
    Ok(ty)
}

fn read_object(reader: &mut Reader, depth: usize) -> Result<Type, PathError> {
    let mut attributes = Vec::new();
    reader.require(b'{')?;
    reader.members(|reader, name| {
        read_type(reader, depth).map(|ty| attributes.push((Str::from(name), ty)))
    })?;
    let mut optional = Vec::new();
    if reader.take_symbol(b',') {
        reader.require(b'[')?;
        optional = reader.elements(|reader, _| reader.string())?;
        optional.sort();
    }
    Ok(Type::object_with_optional(attributes.into_iter().map(|(name, ty)| {
        let is_optional = optional.binary_search(&name.as_str().into()).is_ok();
        (name, ty, is_optional)
    })))
}

/// Gives each serializer the same structure as [`encode_type`], to lay out in its own way.
impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => {
                self.keyword().serialize(serializer)
            }
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                (self.keyword(), element).serialize(serializer)
            }
            Type::Tuple(elements) => (self.keyword(), elements).serialize(serializer),
            Type::Object(object) => {
                let attributes: std::collections::BTreeMap<_, _> = object.iter().collect();
                match object.optional_names() {
                    [] => (self.keyword(), attributes).serialize(serializer),
                    optional => (self.keyword(), attributes, optional).serialize(serializer),
                }
            }
        }
    }
}

/// Goes through the raw text, since serde_json's own nesting limit is lower than ours.
impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        decode_type(Box::<RawValue>::deserialize(deserializer)?.get())
            .map_err(serde::de::Error::custom)
    }
}
