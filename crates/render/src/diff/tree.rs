//! One view of the two kinds of data that are compared: values, and JSON held in strings.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde_json::value::RawValue;
use terrane_value::{Data, Marks, Number, Str, Value};

/// JSON nested deeper than this is shown as the string that it is.
const MAX_DOCUMENT_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(&'a Number),
    /// A number in a JSON document, as written.
    Numeral(&'a str),
    String(&'a str),
}

pub(crate) enum View<'a, T> {
    Unknown,
    Scalar(Scalar<'a>),
    Sequence(&'a [T]),
    /// Sorted keys, and their values.
    Mapping(&'a [Str], &'a [T]),
}

pub(crate) trait Tree: Sized {
    fn view(&self) -> View<'_, Self>;
    fn is_sensitive(&self) -> bool;
}

impl Tree for Value {
    fn view(&self) -> View<'_, Self> {
        match self.data() {
            Data::Unknown(_) => View::Unknown,
            Data::Null(_) => View::Scalar(Scalar::Null),
            Data::Bool(flag) => View::Scalar(Scalar::Bool(*flag)),
            Data::Number(number) => View::Scalar(Scalar::Number(number)),
            Data::String(text) => View::Scalar(Scalar::String(text)),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => View::Sequence(items),
            Data::Map(fields) | Data::Object(fields) => {
                View::Mapping(fields.keys(), fields.values())
            }
        }
    }

    fn is_sensitive(&self) -> bool {
        self.marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL)
    }
}

/// A JSON document. Unlike a [`Value`], it keeps numbers and strings exactly as they were written.
pub(super) enum Document<'a> {
    Scalar(Scalar<'a>),
    String(String),
    Array(Vec<Document<'a>>),
    Object(Vec<Str>, Vec<Document<'a>>),
}

impl<'a> Document<'a> {
    /// The object or array that `text` holds, if that is what it holds.
    pub fn parse(text: &'a str) -> Option<Self> {
        text.starts_with(['{', '[']).then(|| Self::parse_within(text, MAX_DOCUMENT_DEPTH))?
    }

    fn parse_within(text: &'a str, depth: usize) -> Option<Self> {
        let child = |raw: &'a RawValue| Self::parse_within(raw.get(), depth.checked_sub(1)?);
        Some(match text.as_bytes().first()? {
            b'{' => {
                let members: BTreeMap<Str, &RawValue> = serde_json::from_str(text).ok()?;
                let values = members.values().copied().map(child).collect::<Option<_>>()?;
                Self::Object(members.into_keys().collect(), values)
            }
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                Self::Array(items.into_iter().map(child).collect::<Option<_>>()?)
            }
            b'"' => Self::String(serde_json::from_str(text).ok()?),
            b'n' => Self::Scalar(Scalar::Null),
            b't' | b'f' => Self::Scalar(Scalar::Bool(text == "true")),
            _ => Self::Scalar(Scalar::Numeral(text)),
        })
    }
}

impl Tree for Document<'_> {
    fn view(&self) -> View<'_, Self> {
        match self {
            Self::Scalar(scalar) => View::Scalar(*scalar),
            Self::String(text) => View::Scalar(Scalar::String(text)),
            Self::Array(items) => View::Sequence(items),
            Self::Object(keys, values) => View::Mapping(keys, values),
        }
    }

    fn is_sensitive(&self) -> bool {
        false
    }
}

/// Compares and hashes by content alone: not by marks, nor by the kind of collection.
pub(super) struct Content<'a, T>(pub &'a T);

impl<T: Tree> PartialEq for Content<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: &[T], b: &[T]| a.iter().map(Content).eq(b.iter().map(Content));
        match (self.0.view(), other.0.view()) {
            (View::Unknown, View::Unknown) => true,
            (View::Scalar(a), View::Scalar(b)) => a == b,
            (View::Sequence(a), View::Sequence(b)) => same(a, b),
            (View::Mapping(a_keys, a), View::Mapping(b_keys, b)) => a_keys == b_keys && same(a, b),
            _ => false,
        }
    }
}

impl<T: Tree> Eq for Content<'_, T> {}

impl<T: Tree> Hash for Content<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.view() {
            View::Unknown | View::Scalar(Scalar::Null) => state.write_u8(0),
            View::Scalar(Scalar::Bool(flag)) => state.write_u8(1 + u8::from(flag)),
            View::Scalar(Scalar::Number(number)) => number.hash(state),
            View::Scalar(Scalar::Numeral(text) | Scalar::String(text)) => text.hash(state),
            View::Sequence(items) => {
                state.write_usize(items.len());
                items.iter().for_each(|item| Content(item).hash(state));
            }
            View::Mapping(keys, values) => {
                keys.hash(state);
                values.iter().for_each(|value| Content(value).hash(state));
            }
        }
    }
}
