//! What `object` will be after an apply, and holding the server's answer to that.

use std::collections::{BTreeSet, HashMap};

use terrane_value::{Path, PathError, Step, Str, Value};

use super::convert::scalar;
use super::shape::{Form, Shape};
use crate::api::FieldPath;
use crate::typed::quantity::Quantity;

/// One place in an object, three ways. Each is `None` where it is absent or null.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// In the manifest.
    pub wanted: Option<&'a Value>,
    /// In the manifest that was last applied.
    pub applied: Option<&'a Value>,
    /// In the object as it was last read. A null is kept here, since the server has said so.
    pub stored: Option<&'a Value>,
}

pub fn given(value: Option<&Value>) -> Option<&Value> {
    value.filter(|value| !value.is_null())
}

impl<'a> Place<'a> {
    fn field(self, name: &str) -> Self {
        let of = |value: Option<&'a Value>| value?.get(name);
        Self {
            wanted: given(of(self.wanted)),
            applied: given(of(self.applied)),
            stored: of(self.stored),
        }
    }
}

/// Configured values as they are, and others as they were or else unknown. `computed` holds what is
/// left of the paths of the fields that the server may rewrite.
pub fn forecast(
    shape: &Shape,
    mut place: Place,
    computed: &[&[String]],
) -> Result<Value, PathError> {
    let is_computed = computed.iter().any(|path| path.is_empty());
    if place.wanted.is_none() && place.applied.is_some() {
        // What is no longer configured goes, with the defaults that were filled into it.
        place.stored = None;
    }
    let Some(wanted) = place.wanted else {
        return Ok(match (place.stored, &shape.form) {
            (Some(stored), _) => stored.clone(),
            (None, Form::Object { .. }) if !is_computed => fields(shape, place, computed)?,
            (None, _) => shape.unknown(),
        });
    };
    if !wanted.is_known() {
        return Ok(shape.unknown());
    }
    let planned = match (&shape.form, wanted.as_seq(), wanted.as_fields()) {
        (Form::List { .. } | Form::Any, Some(_), _) => elements(shape, place, computed)?,
        (Form::Object { .. } | Form::Map(_) | Form::Any, _, Some(_)) => {
            fields(shape, place, computed)?
        }
        _ => scalar(shape, wanted)?,
    };
    let is_unchanged = || place.applied == Some(wanted);
    Ok(match place.stored {
        Some(stored) if is_computed && is_unchanged() => stored.clone(),
        _ if is_computed => shape.unknown(),
        // The server does not keep empty lists and maps.
        Some(stored) if stored.is_null() && is_empty(&planned) && is_unchanged() => stored.clone(),
        Some(stored) if is_same_quantity(shape, stored, &planned) => stored.clone(),
        _ => planned,
    })
}

fn is_empty(value: &Value) -> bool {
    value.ty_ref().is_collection() && value.children().is_empty()
        || value.as_seq().is_some_and(<[_]>::is_empty)
}

fn is_same_quantity(shape: &Shape, a: &Value, b: &Value) -> bool {
    matches!(shape.form, Form::Quantity)
        && a.as_str().zip(b.as_str()).is_some_and(|(a, b)| Quantity::same(a, b))
}

fn below<'a>(computed: &[&'a [String]], step: &str) -> Vec<&'a [String]> {
    let rest = |path: &&'a [String]| path.split_first().filter(|it| it.0 == step).map(|it| it.1);
    computed.iter().filter_map(rest).collect()
}

fn keys(value: Option<&Value>) -> &[Str] {
    value.and_then(Value::as_fields).map_or(&[], |fields| fields.keys())
}

fn fields(shape: &Shape, place: Place, computed: &[&[String]]) -> Result<Value, PathError> {
    let configured = keys(place.wanted).iter().filter(|name| place.field(name).wanted.is_some());
    // A map is configured whole, but elsewhere what the server has added stays.
    let added = keys(place.stored).iter().filter(|name| {
        let is_kept = !matches!(shape.form, Form::Map(_)) || !below(computed, name).is_empty();
        is_kept && place.field(name).applied.is_none() && shape.field(name).is_some()
    });
    let names: BTreeSet<_> = shape.listed_fields().chain(configured).chain(added).collect();
    let entry = |name: &Str| {
        let field = shape.field(name).ok_or_else(|| PathError::new("this kind has no such field"));
        let value = field.and_then(|it| forecast(it, place.field(name), &below(computed, name)));
        Ok((name.clone(), value.map_err(|error| error.under(Step::Attribute(name.clone())))?))
    };
    Ok(shape.mapping(names.into_iter().map(entry).collect::<Result<_, _>>()?))
}

