//! What the JSON and msgpack forms have in common.

use std::borrow::Cow;

use crate::convert::have_one_type;
use crate::text::sort_named;
use crate::{ObjectType, PathError, Step, Str, Type, Value, convert, normalize};

/// How deeply an encoded value may nest. Encoders refuse what decoders would, so all that is written can be read.
pub const MAX_DEPTH: usize = 512;

/// The depth of the children of something at `depth`.
pub(crate) fn descend(depth: usize) -> Result<usize, PathError> {
    if depth < MAX_DEPTH {
        Ok(depth + 1)
    } else {
        Err(PathError::new(format!("the value nests more than {MAX_DEPTH} levels deep")))
    }
}

/// The value, converted if it does not conform to the type.
pub(crate) fn conforming<'a>(value: &'a Value, ty: &Type) -> Result<Cow<'a, Value>, PathError> {
    if value.conforms(ty) { Ok(Cow::Borrowed(value)) } else { convert(value, ty).map(Cow::Owned) }
}

/// The type of the child at `index`, if a container of this type can have one.
pub(crate) fn child_type(ty: &Type, index: usize) -> Result<&Type, PathError> {
    ty.element().or_else(|| ty.children().get(index)).ok_or_else(|| wrong_length(ty))
}

fn wrong_length(ty: &Type) -> PathError {
    PathError::new(format!("{} of length {} is required", ty.with_article(), ty.children().len()))
}

pub(crate) fn expected(ty: &Type) -> PathError {
    PathError::new(format!("{} is required", ty.with_article()))
}

/// A decoded list, set or tuple.
pub(crate) fn sequence(ty: &Type, values: Vec<Value>) -> Result<Value, PathError> {
    if !ty.is_collection() && values.len() != ty.children().len() {
        return Err(wrong_length(ty));
    }
    check_elements(ty, &values)?;
    Ok(Value::assemble(ty, None, values))
}

fn check_elements(ty: &Type, values: &[Value]) -> Result<(), PathError> {
    if ty.element().is_some_and(Type::has_dynamic) && !have_one_type(values) {
        return Err(PathError::new(format!(
            "the elements of this {} have different types",
            ty.keyword()
        )));
    }
    Ok(())
}

/// Gathers the entries of a map or object as they are decoded.
pub(crate) enum Members<'a> {
    Map { element: &'a Type, entries: Vec<(Str, Value)> },
    Object { object: &'a ObjectType, values: Vec<Option<Value>>, next: usize },
}

impl<'a> Members<'a> {
    pub fn new(ty: &'a Type) -> Result<Members<'a>, PathError> {
        match ty {
            Type::Map(element) => Ok(Members::Map { element, entries: Vec::new() }),
            Type::Object(object) => {
                Ok(Members::Object { object, values: vec![None; object.len()], next: 0 })
            }
            _ => Err(expected(ty)),
        }
    }

    /// Adds the member called `key`, which `read` decodes given its type.
    pub fn add(
        &mut self,
        key: &str,
        read: impl FnOnce(&Type) -> Result<Value, PathError>,
    ) -> Result<(), PathError> {
        match self {
            Members::Map { element, entries } => {
                entries.push((
                    key.into(),
                    read(element).map_err(|error| error.under(Step::Key(key.into())))?,
                ));
            }
            Members::Object { object, values, next } => {
                // Attributes are nearly always written in order.
                let in_order =
                    object.names().get(*next).is_some_and(|name| name == key).then_some(*next);
                let index = in_order
                    .or_else(|| object.position(key))
                    .or_else(|| object.position(&normalize(key.into())));
                let index = index
                    .ok_or_else(|| PathError::new(format!("unsupported attribute {key:?}")))?;
                values[index] = Some(
                    read(&object.types()[index])
                        .map_err(|error| error.under(Step::Attribute(key.into())))?,
                );
                *next = index + 1;
            }
        }
        Ok(())
    }

    /// Attributes that were left out are null.
    pub fn finish(self, ty: &Type) -> Result<Value, PathError> {
        match self {
            Members::Map { entries, .. } => {
                let (keys, values): (Vec<_>, Vec<_>) = sort_named(entries).into_iter().unzip();
                check_elements(ty, &values)?;
                Ok(Value::assemble(ty, Some(keys.into()), values))
            }
            Members::Object { object, values, .. } => {
                let or_null = |(value, ty): (Option<Value>, &Type)| {
                    value.unwrap_or_else(|| Value::null(ty.clone()))
                };
                Ok(Value::assemble(
                    ty,
                    None,
                    values.into_iter().zip(object.types()).map(or_null).collect(),
                ))
            }
        }
    }
}
