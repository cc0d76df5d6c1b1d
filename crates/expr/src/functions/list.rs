//! Building lists, and taking parts of them.

use rustc_hash::FxHashSet;
use terrane_value::{Bound, Data, Marks, Number, Refinement, Type, Value, unify};

use super::{
    Declarations, MAX_VALUES, any, argument_as, check_count, container, element_type, graphemes,
    is_sequence, list_of, number, settled_items,
};
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let inside = Accepts::MARKED_INSIDE;
    let strings = Type::list(Type::String);
    let measured = any("value").accepting(inside | Accepts::UNKNOWN | Accepts::DYNAMIC);
    let chunked =
        [list_of("list", Type::Dynamic).accepting(inside), number("size").accepting(inside)];
    let sliced = [container("list"), number("start_index"), number("end_index")];
    let sorted = list_of("list", Type::String).accepting(Accepts::UNKNOWN);
    vec![
        ("chunklist", Function::generic(chunked, |c| Ok(Type::list(c.args[0].ty())), chunklist)),
        ("compact", Function::new([list_of("list", Type::String)], strings.clone(), compact)),
        ("concat", Function::generic([], concat_type, concat).with_rest(container("seqs"))),
        (
            "distinct",
            Function::generic([list_of("list", Type::Dynamic)], |c| Ok(c.args[0].ty()), distinct),
        ),
        (
            "element",
            Function::generic([container("list"), number("index")], element_of_type, element)
                .nullable(),
        ),
        ("flatten", Function::new([container("list")], Type::Dynamic, flatten)),
        ("length", Function::new([measured], Type::Number, length)),
        ("one", Function::generic([any("list")], one_type, one).nullable()),
        ("range", Function::new([], Type::list(Type::Number), range).with_rest(number("params"))),
        ("reverse", Function::generic([container("list")], reverse_type, reverse)),
        ("slice", Function::generic(sliced, slice_type, slice)),
        ("sort", Function::new([sorted], strings, sort)),
    ]
}

fn not_a_list(call: &Call, index: usize) -> Fault {
    let rule = match call.args[index].ty() {
        Type::Set(_) => "must be a list or a tuple; tolist gives the elements of a set an order",
        _ => "must be a list or a tuple",
    };
    Fault::wrong_type(index, rule, &call.args[index])
}

/// The elements of a known argument that must be a list or a tuple.
pub(super) fn ordered_items<'a>(call: &Call<'a>, index: usize) -> Outcome<&'a [Value]> {
    match call.args[index].data() {
        Data::List(items) | Data::Tuple(items) => Ok(items),
        _ => Err(not_a_list(call, index)),
    }
}

/// A tuple when `original` is one, and otherwise a list.
fn like(original: &Value, items: Vec<Value>) -> Value {
    match original.data() {
        Data::Tuple(_) => Value::tuple(items),
        _ => Value::list(element_type(&original.ty()), items),
    }
}

fn length(call: &Call) -> Outcome {
    let value = &call.args[0];
    match value.data() {
        Data::String(text) => Ok(Value::number(graphemes::count(text))),
        Data::Unknown(unknown) if *unknown.ty() == Type::String => {
            let lower = Some(Bound::inclusive(graphemes::count(&unknown.refinement().prefix)));
            Ok(Value::refined(Type::Number, Refinement { lower, ..Refinement::default() }))
        }
        Data::Tuple(_) | Data::Object(_) => Ok(value.length()),
        _ if value.is_untyped() => Ok(Value::unknown(Type::Number)),
        _ if value.ty_ref().is_primitive() => {
            Err(Fault::wrong_type(0, "must be a string, a collection or an object", value))
        }
        _ => Ok(value.length()),
    }
}

fn chunklist(call: &Call) -> Outcome {
    let (list, items) = (&call.args[0], call.items(0));
    let size = match call.count(1)? {
        0 => items.len().max(1),
        size => size,
    };
    let chunks = items.chunks(size).map(|chunk| like(list, chunk.to_vec()));
    Ok(Value::list(list.ty(), chunks.collect()))
}

fn compact(call: &Call) -> Outcome {
    if !call.args[0].is_wholly_known() {
        return Ok(Value::unknown(call.args[0].ty()));
    }
    let kept = call.items(0).iter().filter(|item| item.as_str().is_some_and(|s| !s.is_empty()));
    Ok(Value::list(Type::String, kept.cloned().collect()))
}