fn items(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    value.and_then(Value::as_seq).into_iter().flatten().filter(|item| !item.is_null())
}

fn elements(shape: &Shape, place: Place, computed: &[&[String]]) -> Result<Value, PathError> {
    let [wanted, applied, stored]: [Vec<_>; 3] =
        [place.wanted, place.applied, place.stored].map(|list| items(list).collect());
    let key = match &shape.form {
        Form::List { keys, .. } => keys.first(),
        _ => None,
    };
    let (applied_as, stored_as) = (pair(key, &wanted, &applied), pair(key, &wanted, &stored));
    let element = |(index, item): (usize, &&Value)| {
        let mut here =
            Place { wanted: Some(*item), applied: applied_as[index], stored: stored_as[index] };
        // With nothing to know it by, an element that has changed is another one.
        if key.is_none() && here.applied != here.wanted && !applied.is_empty() {
            here.stored = None;
        }
        forecast(shape.element(), here, &below(computed, &index.to_string()))
            .map_err(|error| error.under(Step::Index(index)))
    };
    Ok(shape.sequence(wanted.iter().enumerate().map(element).collect::<Result<_, _>>()?))
}

/// For each of `wanted`, the one of `others` that it stands for: by its key, or else by its place.
fn pair<'a>(
    key: Option<&String>,
    wanted: &[&Value],
    others: &[&'a Value],
) -> Vec<Option<&'a Value>> {
    let Some(key) = key else {
        return (0..wanted.len()).map(|index| others.get(index).copied()).collect();
    };
    // A manifest may write a port's number as a string.
    let name = |item: &Value| {
        let key = item.get(key)?;
        key.as_number().map(|number| number.to_string()).or(key.as_str().map(Str::to_string))
    };
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    others.iter().rev().for_each(|other| by_name.entry(name(other)).or_default().push(*other));
    wanted.iter().map(|item| by_name.get_mut(&name(item))?.pop()).collect()
}

pub fn paths(computed: &[FieldPath]) -> Vec<&[String]> {
    computed.iter().map(|path| path.0.as_slice()).collect()
}

/// The server's answer, but with whatever the plan promised: the caller would otherwise fail, and
/// take a sound object for a broken one. The next refresh reads the truth. Configured places where
/// the two differ are added to `overruled`.
pub fn settle(
    shape: &Shape,
    planned: &Value,
    place: Place,
    path: &Path,
    overruled: &mut Vec<Path>,
) -> Value {
    let Some(stored) = place.stored else {
        overruled.extend(place.wanted.map(|_| path.clone()));
        return planned.unknown_as_null();
    };
    if !planned.is_known() {
        return stored.clone();
    }
    if planned == stored || is_same_quantity(shape, planned, stored) {
        return planned.clone();
    }
    let is_alike = planned.children().len() == stored.children().len();
    if let Some(fields) = planned.as_fields().filter(|_| stored.as_fields().is_some()) {
        if matches!(shape.form, Form::Map(_)) && !is_alike && place.wanted.is_some() {
            overruled.push(path.clone());
        }
        let entry = |(name, field): (&Str, &Value)| {
            let (shape, path) = (shape.field(name), path.join(Step::Attribute(name.clone())));
            let shape = shape.unwrap_or(&super::shape::ANY);
            (name.clone(), settle(shape, field, place.field(name), &path, overruled))
        };
        return shape.mapping(fields.iter().map(entry).collect());
    }
    if let Some((ours, theirs)) = planned.as_seq().zip(stored.as_seq()) {
        if !is_alike && place.wanted.is_some() {
            overruled.push(path.clone());
        }
        let mut wanted = items(place.wanted);
        let item = |(index, item)| {
            let here = Place { wanted: wanted.next(), applied: None, stored: theirs.get(index) };
            settle(shape.element(), item, here, &path.join(Step::Index(index)), overruled)
        };
        return shape.sequence(ours.iter().enumerate().map(item).collect());
    }
    if place.wanted.is_some() && !(stored.is_null() && is_empty(planned)) {
        overruled.push(path.clone());
    }
    planned.unknown_as_null()
}
