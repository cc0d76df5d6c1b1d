//! Which types convert to which, and why the others do not.

use super::unify;
use crate::text::position;
use crate::{ObjectType, PathError, Step, Str, Type};

/// Whether some values of one type convert to another. A particular value may still fail.
pub fn can_convert(from: &Type, to: &Type) -> bool {
    check(from, to).is_ok()
}

pub(super) fn check(from: &Type, to: &Type) -> Result<(), PathError> {
    match (from, to) {
        _ if from == to => Ok(()),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Ok(()),
        (Type::Bool | Type::Number, Type::String) | (Type::String, Type::Bool | Type::Number) => {
            Ok(())
        }
        (Type::List(a) | Type::Set(a), Type::List(b) | Type::Set(b))
        | (Type::Map(a), Type::Map(b)) => check(a, b).map_err(|error| {
            PathError::new(format!("the elements have the wrong type: {}", error.message))
        }),
        (Type::Tuple(_), Type::List(element) | Type::Set(element))
        | (Type::Object(_), Type::Map(element)) => {
            let element =
                if element.is_dynamic() { &common_element(from, to)? } else { &**element };
            check_children(from, std::iter::repeat(element))
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => check_children(from, b.iter()),
        (Type::Map(element), Type::Object(object)) => check_map_to_object(element, object),
        (Type::Object(given), Type::Object(object)) => {
            object.iter().try_for_each(|(name, ty)| match given.get(name) {
                Some(given) => {
                    check(given, ty).map_err(|error| error.under(Step::Attribute(name.clone())))
                }
                None if object.is_optional(name) => Ok(()),
                None => Err(missing_attributes(given.names(), object)),
            })
        }
        _ => Err(mismatch(from, to)),
    }
}

fn check_children<'a>(from: &Type, types: impl Iterator<Item = &'a Type>) -> Result<(), PathError> {
    let step = |index| {
        from.as_object()
            .map_or(Step::Index(index), |object| Step::Attribute(object.names()[index].clone()))
    };
    let mut pairs = from.children().iter().zip(types).enumerate();
    pairs.try_for_each(|(index, (child, ty))| {
        check(child, ty).map_err(|error| error.under(step(index)))
    })
}

/// An optional attribute of the wrong type matters only in a map that has it.
pub(super) fn check_map_to_object(element: &Type, object: &ObjectType) -> Result<(), PathError> {
    let mut required = object.iter().filter(|(name, _)| !object.is_optional(name));
    required.try_for_each(|(name, ty)| {
        check(element, ty).map_err(|error| error.under(Step::Key(name.clone())))
    })
}

/// The element type for a tuple or object that becomes a collection of any type.
pub(super) fn common_element(from: &Type, to: &Type) -> Result<Type, PathError> {
    let all_untyped = || from.children().iter().all(Type::is_dynamic);
    match unify(from.children()) {
        Some(common) if !common.is_dynamic() || matches!(to, Type::Map(_)) => Ok(common),
        _ if all_untyped() => Ok(Type::Dynamic),
        _ => Err(no_common_type(to)),
    }
}

/// The type that converting gives: `to`, with its dynamic parts taken from `from`.
pub(super) fn resolve(from: &Type, to: &Type) -> Type {
    match (from, to) {
        (_, Type::Dynamic) => from.clone(),
        _ if from.is_dynamic() || !to.has_dynamic() => to.without_optional(),
        _ => to.map_children(|index, child| {
            let source = match (from, to) {
                _ if from.is_collection() => from.element().cloned(),
                (_, Type::Object(object)) => from.attribute(&object.names()[index]).cloned(),
                (_, Type::Tuple(_)) => from.children().get(index).cloned(),
                _ => unify(from.children()),
            };
            resolve(&source.unwrap_or(Type::Dynamic), child)
        }),
    }
}

pub(crate) fn mismatch(from: &Type, to: &Type) -> PathError {
    PathError::new(match (from, to) {
        (Type::Tuple(given), Type::Tuple(wanted)) if given.len() != wanted.len() => {
            format!(
                "a tuple of length {} is required, but this one has length {}",
                wanted.len(),
                given.len()
            )
        }
        _ => format!("{} is required, but this is {}", to.with_article(), from.with_article()),
    })
}

pub(super) fn no_common_type(to: &Type) -> PathError {
    PathError::new(format!(
        "all elements of a {} must have the same type, and no type fits all of these",
        to.keyword()
    ))
}

pub(super) fn missing_attributes(given: &[Str], object: &ObjectType) -> PathError {
    let missing = object
        .names()
        .iter()
        .filter(|name| !object.is_optional(name) && position(given, name).is_none());
    let names: Vec<_> = missing.map(|name| format!("{name:?}")).collect();
    PathError::new(match names.split_last() {
        Some((last, rest @ [_, ..])) => {
            format!("attributes {} and {last} are required", rest.join(", "))
        }
        _ => format!("attribute {} is required", names.concat()),
    })
}
