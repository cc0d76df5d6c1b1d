//! Maps and objects.

use std::collections::BTreeMap;

use terrane_value::{Data, Fields, Marks, Str, Type, Value};

use super::list::ordered_items;
use super::{
    ANYTHING, Declarations, any, argument_as, container, element_type, list_of, parameter,
    string_list, text,
};
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let unknown = Accepts::MARKED_INSIDE | Accepts::UNKNOWN;
    let map = || any("inputMap").accepting(unknown);
    let default = any("default").accepting(ANYTHING | Accepts::MARKED);
    let maps = any("maps").accepting(Accepts::NULL | Accepts::DYNAMIC | Accepts::MARKED);
    let lists = Type::map(Type::list(Type::String));
    let zipped =
        [list_of("keys", Type::String).accepting(Accepts::MARKED_INSIDE), container("values")];
    vec![
        ("keys", Function::new([map()], Type::Dynamic, keys)),
        (
            "lookup",
            Function::new([map(), text("key").accepting(unknown)], Type::Dynamic, lookup)
                .with_rest(default)
                .nullable(),
        ),
        ("merge", Function::generic([], merge_type, merge).with_rest(maps)),
        ("transpose", Function::new([parameter("values", lists.clone())], lists, transpose)),
        ("values", Function::generic([container("mapping")], values_type, values)),
        ("zipmap", Function::generic(zipped, zipmap_type, zipmap)),
    ]
}

fn not_a_map(call: &Call, index: usize) -> Fault {
    Fault::wrong_type(index, "must be a map or an object", &call.args[index])
}

pub(super) fn fields<'a>(call: &Call<'a>, index: usize) -> Outcome<&'a Fields> {
    call.args[index].as_fields().ok_or_else(|| not_a_map(call, index))
}

fn owned(fields: &Fields) -> impl Iterator<Item = (Str, Value)> {
    fields.iter().map(|(key, value)| (key.clone(), value.clone()))
}

fn keys(call: &Call) -> Outcome {
    let name = |key: &Str| Value::string(key.clone());
    match call.args[0].data() {
        Data::Object(fields) => Ok(Value::tuple(fields.keys().iter().map(name).collect())),
        Data::Map(fields) => Ok(string_list(fields.keys().iter().cloned())),
        _ => match call.args[0].ty() {
            Type::Object(ty) => Ok(Value::tuple(ty.iter().map(|(key, _)| name(key)).collect())),
            Type::Map(_) => Ok(Value::unknown(Type::list(Type::String))),
            _ => Err(not_a_map(call, 0)),
        },
    }
}

fn values_type(call: &Call) -> Outcome<Type> {
    match call.args[0].ty() {
        Type::Map(element) => Ok(Type::List(element)),
        Type::Object(object) => Ok(Type::tuple(object.iter().map(|(_, ty)| ty.clone()))),
        _ => Err(not_a_map(call, 0)),
    }
}

fn values(call: &Call) -> Outcome {
    let values = fields(call, 0)?.values().to_vec();
    Ok(match call.args[0].data() {
        Data::Object(_) => Value::tuple(values),
        _ => Value::list(element_type(&call.args[0].ty()), values),
    })
}

fn lookup(call: &Call) -> Outcome {
    if call.args.len() > 3 {
        return Err(Fault::at(3, "too many arguments: the function takes two or three"));
    }
    let (map, key, default) = (&call.args[0], call.args[1].as_str(), call.args.get(2));
    let missing = |key: &str| Fault::new("there is no such key, and no default").quoting(key);
    if let Data::Object(fields) = map.data() {
        let Some(key) = key else { return Ok(Value::dynamic()) };
        return fields.get(key).or(default).cloned().ok_or_else(|| missing(key));
    }
    match (map.ty(), key) {
        (Type::Map(element), _) => {
            let default = default.map(|_| argument_as(call, 2, &element)).transpose()?;
            let (Some(fields), Some(key)) = (map.as_fields(), key) else {
                return Ok(Value::unknown((*element).clone()));
            };
            fields.get(key).cloned().or(default).ok_or_else(|| missing(key))
        }
        (Type::Object(_), None) => Ok(Value::dynamic()),
        (Type::Object(object), Some(key)) => {
            let ty = object.get(key).cloned().or_else(|| default.map(Value::ty));
            ty.map(Value::unknown).ok_or_else(|| missing(key))
        }
        _ => Err(not_a_map(call, 0)),
    }
}

