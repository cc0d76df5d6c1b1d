//! The algebra of sets, and products.

use rustc_hash::FxHashSet;
use terrane_value::{Refinement, Type, Value, convert, unify};

use super::{Declarations, any, argument_as, check_count, element_type, parameter, settled_items};
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let set = |name| parameter(name, Type::set(Type::Dynamic));
    let factors = any("sets").accepting(Accepts::MARKED_INSIDE | Accepts::UNKNOWN);
    vec![
        (
            "setintersection",
            Function::generic([set("first_set")], common_type, |call| filter(call, true))
                .with_rest(set("other_sets")),
        ),
        ("setproduct", Function::new([], Type::Dynamic, setproduct).with_rest(factors)),
        ("setsubtract", Function::generic([set("a"), set("b")], common_type, |c| filter(c, false))),
        (
            "setunion",
            Function::generic([set("first_set")], common_type, union).with_rest(set("other_sets")),
        ),
    ]
}

/// The set type that all the arguments convert to. A bare `[]` has no say in it.
fn common_type(call: &Call) -> Outcome<Type> {
    let elements = call.args.iter().filter_map(|set| {
        let element = element_type(&set.ty());
        (element != Type::Dynamic || set.as_seq().is_none_or(|s| !s.is_empty())).then_some(element)
    });
    let mut elements: Vec<Type> = elements.collect();
    elements.dedup();
    let element = if elements.is_empty() { Some(Type::Dynamic) } else { unify(&elements) };
    element.map(Type::set).ok_or_else(|| Fault::new("the sets' elements have no common type"))
}

fn items_as(call: &Call, index: usize, ty: &Type) -> Outcome<Vec<Value>> {
    Ok(argument_as(call, index, ty)?.as_seq().unwrap_or_default().to_vec())
}

fn union(call: &Call) -> Outcome {
    let (ty, mut items) = (common_type(call)?, Vec::new());
    for index in 0..call.args.len() {
        items.append(&mut items_as(call, index, &ty)?);
    }
    Ok(Value::set(element_type(&ty), items))
}

/// Keeps the elements of the first set that are in every other one, or that are in none.
fn filter(call: &Call, keep_shared: bool) -> Outcome {
    let ty = common_type(call)?;
    if !call.args.iter().all(Value::is_wholly_known) {
        return Ok(Value::unknown(ty));
    }
    let mut items = items_as(call, 0, &ty)?;
    for index in 1..call.args.len() {
        let other: FxHashSet<Value> = items_as(call, index, &ty)?.into_iter().collect();
        items.retain(|item| other.contains(item) == keep_shared);
    }
    Ok(Value::set(element_type(&ty), items))
}

fn factor_type(factor: &Value, index: usize) -> Outcome<Type> {
    match factor.ty() {
        Type::List(element) | Type::Set(element) => Ok((*element).clone()),
        Type::Tuple(types) if types.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            unify(&types).ok_or_else(|| Fault::at(index, "the elements have no common type"))
        }
        _ => Err(Fault::wrong_type(index, "must be a list, a set or a tuple", factor)),
    }
}

fn setproduct(call: &Call) -> Outcome {
    if call.args.len() < 2 {
        return Err(Fault::new("at least two lists or sets are needed"));
    }
    let types = call.args.iter().zip(0..).map(|(factor, index)| factor_type(factor, index));
    let types = types.collect::<Outcome<Vec<Type>>>()?;
    let row = Type::tuple(types.iter().cloned());
    let is_set = call.args.iter().any(|factor| matches!(factor.ty(), Type::Set(_)));

    let Some(factors) = call.args.iter().map(settled_items).collect::<Option<Vec<_>>>() else {
        let ty = if is_set { Type::set(row) } else { Type::list(row) };
        return Ok(Value::refined(ty, product_bounds(call.args)));
    };
    let rows = factors.iter().fold(1usize, |rows, items| rows.saturating_mul(items.len()));
    check_count(rows.saturating_mul(factors.len()))?;
    let mut columns = Vec::new();
    for (index, (items, ty)) in factors.iter().zip(&types).enumerate() {
        let column: Result<Vec<_>, _> = items.iter().map(|item| convert(item, ty)).collect();
        columns.push(column.map_err(|error| Fault::unconvertible(index, error))?);
    }
    let rows = (0..rows).map(|number| product_row(&columns, number)).collect();
    Ok(if is_set { Value::set(row, rows) } else { Value::list(row, rows) })
}

/// The last column varies fastest.
fn product_row(columns: &[Vec<Value>], mut number: usize) -> Value {
    let mut row = Vec::with_capacity(columns.len());
    for column in columns.iter().rev() {
        row.push(column[number % column.len()].clone());
        number /= column.len();
    }
    row.reverse();
    Value::tuple(row)
}

/// The peers bound the length of small products only.
fn product_bounds(factors: &[Value]) -> Refinement {
    let (mut least, mut most) = (1, 1);
    for factor in factors {
        let (min, max) = factor.length_range();
        match max.filter(|_| !factor.is_known() || min == factor.children().len()) {
            Some(max) if max <= 1024 && most * max <= 2048 => most *= max,
            _ => return Refinement::default(),
        }
        least = least.min(min);
    }
    Refinement { not_null: true, min_length: least, max_length: Some(most), ..Default::default() }
}
