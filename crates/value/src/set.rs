//! The order of a set's elements, which reaches users through `tolist`, `for` and state.

use std::fmt::Write;

use crate::{Data, Marks, Value, write_quoted};

/// Known elements come first, then unknown ones, then null.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Primitives need no text: they sort by value.
    Known(String),
    Unknown,
    Null,
}

fn rank(value: &Value) -> Rank {
    match value.data() {
        Data::Null(_) => Rank::Null,
        Data::Unknown(_) => Rank::Unknown,
        Data::Bool(_) | Data::Number(_) | Data::String(_) => Rank::Known(String::new()),
        _ => Rank::Known(set_key(value)),
    }
}

/// The text by which a container sorts in a set, and which the peers hash to identify a value.
pub fn set_key(value: &Value) -> String {
    let mut text = String::with_capacity(64);
    write_key(&mut text, value);
    text
}

/// The text that containers sort by. Every byte of it is fixed by the order that existing states have.
fn write_key(out: &mut String, value: &Value) {
    let (open, close) = match value.data() {
        Data::Null(_) => return out.push('~'),
        Data::Unknown(_) => return out.push('?'),
        Data::Bool(value) => return out.push(if *value { 'T' } else { 'F' }),
        Data::String(text) => return write_quoted(out, text),
        Data::Number(number) => {
            return match number.to_i64() {
                Some(small @ -9_999_999_999..=9_999_999_999) => {
                    write!(out, "{small}").unwrap_or_default()
                }
                _ => out.push_str(&number.to_text('g', Some(10))),
            };
        }
        Data::List(_) | Data::Set(_) => ('[', ']'),
        Data::Tuple(_) | Data::Object(_) => ('<', '>'),
        Data::Map(_) => ('{', '}'),
    };
    out.push(open);
    for (index, child) in value.children().iter().enumerate() {
        if let Data::Map(fields) = value.data() {
            write_quoted(out, &fields.keys()[index]);
            out.push(':');
        }
        write_key(out, child);
        out.push(';');
    }
    out.push(close);
}

/// Sorts elements and drops duplicates. Returns them unmarked, with the marks that they had.
pub(crate) fn arrange(mut values: Vec<Value>) -> (Vec<Value>, Marks) {
    let mut marks = Marks::empty();
    for value in values.iter_mut().filter(|value| !value.deep_marks().is_empty()) {
        marks |= value.deep_marks();
        *value = value.unmarked_deep();
    }
    if values.len() < 2 {
        return (values, marks);
    }
    let mut ranked: Vec<_> = values.into_iter().map(|value| (rank(&value), value)).collect();
    // Ties are broken by value, so that equal sets have one order however they were built.
    ranked.sort();
    // Two elements with unknowns in them may turn out to differ, so both stay.
    ranked.dedup_by(|a, b| a.0 == b.0 && a.1.same(&b.1));
    (ranked.into_iter().map(|(_, value)| value).collect(), marks)
}

/// Where an unmarked value is among the elements of a set.
pub(crate) fn position(elements: &[Value], value: &Value) -> Option<usize> {
    let wanted = rank(value);
    let after = elements.partition_point(|element| (&rank(element), element) < (&wanted, value));
    // An equal fraction of another precision may sort just before it.
    (after.saturating_sub(1)..elements.len().min(after + 1))
        .rfind(|index| elements[*index] == *value)
}
