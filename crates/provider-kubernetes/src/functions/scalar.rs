//! Bare scalars as Kubernetes reads them. Unlike `yamldecode`, `0644` is octal and a date stays as written.

use std::cmp::Ordering;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use terrane_value::{Number, Value};
use terrane_yaml::{Reading, Resolved, ScalarStyle, Writing};

pub const READING: Reading = Reading { resolve, merges_sequences: true };

pub const WRITING: Writing = Writing { is_unambiguous, key_order };

fn resolve(text: &str, tag: Option<&str>, style: ScalarStyle) -> Resolved {
    match tag {
        None if style == ScalarStyle::Plain => bare(text),
        Some("int" | "float" | "bool" | "null") => {
            let value = bare(text).ok().filter(|value| value.as_str().is_none());
            value.ok_or("a scalar in the YAML does not suit its tag")
        }
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(char::is_whitespace, "")).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.map(Value::string).ok_or("a binary scalar in the YAML is not text in base64")
        }
        _ => Ok(Value::string(text)),
    }
}

fn bare(text: &str) -> Resolved {
    Ok(match (terrane_yaml::word(text), number(text)) {
        (Some(value), _) if value.as_number().is_none() => value,
        (None, Some(number)) => Value::number(number),
        (None, None) if !matches!(text, ".nan" | ".NaN" | ".NAN") => Value::string(text),
        _ => return Err("the YAML holds a number that is not finite"),
    })
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let integer = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)].iter().find_map(|(prefix, base)| {
        let digits = rest.strip_prefix(prefix).filter(|digits| !digits.starts_with(['+', '-']))?;
        i64::from_str_radix(&[sign, digits].concat(), *base).ok()
    });
    // What no float can hold, such as the commit 1e999, is text.
    let is_decimal = || text.parse::<f64>().is_ok_and(f64::is_finite);
    integer.map(Number::from).or_else(|| is_decimal().then(|| Number::parse(&text))?)
}

/// Other readers of YAML 1.1 take `12:30` for a number, and `2030-01-31` for a time.
fn is_unambiguous(text: &str) -> bool {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        let sexagesimal = r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?";
        let clock = r"[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(\.[0-9]+)?";
        let time = format!(r"( {clock}|[Tt]{clock}(Z|[-+][0-9]{{2}}:[0-9]{{2}}))?");
        Regex::new(&format!("^({sexagesimal}|[0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}{time})$"))
            .expect("the pattern is valid")
    });
    bare(text).is_ok_and(|value| value.as_str().is_some()) && !SPECIAL.is_match(text)
}

/// Runs of digits by their value, and letters after everything else.
fn key_order(a: &str, b: &str) -> Ordering {
    fn parts(mut text: &str) -> impl Iterator<Item = (bool, u128, usize, char)> {
        std::iter::from_fn(move || {
            let first = text.chars().next()?;
            let digits = text.bytes().take_while(u8::is_ascii_digit).count().min(38);
            let value = text[..digits].parse().unwrap_or(0);
            text = &text[digits.max(first.len_utf8())..];
            Some((first.is_alphabetic(), value, digits, first))
        })
    }
    parts(a).cmp(parts(b))
}
