//! Compares data that no schema describes, by its own structure.

use std::mem::discriminant;

use super::pair::Pair;
use super::tree::{Scalar, Tree, View};
use super::{Diff, Edit, MappingKind, SequenceKind, Shape, ValuePair, compare_typed};
use terrane_value::Type;

/// Compares an output value, or an attribute of any type.
pub(crate) fn compare_output(pair: ValuePair<'_>) -> Diff<'_> {
    let inner = |pair| compare_typed(pair, &Type::Dynamic);
    pair.secret(Shape::Sensitive, inner)
        .or_else(|| pair.unknown(inner))
        .unwrap_or_else(|| compare(pair.without_replacement()))
}

pub(super) fn compare<T: Tree>(pair: Pair<'_, T>) -> Diff<'_> {
    if let Some(secret) = pair.secret(Shape::Sensitive, compare) {
        return secret;
    }
    if let Some(mut unknown) = pair.unknown(compare) {
        unknown.edit = if pair.had_value() { Edit::Update } else { Edit::Add };
        return unknown;
    }
    let (before, after) = (pair.before.view(), pair.after.view());
    if pair.before.exists() && pair.after.exists() && !same_kind(&before, &after) {
        let sides = [compare(pair.removal()), compare(pair.addition())];
        return pair.diff(Edit::Update, Shape::TypeChange(Box::new(sides)));
    }
    match if pair.had_value() { before } else { after } {
        View::Sequence(_) => {
            let slots = pair.slots_of_list(|item| matches!(item.view(), View::Mapping(..)));
            pair.sequence(
                SequenceKind::List,
                slots.into_iter().map(|slot| compare(pair.at_slot(slot))),
            )
        }
        View::Mapping(..) => {
            let members = pair.keys().into_iter().map(|key| (key, compare(pair.at_key(key))));
            pair.mapping(MappingKind::Object, members)
        }
        View::Scalar(_) | View::Unknown => pair.scalar(),
    }
}

fn same_kind<T>(a: &View<T>, b: &View<T>) -> bool {
    match (a, b) {
        (View::Scalar(a), View::Scalar(b)) => discriminant::<Scalar>(a) == discriminant(b),
        _ => discriminant(a) == discriminant(b),
    }
}