/// The one list type that all the arguments convert to, if all are lists and there is one.
fn common_list_type(call: &Call) -> Outcome<Option<Type>> {
    if call.args.is_empty() {
        return Err(Fault::new("at least one list is needed"));
    }
    if call.args.iter().any(|arg| matches!(arg.data(), Data::Tuple(_))) {
        return Ok(None);
    }
    let mut types: Vec<Type> = call.args.iter().map(Value::ty).collect();
    types.dedup();
    Ok(types.iter().all(|ty| matches!(ty, Type::List(_))).then(|| unify(&types)).flatten())
}

fn concat_type(call: &Call) -> Outcome<Type> {
    if let Some(ty) = common_list_type(call)? {
        return Ok(ty);
    }
    let mut types = Vec::new();
    for (index, arg) in call.args.iter().enumerate() {
        match (arg.ty(), arg.as_seq()) {
            (Type::Tuple(elements), _) => types.extend_from_slice(&elements),
            (Type::List(element), Some(items)) => {
                types.extend(std::iter::repeat_n((*element).clone(), items.len()));
            }
            (Type::List(_), None) => return Ok(Type::Dynamic),
            _ => return Err(not_a_list(call, index)),
        }
    }
    Ok(Type::tuple(types))
}

fn concat(call: &Call) -> Outcome {
    check_count(call.args.iter().map(|list| list.children().len()).sum())?;
    let mut items = Vec::new();
    let Some(ty) = common_list_type(call)? else {
        for index in 0..call.args.len() {
            items.extend_from_slice(ordered_items(call, index)?);
        }
        return Ok(Value::tuple(items));
    };
    for index in 0..call.args.len() {
        items.extend_from_slice(argument_as(call, index, &ty)?.as_seq().unwrap_or_default());
    }
    Ok(Value::list(element_type(&ty), items))
}

fn distinct(call: &Call) -> Outcome {
    let list = &call.args[0];
    if !list.is_wholly_known() {
        return Ok(Value::unknown(list.ty()));
    }
    let mut seen = FxHashSet::default();
    Ok(like(list, call.items(0).iter().filter(|item| seen.insert(*item)).cloned().collect()))
}

/// The index in the second argument, wrapped around a list of this length.
fn wrapped_index(call: &Call, length: usize) -> Outcome<usize> {
    let index = call.integer(1)?.checked_rem_euclid(length as i64);
    Ok(index.ok_or_else(|| Fault::new("the list is empty, so it has no element to give"))? as usize)
}

fn element_of_type(call: &Call) -> Outcome<Type> {
    match call.args[0].ty() {
        Type::List(element) => Ok((*element).clone()),
        Type::Tuple(_) if !call.args[1].is_known() => Ok(Type::Dynamic),
        Type::Tuple(types) => Ok(types[wrapped_index(call, types.len())?].clone()),
        _ => Err(not_a_list(call, 0)),
    }
}

fn element(call: &Call) -> Outcome {
    let items = ordered_items(call, 0)?;
    Ok(items[wrapped_index(call, items.len())?].clone())
}

#[derive(Default)]
struct Flattened {
    items: Vec<Value>,
    marks: Marks,
    unsettled: bool,
}

impl Flattened {
    fn add(&mut self, value: &Value) {
        let may_nest = match value.data() {
            Data::Unknown(_) => value.is_untyped() || is_sequence(&value.ty()),
            _ => value.as_seq().is_some(),
        };
        if !may_nest {
            return self.items.push(value.clone());
        }
        self.marks |= value.marks();
        match settled_items(value) {
            Some(_) if self.items.len() > MAX_VALUES => {}
            Some(items) => items.iter().for_each(|item| self.add(item)),
            None => self.unsettled = true,
        }
    }
}

fn flatten(call: &Call) -> Outcome {
    let list = &call.args[0];
    if list.as_seq().is_none() {
        if !list.is_wholly_known() {
            return Ok(Value::dynamic());
        }
        return Err(Fault::wrong_type(0, "must be a list, a set or a tuple", list));
    }
    let mut flat = Flattened::default();
    flat.add(list);
    check_count(flat.items.len())?;
    let result = if flat.unsettled { Value::dynamic() } else { Value::tuple(flat.items) };
    Ok(result.with_marks(flat.marks))
}

