//! Turning values into text of other kinds, and back.

use std::io::Read;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use terrane_diag::stray;
use terrane_value::{PathError, Type, Value, json};
use terrane_yaml::protect_escapes;

use super::{
    ANYTHING, Declarations, MAX_TEXT, any, charset, check_size, csv, deflate, starting_with, text,
    text_function, without_bom, yaml,
};
use crate::function::{Accepts, Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let recode = |name, body: fn(&Call) -> Outcome| {
        Function::new([text(name), text("encoding")], Type::String, body)
    };
    let yaml_value = any("value").accepting(Accepts::NULL | Accepts::DYNAMIC);
    vec![
        ("base64decode", text_function("str", |s| utf8(from_base64(s)?))),
        ("base64encode", text_function("str", |s| Ok(to_base64(s.as_bytes())))),
        ("base64gunzip", text_function("str", gunzip)),
        ("base64gzip", text_function("str", |s| Ok(to_base64(&deflate::gzip(s.as_bytes()))))),
        ("csvdecode", Function::new([text("str")], Type::Dynamic, csv::decode)),
        ("jsondecode", Function::generic([text("str")], jsondecode_type, jsondecode).nullable()),
        ("jsonencode", Function::new([any("val").accepting(ANYTHING)], Type::String, jsonencode)),
        ("textdecodebase64", recode("source", charset::decode)),
        ("textencodebase64", recode("string", charset::encode)),
        ("urldecode", text_function("str", urldecode)),
        ("urlencode", text_function("str", urlencode)),
        ("yamldecode", Function::new([text("src")], Type::Dynamic, yaml::decode).nullable()),
        ("yamlencode", Function::new([yaml_value], Type::String, yaml::encode).nullable()),
    ]
}

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn to_base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

/// Line ends are skipped.
pub(super) fn from_base64(text: &str) -> Outcome<Vec<u8>> {
    let decoded = BASE64.decode(text.replace(['\r', '\n'], ""));
    decoded.map_err(|_| Fault::at(0, "is not base64 in the standard alphabet, with padding"))
}

pub(super) fn utf8(bytes: Vec<u8>) -> Outcome<String> {
    String::from_utf8(bytes).map_err(|_| Fault::new("the decoded bytes are not UTF-8 text"))
}

fn gunzip(text: &str) -> Outcome<String> {
    let (packed, mut bytes) = (from_base64(text)?, Vec::new());
    let mut reader = flate2::bufread::MultiGzDecoder::new(&packed[..]).take(MAX_TEXT as u64 + 1);
    reader.read_to_end(&mut bytes).map_err(|e| Fault::at(0, "is not gzip data").with(e))?;
    check_size(bytes.len())?;
    utf8(bytes)
}

fn urlencode(text: &str) -> Outcome<String> {
    let mut out = String::new();
    for byte in text.bytes() {
        match byte {
            b' ' => out.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte.into()),
            _ => out += &format!("%{byte:02X}"),
        }
    }
    Ok(out)
}

fn urldecode(text: &str) -> Outcome<String> {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| hex::decode(digits).ok());
        bytes.extend(byte.ok_or_else(|| Fault::at(0, "two hexadecimal digits must follow a %"))?);
        bytes.extend(piece[2..].bytes());
    }
    utf8(bytes)
}

/// The text of a value that is not wholly known: in JSON and in HCL, its type gives its start.
pub(super) fn unknown_text(value: &Value) -> Value {
    starting_with(match value.ty_ref() {
        _ if value.refinement().is_some_and(|known| !known.not_null) => "",
        Type::String => "\"",
        Type::Map(_) | Type::Object(_) => "{",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        Type::Dynamic | Type::Bool | Type::Number => "",
    })
}

fn jsonencode(call: &Call) -> Outcome {
    let value = &call.args[0];
    if !value.is_wholly_known() {
        return Ok(unknown_text(value));
    }
    let text = to_json(value);
    text.map(Value::string).map_err(|error| Fault::at(0, "cannot be written as JSON").with(error))
}

pub(super) fn to_json(value: &Value) -> Result<String, PathError> {
    let mut text = json::encode_plain(value)?;
    protect_escapes(&mut text, 0);
    Ok(text)
}

fn jsondecode_type(call: &Call) -> Outcome<Type> {
    let prefix = call.args[0].refinement().map_or("", |known| &known.prefix);
    match without_bom(prefix).trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(Fault::at(0, "no JSON starts as this string does")),
    }
}

fn jsondecode(call: &Call) -> Outcome {
    let text = without_bom(call.text(0));
    json::decode_implied(text).map_err(|error| {
        let mut reader = json::Reader::new(text);
        let stop = reader.skip().and_then(|_| reader.end()).err().map(|_| reader.offset());
        let stray = stop.and_then(|at| stray::describe(text.get(at..)?));
        let cause = stray.map(|stray| format!(", but found {stray}")).unwrap_or_default();
        Fault::new("the string is not valid JSON").with(format_args!("{error}{cause}"))
    })
}
