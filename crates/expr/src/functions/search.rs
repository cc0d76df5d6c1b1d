//! Finding values in lists.

use std::convert::Infallible;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_value::{Type, Value, unify};

use super::list::ordered_items;
use super::{Declarations, any, argument_as, element_type, list_of};
use crate::environment::Cache;
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let lists = ["values", "keys", "searchset"].map(|name| list_of(name, Type::Dynamic));
    vec![
        ("contains", Function::new([any("list"), any("value")], Type::Bool, contains)),
        ("index", Function::new([any("list"), any("value")], Type::Number, index)),
        ("matchkeys", Function::generic(lists, matchkeys_type, matchkeys)),
    ]
}

/// The long lists searched lately, by the address and number of their elements. One that is
/// searched again and again, as from a `for`, gets an index, so the loop is not quadratic.
pub(super) type SearchCache = Cache<(usize, usize), Searched, 16>;

pub(super) struct Searched {
    /// Keeps the address in the key from being reused.
    _list: Value,
    searches: AtomicUsize,
    positions: OnceLock<FxHashMap<Value, usize>>,
}

const LONG_LIST: usize = 128;
const SEARCHES_BEFORE_INDEX: usize = 8;

/// Where the second argument first comes among `items`, when both are wholly known.
fn position(call: &Call, items: &[Value]) -> Option<usize> {
    let wanted = &call.args[1];
    if items.len() >= LONG_LIST {
        let key = (items.as_ptr().addr(), items.len());
        let Ok(searched) = call.environment().caches.searched.get_or_make(key, || {
            let _list = call.args[0].clone();
            Ok::<_, Infallible>(Searched { _list, searches: 0.into(), positions: OnceLock::new() })
        });
        if searched.searches.fetch_add(1, Ordering::Relaxed) >= SEARCHES_BEFORE_INDEX {
            let first_wins = || items.iter().cloned().zip(0..items.len()).rev().collect();
            return searched.positions.get_or_init(first_wins).get(wanted).copied();
        }
    }
    items.iter().position(|item| item.same(wanted))
}

fn contains(call: &Call) -> Outcome {
    let (list, wanted) = (&call.args[0], &call.args[1]);
    let items = list
        .as_seq()
        .ok_or_else(|| Fault::wrong_type(0, "must be a list, a set or a tuple", list))?;
    if list.is_wholly_known() && wanted.is_wholly_known() {
        return Ok(Value::bool(position(call, items).is_some()));
    }
    Ok(super::choice::any_true(items.iter().map(|item| item.equals(wanted))))
}

fn index(call: &Call) -> Outcome {
    let items = ordered_items(call, 0)?;
    let found = if call.args.iter().all(Value::is_wholly_known) {
        position(call, items).map(Value::number)
    } else {
        let equal = items.iter().map(|item| item.equals(&call.args[1]).as_bool());
        equal.enumerate().find_map(|(at, equal)| match equal {
            Some(equal) => equal.then(|| Value::number(at)),
            None => Some(Value::unknown(Type::Number)),
        })
    };
    found.ok_or_else(|| Fault::new("the list does not hold the value"))
}

fn key_type(call: &Call) -> Outcome<Type> {
    unify(&[call.args[1].ty(), call.args[2].ty()])
        .ok_or_else(|| Fault::new("the keys and the search set must be of the same type"))
}

fn matchkeys_type(call: &Call) -> Outcome<Type> {
    key_type(call).map(|_| call.args[0].ty())
}

fn matchkeys(call: &Call) -> Outcome {
    let (ty, values) = (key_type(call)?, call.items(0));
    if values.len() != call.items(1).len() {
        return Err(Fault::new("there must be as many keys as values"));
    }
    let unknown = || Ok(Value::unknown(call.args[0].ty()));
    if !call.items(2).is_empty() && !call.args[..2].iter().all(Value::is_wholly_known) {
        return unknown();
    }
    let (keys, wanted) = (argument_as(call, 1, &ty)?, argument_as(call, 2, &ty)?);
    let (known, open): (FxHashSet<_>, FxHashSet<_>) =
        wanted.children().iter().partition(|key| key.is_wholly_known());
    let mut kept = Vec::new();
    for (key, value) in keys.children().iter().zip(values) {
        if known.contains(key) {
            kept.push(value.clone());
        } else if open.iter().any(|other| !other.equals(key).is_known()) {
            return unknown();
        }
    }
    Ok(Value::list(element_type(&call.args[0].ty()), kept))
}
