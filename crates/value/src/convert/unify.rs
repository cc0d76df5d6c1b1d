//! Finding one type that several types all convert to.

use rustc_hash::FxHashSet;

use super::can_convert;
use crate::Type;

/// The type that all of `types` convert to, if there is one.
pub fn unify(types: &[Type]) -> Option<Type> {
    unify_all(types)
}

fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    let types = distinct(types);
    let (first, rest) = types.split_first()?;
    if rest.is_empty() {
        return Some((*first).clone());
    }
    let kinds = types.iter().fold(Kinds::empty(), |kinds, ty| kinds | Kinds::of(ty));
    let concrete = kinds - Kinds::DYNAMIC;
    let one_kind = concrete.bits().is_power_of_two() && concrete != Kinds::PRIMITIVE;
    if one_kind && concrete != kinds {
        return Some(Type::Dynamic);
    }
    if one_kind {
        return unify_kind(&types);
    }
    if concrete == Kinds::MAP | Kinds::OBJECT || concrete == Kinds::LIST | Kinds::TUPLE {
        return unify_with_collections(&types).or_else(|| choose(&types));
    }
    if kinds.contains(Kinds::OBJECT | Kinds::TUPLE) {
        return None;
    }
    let families = [Kinds::PRIMITIVE, Kinds::LIST | Kinds::SET | Kinds::TUPLE];
    if families.iter().any(|family| family.contains(concrete)) {
        return choose(&types);
    }
    (concrete != kinds).then_some(Type::Dynamic)
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq)]
    struct Kinds: u8 {
        const DYNAMIC = 1;
        const PRIMITIVE = 2;
        const LIST = 4;
        const SET = 8;
        const MAP = 16;
        const TUPLE = 32;
        const OBJECT = 64;
    }
}

impl Kinds {
    fn of(ty: &Type) -> Kinds {
        match ty {
            Type::Dynamic => Kinds::DYNAMIC,
            Type::Bool | Type::Number | Type::String => Kinds::PRIMITIVE,
            Type::List(_) => Kinds::LIST,
            Type::Set(_) => Kinds::SET,
            Type::Map(_) => Kinds::MAP,
            Type::Tuple(_) => Kinds::TUPLE,
            Type::Object(_) => Kinds::OBJECT,
        }
    }
}

/// Each type once, in order. Long inputs repeat a few types, mostly in runs.
fn distinct<'a>(types: impl IntoIterator<Item = &'a Type>) -> Vec<&'a Type> {
    let mut types: Vec<_> = types.into_iter().collect();
    types.dedup();
    if types.len() > 2 {
        let mut seen = FxHashSet::default();
        types.retain(|ty| seen.insert(*ty));
    }
    types
}

fn accepts_all(candidate: &Type, types: &[&Type]) -> bool {
    types.iter().all(|ty| can_convert(ty, candidate))
}

/// Unifies containers of one kind: child by child if they have one shape, else as a collection.
fn unify_kind(types: &[&Type]) -> Option<Type> {
    let first = types[0];
    if types.iter().all(|ty| ty.same_shape(first)) {
        let across = |index| unify_all(types.iter().map(|ty| -> &Type { &ty.children()[index] }));
        let children: Vec<_> = (0..first.children().len()).map(across).collect::<Option<_>>()?;
        let unified = first.map_children(|index, _| children[index].clone());
        if accepts_all(&unified, types) {
            return Some(unified);
        }
    }
    if first.is_collection() { None } else { as_collection(types) }
}

/// The list that holds any of these tuples, or the map that holds any of these objects.
fn as_collection(types: &[&Type]) -> Option<Type> {
    let element = unify_all(types.iter().flat_map(|ty| ty.children()))?;
    let collection =
        if matches!(types[0], Type::Tuple(_)) { Type::list(element) } else { Type::map(element) };
    accepts_all(&collection, types).then_some(collection)
}

/// Unifies tuples with lists, or objects with maps.
fn unify_with_collections(types: &[&Type]) -> Option<Type> {
    let is_structural = |ty: &Type| matches!(ty, Type::Tuple(_) | Type::Object(_));
    let structural: Vec<_> = types.iter().copied().filter(|ty| is_structural(ty)).collect();
    let collection = as_collection(&structural)?;
    unify_all(types.iter().map(|&ty| if is_structural(ty) { &collection } else { ty }))
        .filter(Type::is_collection)
}

/// The most general of the types that all the others convert to.
fn choose(types: &[&Type]) -> Option<Type> {
    let mut waiting: Vec<usize> = types
        .iter()
        .map(|ty| types.iter().filter(|other| more_general(other, ty)).count())
        .collect();
    let mut ready: std::collections::VecDeque<_> =
        (0..types.len()).filter(|index| waiting[*index] == 0).collect();
    while let Some(next) = ready.pop_front() {
        if accepts_all(types[next], types) {
            return Some(types[next].clone());
        }
        for index in (0..types.len()).filter(|index| more_general(types[next], types[*index])) {
            waiting[index] -= 1;
            if waiting[index] == 0 {
                ready.push_back(index);
            }
        }
    }
    None
}

/// Whether `a` is preferred to `b` as the common type.
fn more_general(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Dynamic, _) => false,
        (_, Type::Dynamic)
        | (Type::String, Type::Bool | Type::Number)
        | (Type::List(_), Type::Tuple(_) | Type::Set(_))
        | (Type::Tuple(_), Type::Set(_))
        | (Type::Map(_), Type::Object(_)) => true,
        _ => {
            let pairs = || a.children().iter().zip(b.children());
            a.same_shape(b)
                && pairs().any(|(a, b)| more_general(a, b))
                && !pairs().any(|(a, b)| more_general(b, a))
        }
    }
}
