//! Converting a value to a type.

mod conform;
mod rules;
mod unify;

pub use rules::can_convert;
pub use unify::unify;

use crate::{Data, Fields, Number, ObjectType, PathError, Refinement, Str, Type, Value};
pub(crate) use rules::mismatch;
use rules::{check, common_element, missing_attributes, resolve};

/// Converts a value to a type, keeping its marks. Where the type is dynamic, the value decides.
pub fn convert(value: &Value, to: &Type) -> Result<Value, PathError> {
    if to.is_dynamic() || value.has_type(to) { Ok(value.clone()) } else { rebuild(value, to) }
}

/// Inside a conversion, the peers rebuild whatever has optional attributes, which shows only in [`unmark_null`].
fn convert_child(value: &Value, to: &Type) -> Result<Value, PathError> {
    if !value.deep_marks().is_empty() && value.is_known() && to.has_optional() {
        rebuild(value, to)
    } else {
        convert(value, to)
    }
}

/// A null loses its marks when an object, a set, or a list made from a collection is rebuilt around it.
/// Modules rely on this to pass on a sensitive variable that is not set.
fn unmark_null(value: Value) -> Value {
    if value.is_null() { value.unmarked() } else { value }
}

fn rebuild(value: &Value, to: &Type) -> Result<Value, PathError> {
    let converted = match (value.data(), to) {
        (Data::Null(_) | Data::Unknown(_), _) => convert_absent(value, to),
        (Data::Bool(value), Type::String) => Ok(Value::string(if *value {
            arcstr::literal!("true")
        } else {
            arcstr::literal!("false")
        })),
        (Data::Number(number), Type::String) => Ok(Value::string(number.to_string())),
        (Data::String(text), Type::Number | Type::Bool) => parse_primitive(text, to),
        (
            Data::List(_) | Data::Set(_) | Data::Tuple(_),
            Type::List(element) | Type::Set(element),
        )
        | (Data::Map(_) | Data::Object(_), Type::Map(element)) => to_collection(value, to, element),
        (Data::Map(fields) | Data::Object(fields), Type::Object(object)) => {
            to_object(value, fields, object).map(|values| Value::assemble(to, None, values))
        }
        (Data::Tuple(elements), Type::Tuple(types)) if elements.len() == types.len() => {
            convert_each(value, elements, types.iter())
                .map(|values| Value::assemble(to, None, values))
        }
        _ => Err(mismatch(value.ty_ref(), to)),
    };
    match converted {
        Ok(converted) if value.marks().is_empty() => Ok(converted),
        Ok(converted) => Ok(converted.with_marks(value.marks())),
        Err(error) if value.marks().is_empty() => Err(error),
        Err(error) => Err(PathError::new(error.message)),
    }
}

/// Reads a string as a number or a bool.
pub(crate) fn parse_primitive(text: &str, to: &Type) -> Result<Value, PathError> {
    match (to, text) {
        (Type::Number, _) => Number::parse(text).map(Value::number).ok_or_else(|| {
            PathError::new(
                "a number is required, but this string is not a decimal number within range",
            )
        }),
        (_, "true" | "1") => Ok(Value::bool(true)),
        (_, "false" | "0") => Ok(Value::bool(false)),
        _ => Err(PathError::new(
            r#"a bool is required; only the strings "true" and "false", in lower case, convert to one"#,
        )),
    }
}

/// Converts a null or an unknown, which is a matter of types alone.
fn convert_absent(value: &Value, to: &Type) -> Result<Value, PathError> {
    let from = value.ty_ref();
    check(from, to)?;
    let ty = resolve(from, to);
    let Some(refinement) = value.refinement() else { return Ok(Value::null(ty)) };
    let (min, max_length) = value.length_range();
    // Elements of a set may merge.
    let min_length = if matches!(to, Type::Set(_)) { min.min(1) } else { min };
    Ok(Value::refined(
        ty,
        Refinement {
            not_null: refinement.not_null,
            min_length,
            max_length,
            ..Refinement::default()
        },
    ))
}

/// Converts `values`, which stand for the children of `parent`.
fn convert_each<'a>(
    parent: &Value,
    values: &[Value],
    types: impl Iterator<Item = &'a Type>,
) -> Result<Vec<Value>, PathError> {
    let mut converted = Vec::with_capacity(values.len());
    for (index, (value, ty)) in values.iter().zip(types).enumerate() {
        converted.push(convert_child(value, ty).map_err(|error| error.within(parent, index))?);
    }
    Ok(converted)
}

fn to_collection(value: &Value, to: &Type, element: &Type) -> Result<Value, PathError> {
    let structural = matches!(value.data(), Data::Tuple(_) | Data::Object(_));
    if value.children().is_empty() {
        check(value.ty_ref(), to)?;
        let ty = if element.is_dynamic() { resolve(value.ty_ref(), to) } else { to.clone() };
        return Ok(Value::assemble(&ty, None, Vec::new()));
    }
    if matches!(to, Type::List(_)) && value.length_range().0 != value.children().len() {
        // A set with unknowns in it has neither a known length nor a known order.
        check(value.ty_ref(), to)?;
        return Ok(Value::unknown(resolve(value.ty_ref(), to)));
    }
    let element = if structural && element.is_dynamic() {
        &common_element(value.ty_ref(), to)?
    } else {
        element
    };
    let mut values = convert_each(value, value.children(), std::iter::repeat(element))?;
    if element.has_dynamic() && !have_one_type(&values) {
        // The parts of the element type that were left open have come out differently.
        let unifies = matches!(to, Type::List(_))
            || matches!(to, Type::Map(_)) && !matches!(element, Type::Tuple(_));
        let types: Vec<_> = values.iter().map(Value::ty).collect();
        let common = unify(&types).filter(|_| unifies).ok_or_else(|| rules::no_common_type(to))?;
        values = convert_each(value, &values, std::iter::repeat(&common))?;
        if !have_one_type(&values) {
            return Err(rules::no_common_type(to));
        }
    }
    if matches!(to, Type::Set(_)) || matches!(to, Type::List(_)) && !structural {
        values = values.into_iter().map(unmark_null).collect();
    }
    let keys = value.as_fields().map(|fields| fields.names().clone());
    Ok(Value::assemble(to, keys, values))
}

/// Whether the values can share a collection.
pub(crate) fn have_one_type(values: &[Value]) -> bool {
    let mut typed = values.iter().filter(|value| !value.is_untyped());
    typed.next().is_none_or(|first| typed.all(|value| value.has_type(first.ty_ref())))
}

/// The attributes that `object` names. Others are dropped, and missing optional ones are null.
fn to_object(value: &Value, fields: &Fields, object: &ObjectType) -> Result<Vec<Value>, PathError> {
    if matches!(value.data(), Data::Map(_))
        && let Some(element) = value.ty_ref().element()
    {
        rules::check_map_to_object(element, object)?;
    }
    let convert_attribute = |(name, ty): (&Str, &Type)| match fields.position(name) {
        Some(index) => convert_child(&fields.values()[index], ty)
            .map(unmark_null)
            .map_err(|error| error.within(value, index)),
        None if object.is_optional(name) => Ok(Value::null(ty.clone())),
        None => Err(missing_attributes(fields.keys(), object)),
    };
    object.iter().map(convert_attribute).collect()
}