fn not_one() -> Fault {
    Fault::at(0, "must be a list, a set or a tuple with no more than one element")
}

fn one_type(call: &Call) -> Outcome<Type> {
    match call.args[0].ty() {
        Type::List(element) | Type::Set(element) => Ok((*element).clone()),
        Type::Tuple(types) if types.len() <= 1 => {
            Ok(types.first().cloned().unwrap_or(Type::Dynamic))
        }
        _ => Err(not_one()),
    }
}

fn one(call: &Call) -> Outcome {
    match settled_items(&call.args[0]) {
        Some([only]) => Ok(only.clone()),
        Some([]) => Ok(Value::null(one_type(call)?)),
        Some(_) => Err(not_one()),
        None => Ok(Value::unknown(one_type(call)?)),
    }
}

/// The peers' limit, which configurations can observe through `can`.
const MAX_RANGE: usize = 1024;

fn range(call: &Call) -> Outcome {
    let zero = Number::from(0i64);
    let (start, end) = match call.args.len() {
        1 => (&zero, call.number(0)),
        2 | 3 => (call.number(0), call.number(1)),
        _ => return Err(Fault::new("one, two or three arguments are needed")),
    };
    let step = match call.args.len() {
        3 => call.number(2).clone(),
        _ => Number::from(if end < start { -1i64 } else { 1 }),
    };
    let direction = end.cmp(start);
    if direction.is_ne() && step.cmp(&zero) != direction {
        return Err(Fault::at(2, "the step must lead from the start towards the end"));
    }
    let (mut next, mut items) = (start.clone(), Vec::new());
    while direction.is_ne() && end.cmp(&next) == direction {
        if items.len() == MAX_RANGE {
            return Err(Fault::new("the range would have more than 1024 numbers"));
        }
        let following = next.add(&step).map_err(|_| Fault::at(2, "the step must be finite"))?;
        items.push(Value::number(std::mem::replace(&mut next, following)));
    }
    Ok(Value::list(Type::Number, items))
}

fn reverse_type(call: &Call) -> Outcome<Type> {
    match call.args[0].ty() {
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element)),
        _ => Err(not_a_list(call, 0)),
    }
}

fn reverse(call: &Call) -> Outcome {
    match settled_items(&call.args[0]) {
        Some(items) => Ok(like(&call.args[0], items.iter().rev().cloned().collect())),
        None => Ok(Value::unknown(reverse_type(call)?)),
    }
}

/// Checks what is known of the indices against what is known of the length.
fn slice_range(call: &Call, length: Option<usize>) -> Outcome<Option<std::ops::Range<usize>>> {
    let bound = |index: usize| match call.args[index].is_known().then(|| call.count(index)) {
        Some(Ok(at)) if length.is_some_and(|length| at > length) => {
            Err(Fault::at(index, "must not be past the end of the list"))
        }
        other => other.transpose(),
    };
    match (bound(1)?, bound(2)?) {
        (Some(start), Some(end)) if start > end => {
            Err(Fault::at(1, "must not be greater than the end index"))
        }
        (start, end) => Ok(start.zip(end).map(|(start, end)| start..end)),
    }
}

fn slice_type(call: &Call) -> Outcome<Type> {
    match call.args[0].ty() {
        Type::Tuple(types) => Ok(slice_range(call, Some(types.len()))?
            .map_or(Type::Dynamic, |range| Type::tuple(types[range].iter().cloned()))),
        ty @ Type::List(_) => slice_range(call, call.args[0].as_seq().map(<[_]>::len)).map(|_| ty),
        _ => Err(not_a_list(call, 0)),
    }
}

fn slice(call: &Call) -> Outcome {
    let items = ordered_items(call, 0)?;
    let range = slice_range(call, Some(items.len()))?.unwrap_or_default();
    Ok(like(&call.args[0], items[range].to_vec()))
}

fn sort(call: &Call) -> Outcome {
    let list = &call.args[0];
    if !list.is_known() {
        return Ok(list.clone());
    }
    let mut items = call.items(0).to_vec();
    if !list.is_wholly_known() {
        items.fill(Value::unknown(Type::String));
    } else if items.iter().any(Value::is_null) {
        return Err(Fault::at(0, "the list holds a null, which has no place in the order"));
    }
    items.sort_unstable_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(Value::list(Type::String, items))
}
