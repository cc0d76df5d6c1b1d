//! The defaults of optional attributes.

use std::collections::BTreeMap;

use terrane_value::{Data, Fields, Refinement, Str, Type, Value, convert, unify};

use super::TypeConstraint;

/// Follows the shape of a type, down to the attributes that have a default.
#[derive(Debug)]
pub(super) enum Defaults {
    Elements(TypeConstraint),
    Tuple(Vec<TypeConstraint>),
    Object(BTreeMap<Str, Attribute>),
}

#[derive(Debug)]
pub(super) struct Attribute {
    pub constraint: TypeConstraint,
    /// With its own nested defaults already filled in.
    pub default: Option<Value>,
}

impl Defaults {
    /// A value of the wrong shape is passed through, for conversion to complain about.
    pub fn apply(&self, value: &Value) -> Value {
        let children = value.children().iter();
        let filled = match (self, value.data()) {
            (_, Data::Null(_) | Data::Unknown(_)) => return value.clone(),
            (Self::Object(attributes), Data::Object(fields) | Data::Map(fields)) => {
                let (names, values) =
                    fill(attributes, fields).into_iter().unzip::<_, _, Vec<_>, _>();
                rebuild(value, &names, values)
            }
            (Self::Elements(element), _) if children.len() > 0 => {
                let names = value.as_fields().map_or(&[][..], Fields::keys);
                rebuild(value, names, children.map(|child| element.with_defaults(child)).collect())
            }
            (Self::Tuple(elements), _)
                if value.as_seq().is_some_and(|seq| seq.len() == elements.len()) =>
            {
                let values = elements
                    .iter()
                    .zip(children)
                    .map(|(element, child)| element.with_defaults(child));
                rebuild(value, &[], values.collect())
            }
            _ => return value.clone(),
        };
        filled.with_marks(value.marks())
    }
}

fn fill(attributes: &BTreeMap<Str, Attribute>, fields: &Fields) -> Vec<(Str, Value)> {
    let given = fields.iter().map(|(name, value)| {
        let value = match attributes.get(name) {
            Some(Attribute { default: Some(default), .. }) if value.is_null() => default.clone(),
            Some(Attribute { default: Some(default), .. })
                if !value.is_known() && !default.is_null() =>
            {
                never_null(value)
            }
            Some(attribute) => attribute.constraint.with_defaults(value),
            None => value.clone(),
        };
        (name.clone(), value)
    });
    let omitted = attributes.iter().filter(|(name, _)| fields.get(name).is_none());
    given
        .chain(
            omitted
                .filter_map(|(name, attribute)| Some((name.clone(), attribute.default.clone()?))),
        )
        .collect()
}

fn never_null(unknown: &Value) -> Value {
    let refinement =
        Refinement { not_null: true, ..unknown.refinement().cloned().unwrap_or_default() };
    Value::refined(unknown.ty(), refinement).with_marks(unknown.marks())
}

/// The same kind of container as `original`, or a tuple or object if the new values have no type
/// in common.
fn rebuild(original: &Value, names: &[Str], values: Vec<Value>) -> Value {
    let named = |values: Vec<Value>| names.iter().cloned().zip(values);
    let is_collection = matches!(original.data(), Data::List(_) | Data::Set(_) | Data::Map(_));
    match (original.data(), is_collection.then(|| unified(&values)).flatten()) {
        _ if values.is_empty() => original.clone(),
        (Data::List(_), Some(values)) => Value::list(Type::Dynamic, values),
        (Data::Set(_), Some(values)) => Value::set(Type::Dynamic, values),
        (Data::Map(_), Some(values)) => Value::map(Type::Dynamic, named(values)),
        (Data::Map(_) | Data::Object(_), _) => Value::object(named(values)),
        _ => Value::tuple(values),
    }
}

fn unified(values: &[Value]) -> Option<Vec<Value>> {
    let ty = unify(&values.iter().map(Value::ty).collect::<Vec<_>>())?;
    let converted: Vec<_> =
        values.iter().map(|value| convert(value, &ty).ok()).collect::<Option<_>>()?;
    converted.windows(2).all(|pair| pair[0].ty_ref() == pair[1].ty_ref()).then_some(converted)
}
