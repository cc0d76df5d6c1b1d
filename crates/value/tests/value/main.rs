//! The crate as its users see it.

mod codecs;
mod recorded;
mod round_trips;
mod semantics;

use terrane_value::{Type, Value, convert, json};

fn ty(text: &str) -> Type {
    json::decode_type(text).unwrap()
}

/// The value that JSON implies.
fn plain(text: &str) -> Value {
    json::decode_implied(text).unwrap()
}

fn typed(text: &str, type_text: &str) -> Value {
    convert(&plain(text), &ty(type_text)).unwrap()
}

fn object<const N: usize>(attributes: [(&str, Value); N]) -> Value {
    Value::object(attributes.map(|(name, value)| (name.into(), value)))
}
