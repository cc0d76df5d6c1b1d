//! Values as `output` and `console` print them.

use std::collections::HashSet;

use terrane_state::State;
use terrane_value::{Data, Fields, Marks, Type, Value};

use super::echo::Echoes;
use crate::Style;
use crate::text::Text;

/// A value as an expression that would give it, with no final line end.
pub fn value(value: &Value) -> String {
    let mut out = Text::new(false);
    write(&mut out, value, 0);
    out.finish()
}

/// A `name = value` line for each output.
pub fn outputs(state: &State, style: Style) -> String {
    let mut out = Text::new(false);
    let echoes = if state.outputs.is_empty() { Echoes::default() } else { Echoes::of_state(state) };
    for (name, output) in &state.outputs {
        out.foreign(name).push(" = ");
        if style.show_sensitive {
            write(&mut out, &output.value, 0);
        } else if output.sensitive {
            out.push("<sensitive>");
        } else {
            write(&mut out, &echoes.hide(&output.value), 0);
        }
        out.push("\n");
    }
    out.finish()
}

fn write<'t>(out: &'t mut Text, value: &Value, indent: usize) -> &'t mut Text {
    match value.data() {
        Data::Unknown(_) => out.push("(known after apply)"),
        _ if value.marks().contains(Marks::SENSITIVE) => out.push("(sensitive value)"),
        _ if value.marks().contains(Marks::EPHEMERAL) => out.push("(ephemeral value)"),
        Data::Null(ty) => out.push(&null(ty)),
        Data::Bool(flag) => out.foreign(flag),
        Data::Number(number) => out.foreign(number),
        Data::String(text) => string(out, text, indent),
        Data::Tuple(items) => sequence(out, items, indent),
        Data::List(items) => sequence(out.push("tolist("), items, indent).push(")"),
        Data::Set(items) => sequence(out.push("toset("), items, indent).push(")"),
        Data::Object(fields) => mapping(out, fields, indent),
        Data::Map(fields) => mapping(out.push("tomap("), fields, indent).push(")"),
    }
}

fn null(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "null".to_owned(),
        Type::Bool | Type::Number | Type::String => format!("to{}(null)", ty.friendly_name()),
        Type::List(element) => format!("tolist(null) /* of {} */", element.friendly_name()),
        Type::Set(element) => format!("toset(null) /* of {} */", element.friendly_name()),
        Type::Map(element) => format!("tomap(null) /* of {} */", element.friendly_name()),
        Type::Tuple(_) | Type::Object(_) => format!("null /* {} */", ty.friendly_name()),
    }
}

fn string<'t>(out: &'t mut Text, text: &str, indent: usize) -> &'t mut Text {
    if !text.contains('\n') {
        return out.quoted(text);
    }
    let taken: HashSet<&str> =
        text.split('\n').map(str::trim).filter(|line| line.starts_with("EOT")).collect();
    let mut marker = String::from("EOT");
    while taken.contains(marker.as_str()) {
        marker.push('_');
    }
    out.push(if indent > 0 { "<<-" } else { "<<" }).push(&marker);
    for line in text.split('\n').chain([marker.as_str()]) {
        out.push("\n").spaces(indent).foreign_line(line);
    }
    out
}

fn sequence<'t>(out: &'t mut Text, items: &[Value], indent: usize) -> &'t mut Text {
    out.push("[");
    for item in items {
        write(out.push("\n").spaces(indent + 2), item, indent + 2).push(",");
    }
    if !items.is_empty() {
        out.push("\n").spaces(indent);
    }
    out.push("]")
}

fn mapping<'t>(out: &'t mut Text, fields: &Fields, indent: usize) -> &'t mut Text {
    out.push("{");
    for (key, field) in fields.iter() {
        string(out.push("\n").spaces(indent + 2), key, indent + 2).push(" = ");
        write(out, field, indent + 2);
    }
    if !fields.keys().is_empty() {
        out.push("\n").spaces(indent);
    }
    out.push("}")
}
