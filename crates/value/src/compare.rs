//! The three equalities of values: the language's, `same`, and the structural one.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use crate::types::same_slice;
use crate::{Data, Fields, Type, Value};

impl Value {
    /// The language's `==`. The result has all the marks of both sides, at any depth.
    pub fn equals(&self, other: &Value) -> Value {
        let marks = self.deep_marks() | other.deep_marks();
        decide(self, other)
            .map_or_else(|| Value::unknown_not_null(Type::Bool), Value::bool)
            .with_marks(marks)
    }

    /// Whether `==` is known to be true. Ignores marks.
    pub fn same(&self, other: &Value) -> bool {
        self.is_null() && other.is_null() || self.is_wholly_known() && self.same_structure(other)
    }

    /// Structural equality that ignores marks: an unknown matches one with the same type and refinement.
    pub fn same_structure(&self, other: &Value) -> bool {
        alike(self, other, Value::same_structure)
    }
}

/// Whether the values are alike at the top, and their children match in pairs.
fn alike(a: &Value, b: &Value, matches: impl Fn(&Value, &Value) -> bool) -> bool {
    match (a.data(), b.data()) {
        (Data::Null(a), Data::Null(b)) => a == b,
        (Data::Unknown(a), Data::Unknown(b)) => a == b,
        (Data::Bool(a), Data::Bool(b)) => a == b,
        (Data::Number(a), Data::Number(b)) => a == b,
        (Data::String(a), Data::String(b)) => a == b,
        _ if !same_layout(a, b) => false,
        _ if a.children().is_empty() => a.ty_ref() == b.ty_ref(),
        _ => {
            std::ptr::eq(a.children(), b.children())
                || a.children().iter().zip(b.children()).all(|(a, b)| matches(a, b))
        }
    }
}

fn keys(value: &Value) -> &[crate::Str] {
    value.as_fields().map_or(&[], Fields::keys)
}

fn same_layout(a: &Value, b: &Value) -> bool {
    discriminant(a.data()) == discriminant(b.data())
        && a.children().len() == b.children().len()
        && same_slice(keys(a), keys(b))
}

/// Whether the values are equal, if that can be known yet.
fn decide(a: &Value, b: &Value) -> Option<bool> {
    if a.is_wholly_known() && b.is_wholly_known() {
        return Some(a.same(b));
    }
    match (a.data(), b.data()) {
        (Data::Unknown(_), Data::Unknown(_)) => None,
        (_, Data::Unknown(_)) => decide(b, a),
        (Data::Unknown(unknown), _) => {
            let open = has_open_type(a) || has_open_type(b);
            let wrong_type =
                !b.is_null() && if open { !could_match(a, b) } else { a.ty_ref() != b.ty_ref() };
            (wrong_type || unknown.refinement().excludes(b)).then_some(false)
        }
        (Data::Null(_), _) | (_, Data::Null(_)) => Some(false),
        _ if has_open_type(a) || has_open_type(b) => (!could_match(a, b)).then_some(false),
        _ if a.ty_ref() != b.ty_ref() => Some(false),
        (Data::Set(_), _) => {
            let all_known = a.children().iter().chain(b.children()).all(Value::is_known);
            (all_known && (has_stranger(a, b) || has_stranger(b, a))).then_some(false)
        }
        _ if !same_layout(a, b) => Some(false),
        _ => {
            let mut pairs = a.children().iter().zip(b.children()).map(|(a, b)| decide(a, b));
            match a.as_fields() {
                // Attributes have no order, so any that differs decides.
                Some(_) => pairs.any(|equal| equal == Some(false)).then_some(false),
                None => pairs.find(|equal| *equal != Some(true)).flatten(),
            }
        }
    }
}

/// Whether the set `a` has an element that the set `b` cannot turn out to have.
fn has_stranger(a: &Value, b: &Value) -> bool {
    /// Past this many comparisons the answer waits for the apply.
    const MAX_PAIRS: usize = 1 << 20;
    let (ours, theirs) = (a.children(), b.children());
    let fewest = ours.iter().filter(|element| element.is_wholly_known()).count();
    fewest > theirs.len()
        || ours.len().saturating_mul(theirs.len()) <= MAX_PAIRS
            && ours.iter().any(|element| theirs.iter().all(|other| must_differ(element, other)))
}

/// Unlike `==`, this looks past an unknown element for one that differs.
fn must_differ(a: &Value, b: &Value) -> bool {
    let ordered = same_layout(a, b) && !matches!(a.data(), Data::Set(_));
    decide(a, b) == Some(false)
        || ordered && a.children().iter().zip(b.children()).any(|(a, b)| must_differ(a, b))
}

/// Whether part of the type is still to be decided.
fn has_open_type(value: &Value) -> bool {
    match value.data() {
        Data::Unknown(unknown) => unknown.ty().has_dynamic(),
        _ => !value.is_wholly_known() && value.children().iter().any(has_open_type),
    }
}

/// Whether the types may turn out to be the same.
fn could_match(a: &Value, b: &Value) -> bool {
    fn overlap(a: &Type, b: &Type) -> bool {
        a.is_dynamic()
            || b.is_dynamic()
            || a.same_shape(b) && a.children().iter().zip(b.children()).all(|(a, b)| overlap(a, b))
    }
    overlap(a.ty_ref(), b.ty_ref())
}

/// Structural: types, marks and refinements all count.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.marks() == other.marks() && alike(self, other, Value::eq)
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self.data()).hash(state);
        match self.data() {
            Data::Null(_) | Data::Unknown(_) => {}
            Data::Bool(value) => value.hash(state),
            Data::Number(number) => number.hash(state),
            Data::String(text) => text.hash(state),
            Data::Map(fields) | Data::Object(fields) => {
                (fields.keys(), fields.values()).hash(state)
            }
            Data::List(seq) | Data::Set(seq) | Data::Tuple(seq) => seq[..].hash(state),
        }
    }
}

/// A fixed order for sorting and for keys, with no meaning in the language.
impl Ord for Value {
    fn cmp(&self, other: &Value) -> Ordering {
        let by_data = match (self.data(), other.data()) {
            (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
            (Data::Number(a), Data::Number(b)) => a.cmp(b),
            (Data::String(a), Data::String(b)) => a.cmp(b),
            (a, b) if kind(a) != kind(b) => kind(a).cmp(&kind(b)),
            _ if !self.children().is_empty() || !other.children().is_empty() => {
                (keys(self), self.children()).cmp(&(keys(other), other.children()))
            }
            _ if self.same_structure(other) => Ordering::Equal,
            // Only a type or a refinement tells these apart.
            _ => {
                let describe =
                    |value: &Value| format!("{} {:?}", value.ty_ref(), value.refinement());
                describe(self).cmp(&describe(other))
            }
        };
        by_data.then(self.marks().cmp(&other.marks()))
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn kind(data: &Data) -> u8 {
    match data {
        Data::Bool(_) => 0,
        Data::Number(_) => 1,
        Data::String(_) => 2,
        Data::List(_) => 3,
        Data::Set(_) => 4,
        Data::Tuple(_) => 5,
        Data::Map(_) => 6,
        Data::Object(_) => 7,
        Data::Unknown(_) => 8,
        Data::Null(_) => 9,
    }
}
