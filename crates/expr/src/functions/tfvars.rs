//! The functions of the built-in provider, which write and read HCL.

use std::fmt::Write;

use terrane_diag::{Diagnostics, Secrecy, Sources};
use terrane_syntax::{is_identifier, parse_file};
use terrane_value::{Data, MAX_DEPTH, Type, Value, write_quoted};
use terrane_yaml::protect_escapes;

use super::encoding::unknown_text;
use super::map::fields;
use super::{Declarations, any, template, text};
use crate::evaluate_literal;
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let value = || [any("value").accepting(Accepts::UNKNOWN | Accepts::DYNAMIC)];
    vec![
        ("decode_tfvars", Function::new([text("src")], Type::Dynamic, decode_tfvars)),
        ("encode_expr", Function::new(value(), Type::String, encode_expr)),
        ("encode_tfvars", Function::new(value(), Type::String, encode_tfvars)),
    ]
}

fn decode_tfvars(call: &Call) -> Outcome {
    let (sources, mut diags) = (Sources::default(), Diagnostics::default());
    let file = sources.add("tfvars", call.text(0).to_string(), Secrecy::Secret);
    let attributes = parse_file(&file, &mut diags).attributes(&mut diags).into_iter();
    let values = Value::object(attributes.map(|a| (a.name, evaluate_literal(&a.expr, &mut diags))));
    template::check("the text is not a valid variables file", &diags, &sources)?;
    Ok(values)
}

fn encode_expr(call: &Call) -> Outcome {
    let value = &call.args[0];
    if !value.is_wholly_known() {
        return Ok(unknown_text(value));
    }
    let mut source = String::new();
    write_attribute(&mut source, "a", value, 0)?;
    Ok(Value::string(laid_out(source)?["a = ".len()..].trim_end_matches('\n')))
}

fn encode_tfvars(call: &Call) -> Outcome {
    if !call.args[0].is_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let mut source = String::new();
    for (name, value) in fields(call, 0)?.iter() {
        if !is_identifier(name) {
            return Err(Fault::at(0, "a key is not a valid name for a variable").quoting(name));
        }
        write_attribute(&mut source, name, value, 0)?;
    }
    laid_out(source).map(Value::string)
}

/// The expression that stands for a value, before formatting. Marks are ignored.
pub fn source_of(value: &Value) -> Option<String> {
    let mut source = String::new();
    write_value(&mut source, value, 0).ok().map(|()| source)
}

/// The formatter does the indenting and aligning.
fn laid_out(source: String) -> Outcome<String> {
    let file = Sources::default().add("", source, Secrecy::Secret);
    terrane_syntax::format(&file, &mut Diagnostics::default())
        .map_err(|_| Fault::at(0, "cannot be written so that it reads back"))
}

fn write_attribute(out: &mut String, name: &str, value: &Value, depth: usize) -> Outcome<()> {
    // As the first key, a bare `for` would start a `for` expression.
    if is_identifier(name) && !(name == "for" && out.ends_with("{\n")) {
        out.push_str(name);
    } else {
        write_string(out, name);
    }
    out.push_str(" = ");
    write_value(out, value, depth)?;
    out.push('\n');
    Ok(())
}

fn write_value(out: &mut String, value: &Value, depth: usize) -> Outcome<()> {
    if depth > MAX_DEPTH {
        return Err(Fault::at(0, "nests more than 512 levels deep"));
    }
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => out.push_str("null"),
        Data::Bool(truth) => out.push_str(&truth.to_string()),
        Data::Number(number) => out.push_str(&number.to_string()),
        Data::String(text) => write_string(out, text),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write_value(out, item, depth + 1)?;
            }
            out.push(']');
        }
        Data::Map(fields) | Data::Object(fields) => {
            out.push_str(if fields.is_empty() { "{" } else { "{\n" });
            for (name, value) in fields.iter() {
                write_attribute(out, name, value, depth + 1)?;
            }
            out.push('}');
        }
    }
    Ok(())
}

/// HCL escapes as Go does, except that it has no `\x` and no letters for the rarer controls.
fn write_string(out: &mut String, text: &str) {
    let is_rare = |c: char| c.is_ascii_control() && !"\t\n\r".contains(c);
    let start = out.len();
    out.push('"');
    for piece in text.replace("${", "$${").replace("%{", "%%{").split_inclusive(is_rare) {
        let (ordinary, mut quoted) = (piece.trim_end_matches(is_rare), String::new());
        write_quoted(&mut quoted, ordinary);
        out.push_str(&quoted[1..quoted.len() - 1]);
        for control in piece[ordinary.len()..].bytes() {
            let _ = write!(out, "\\u{control:04x}");
        }
    }
    out.push('"');
    protect_escapes(out, start);
}
