//! Fallbacks and tests of truth.

use terrane_value::{Data, Type, Value, unify};

use super::{ANYTHING, Declarations, any, argument_as, list_of};
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let values = || any("vals").accepting(ANYTHING);
    let bools = || [list_of("list", Type::Bool)];
    vec![
        ("alltrue", Function::new(bools(), Type::Bool, alltrue)),
        ("anytrue", Function::new(bools(), Type::Bool, |c| Ok(any_true(c.items(0).to_vec())))),
        ("coalesce", Function::new([], Type::Dynamic, coalesce).with_rest(values())),
        ("coalescelist", Function::new([], Type::Dynamic, coalescelist).with_rest(values())),
    ]
}

/// The first element that is not true decides, so a false after an unknown is not seen.
fn alltrue(call: &Call) -> Outcome {
    Ok(match call.items(0).iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) if !item.is_known() => Value::unknown(Type::Bool),
        other => Value::bool(other.is_none()),
    })
}

pub(super) fn any_true(values: impl IntoIterator<Item = Value>) -> Value {
    let mut otherwise = Value::bool(false);
    for value in values {
        if value.as_bool() == Some(true) {
            return value;
        } else if !value.is_known() {
            otherwise = Value::unknown(Type::Bool);
        }
    }
    otherwise
}

fn coalesce(call: &Call) -> Outcome {
    let types: Vec<Type> = call.args.iter().map(Value::ty).collect();
    let ty = unify(&types).ok_or_else(|| Fault::new("arguments of one common type are needed"))?;
    for index in 0..call.args.len() {
        let value = argument_as(call, index, &ty)?;
        match value.data() {
            Data::Unknown(_) => return Ok(Value::unknown(ty)),
            Data::Null(_) => {}
            Data::String(text) if text.is_empty() && ty == Type::String => {}
            _ => return Ok(value),
        }
    }
    Err(Fault::new("every argument is null or an empty string"))
}

fn coalescelist(call: &Call) -> Outcome {
    for (index, arg) in call.args.iter().enumerate().take_while(|(_, arg)| arg.is_known()) {
        if !matches!(arg.ty(), Type::List(_) | Type::Tuple(_)) {
            return Err(Fault::wrong_type(index, "must be a list or a tuple", arg));
        }
    }
    let decides = |arg: &&Value| !arg.is_known() || arg.as_seq().is_some_and(|s| !s.is_empty());
    match call.args.iter().find(decides) {
        Some(arg) if arg.is_known() => Ok(arg.clone()),
        Some(_) => Ok(Value::dynamic()),
        None => Err(Fault::new("no argument is a list with any elements")),
    }
}
