//! The rules between the engine and a provider about one object, as pure functions.
//!
//! Marks do not change any answer, and no message quotes a marked value or a sensitive attribute.

mod compatible;
mod findings;
mod legacy;
mod plan;
mod propose;
mod sieve;
mod stored;

pub use compatible::check_compatible;
pub use legacy::normalize_legacy;
pub use plan::check_plan;
pub use propose::{planned_data, proposed_new};
pub use stored::drop_unknown_attributes;

use std::mem::discriminant;

use terrane_value::{Step, Type, Value};

use self::sieve::Fact;
use crate::Member;

/// Structural equality in which all unknown values of one type are the same, whatever is known about them.
fn alike(left: &Value, right: &Value) -> bool {
    if left.is_wholly_known() || right.is_wholly_known() {
        return left.unmarked_deep() == right.unmarked_deep();
    }
    if !left.is_known() || !right.is_known() {
        return left.is_known() == right.is_known() && left.ty() == right.ty();
    }
    let (lefts, rights) = (left.children(), right.children());
    discriminant(left.data()) == discriminant(right.data())
        && left.as_fields().map(|fields| fields.keys())
            == right.as_fields().map(|fields| fields.keys())
        && lefts.len() == rights.len()
        && lefts.iter().zip(rights).all(|(left, right)| alike(left, right))
}

/// One member of an object. The members of a null object are null, and those of an unknown one unknown.
fn part(object: &Value, name: &str, member: Member) -> Value {
    object.get(name).cloned().unwrap_or_else(|| stand_in(object, member.ty()))
}

/// What takes the place of something that `container` lacks.
fn stand_in(container: &Value, ty: Type) -> Value {
    if container.is_known() { Value::null(ty) } else { Value::unknown(ty) }
}

/// The place of a child. Maps and objects agree on it, and all elements of a set have the same.
fn place_of(parent: Fact, step: &Step) -> Fact {
    match step {
        Step::Attribute(name) | Step::Key(name) => parent.and(name),
        Step::Index(index) => parent.and(index),
        Step::Element(_) => parent.and(()),
    }
}
