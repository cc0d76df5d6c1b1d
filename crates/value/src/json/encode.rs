//! Values to JSON, byte for byte as Go writes it.

use std::fmt::Write;

use super::encode_type;
use crate::text::drives_terminal;
use crate::wire::{child_type, conforming, descend};
use crate::{Data, PathError, Type, Value};

/// Writes a value so that `decode` with the same type gives it back. Ignores marks.
pub fn encode(value: &Value, ty: &Type) -> Result<String, PathError> {
    let mut out = String::new();
    write(&mut out, &*conforming(value, ty)?, Some(ty), 0)?;
    Ok(out)
}

/// Writes a value with no record of its type. Ignores marks.
pub fn encode_plain(value: &Value) -> Result<String, PathError> {
    let mut out = String::new();
    write_plain(&mut out, value)?;
    Ok(out)
}

/// Appends what [`encode_plain`] gives.
pub fn write_plain(out: &mut String, value: &Value) -> Result<(), PathError> {
    write(out, value, None, 0)
}

fn write(
    out: &mut String,
    value: &Value,
    ty: Option<&Type>,
    depth: usize,
) -> Result<(), PathError> {
    if ty.is_some_and(Type::is_dynamic) && !value.is_untyped() {
        out.push_str(r#"{"value":"#);
        write(out, value, None, descend(depth)?)?;
        out.extend([r#","type":"#, &encode_type(value.ty_ref())?, "}"]);
        return Ok(());
    }
    match value.data() {
        Data::Unknown(_) => {
            return Err(PathError::new("a value that is not known yet cannot be written as JSON"));
        }
        Data::Number(number) if number.is_infinite() => {
            return Err(PathError::new("infinity cannot be written as JSON"));
        }
        Data::Null(_) => out.push_str("null"),
        Data::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Data::Number(number) => write!(out, "{number}").unwrap_or_default(),
        Data::String(text) => write_string(out, text),
        _ => write_container(out, value, ty, descend(depth)?)?,
    }
    Ok(())
}

fn write_container(
    out: &mut String,
    value: &Value,
    ty: Option<&Type>,
    depth: usize,
) -> Result<(), PathError> {
    let fields = value.as_fields();
    out.push(if fields.is_some() { '{' } else { '[' });
    for (index, child) in value.children().iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        if let Some(fields) = fields {
            write_string(out, &fields.keys()[index]);
            out.push(':');
        }
        let ty = ty.map(|ty| child_type(ty, index)).transpose()?;
        write(out, child, ty, depth).map_err(|error| error.within(value, index))?;
    }
    out.push(if fields.is_some() { '}' } else { ']' });
    Ok(())
}

/// Appends a JSON string with Go's escapes, which include `<`, `>` and `&`.
pub fn write_string(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    write_escaping(out, text, |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\'));
    out.push('"');
}

/// Appends JSON, escaping what Go would have escaped in its strings.
pub fn write_safe_for_html(out: &mut String, json: &str) {
    write_escaping(out, json, |_| false);
}

/// The same for a whole document, and also the controls that JSON would allow. It is not copied
/// unless it may have some.
pub fn safe_for_terminals(json: String) -> String {
    let starts_control = |byte| is_one_of(byte, [0x7f, 0xc2]);
    let find = |text: &str| {
        find_byte(text.as_bytes(), |byte| may_trouble_html(byte) | starts_control(byte))
    };
    if find(&json).is_none() {
        return json;
    }
    let (mut out, mut rest) = (String::with_capacity(json.len() + 1), json.as_str());
    while let Some(offset) = find(rest) {
        out.push_str(&rest[..offset]);
        let mut chars = rest[offset..].chars();
        let c = chars.next().unwrap_or_default();
        if drives_terminal(c) || matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') {
            write!(out, "\\u{:04x}", u32::from(c)).unwrap_or_default();
        } else {
            out.push(c);
        }
        rest = chars.as_str();
    }
    out + rest
}

fn may_trouble_html(byte: u8) -> bool {
    const STARTS_SEPARATOR: u8 = 0xe2;
    is_one_of(byte, [b'<', b'>', b'&', STARTS_SEPARATOR])
}

fn write_escaping(out: &mut String, mut text: &str, also: impl Fn(u8) -> bool) {
    let is_suspect = |byte| may_trouble_html(byte) | also(byte);
    while let Some(offset) = find_byte(text.as_bytes(), is_suspect) {
        out.push_str(&text[..offset]);
        let mut rest = text[offset..].chars();
        match rest.next().unwrap_or_default() {
            c @ ('"' | '\\') => out.extend(['\\', c]),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            c @ ('\0'..='\u{9f}' | '\u{2028}' | '\u{2029}') => {
                write!(out, "\\u{:04x}", u32::from(c)).unwrap_or_default();
            }
            c => out.push(c),
        }
        text = rest.as_str();
    }
    out.push_str(text);
}

/// Like `position`, but tests whole chunks first, which the compiler turns into vector instructions.
fn find_byte(bytes: &[u8], wanted: impl Fn(u8) -> bool) -> Option<usize> {
    const CHUNK: usize = 32;
    let is_clean =
        |chunk: &&[u8; CHUNK]| !chunk.iter().fold(false, |any, &byte| any | wanted(byte));
    let clean = bytes.as_chunks().0.iter().take_while(is_clean).count() * CHUNK;
    bytes[clean..].iter().position(|&byte| wanted(byte)).map(|offset| clean + offset)
}

/// Has no branches, so that [`find_byte`] can be vectorised.
fn is_one_of<const N: usize>(byte: u8, set: [u8; N]) -> bool {
    set.iter().fold(false, |any, &member| any | (byte == member))
}