/// Whether an untyped argument cut the check short. The peers check nothing after one,
/// so `merge(null, [])` works there.
fn check_merged(call: &Call) -> Outcome<bool> {
    for (index, arg) in call.args.iter().enumerate() {
        if arg.is_untyped() {
            return Ok(true);
        }
        if arg.as_fields().is_none() && !matches!(arg.ty(), Type::Map(_) | Type::Object(_)) {
            return Err(not_a_map(call, index));
        }
    }
    Ok(false)
}

fn shared_type(args: &[Value]) -> Option<Type> {
    let ty = args.first()?.ty();
    args[1..].iter().all(|arg| arg.ty() == ty).then_some(ty)
}

fn merge_type(call: &Call) -> Outcome<Type> {
    if check_merged(call)? {
        return Ok(Type::Dynamic);
    }
    if let Some(ty) = shared_type(call.args) {
        return Ok(ty);
    }
    let mut attributes = BTreeMap::new();
    for arg in call.args.iter().filter(|arg| !arg.is_null()) {
        match (arg.ty(), arg.as_fields()) {
            (Type::Object(ty), _) => {
                attributes.extend(ty.iter().map(|(name, ty)| (name.clone(), ty.clone())));
            }
            (ty, Some(fields)) => {
                attributes.extend(fields.keys().iter().map(|key| (key.clone(), element_type(&ty))));
            }
            (_, None) => return Ok(Type::Dynamic),
        }
    }
    Ok(Type::object(attributes))
}

fn merge(call: &Call) -> Outcome {
    check_merged(call)?;
    let (mut entries, mut marks) = (Vec::new(), Marks::empty());
    for (index, arg) in call.args.iter().enumerate() {
        if !arg.is_null() && arg.as_seq().is_none_or(|items| !items.is_empty()) {
            entries.extend(owned(fields(call, index)?));
            marks |= arg.marks();
        }
    }
    let has_object = call.args.iter().any(|arg| matches!(arg.data(), Data::Object(_)));
    let merged = match if has_object { None } else { shared_type(call.args) } {
        Some(Type::Map(element)) => Value::map((*element).clone(), entries),
        _ => Value::object(entries),
    };
    Ok(merged.with_marks(marks))
}

fn transpose(call: &Call) -> Outcome {
    if !call.args[0].is_wholly_known() {
        return Ok(Value::unknown(call.args[0].ty()));
    }
    let mut inverse: BTreeMap<Str, Vec<Str>> = BTreeMap::new();
    for (key, list) in fields(call, 0)?.iter() {
        let null = || Fault::at(0, "a list, or a string in it, is null").quoting(key);
        for item in list.as_seq().ok_or_else(null)? {
            inverse.entry(item.as_str().ok_or_else(null)?.clone()).or_default().push(key.clone());
        }
    }
    let entries = inverse.into_iter().map(|(key, list)| (key, string_list(list)));
    Ok(Value::map(Type::list(Type::String), entries))
}

/// The known keys of `zipmap`, checked against the number of values.
fn zipped_keys(call: &Call, values: usize) -> Outcome<Vec<Str>> {
    let keys = call.items(0);
    if keys.len() != values {
        let counts = format!("found {} keys and {values} values", keys.len());
        return Err(Fault::new("there must be as many keys as values").with(counts));
    }
    let names = keys.iter().map(|key| key.as_str().cloned()).collect::<Option<_>>();
    names.ok_or_else(|| Fault::at(0, "a key must not be null"))
}

fn zipmap_type(call: &Call) -> Outcome<Type> {
    match call.args[1].ty() {
        Type::List(element) => Ok(Type::Map(element)),
        Type::Tuple(_) if !call.args[0].is_wholly_known() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            let attributes = zipped_keys(call, types.len())?.into_iter().zip(types.iter().cloned());
            Ok(Type::object(attributes.collect::<BTreeMap<_, _>>()))
        }
        _ => Err(Fault::wrong_type(1, "must be a list or a tuple", &call.args[1])),
    }
}

fn zipmap(call: &Call) -> Outcome {
    if !call.args[0].is_wholly_known() {
        return Ok(Value::unknown(zipmap_type(call)?));
    }
    let values = ordered_items(call, 1)?;
    let entries = zipped_keys(call, values.len())?.into_iter().zip(values.iter().cloned());
    let zipped = match call.args[1].data() {
        Data::Tuple(_) => Value::object(entries),
        _ => Value::map(element_type(&call.args[1].ty()), entries),
    };
    Ok(zipped.with_marks(call.args[0].deep_marks()))
}
