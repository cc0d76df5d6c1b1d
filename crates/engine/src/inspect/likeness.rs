//! Compares what a configuration gives with what an object has, whose types a provider has settled.

use std::borrow::Cow;

use terrane_value::{Data, Str, Value, json};

/// Larger collections are compared in order only, which takes linear time.
const MAX_UNORDERED: usize = 64;

/// Whether a provider could have stored the one as the other.
pub fn alike(new: &Value, old: &Value) -> bool {
    matches(new, old, |_| false)
}

/// Like [`alike`], for blocks: the provider may have filled in what they leave out.
pub fn fills(block: &Value, old: &Value) -> bool {
    matches(block, old, is_blank)
}

/// Like [`alike`], where an unknown could turn out to be anything.
pub fn may_become(planned: &Value, old: &Value) -> bool {
    matches(planned, old, |value| !value.is_known())
}

/// Null, or an empty collection. Many providers store the one for the other.
pub fn is_blank(value: &Value) -> bool {
    let is_collection = value.as_seq().is_some() || value.as_fields().is_some();
    value.is_null() || is_collection && value.children().is_empty()
}

/// Blank, or what older providers store for null.
pub fn is_zero(value: &Value) -> bool {
    match value.data() {
        Data::Bool(flag) => !flag,
        Data::Number(number) => number.is_zero(),
        Data::String(text) => text.is_empty(),
        _ => is_blank(value),
    }
}

pub fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value.data() {
        Data::String(text) => Some(text.as_str().into()),
        Data::Number(number) => Some(number.to_string().into()),
        Data::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}

/// The contents of a JSON document, whose layout and order of keys providers feel free to change.
pub fn document(value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?;
    json::decode_implied(text).ok()
}

fn matches(new: &Value, old: &Value, is_open: fn(&Value) -> bool) -> bool {
    if is_open(new) || new.same(old) {
        return true;
    }
    if new.is_null() || old.is_null() {
        return is_zero(new) && is_zero(old);
    }
    if let (Some(ours), Some(theirs)) = (new.as_fields(), old.as_fields()) {
        let has_match = |(key, value): (&Str, &Value)| match theirs.get(key) {
            Some(other) => matches(value, other, is_open),
            None => value.is_null(),
        };
        return ours.iter().all(has_match)
            && theirs.iter().all(|(key, value)| value.is_null() || ours.get(key).is_some());
    }
    if let (Some(ours), Some(theirs)) = (new.as_seq(), old.as_seq()) {
        let is_set = [new, old].iter().any(|side| matches!(side.data(), Data::Set(_)));
        let pair = |new, old| matches(new, old, is_open);
        return ours.len() == theirs.len()
            && (ours.iter().zip(theirs).all(|(new, old)| pair(new, old))
                || is_set
                    && ours.len() <= MAX_UNORDERED
                    && ours.iter().all(|new| theirs.iter().any(|old| pair(new, old)))
                    && theirs.iter().all(|old| ours.iter().any(|new| pair(new, old))));
    }
    text_of(new).is_some_and(|text| Some(text) == text_of(old))
        || document(new).is_some_and(|new| document(old).is_some_and(|old| new.same(&old)))
}
